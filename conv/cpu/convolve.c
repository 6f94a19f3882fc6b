// Cuts a convolution into tasks of one tile of output rows and one panel of output channels. A task
// owns its outputs, so there are no locks and no atomic additions.
#include <string.h>

#include "conv/cpu/ops.h"
#include "conv/cpu/panels.h"
#include "core/context.h"
#include "core/error.h"
#include "core/parallel.h"
#include "kernelmap/cpu/ops.h"

enum {
  TILE_ROWS = 512,  // 256 and 1024 measure within 2% of this.
  MIN_TILE_ROWS = 64,
  LISTED_TAPS = 32,       // Full ones.
  LOOKAHEAD_FMAS = 3072,  // Enough work to cover a fetch from main memory.
  PAIR_OVERHEAD = 16,     // In fused multiply-adds of vectors, as is the next.
  LEAST_THREAD_FMAS = 1 << 17,
  NARROW_CHANNELS = 32,
  MIN_LOOKAHEAD = 8,
  MAX_LOOKAHEAD = 256,
};

// What one thread keeps from task to task.
typedef struct bench {
  // The taps [first_tap, end_tap) of `tile` are listed: `inputs` has their input rows, end to end.
  _Alignas(VLX_ALIGNMENT) int64_t tile;  // -2 at first.
  int32_t first_tap;
  int32_t end_tap;
  const float **inputs;
  int64_t input_count;
  const float **last_rows;  // [2 * tile rows]
  int32_t *starts;          // [taps]: the tile's range of each list, once that has been listed.
  int32_t *ends;
  float *sums;
} bench;

typedef struct convolution {
  const vlx_microkernels *kernels;
  const vlx_pair_list *lists;
  int32_t taps;
  int32_t rows;
  int32_t in_rows;
  int32_t in_words;
  int32_t tile_rows;  // The most in one.
  int32_t *tile_starts;
  int32_t panels;
  int32_t input_capacity;
  int32_t lookahead;  // Pairs.
  size_t sum_count;
  const float *packed;
  const int64_t *tap_starts;  // Of weights that are read where they lie; otherwise NULL.
  const vlx_rows *in;
  const vlx_epilogue *epilogue;
  const vlx_rows *out;
  bench *benches;
} convolution;

static void move_to_tile(const convolution *self, int64_t tile, bench *mine) {
  if (mine->tile == tile) return;
  for (int32_t tap = 0; tap < self->taps; tap++) {
    mine->starts[tap] = mine->tile == tile - 1
                            ? mine->ends[tap]
                            : vlx_pair_list_search(&self->lists[tap], self->tile_starts[tile]);
  }
  mine->tile = tile;
  mine->first_tap = -1;
}

// Lists as many taps as are sure to fit. One array across taps lets the microkernel fetch rows far
// enough ahead, however few pairs a tap has.
static void list_taps(const convolution *self, int32_t tap, bench *mine) {
  if (mine->first_tap == tap) return;
  const int32_t end_row = self->tile_starts[mine->tile + 1];
  const float **inputs = mine->inputs;
  mine->first_tap = tap;
  for (; tap < self->taps && inputs - mine->inputs + self->tile_rows <= self->input_capacity;
       tap++) {
    const vlx_pair_list list = self->lists[tap];
    int32_t i = mine->starts[tap];
    if (i < list.count) {
      const int32_t listed = self->kernels->list_inputs(self->in, list.in + i, list.out + i,
                                                        list.count - i, end_row, inputs);
      inputs += listed;
      i += listed;
    }
    mine->ends[tap] = i;
    // The next tile's pairs: there are too many lists for the processor to follow.
    const int32_t ahead = VLX_MIN(list.count, i + (i - mine->starts[tap]) + 1);
    for (; i < ahead; i += VLX_LINE_WORDS) {
      __builtin_prefetch(&list.in[i], 0, 2);
      __builtin_prefetch(&list.out[i], 0, 2);
    }
  }
  mine->end_tap = tap;
  mine->input_count = inputs - mine->inputs;
  for (int32_t i = 0; i < self->lookahead; i++) *inputs++ = self->in->data;
}

static int32_t next_used_tap(const bench *mine, int32_t tap) {
  while (tap < mine->end_tap && mine->starts[tap] == mine->ends[tap]) tap++;
  return tap;
}

// Also says which of the rows to fetch: a residual in place is the output.
static vlx_finish_work list_last_rows(const convolution *self, vlx_panel panel, const bench *mine,
                                      vlx_row_fetch *fetch) {
  const int64_t first = self->tile_starts[mine->tile];
  const int64_t count = self->tile_starts[mine->tile + 1] - first;
  const vlx_rows *residual = &self->epilogue->residual;
  const float **rows = mine->last_rows;
  self->kernels->list_rows(self->out, first, count, panel.first_channel, rows);
  if (residual->data)
    self->kernels->list_rows(residual, first, count, panel.first_channel, rows + count);
  const bool adds_other = residual->data && residual->data != self->out->data && residual->pitch;
  *fetch = (vlx_row_fetch){rows, rows + (1 + adds_other) * count, 0};
  if (!residual->data && self->in_words <= panel.width && panel.width <= NARROW_CHANNELS &&
      self->in_rows == self->rows) {
    // A narrow tile is over before its inputs arrive, so it fetches those that the next will add.
    const int64_t next = VLX_MIN(first + count + count / 2, self->rows);
    const int64_t more = VLX_MIN(count, self->rows - next);
    self->kernels->list_rows(self->in, next, more, 0, rows + count);
    fetch->end += more;
  }
  return (vlx_finish_work){count,
                           panel.first_channel,
                           panel.channels,
                           self->epilogue,
                           self->out->halved,
                           rows,
                           rows + count,
                           NULL};
}

static const float *weights_of(const convolution *self, vlx_panel panel, int64_t tap) {
  if (self->tap_starts) return self->packed + self->tap_starts[tap];
  return self->packed +
         ((int64_t)panel.first_channel * self->taps + tap * panel.width) * self->in_words;
}

static void run_task(const convolution *self, int64_t task, bench *mine) {
  const vlx_panel panel =
      vlx_panel_at(self->kernels, self->out->channels, (int32_t)(task % self->panels));
  move_to_tile(self, task / self->panels, mine);
  vlx_tap_work work = {
      .in_words = self->in_words, .first_row = self->tile_starts[mine->tile], .sums = mine->sums};
  vlx_row_fetch fetch;
  const vlx_finish_work finish = list_last_rows(self, panel, mine, &fetch);
  work.fetch = &fetch;
  for (int32_t first_tap = 0; first_tap < self->taps; first_tap = mine->end_tap) {
    list_taps(self, first_tap, mine);
    work.inputs = mine->inputs;
    fetch.rows_per_256_pairs = (int32_t)(256 * (fetch.end - fetch.next) / (mine->input_count + 1));
    for (int32_t tap = next_used_tap(mine, first_tap), next = 0; tap < mine->end_tap; tap = next) {
      next = next_used_tap(mine, tap + 1);
      work.weights = weights_of(self, panel, tap);
      work.next_weights = weights_of(self, panel, next < self->taps ? next : 0);
      work.count = mine->ends[tap] - mine->starts[tap];
      work.next_inputs = work.inputs + self->lookahead;
      work.out_rows = self->lists[tap].out + mine->starts[tap];
      self->kernels->accumulate[panel.vectors - 1](&work);
      work.inputs += work.count;
    }
  }
  self->kernels->finish(&finish, mine->sums);
}

static void run_tasks(void *job, vlx_range range) {
  const convolution *self = job;
  bench *mine = &self->benches[range.worker];
  if (mine->tile == -2) memset(mine->sums, 0, self->sum_count * sizeof(float));
  for (int64_t task = range.begin; task < range.end; task++) run_task(self, task, mine);
}

// Each thread's run of tiles ends in ever smaller ones, so that the threads finish together. Writes
// `starts` unless it is NULL, and returns the number of tiles.
static int32_t cut_tiles(const convolution *self, int64_t threads, int32_t *starts) {
  const int64_t runs = VLX_MIN(threads, vlx_ceil_div(self->rows, MIN_TILE_ROWS));
  int32_t tiles = 0;
  for (int64_t run = 1, row = 0; run <= runs; run++) {
    for (int64_t left = 0; (left = self->rows * run / runs - row) > 0; tiles++) {
      if (starts) starts[tiles] = (int32_t)row;
      const int64_t share = runs == 1 || left < (int64_t)2 * MIN_TILE_ROWS ? left : left / 2;
      row += vlx_ceil_div(share, vlx_ceil_div(share, self->tile_rows));
    }
  }
  if (starts) starts[tiles] = self->rows;
  return tiles;
}

// A thread has to have more to do than it takes to wake it.
static int64_t count_threads(const convolution *self, int32_t threads) {
  double pairs = 0;
  for (int32_t tap = 0; tap < self->taps; tap++) pairs += self->lists[tap].count;
  const double steps =
      (pairs * (self->in_words + PAIR_OVERHEAD) + self->rows * (double)PAIR_OVERHEAD) *
      (double)vlx_ceil_div(self->out->channels, self->kernels->lanes);
  return (int64_t)VLX_MIN(threads, 1 + steps / LEAST_THREAD_FMAS);
}

static vlx_status convolve(const vlx_queue *queue, const vlx_pairing *pairing, const float *packed,
                           const int64_t *tap_starts, const vlx_rows *in,
                           const vlx_epilogue *epilogue, const vlx_rows *out) {
  const vlx_context *context = queue->context;
  convolution self = {.kernels = vlx_microkernels_of(context),
                      .lists = pairing->state,
                      .taps = pairing->taps,
                      .rows = pairing->out_rows.capacity,
                      .in_rows = pairing->in_rows.capacity,
                      .packed = packed,
                      .tap_starts = tap_starts,
                      .in = in,
                      .epilogue = epilogue,
                      .out = out};
  self.in_words = (int32_t)vlx_ceil_div(in->channels, self.kernels->per_word);
  vlx_rows halves = {.channels = in->channels, .pitch = self.in_words, .halved = true};
  if (self.kernels->per_word == 2 && !in->halved) {
    halves.data = VLX_SCRATCH(queue->arena, float, pairing->in_rows.capacity *halves.pitch);
    VLX_TRY(queue->arena->status);
    VLX_TRY(vlx_cpu_transform(queue, pairing->in_rows, in, &(vlx_epilogue){0}, &halves));
    self.in = &halves;
  }
  self.panels = vlx_panel_count(self.kernels, out->channels);
  self.tile_rows = VLX_MAX(1, VLX_MIN(TILE_ROWS, self.rows));
  const vlx_panel widest = vlx_panel_at(self.kernels, out->channels, 0);
  self.lookahead = VLX_MAX(
      MIN_LOOKAHEAD, VLX_MIN(MAX_LOOKAHEAD, LOOKAHEAD_FMAS / (self.in_words * widest.vectors)));
  self.input_capacity = self.tile_rows * VLX_MIN(self.taps, LISTED_TAPS);
  const int64_t threads = count_threads(&self, context->threads);
  const int32_t tiles = cut_tiles(&self, threads, NULL);
  const int64_t tasks = (int64_t)tiles * self.panels;
  const int64_t workers = VLX_MIN(tasks, context->threads);

  self.sum_count = vlx_round_up((int64_t)self.tile_rows * widest.width, VLX_LINE_WORDS);
  const size_t input_count = vlx_round_up(
      self.input_capacity + self.lookahead + VLX_LINE_WORDS + 2 * self.tile_rows, VLX_LINE_WORDS);
  const size_t index_count = vlx_round_up((int64_t)2 * self.taps, VLX_LINE_WORDS);
  self.tile_starts = VLX_SCRATCH(queue->arena, int32_t, tiles + 1);
  self.benches = VLX_SCRATCH(queue->arena, bench, workers);
  float *sums = VLX_SCRATCH(queue->arena, float, workers *self.sum_count);
  const float **inputs = VLX_SCRATCH(queue->arena, const float *, workers *input_count);
  int32_t *indices = VLX_SCRATCH(queue->arena, int32_t, workers * index_count);
  VLX_TRY(queue->arena->status);
  cut_tiles(&self, threads, self.tile_starts);
  for (int64_t worker = 0; worker < workers; worker++) {
    self.benches[worker] =
        (bench){.tile = -2,
                .inputs = inputs + worker * input_count,
                .last_rows = inputs + (worker + 1) * input_count - (size_t)2 * self.tile_rows,
                .starts = indices + worker * index_count,
                .ends = indices + worker * index_count + self.taps,
                .sums = sums + worker * self.sum_count};
  }
  vlx_parallel_for(context, tasks, 1, run_tasks, &self);
  return VLX_OK;
}

vlx_status vlx_cpu_convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                            const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out) {
  return convolve(queue, pairing, packed, NULL, in, epilogue, out);
}

// Whether each tap's matrix is one packed panel already.
static bool looks_packed(const vlx_microkernels *kernels, const vlx_weight_view *weights) {
  const int32_t outputs = weights->out_channels;
  return kernels->per_word == 1 && vlx_panel_count(kernels, outputs) == 1 &&
         outputs % kernels->lanes == 0 && weights->out_step == 1 && weights->in_step == outputs &&
         (uintptr_t)weights->data % VLX_ALIGNMENT == 0;
}

vlx_status vlx_cpu_convolve_plain(const vlx_queue *queue, const vlx_pairing *pairing,
                                  const vlx_weight_view *weights, const vlx_rows *in,
                                  const vlx_epilogue *epilogue, const vlx_rows *out) {
  if (looks_packed(vlx_microkernels_of(queue->context), weights))
    return convolve(queue, pairing, weights->data, weights->tap_starts, in, epilogue, out);
  const float *packed = NULL;
  VLX_TRY(vlx_cpu_pack_as_scratch(queue, weights, &packed));
  return convolve(queue, pairing, packed, NULL, in, epilogue, out);
}
