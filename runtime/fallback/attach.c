#include "core/error.h"
#include "runtime/backends.h"

vlx_status vlx_fallback_attach(vlx_context *context) {
  (void)context;
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "this build of voxlace takes no other back end");
}
