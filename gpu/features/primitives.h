// The parts of vlx_gpu_route_ops and vlx_gpu_pointwise_ops.
#ifndef VOXLACE_GPU_FEATURES_PRIMITIVES_H
#define VOXLACE_GPU_FEATURES_PRIMITIVES_H

#include "gpu/ops.h"

VLX_C_BEGIN

vlx_status vlx_gpu_from_pairing(const vlx_queue *queue, const vlx_pairing *pairing,
                                vlx_segments *segments);
vlx_status vlx_gpu_reverse(const vlx_queue *queue, const vlx_segments *source, vlx_count in_rows,
                           vlx_count out_rows, vlx_segments *segments);
vlx_status vlx_gpu_corners(const vlx_queue *queue, const vlx_corner_job *job);
vlx_status vlx_gpu_reduce(const vlx_queue *queue, const vlx_reduce_job *job);

vlx_status vlx_gpu_by_element(const vlx_queue *queue, const vlx_element_job *job);
vlx_status vlx_gpu_by_row(const vlx_queue *queue, const vlx_row_job *job);
vlx_status vlx_gpu_by_column(const vlx_queue *queue, const vlx_column_job *job);

VLX_C_END

#endif
