// In place of gpu/, in a build without it.
#include "core/error.h"
#include "runtime/backends.h"

vlx_status vlx_cuda_attach(vlx_context *context) {
  (void)context;
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                  "this build of voxlace has no CUDA; build with VLX_BAZEL_FLAGS=--config=cuda");
}
