// In a build with gpu/.
#include "gpu/attach.h"
#include "runtime/backends.h"

vlx_status vlx_cuda_attach(vlx_context *context) { return vlx_gpu_attach(context); }
