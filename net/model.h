#ifndef VOXLACE_NET_MODEL_H
#define VOXLACE_NET_MODEL_H

#include "net/graph.h"
#include "net/tiling/locality.h"
#include "voxlace/model.h"

struct vlx_model {
  vlx_graph graph;  // Planned and loaded.
  vlx_model_info info;
  vlx_locality locality;
};

// What a trainer adds to loading.
typedef struct vlx_training {
  vlx_status (*load)(void *user, vlx_loader *loader);  // After the layers.
  void *user;
} vlx_training;

// As vlx_model_create(). With `training`, the graph `trains`.
vlx_status vlx_model_create_with(const vlx_builder *builder, const vlx_weights *weights,
                                 const vlx_training *training, vlx_model **model);

#endif
