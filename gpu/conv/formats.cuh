// The precisions of a product. Each has a Quad of four values, and round() to make one.
//
// Those of tensor cores have two calls for a whole warp. load() rounds a Fragment of 16 rows by one
// slab, whose quads in shared memory are at(row, quad). mma() multiplies that by half a block of
// weights, of which each lane gives a Quad, and lane 4g + t gets two sums each of rows g and g + 8.
#ifndef VOXLACE_GPU_CONV_FORMATS_CUH
#define VOXLACE_GPU_CONV_FORMATS_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <string.h>

#include "gpu/launch.cuh"
#include "gpu/ptx.cuh"

namespace vlx::conv {

struct Float32 {
  static constexpr bool kTensor = false;
  using Quad = float4;

  static __device__ Quad round(float4 quad) { return quad; }
};

struct Tf32 {
  static constexpr bool kTensor = true;
  using Quad = uint4;
  using Fragment = uint32_t[2][4];

  static __device__ Quad round(float4 quad) {
    return {ptx::to_tf32(quad.x), ptx::to_tf32(quad.y), ptx::to_tf32(quad.z), ptx::to_tf32(quad.w)};
  }
  // Lane 4g + t gets value t of each quad.
  template <typename At>
  static __device__ void load(Fragment &inputs, int lane, At at) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      ptx::load_matrix_x4(inputs[half], at(lane % 16, 2 * half + lane / 16));
#pragma unroll
      for (uint32_t &word : inputs[half]) word = ptx::to_tf32(__uint_as_float(word));
    }
  }
  static __device__ void mma(float (&sums)[4], const Fragment &inputs, Quad weights) {
    ptx::mma_tf32(sums, inputs[0], weights.x, weights.y);
    ptx::mma_tf32(sums, inputs[1], weights.z, weights.w);
  }
};

template <vlx_precision kPrecision>
struct Halves {
  static constexpr bool kTensor = true;
  using Quad = uint2;
  using Fragment = uint32_t[1][4];

  static __device__ uint32_t round(float low, float high) {
    uint32_t word = 0;
    if constexpr (kPrecision == VLX_PRECISION_F16) {
      const __half2 pair = __floats2half2_rn(low, high);
      memcpy(&word, &pair, sizeof word);
    } else {
      const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
      memcpy(&word, &pair, sizeof word);
    }
    return word;
  }
  static __device__ Quad round(float4 quad) {
    return {round(quad.x, quad.y), round(quad.z, quad.w)};
  }
  // Lane 4g + t gets quad t.
  template <typename At>
  static __device__ void load(Fragment &inputs, int lane, At at) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const Quad quad = round(*at(lane / 4 + 8 * half, lane % 4));
      inputs[0][half] = quad.x;
      inputs[0][half + 2] = quad.y;
    }
  }
  static __device__ void mma(float (&sums)[4], const Fragment &inputs, Quad weights) {
    if constexpr (kPrecision == VLX_PRECISION_F16) {
      ptx::mma_f16(sums, inputs[0], weights.x, weights.y);
    } else {
      ptx::mma_bf16(sums, inputs[0], weights.x, weights.y);
    }
  }
};

// Calls `body` with an object of the context's format.
template <typename Body>
vlx_status with_format(const vlx_context *context, const Body &body) {
  // clang-format off
  switch (context->options.precision) {
    case VLX_PRECISION_TF32: return body(Tf32{});
    case VLX_PRECISION_F16: return body(Halves<VLX_PRECISION_F16>{});
    case VLX_PRECISION_BF16: return body(Halves<VLX_PRECISION_BF16>{});
    default: return body(Float32{});
  }
  // clang-format on
}

}  // namespace vlx::conv

#endif
