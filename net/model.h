#ifndef VOXLACE_NET_MODEL_H
#define VOXLACE_NET_MODEL_H

#include "net/graph.h"
#include "voxlace/model.h"

struct vlx_model {
  vlx_graph graph;  // Planned and loaded.
  vlx_model_info info;
};

#endif
