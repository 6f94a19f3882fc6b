// Decides, once per model, what is fused and which tensors share a buffer.
#ifndef VOXLACE_NET_PLAN_H
#define VOXLACE_NET_PLAN_H

#include "net/graph.h"

vlx_status vlx_graph_plan(vlx_graph *graph);

#endif
