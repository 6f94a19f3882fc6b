#include "gpu/memory.h"

static vlx_status allocate_from_caller(const vlx_context *context, cudaStream_t stream,
                                       size_t bytes, void **memory) {
  const vlx_device_allocator *allocator = &context->options.device_allocator;
  *memory = allocator->allocate(allocator->user, bytes, stream);
  if (*memory) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_MEMORY, "out of memory: the device allocator refused %zu bytes", bytes);
}

vlx_status vlx_gpu_allocate(const vlx_context *context, cudaStream_t stream, size_t bytes,
                            void **memory) {
  *memory = NULL;
  bytes = VLX_MAX(bytes, 1);
  int callers = 0;
  VLX_TRY(vlx_gpu_enter(context, &callers));
  const vlx_status status =
      context->options.device_allocator.allocate
          ? allocate_from_caller(context, stream, bytes, memory)
          : vlx_gpu_check(cudaMallocAsync(memory, bytes, stream), "cudaMallocAsync");
  if (status != VLX_OK) *memory = NULL;
  vlx_gpu_leave_quietly(context, callers);  // A failure here would lose the memory.
  return status;
}

void vlx_gpu_free(const vlx_context *context, cudaStream_t stream, void *memory) {
  if (!memory) return;
  const vlx_device_allocator *allocator = &context->options.device_allocator;
  const int callers = vlx_gpu_enter_quietly(context);
  if (allocator->release) {
    allocator->release(allocator->user, memory, stream);
  } else {
    vlx_gpu_dismiss(cudaFreeAsync(memory, stream));
  }
  vlx_gpu_leave_quietly(context, callers);
}

vlx_status vlx_gpu_allocate_pinned(const vlx_context *context, size_t bytes, void **memory) {
  *memory = NULL;
  int callers = 0;
  VLX_TRY(vlx_gpu_enter(context, &callers));
  const cudaError_t error = cudaMallocHost(memory, VLX_MAX(bytes, 1));
  if (error != cudaSuccess) *memory = NULL;
  vlx_gpu_leave_quietly(context, callers);
  return vlx_gpu_check(error, "cudaMallocHost");
}

void vlx_gpu_free_pinned(const vlx_context *context, void *memory) {
  if (!memory) return;
  const int callers = vlx_gpu_enter_quietly(context);
  vlx_gpu_dismiss(cudaFreeHost(memory));
  vlx_gpu_leave_quietly(context, callers);
}

// The wait lets a runner use the block on a stream of its own.
static vlx_status fill_block(const vlx_context *context, void *block, const void *from,
                             size_t bytes) {
  cudaStream_t stream = context->options.stream;
  if (bytes > 0)
    VLX_CUDA_TRY(context, cudaMemcpyAsync(block, from, bytes, cudaMemcpyDefault, stream));
  VLX_CUDA_TRY(context, cudaStreamSynchronize(stream));
  return VLX_OK;
}

vlx_status vlx_gpu_upload(const vlx_context *context, const void *from, size_t bytes,
                          void **block) {
  vlx_status status = vlx_gpu_allocate(context, context->options.stream, bytes, block);
  if (status == VLX_OK) status = fill_block(context, *block, from, bytes);
  if (status == VLX_OK) return VLX_OK;
  vlx_gpu_release(context, *block);
  *block = NULL;
  return status;
}

void vlx_gpu_release(const vlx_context *context, void *block) {
  vlx_gpu_free(context, context->options.stream, block);
}
