#ifndef VOXLACE_FEATURES_CPU_OPS_H
#define VOXLACE_FEATURES_CPU_OPS_H

#include "core/integer.h"
#include "voxlace/backend/pointwise.h"
#include "voxlace/backend/routes.h"

extern const vlx_pointwise_ops vlx_cpu_pointwise_ops;
extern const vlx_route_ops vlx_cpu_route_ops;

// Rows per piece of a parallel loop that spends about a cycle on each value.
static inline int64_t vlx_grain_for(int32_t channels) { return vlx_ceil_div(1 << 14, channels); }

#endif
