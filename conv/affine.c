#include "conv/affine.h"

#include <math.h>

#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"

static vlx_status fold(int32_t channels, const float *bias, const vlx_batch_norm *norm,
                       float *folded) {
  VLX_REQUIRE(norm->mean || (!norm->variance && !norm->weight && !norm->bias),
              "a batch norm needs its mean");
  VLX_REQUIRE(!norm->mean || norm->variance, "a batch norm needs its variance");
  for (int32_t c = 0; c < channels; c++) {
    double scale = 1;
    double shift = bias ? bias[c] : 0;
    if (norm->mean) {
      const double spread = norm->variance[c] + norm->eps;
      VLX_REQUIRE(spread > 0, "the variance plus eps of channel %d is %g; it must be positive", c,
                  spread);
      scale = (norm->weight ? norm->weight[c] : 1) / sqrt(spread);
      shift = (shift - norm->mean[c]) * scale + (norm->bias ? norm->bias[c] : 0);
    }
    folded[c] = (float)scale;
    folded[channels + c] = (float)shift;
  }
  return VLX_OK;
}

vlx_status vlx_affine_create(const vlx_context *context, int32_t channels, const float *bias,
                             const vlx_batch_norm *norm, float **affine) {
  const size_t bytes = 2 * sizeof(float) * channels;
  float *folded = vlx_allocate(&context->allocator, bytes);
  if (!folded) return VLX_ERROR_MEMORY;
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = fold(channels, bias, norm, folded);
  vlx_float_mode_leave(callers);
  void *block = NULL;
  if (status == VLX_OK) status = context->backend.upload(context, folded, bytes, &block);
  vlx_release(&context->allocator, folded);
  *affine = block;
  return status;
}
