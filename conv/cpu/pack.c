#include "conv/cpu/ops.h"
#include "conv/cpu/panels.h"
#include "core/context.h"
#include "core/parallel.h"

typedef struct packing {
  const vlx_microkernels *kernels;
  const vlx_weight_view *view;
  float *packed;
} packing;

// Each index is one tap of one panel.
static void pack_some(void *job, vlx_range range) {
  const packing *self = job;
  const vlx_weight_view view = *self->view;
  for (int64_t index = range.begin; index < range.end; index++) {
    const vlx_panel panel =
        vlx_panel_at(self->kernels, view.out_channels, (int32_t)(index / view.taps));
    const int64_t tap = index % view.taps;
    const float *from = view.data + view.tap_starts[tap] + panel.first_channel * view.out_step;
    float *to = self->packed +
                ((int64_t)panel.first_channel * view.taps + tap * panel.width) * view.in_channels;
    for (int32_t input = 0; input < view.in_channels; input++, from += view.in_step) {
      for (int32_t output = 0; output < panel.channels; output++)
        *to++ = from[output * view.out_step];
      for (int32_t output = panel.channels; output < panel.width; output++) *to++ = 0;
    }
  }
}

vlx_status vlx_cpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed) {
  enum { GRAIN_WEIGHTS = 1 << 16 };
  packing job = {.kernels = VLX_ISA_SELECT(vlx_microkernels, context->isa), .view = weights};
  const int64_t width = vlx_round_up(weights->out_channels, job.kernels->lanes);
  const int64_t count = width * weights->in_channels * weights->taps;
  *packed = job.packed = vlx_allocate(&context->allocator, count * sizeof(float));
  if (!job.packed) return VLX_ERROR_MEMORY;
  const int64_t pieces =
      (int64_t)vlx_panel_count(job.kernels, weights->out_channels) * weights->taps;
  vlx_parallel_for(context, pieces, vlx_ceil_div(GRAIN_WEIGHTS, count / pieces), pack_some, &job);
  return VLX_OK;
}
