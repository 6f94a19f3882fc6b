#include "features/adamw.h"

#include "core/integer.h"
#include "features/call.h"
#include "features/matrices.h"

vlx_adamw vlx_adamw_defaults(float learning_rate) {
  return (vlx_adamw){learning_rate, 0.9F, 0.999F, 1e-8F, 0.01F};
}

vlx_status vlx_check_adamw(const vlx_adamw *adamw) {
  VLX_REQUIRE(adamw, "the optimizer's options are NULL");
  VLX_REQUIRE(adamw->learning_rate >= 0 && adamw->weight_decay >= 0 &&
                  isfinite(adamw->learning_rate + adamw->weight_decay),
              "the learning rate is %g and the weight decay %g; each must be finite, and not "
              "negative",
              adamw->learning_rate, adamw->weight_decay);
  VLX_REQUIRE(adamw->beta1 >= 0 && adamw->beta1 < 1 && adamw->beta2 >= 0 && adamw->beta2 < 1,
              "the betas are %g and %g; each must be in [0, 1)", adamw->beta1, adamw->beta2);
  VLX_REQUIRE(adamw->eps > 0 && isfinite(adamw->eps),
              "the optimizer's eps is %g; it must be positive, as in vlx_adamw_defaults()",
              adamw->eps);
  return VLX_OK;
}

// libm's pow() differs from one machine to the next.
static double power(double base, int64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2) result *= base;
    base *= base;
  }
  return result;
}

static vlx_status update_part(const vlx_queue *queue, const vlx_adamw *adamw, int64_t step,
                              float factor, const vlx_adamw_tensor *tensor, int64_t first,
                              int64_t count) {
  vlx_count rows;
  int32_t channels = 0;
  vlx_array_as_rows(count, &rows, &channels);
  const vlx_source values = {.rows = vlx_packed_rows(tensor->values + first, channels)};
  const vlx_source gradient = {.rows = vlx_packed_rows(tensor->gradient + first, channels)};
  const vlx_source mean = {.rows = vlx_packed_rows(tensor->first_moment + first, channels)};
  const vlx_source square = {.rows = vlx_packed_rows(tensor->second_moment + first, channels)};
  const double rate = adamw->learning_rate;
  const vlx_element_job jobs[] = {
      {VLX_ELEMENT_BLEND,
       rows,
       {adamw->beta1, (1 - adamw->beta1) * factor},
       {mean, gradient},
       mean.rows},
      {VLX_ELEMENT_BLEND_SQUARE,
       rows,
       {adamw->beta2, (1 - adamw->beta2) * factor * factor},
       {square, gradient},
       square.rows},
      {VLX_ELEMENT_ADAMW,
       rows,
       {(float)(1 - rate * adamw->weight_decay), (float)(rate / (1 - power(adamw->beta1, step))),
        (float)(1 / sqrt(1 - power(adamw->beta2, step))), adamw->eps},
       {values, mean, square},
       values.rows}};
  for (size_t i = 0; i < VLX_LENGTH(jobs); i++)
    VLX_TRY(queue->backend->pointwise->by_element(queue, &jobs[i]));
  return VLX_OK;
}

vlx_status vlx_adamw_update(const vlx_queue *queue, const vlx_adamw *adamw, int64_t step,
                            float factor, const vlx_adamw_tensor *tensor) {
  enum { PART = 1 << 20 };  // Its four arrays stay in the cache for all three passes.
  for (int64_t first = 0; first < tensor->count; first += PART) {
    VLX_TRY(update_part(queue, adamw, step, factor, tensor, first,
                        VLX_MIN(PART, tensor->count - first)));
  }
  return VLX_OK;
}

vlx_status vlx_adamw_step(vlx_manager *manager, const vlx_adamw *adamw, int64_t step,
                          const vlx_adamw_tensor *tensor) {
  VLX_REQUIRE_POINTER(manager);
  VLX_REQUIRE_POINTER(tensor);
  VLX_TRY(vlx_check_adamw(adamw));
  VLX_REQUIRE(step >= 1, "the step is %lld; steps count from 1", (long long)step);
  VLX_REQUIRE(tensor->count >= 0, "the tensor has %lld elements", (long long)tensor->count);
  const float *arrays[] = {tensor->values, tensor->gradient, tensor->first_moment,
                           tensor->second_moment};
  for (size_t i = 0; i < VLX_LENGTH(arrays); i++) {
    VLX_REQUIRE(arrays[i] || tensor->count == 0, "an array of the tensor is NULL");
    VLX_TRY(vlx_context_check_array(manager->queue.context, arrays[i], "tensor"));
  }
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_adamw_update(&manager->queue, adamw, step, 1, tensor));
}
