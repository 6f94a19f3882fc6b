// The back ends that a context can have.
#ifndef VOXLACE_RUNTIME_BACKENDS_H
#define VOXLACE_RUNTIME_BACKENDS_H

#include "voxlace/backend.h"

extern const vlx_backend vlx_cpu_backend;

// Each sets the context's `backend` by its options, and its `detach` as soon as there is something
// to free.
vlx_status vlx_cuda_attach(vlx_context *context);
vlx_status vlx_fallback_attach(vlx_context *context);

#endif
