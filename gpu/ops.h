// The parts of the CUDA back end's table. Each folder defines its own.
#ifndef VOXLACE_GPU_OPS_H
#define VOXLACE_GPU_OPS_H

#include "gpu/c_api.h"
#include "voxlace/backend/boxes.h"
#include "voxlace/backend/coords.h"
#include "voxlace/backend/features.h"
#include "voxlace/backend/heads.h"
#include "voxlace/backend/kernel_maps.h"
#include "voxlace/backend/planes.h"
#include "voxlace/backend/pointwise.h"
#include "voxlace/backend/routes.h"
#include "voxlace/backend/voxelize.h"

VLX_C_BEGIN

extern const vlx_coords_ops vlx_gpu_coords_ops;
extern const vlx_kernel_map_ops vlx_gpu_kernel_map_ops;
extern const vlx_feature_ops vlx_gpu_feature_ops;
extern const vlx_route_ops vlx_gpu_route_ops;
extern const vlx_pointwise_ops vlx_gpu_pointwise_ops;
extern const vlx_voxelize_ops vlx_gpu_voxelize_ops;
extern const vlx_plane_ops vlx_gpu_plane_ops;
extern const vlx_box_ops vlx_gpu_box_ops;
extern const vlx_head_ops vlx_gpu_head_ops;

VLX_C_END

#endif
