// A bias and a batch norm, folded into one scale and one shift per channel.
#ifndef VOXLACE_CONV_AFFINE_H
#define VOXLACE_CONV_AFFINE_H

#include "voxlace/conv.h"

// Makes a block for the back end's release(): the scales [channels], then the shifts. `bias` may be
// NULL.
vlx_status vlx_affine_create(const vlx_context *context, int32_t channels, const float *bias,
                             const vlx_batch_norm *norm, float **affine);

#endif
