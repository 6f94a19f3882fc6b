// How kernels are launched, and what they all use.
#ifndef VOXLACE_GPU_LAUNCH_CUH
#define VOXLACE_GPU_LAUNCH_CUH

#include <cuda_runtime.h>

#include "gpu/frame.h"

enum { VLX_GPU_BLOCK = 256 };
constexpr int64_t VLX_GPU_MOST_LAYERS = 65535;

struct vlx_gpu_shape {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;  // Dynamic.
};

// A thread for each of up to 2^38 items; see vlx_gpu_thread(). `layers` is the grid's y.
static inline vlx_gpu_shape vlx_gpu_threads(int64_t items, int32_t layers = 1) {
  return {dim3((unsigned)vlx_ceil_div(items, VLX_GPU_BLOCK), (unsigned)layers), dim3(VLX_GPU_BLOCK),
          0};
}

// An empty grid launches nothing.
template <typename... Parameters, typename... Arguments>
static vlx_status vlx_gpu_launch(const vlx_queue *queue, void (*kernel)(Parameters...),
                                 vlx_gpu_shape shape, const Arguments &...arguments) {
  if (shape.grid.x == 0 || shape.grid.y == 0 || shape.grid.z == 0) return VLX_OK;
  constexpr size_t unasked_shared_bytes = 32 << 10;  // 48 KiB, less room for the static kind.
  if (shape.shared_bytes > unasked_shared_bytes) {
    VLX_CUDA_TRY(queue->context,
                 cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)shape.shared_bytes));
  }
  cudaLaunchConfig_t config = {};
  config.gridDim = shape.grid;
  config.blockDim = shape.block;
  config.dynamicSmemBytes = shape.shared_bytes;
  config.stream = vlx_gpu_stream(queue);
  VLX_CUDA_TRY(queue->context, cudaLaunchKernelEx(&config, kernel, arguments...));
  return VLX_OK;
}

static inline __device__ int64_t vlx_gpu_thread() {
  return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static inline __device__ int32_t vlx_gpu_rows(vlx_count count) {
  return count.actual ? *count.actual : count.capacity;
}

// How many of [0, count) are `before`, where all of those come first.
template <typename Before>
static __device__ int32_t vlx_gpu_bisect(int32_t count, const Before &before) {
  int32_t low = 0;
  for (int32_t high = count; low < high;) {
    const int32_t middle = low + (high - low) / 2;
    if (before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// `code` is less than VLX_GPU_NO_FAULT.
static inline __device__ void vlx_gpu_raise(vlx_gpu_fault *fault, uint32_t code) {
  atomicMin(fault, code);
}

#endif
