// The passes that turn a copy of a builder's graph into what a model runs, in their order.
#ifndef VOXLACE_NET_PLAN_PLAN_H
#define VOXLACE_NET_PLAN_PLAN_H

#include "net/graph.h"

// For a trainer: puts the tensors that heads read in place of boxes, and dense tensors on full
// grids.
vlx_status vlx_plan_training(vlx_graph *graph);

// Fuses each batch norm, addition and activation into the layer before it, where that can be.
vlx_status vlx_plan_fusion(vlx_graph *graph);

// Says whose buffer holds each tensor, in which precision, and until when.
void vlx_plan_buffers(vlx_graph *graph);

#endif
