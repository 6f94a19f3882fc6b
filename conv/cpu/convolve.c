// Cuts a convolution into tasks of one tile of output rows and one panel of output channels. A task
// owns its outputs, so there are no locks and no atomic additions.
#include <string.h>

#include "conv/cpu/ops.h"
#include "conv/cpu/panels.h"
#include "core/context.h"
#include "core/error.h"
#include "core/parallel.h"
#include "kernelmap/cpu/ops.h"

// What one thread keeps from task to task.
typedef struct bench {
  _Alignas(VLX_ALIGNMENT) int64_t tile;  // The one that `starts` and `ends` are for; -2 at first.
  int32_t *starts;                       // [taps]: the tile's range of each list.
  int32_t *ends;
  int32_t *in_rows;  // [tile rows], for an input that has an order.
  float *sums;
} bench;

typedef struct convolution {
  const vlx_microkernels *kernels;
  const vlx_pair_list *lists;
  int32_t taps;
  int32_t rows;
  int32_t tile_rows;
  int32_t panels;
  size_t sum_count;
  const float *packed;
  const vlx_rows *in;
  const vlx_epilogue *epilogue;
  const vlx_rows *out;
  bench *benches;
} convolution;

// The first of the `count` pairs from `first` whose output row is at least `row`.
static int32_t search(const vlx_pair_list *list, int32_t first, int32_t count, int64_t row) {
  if (count == 0) return first;
  for (; count > 1; count -= count / 2) first += count / 2 * (list->out[first + count / 2] < row);
  return first + (list->out[first] < row);
}

static void move_to_tile(const convolution *self, int64_t tile, bench *mine) {
  if (mine->tile == tile) return;
  const int64_t first_row = tile * self->tile_rows;
  for (int32_t tap = 0; tap < self->taps; tap++) {
    const vlx_pair_list *list = &self->lists[tap];
    const int32_t start =
        mine->tile == tile - 1 ? mine->ends[tap] : search(list, 0, list->count, first_row);
    mine->starts[tap] = start;
    mine->ends[tap] = search(list, start, VLX_MIN(self->tile_rows, list->count - start),
                             first_row + self->tile_rows);
  }
  mine->tile = tile;
}

static int32_t next_used_tap(const convolution *self, const bench *mine, int32_t tap) {
  while (tap < self->taps && mine->starts[tap] == mine->ends[tap]) tap++;
  return tap;
}

static void run_task(const convolution *self, int64_t task, bench *mine) {
  const int64_t tile = task / self->panels;
  const vlx_panel panel =
      vlx_panel_at(self->kernels, self->out->channels, (int32_t)(task % self->panels));
  move_to_tile(self, tile, mine);

  const vlx_rows *in = self->in;
  const int64_t tap_weights = (int64_t)in->channels * panel.width;
  const float *weights = self->packed + (int64_t)panel.first_channel * self->taps * in->channels;
  vlx_tap_work work = {.in = in->data,
                       .in_pitch = in->pitch,
                       .in_channels = in->channels,
                       .first_row = (int32_t)(tile * self->tile_rows),
                       .sums = mine->sums};
  for (int32_t tap = next_used_tap(self, mine, 0), next = 0; tap < self->taps; tap = next) {
    next = next_used_tap(self, mine, tap + 1);
    work.weights = weights + tap * tap_weights;
    work.next_weights = weights + (next < self->taps ? next : 0) * tap_weights;
    work.count = mine->ends[tap] - mine->starts[tap];
    work.in_rows = self->lists[tap].in + mine->starts[tap];
    work.out_rows = self->lists[tap].out + mine->starts[tap];
    if (in->order) {
      for (int32_t i = 0; i < work.count; i++) mine->in_rows[i] = in->order[work.in_rows[i]];
      work.in_rows = mine->in_rows;
    }
    self->kernels->accumulate[panel.vectors - 1](&work);
  }
  const vlx_finish_work finish = {
      work.first_row,      VLX_MIN(work.first_row + self->tile_rows, self->rows),
      panel.first_channel, panel.channels,
      self->epilogue,      self->out};
  self->kernels->finish(&finish, mine->sums);
}

static void run_tasks(void *job, vlx_range range) {
  const convolution *self = job;
  bench *mine = &self->benches[range.worker];
  if (mine->tile == -2) memset(mine->sums, 0, self->sum_count * sizeof(float));
  for (int64_t task = range.begin; task < range.end; task++) run_task(self, task, mine);
}

static int32_t choose_tile_rows(const convolution *self, int32_t threads) {
  int64_t rows = 512;
  const int64_t tiles = vlx_ceil_div((int64_t)threads * 8, self->panels);
  rows = VLX_MIN(rows, VLX_MAX(64, vlx_ceil_div(self->rows, tiles)));
  return (int32_t)rows;
}

vlx_status vlx_cpu_convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                            const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out) {
  const vlx_context *context = queue->context;
  convolution self = {.kernels = VLX_ISA_SELECT(vlx_microkernels, context->isa),
                      .lists = pairing->state,
                      .taps = pairing->taps,
                      .rows = pairing->out_rows.capacity,
                      .packed = packed,
                      .in = in,
                      .epilogue = epilogue,
                      .out = out};
  self.panels = vlx_panel_count(self.kernels, out->channels);
  self.tile_rows = choose_tile_rows(&self, context->threads);
  const int64_t tasks = vlx_ceil_div(self.rows, self.tile_rows) * self.panels;
  const int64_t workers = VLX_MIN(tasks, context->threads);

  enum { LINE_WORDS = VLX_ALIGNMENT / 4 };
  self.sum_count = vlx_round_up(
      (int64_t)self.tile_rows * vlx_panel_at(self.kernels, out->channels, 0).width, LINE_WORDS);
  const size_t index_count = vlx_round_up(2 * self.taps + self.tile_rows, LINE_WORDS);
  self.benches = VLX_SCRATCH(queue->arena, bench, workers);
  float *sums = VLX_SCRATCH(queue->arena, float, workers *self.sum_count);
  int32_t *indices = VLX_SCRATCH(queue->arena, int32_t, workers * index_count);
  VLX_TRY(queue->arena->status);
  for (int64_t worker = 0; worker < workers; worker++) {
    int32_t *starts = indices + worker * index_count;
    self.benches[worker] = (bench){-2, starts, starts + self.taps, starts + (size_t)2 * self.taps,
                                   sums + worker * self.sum_count};
  }
  vlx_parallel_for(context, tasks, 1, run_tasks, &self);
  return VLX_OK;
}
