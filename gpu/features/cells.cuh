// For kernels that give a thread to each item of each row, however few the rows.
#ifndef VOXLACE_GPU_FEATURES_CELLS_CUH
#define VOXLACE_GPU_FEATURES_CELLS_CUH

#include "gpu/conv/epilogue.cuh"

namespace vlx::features {

using conv::matrix_row;

// The thread of matrix_row() goes from first_item() in steps of item_step(), usually once.
static inline vlx_gpu_shape cell_threads(int32_t rows, int32_t items) {
  vlx_gpu_shape shape = conv::matrix_threads(rows, items);
  shape.grid.y = (unsigned)VLX_MIN(vlx_ceil_div(items, shape.block.x), VLX_GPU_MOST_LAYERS);
  return shape;
}

static inline __device__ int32_t first_item() {
  return (int32_t)(blockIdx.y * blockDim.x + threadIdx.x);
}

static inline __device__ int32_t item_step() { return (int32_t)(gridDim.y * blockDim.x); }

static inline __host__ __device__ int32_t quads_of(const vlx_rows &rows) {
  return (int32_t)vlx_ceil_div(rows.channels, 4);
}

// For a constant `i`.
static inline __device__ float &part(float4 &quad, int i) {
  return i == 0 ? quad.x : i == 1 ? quad.y : i == 2 ? quad.z : quad.w;
}

}  // namespace vlx::features

#endif
