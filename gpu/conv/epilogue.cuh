// Rows read and written a quad of channels at a time, and the epilogue of every kernel.
#ifndef VOXLACE_GPU_CONV_EPILOGUE_CUH
#define VOXLACE_GPU_CONV_EPILOGUE_CUH

#include "gpu/conv/weights.h"
#include "gpu/launch.cuh"
#include "voxlace/backend/features.h"

namespace vlx::conv {

static inline __host__ __device__ bool is_aligned(const float *data) {
  return reinterpret_cast<uintptr_t>(data) % sizeof(float4) == 0;
}

static inline __host__ __device__ bool is_aligned(const vlx_rows &rows) {
  return is_aligned(rows.data) && rows.pitch % 4 == 0;
}

// Whether each quad is one 16-byte access.
static inline bool has_whole_quads(const vlx_rows &rows) {
  return is_aligned(rows) && rows.channels % 4 == 0;
}

static inline bool has_whole_quads(const vlx_epilogue &epilogue, const vlx_rows &out) {
  return has_whole_quads(out) && (!epilogue.residual.data || is_aligned(epilogue.residual)) &&
         (!epilogue.scale || (is_aligned(epilogue.scale) && is_aligned(epilogue.shift)));
}

// Zeros for a NULL row, and past its `channels`.
static inline __device__ float4 load_quad(const float *row, int32_t channel, int32_t channels,
                                          bool whole) {
  float4 quad = {0, 0, 0, 0};
  const int32_t left = row ? channels - channel : 0;
  if (whole) return left > 0 ? *reinterpret_cast<const float4 *>(row + channel) : quad;
  if (left > 0) quad.x = row[channel];
  if (left > 1) quad.y = row[channel + 1];
  if (left > 2) quad.z = row[channel + 2];
  if (left > 3) quad.w = row[channel + 3];
  return quad;
}

static inline __device__ void store_quad(float4 quad, float *row, int32_t channel, int32_t channels,
                                         bool whole) {
  const int32_t left = row ? channels - channel : 0;
  if (whole) {
    if (left > 0) *reinterpret_cast<float4 *>(row + channel) = quad;
    return;
  }
  if (left > 0) row[channel] = quad.x;
  if (left > 1) row[channel + 1] = quad.y;
  if (left > 2) row[channel + 2] = quad.z;
  if (left > 3) row[channel + 3] = quad.w;
}

static inline __device__ float finish_value(const vlx_epilogue &epilogue, float value, float scale,
                                            float shift, float residual) {
  if (epilogue.scale) value = fmaf(value, scale, shift);
  if (epilogue.residual.data) value += residual;
  // Unlike fmaxf, this keeps -0 and NaN.
  return epilogue.activation == VLX_RELU && value < 0 ? 0 : value;
}

// Finishes and writes quads[r][s], which is at `channel` + s slabs of row rows[r]; -1 for none.
template <int kRows, int kSlabs>
__device__ __forceinline__ void finish(const float4 (&quads)[kRows][kSlabs],
                                       const int32_t (&rows)[kRows], int32_t channel,
                                       const vlx_epilogue &epilogue, const vlx_rows &out,
                                       bool whole) {
  const float *residuals[kRows];
  float *targets[kRows];
#pragma unroll
  for (int r = 0; r < kRows; r++) {
    const bool adds = rows[r] >= 0 && epilogue.residual.data;
    residuals[r] = adds ? vlx_row_at(&epilogue.residual, rows[r]) : nullptr;
    targets[r] = rows[r] >= 0 ? vlx_row_at(&out, rows[r]) : nullptr;
  }
  const float *shifts = epilogue.scale ? epilogue.shift : nullptr;
#pragma unroll
  for (int s = 0; s < kSlabs; s++, channel += VLX_SLAB) {
    // All loads come first: a store could alias them, and make each wait for the one before.
    const float4 scale = load_quad(epilogue.scale, channel, out.channels, whole);
    const float4 shift = load_quad(shifts, channel, out.channels, whole);
    float4 added[kRows];
#pragma unroll
    for (int r = 0; r < kRows; r++)
      added[r] = load_quad(residuals[r], channel, out.channels, whole);
#pragma unroll
    for (int r = 0; r < kRows; r++) {
      const float4 quad = {finish_value(epilogue, quads[r][s].x, scale.x, shift.x, added[r].x),
                           finish_value(epilogue, quads[r][s].y, scale.y, shift.y, added[r].y),
                           finish_value(epilogue, quads[r][s].z, scale.z, shift.z, added[r].z),
                           finish_value(epilogue, quads[r][s].w, scale.w, shift.w, added[r].w)};
      store_quad(quad, targets[r], channel, out.channels, whole);
    }
  }
}

// For kernels that go over a matrix: threadIdx.x strides over the `items` of matrix_row().
static inline vlx_gpu_shape matrix_threads(int32_t rows, int32_t items) {
  unsigned across = 1;
  while (across < VLX_GPU_BLOCK && across < (unsigned)items) across *= 2;
  const unsigned down = VLX_GPU_BLOCK / across;
  return {dim3((unsigned)vlx_ceil_div(rows, down)), dim3(across, down), 0};
}

static inline __device__ int32_t matrix_row() {
  return (int32_t)(blockIdx.x * blockDim.y + threadIdx.y);
}

// This thread's share of one row's epilogue. `from` may be NULL, for zeros.
static inline __device__ void finish_row(const float *from, int32_t row,
                                         const vlx_epilogue &epilogue, const vlx_rows &out,
                                         bool whole) {
  for (int32_t channel = 4 * threadIdx.x; channel < out.channels; channel += 4 * blockDim.x) {
    const float4 quad[1][1] = {{load_quad(from, channel, out.channels, whole)}};
    finish(quad, {row}, channel, epilogue, out, whole);
  }
}

}  // namespace vlx::conv

#endif
