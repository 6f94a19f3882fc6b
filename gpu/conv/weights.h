// How weights lie on the device: rounded to the context's precision, with both channel counts
// padded to whole slabs.
//
// For the GEMM they are [tap][input][output]. For the fused kernel they are [tap][input slab]
// [output slab] blocks, each in the order in which a warp reads it.
#ifndef VOXLACE_GPU_CONV_WEIGHTS_H
#define VOXLACE_GPU_CONV_WEIGHTS_H

#include "gpu/c_api.h"

// A slab is 16 channels, and a quad is 4.
enum { VLX_SLAB = 16, VLX_BLOCK_WEIGHTS = VLX_SLAB * VLX_SLAB };

VLX_SHARED int32_t vlx_slabs(int32_t channels) { return (channels + VLX_SLAB - 1) / VLX_SLAB; }

// A weight's place in its block. For tensor cores that is [half][lane][4], where lane 4g + t has
// the weights of column g for the inputs that formats.cuh loads into it. Columns are permuted so
// that the two halves together leave output quad t in that lane.
VLX_SHARED int32_t vlx_place_in_block(vlx_precision precision, int32_t input, int32_t output) {
  if (precision == VLX_PRECISION_F32) return input * VLX_SLAB + output;
  const int32_t half = output / 2 % 2;
  const int32_t column = output / 4 * 2 + output % 2;
  const int32_t term = precision == VLX_PRECISION_TF32 ? input % 4 * 4 + input / 4 : input;
  return (half * 8 + column) * VLX_SLAB + term;
}

static inline bool vlx_gpu_uses_gemm(const vlx_context *context) {
  return context->options.algorithm == VLX_CONV_GEMM;
}

#endif
