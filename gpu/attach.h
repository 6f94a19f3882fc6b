// The CUDA back end, as runtime/ sees it.
#ifndef VOXLACE_GPU_ATTACH_H
#define VOXLACE_GPU_ATTACH_H

#include "voxlace/context.h"

// Checks the device that the options name, and sets the context's `backend` and `detach`.
vlx_status vlx_gpu_attach(vlx_context *context);

#endif
