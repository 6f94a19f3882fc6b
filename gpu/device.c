#include "gpu/device.h"

#include <string.h>

#include "gpu/queue.h"

cudaStream_t vlx_gpu_stream(const vlx_queue *queue) { return vlx_gpu_queue_of(queue)->stream; }

void vlx_gpu_dismiss(cudaError_t error) {
  if (error != cudaSuccess) (void)cudaGetLastError();
}

vlx_status vlx_gpu_check(cudaError_t error, const char *call) {
  if (error == cudaSuccess) return VLX_OK;
  vlx_gpu_dismiss(error);
  return VLX_FAIL(error == cudaErrorMemoryAllocation ? VLX_ERROR_MEMORY : VLX_ERROR_DEVICE,
                  "%.*s failed: %s", (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

vlx_status vlx_gpu_enter(const vlx_context *context, int *callers) {
  const int index = context->options.device_index;
  VLX_TRY(vlx_gpu_check(cudaGetDevice(callers), "cudaGetDevice"));
  return *callers == index ? VLX_OK : vlx_gpu_check(cudaSetDevice(index), "cudaSetDevice");
}

vlx_status vlx_gpu_leave(const vlx_context *context, int callers, vlx_status status) {
  if (callers == context->options.device_index) return status;
  const cudaError_t error = cudaSetDevice(callers);
  if (status == VLX_OK) return vlx_gpu_check(error, "cudaSetDevice");
  vlx_gpu_dismiss(error);
  return status;
}

int vlx_gpu_enter_quietly(const vlx_context *context) {
  const int index = context->options.device_index;
  int callers = index;
  vlx_gpu_dismiss(cudaGetDevice(&callers));
  if (callers != index) vlx_gpu_dismiss(cudaSetDevice(index));
  return callers;
}

void vlx_gpu_leave_quietly(const vlx_context *context, int callers) {
  if (callers != context->options.device_index) vlx_gpu_dismiss(cudaSetDevice(callers));
}

vlx_status vlx_gpu_check_array(const vlx_context *context, const void *array) {
  struct cudaPointerAttributes memory;
  VLX_CUDA_TRY(context, cudaPointerGetAttributes(&memory, array));
  VLX_REQUIRE(memory.type != cudaMemoryTypeUnregistered,
              "it is in the host's memory, but operators on a GPU take device pointers");
  return VLX_OK;
}

vlx_status vlx_gpu_transfer(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  if (bytes == 0) return VLX_OK;
  VLX_CUDA_TRY(queue->context,
               cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, vlx_gpu_stream(queue)));
  return VLX_OK;
}

// CUDA reads pageable memory before the call returns, but pinned memory only when the stream gets
// there, and a graph reads either at each replay.
vlx_status vlx_gpu_copy(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  if (bytes == 0) return VLX_OK;
  struct cudaPointerAttributes source;
  VLX_CUDA_TRY(queue->context, cudaPointerGetAttributes(&source, from));
  const bool pinned = source.type == cudaMemoryTypeHost;
  if (vlx_gpu_deferred(queue) && (pinned || source.type == cudaMemoryTypeUnregistered))
    return vlx_gpu_put(queue, to, from, bytes);
  VLX_TRY(vlx_gpu_transfer(queue, to, from, bytes));
  return pinned ? vlx_gpu_wait(queue) : VLX_OK;
}

vlx_status vlx_gpu_fill(const vlx_queue *queue, void *memory, int byte, size_t bytes) {
  if (bytes == 0) return VLX_OK;
  VLX_CUDA_TRY(queue->context, cudaMemsetAsync(memory, byte, bytes, vlx_gpu_stream(queue)));
  return VLX_OK;
}

vlx_status vlx_gpu_wait(const vlx_queue *queue) {
  VLX_CUDA_TRY(queue->context, cudaStreamSynchronize(vlx_gpu_stream(queue)));
  return VLX_OK;
}

vlx_status vlx_gpu_read(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  VLX_TRY(vlx_gpu_transfer(queue, to, from, bytes));
  return vlx_gpu_wait(queue);
}
