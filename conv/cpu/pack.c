#include "conv/cpu/ops.h"
#include "conv/cpu/panels.h"
#include "core/context.h"
#include "core/error.h"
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
    float *to = self->packed + ((int64_t)panel.first_channel * view.taps + tap * panel.width) *
                                   vlx_ceil_div(view.in_channels, self->kernels->per_word);
    self->kernels->pack(&view, from, panel.channels, to);
  }
}

static int64_t packed_count(const vlx_context *context, const vlx_weight_view *weights) {
  const vlx_microkernels *kernels = vlx_microkernels_of(context);
  return vlx_round_up(weights->out_channels, kernels->lanes) *
         vlx_ceil_div(weights->in_channels, kernels->per_word) * weights->taps;
}

static void pack_into(const vlx_context *context, const vlx_weight_view *weights, float *packed) {
  enum { GRAIN_WEIGHTS = 1 << 16 };
  packing job = {.kernels = vlx_microkernels_of(context), .view = weights};
  job.packed = packed;
  const int64_t pieces =
      (int64_t)vlx_panel_count(job.kernels, weights->out_channels) * weights->taps;
  const int64_t grain = vlx_ceil_div(GRAIN_WEIGHTS, packed_count(context, weights) / pieces);
  vlx_parallel_for(context, pieces, grain, pack_some, &job);
}

vlx_status vlx_cpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed) {
  *packed = vlx_allocate(&context->allocator, packed_count(context, weights) * sizeof(float));
  if (!*packed) return VLX_ERROR_MEMORY;
  pack_into(context, weights, *packed);
  return VLX_OK;
}

vlx_status vlx_cpu_pack_as_scratch(const vlx_queue *queue, const vlx_weight_view *weights,
                                   const float **packed) {
  float *scratch = VLX_SCRATCH(queue->arena, float, packed_count(queue->context, weights));
  VLX_TRY(queue->arena->status);
  pack_into(queue->context, weights, scratch);
  *packed = scratch;
  return VLX_OK;
}
