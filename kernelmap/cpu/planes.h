#ifndef VOXLACE_KERNELMAP_CPU_PLANES_H
#define VOXLACE_KERNELMAP_CPU_PLANES_H

#include "voxlace/backend/planes.h"

extern const vlx_plane_ops vlx_cpu_plane_ops;

#endif
