// A kernel's gradient, by the convolution's own microkernel with the roles changed: input channels
// are its rows, pairs its inner dimension, and the output's gradient its weights. A task owns one
// tap, one band of input channels and one panel of outputs, so nothing is added across threads.
#include <string.h>

#include "conv/cpu/ops.h"
#include "conv/cpu/panels.h"
#include "core/context.h"
#include "core/error.h"
#include "core/parallel.h"
#include "kernelmap/cpu/ops.h"

enum {
  GATHERED_FLOATS =
      2048,  // With their inputs, and as many again to come, these fill a first-level cache.
  MAX_PAIRS = 64,
  MAX_BAND = 384,
  BAND_STEP = 24,  // A multiple of the microkernel's usual blocks of rows.
  TASKS_PER_THREAD = 4,
};

typedef struct correlation {
  const vlx_microkernels *kernels;
  const vlx_gradient_loops *loops;
  const vlx_kernel_gradient_job *job;
  int32_t panels;
  int32_t band;  // Input channels.
  int32_t bands;
  size_t sum_count;
  float *scratch;  // For each worker: gathered rows, a chunk's sums, and the totals.
} correlation;

typedef struct task {
  vlx_pair_list pairs;
  vlx_panel panel;
  int32_t first_input;
  int32_t inputs;
  float *gathered;
  float *sums;
  float *totals;
} task;

// For the pairs [first, first + count). The rows of the next as many are fetched meanwhile.
static void add_pairs(const correlation *self, const task *mine, int32_t first, int32_t count) {
  const vlx_kernel_gradient_job *job = self->job;
  const float *inputs[2 * MAX_PAIRS];
  const float *gradients[2 * MAX_PAIRS];
  const int32_t listed = VLX_MIN(2 * count, mine->pairs.count - first);
  const int32_t first_input = job->depthwise ? mine->panel.first_channel : mine->first_input;
  for (int32_t i = 0; i < listed; i++) {
    inputs[i] = vlx_row_at(&job->in, mine->pairs.in[first + i]) + first_input;
    gradients[i] =
        vlx_row_at(&job->out_gradient, mine->pairs.out[first + i]) + mine->panel.first_channel;
  }
  const vlx_gradient_work work = {.count = count,
                                  .next_count = listed - count,
                                  .in_channels = mine->inputs,
                                  .out_channels = mine->panel.channels,
                                  .inputs = inputs,
                                  .gradients = gradients,
                                  .gathered = mine->gathered,
                                  .sums = mine->sums};
  (job->depthwise ? self->loops->multiply : self->loops->correlate[mine->panel.vectors - 1])(&work);
}

static void sum_tap(const correlation *self, const task *mine) {
  const int32_t most_pairs = VLX_MIN(MAX_PAIRS, GATHERED_FLOATS / mine->panel.width);
  const size_t count = (size_t)mine->inputs * mine->panel.width;
  float *restrict sums = mine->sums;
  float *restrict totals = mine->totals;
  memset(totals, 0, count * sizeof *totals);
  for (int32_t first = 0; first < mine->pairs.count;) {
    const int64_t end_row = vlx_round_up(mine->pairs.out[first] + 1, VLX_GRADIENT_CHUNK);
    const int32_t end = vlx_pair_list_search(&mine->pairs, end_row);
    memset(sums, 0, count * sizeof *sums);
    for (int64_t steps = vlx_ceil_div(end - first, most_pairs); steps > 0; steps--) {
      const int32_t pairs = (int32_t)vlx_ceil_div(end - first, steps);
      add_pairs(self, mine, first, pairs);
      first += pairs;
    }
    for (size_t i = 0; i < count; i++) totals[i] += sums[i];
  }
}

static void write_totals(const task *mine, const vlx_weight_view *layout, float *tap) {
  for (int32_t input = 0; input < mine->inputs; input++) {
    const float *from = mine->totals + (size_t)input * mine->panel.width;
    float *to = tap + (mine->first_input + input) * layout->in_step +
                mine->panel.first_channel * layout->out_step;
    if (layout->out_step == 1) {
      memcpy(to, from, mine->panel.channels * sizeof *to);
    } else {
      for (int32_t c = 0; c < mine->panel.channels; c++) to[c * layout->out_step] = from[c];
    }
  }
}

static void run_task(void *job, vlx_range range) {
  const correlation *self = job;
  const vlx_weight_view *layout = &self->job->layout;
  const vlx_pair_list *lists = self->job->pairing.state;
  const int64_t tap = range.index / self->panels / self->bands;
  task mine = {.pairs = lists[tap],
               .panel = vlx_panel_at(self->kernels, layout->out_channels,
                                     (int32_t)(range.index % self->panels)),
               .first_input = (int32_t)(range.index / self->panels % self->bands) * self->band,
               .gathered = self->scratch + range.worker * (GATHERED_FLOATS + 2 * self->sum_count)};
  mine.inputs = VLX_MIN(self->band, layout->in_channels - mine.first_input);
  mine.sums = mine.gathered + GATHERED_FLOATS;
  mine.totals = mine.sums + self->sum_count;
  sum_tap(self, &mine);
  write_totals(&mine, layout, self->job->gradient + layout->tap_starts[tap]);
}

vlx_status vlx_cpu_kernel_gradient(const vlx_queue *queue, const vlx_kernel_gradient_job *job) {
  const vlx_context *context = queue->context;
  const vlx_weight_view *layout = &job->layout;
  correlation self = {.kernels = VLX_ISA_SELECT(vlx_microkernels, context->isa),
                      .loops = VLX_ISA_SELECT(vlx_gradient_loops, context->isa),
                      .job = job};
  self.panels = vlx_panel_count(self.kernels, layout->out_channels);
  const int64_t wanted_bands = VLX_MAX(vlx_ceil_div(layout->in_channels, MAX_BAND),
                                       vlx_ceil_div((int64_t)context->threads * TASKS_PER_THREAD,
                                                    (int64_t)layout->taps * self.panels));
  self.band = (int32_t)vlx_round_up(vlx_ceil_div(layout->in_channels, wanted_bands), BAND_STEP);
  self.bands = (int32_t)vlx_ceil_div(layout->in_channels, self.band);
  self.sum_count = vlx_round_up(
      (int64_t)self.band * vlx_panel_at(self.kernels, layout->out_channels, 0).width, 16);
  self.scratch =
      VLX_SCRATCH(queue->arena, float, (GATHERED_FLOATS + 2 * self.sum_count) * context->threads);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(context, (int64_t)layout->taps * self.bands * self.panels, 1, run_task, &self);
  return VLX_OK;
}
