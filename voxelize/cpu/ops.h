#ifndef VOXLACE_VOXELIZE_CPU_OPS_H
#define VOXLACE_VOXELIZE_CPU_OPS_H

#include "voxlace/backend/voxelize.h"

extern const vlx_voxelize_ops vlx_cpu_voxelize_ops;

#endif
