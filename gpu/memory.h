// Where the device's memory and the pinned memory come from.
#ifndef VOXLACE_GPU_MEMORY_H
#define VOXLACE_GPU_MEMORY_H

#include "gpu/device.h"

VLX_C_BEGIN

// In the order of `stream`, from the caller's allocator or else from the device's pool.
vlx_status vlx_gpu_allocate(const vlx_context *context, cudaStream_t stream, size_t bytes,
                            void **memory);
void vlx_gpu_free(const vlx_context *context, cudaStream_t stream, void *memory);  // Accepts NULL.

vlx_status vlx_gpu_allocate_pinned(const vlx_context *context, size_t bytes, void **memory);
void vlx_gpu_free_pinned(const vlx_context *context, void *memory);  // Accepts NULL.

// The back end's; see backend.h.
vlx_status vlx_gpu_upload(const vlx_context *context, const void *from, size_t bytes, void **block);
void vlx_gpu_release(const vlx_context *context, void *block);

VLX_C_END

#endif
