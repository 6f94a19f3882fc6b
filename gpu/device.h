// Checked calls of the CUDA runtime, on the context's device and the queue's stream.
#ifndef VOXLACE_GPU_DEVICE_H
#define VOXLACE_GPU_DEVICE_H

#include "gpu/c_api.h"

VLX_C_BEGIN

// What a context knows of its device.
typedef struct vlx_gpu_device {
  int32_t index;
  int32_t capability;  // 90 for sm_90.
  int32_t multiprocessors;
  int32_t shared_bytes;  // The most that a block can ask for.

  // For a library that is loaded on first use. `close_library` is called when the context goes.
  void *library;
  void (*close_library)(const vlx_context *context, void *library);
} vlx_gpu_device;

static inline vlx_gpu_device *vlx_gpu_device_of(const vlx_context *context) {
  return (vlx_gpu_device *)context->backend.user;
}

// Work goes here, never to queue->stream: a frame is recorded on a stream of its own.
cudaStream_t vlx_gpu_stream(const vlx_queue *queue);

// VLX_OK for cudaSuccess. Otherwise sets a message that names `call`, and clears CUDA's last error.
vlx_status vlx_gpu_check(cudaError_t error, const char *call);

// Make the context's device the thread's current one, and put back the caller's. `leave` follows
// only a successful `enter`, and passes on a failure.
vlx_status vlx_gpu_enter(const vlx_context *context, int *callers);
vlx_status vlx_gpu_leave(const vlx_context *context, int callers, vlx_status status);

// For cleaning up, which can neither fail nor replace the message of an earlier failure. A device
// that is lost says so again at the next checked call.
void vlx_gpu_dismiss(cudaError_t error);
int vlx_gpu_enter_quietly(const vlx_context *context);
void vlx_gpu_leave_quietly(const vlx_context *context, int callers);

// Makes a call that gives a cudaError_t on the context's device, and returns if it fails.
#define VLX_CUDA_TRY(context, call)                                        \
  do {                                                                     \
    int callers_ = 0;                                                      \
    VLX_TRY(vlx_gpu_enter(context, &callers_));                            \
    VLX_TRY(vlx_gpu_leave(context, callers_, vlx_gpu_check(call, #call))); \
  } while (0)

// A kernel that touched pageable memory would end the whole process's use of the GPU.
vlx_status vlx_gpu_check_array(const vlx_context *context, const void *array);

// All but `wait` accept 0 bytes. `copy` and `wait` are the back end's; see backend.h.
vlx_status vlx_gpu_copy(const vlx_queue *queue, void *to, const void *from, size_t bytes);
vlx_status vlx_gpu_fill(const vlx_queue *queue, void *memory, int byte, size_t bytes);
vlx_status vlx_gpu_wait(const vlx_queue *queue);
// A copy that may read `from` as late as the stream gets there, and again at each replay.
vlx_status vlx_gpu_transfer(const vlx_queue *queue, void *to, const void *from, size_t bytes);
// Copies to the host and waits. Not in a deferred frame.
vlx_status vlx_gpu_read(const vlx_queue *queue, void *to, const void *from, size_t bytes);

// Writes a host's descriptor to the device. It travels as a kernel's argument, so a recorded frame
// keeps it, and `from` need not outlive the call. Faster still is an argument of your own kernel.
vlx_status vlx_gpu_put(const vlx_queue *queue, void *to, const void *from, size_t bytes);

VLX_C_END

#endif
