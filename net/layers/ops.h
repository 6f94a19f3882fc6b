// The ops that the plan has to recognise.
#ifndef VOXLACE_NET_LAYERS_OPS_H
#define VOXLACE_NET_LAYERS_OPS_H

#include "net/graph.h"

extern const vlx_op vlx_pointwise_op;  // A last pass on its own.
extern const vlx_op vlx_concat_op;

#endif
