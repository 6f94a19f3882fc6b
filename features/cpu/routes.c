// Makes segments, and reduces over them.
#include <string.h>

#include "core/context.h"
#include "core/error.h"
#include "features/corners.h"
#include "features/cpu/loops.h"
#include "features/cpu/ops.h"
#include "kernelmap/cpu/ops.h"

enum { TILE_ROWS = 1024, CORNER_GRAIN = 2048 };

// Segments that are being written.
typedef struct draft {
  int32_t *starts;
  int32_t *members;
  int32_t *taps;
  float *weights;
} draft;

static vlx_status start_draft(vlx_arena *arena, int32_t rows, int32_t links, bool has_taps,
                              bool has_weights, draft *made, vlx_segments *segments) {
  *made = (draft){VLX_KEEP(arena, int32_t, rows + 1), VLX_KEEP(arena, int32_t, links), NULL, NULL};
  if (has_taps) made->taps = VLX_KEEP(arena, int32_t, links);
  if (has_weights) made->weights = VLX_KEEP(arena, float, links);
  *segments = (vlx_segments){made->starts, 0, links, made->members, made->taps, made->weights};
  return arena->status;
}

typedef struct listing {
  const vlx_pairing *pairing;
  draft made;
} listing;

// A counting sort within one tile, whose place follows from the pairs before it.
static void list_tile(void *job, vlx_range range) {
  const listing *self = job;
  const vlx_pair_list *lists = self->pairing->state;
  int32_t places[TILE_ROWS] = {0};
  int32_t place = 0;
  for (int32_t tap = 0; tap < self->pairing->taps; tap++) {
    const vlx_pair_list part = vlx_pair_list_part(lists[tap], range.begin, range.end);
    place += (int32_t)(part.out - lists[tap].out);
    for (int32_t i = 0; i < part.count; i++) places[part.out[i] - range.begin]++;
  }
  for (int64_t row = range.begin; row < range.end; row++) {
    const int32_t size = places[row - range.begin];
    self->made.starts[row] = places[row - range.begin] = place;
    place += size;
  }
  for (int32_t tap = 0; tap < self->pairing->taps; tap++) {
    const vlx_pair_list part = vlx_pair_list_part(lists[tap], range.begin, range.end);
    for (int32_t i = 0; i < part.count; i++) {
      const int32_t at = places[part.out[i] - range.begin]++;
      self->made.members[at] = part.in[i];
      self->made.taps[at] = tap;
    }
  }
}

static vlx_status from_pairing(const vlx_queue *queue, const vlx_pairing *pairing,
                               vlx_segments *segments) {
  const vlx_pair_list *lists = pairing->state;
  int64_t links = 0;
  for (int32_t tap = 0; tap < pairing->taps; tap++) links += lists[tap].count;
  if (links > INT32_MAX) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%lld pairs pass a route's limit of %d", (long long)links,
                    INT32_MAX);
  }
  const int32_t rows = pairing->out_rows.capacity;
  listing self = {.pairing = pairing};
  VLX_TRY(start_draft(queue->arena, rows, (int32_t)links, true, false, &self.made, segments));
  self.made.starts[rows] = (int32_t)links;
  vlx_parallel_for(queue->context, rows, TILE_ROWS, list_tile, &self);
  return VLX_OK;
}

static vlx_status reverse(const vlx_queue *queue, const vlx_segments *source, vlx_count in_rows,
                          vlx_count out_rows, vlx_segments *segments) {
  const int32_t places = (int32_t)vlx_segment_start(source, out_rows.capacity);
  draft made;
  VLX_TRY(start_draft(queue->arena, in_rows.capacity, places, source->taps != NULL,
                      source->weights != NULL, &made, segments));
  memset(made.starts, 0, (in_rows.capacity + 1) * sizeof(int32_t));
  for (int32_t i = 0; i < places; i++) {
    if (source->members[i] >= 0) made.starts[source->members[i]]++;
  }
  // Each start begins as its segment's end, which filling backward then undoes.
  for (int32_t row = 0; row < in_rows.capacity; row++) made.starts[row + 1] += made.starts[row];
  for (int32_t row = out_rows.capacity - 1, i = places - 1; row >= 0; row--) {
    for (; i >= vlx_segment_start(source, row); i--) {
      if (source->members[i] < 0) continue;
      const int32_t at = --made.starts[source->members[i]];
      made.members[at] = row;
      if (source->taps) made.taps[at] = source->taps[i];
      if (source->weights) made.weights[at] = source->weights[i];
    }
  }
  return VLX_OK;
}

static void write_corners(void *job, vlx_range range) {
  const vlx_corner_job *self = job;
  for (int64_t i = range.begin; i < range.end; i++)
    vlx_write_corner(self, self->points.capacity, i);
}

static vlx_status corners(const vlx_queue *queue, const vlx_corner_job *job) {
  vlx_corner_job self = *job;
  vlx_parallel_for(queue->context, (int64_t)job->points.capacity * job->corners, CORNER_GRAIN,
                   write_corners, &self);
  return VLX_OK;
}

typedef struct reducing {
  const vlx_reduce_loops *loops;
  const vlx_reduce_job *job;
  float *tap_factors;
} reducing;

static void reduce_rows(void *job, vlx_range range) {
  const reducing *self = job;
  self->loops->run(self->job, self->tap_factors, range);
}

static void arrange_taps(const vlx_weight_view *kernel, int64_t width, float *factors) {
  for (int32_t tap = 0; tap < kernel->taps; tap++) {
    const float *from = kernel->data + kernel->tap_starts[tap];
    for (int64_t c = 0; c < width; c++)
      *factors++ = c < kernel->out_channels ? from[c * kernel->out_step] : 0;
  }
}

static vlx_status reduce(const vlx_queue *queue, const vlx_reduce_job *job) {
  reducing self = {VLX_ISA_SELECT(vlx_reduce_loops, queue->context->isa), job, NULL};
  if (job->kernel) {
    const int64_t width = vlx_round_up(job->out.channels, VLX_BLOCK_LANES);
    self.tap_factors = VLX_SCRATCH(queue->arena, float, job->kernel->taps *width);
    VLX_TRY(queue->arena->status);
    arrange_taps(job->kernel, width, self.tap_factors);
  }
  // Prefetching starts afresh in each piece, so these are long.
  vlx_parallel_for(queue->context, job->out_rows.capacity, 4 * vlx_grain_for(job->out.channels),
                   reduce_rows, &self);
  return VLX_OK;
}

const vlx_route_ops vlx_cpu_route_ops = {
    .from_pairing = from_pairing,
    .reverse = reverse,
    .corners = corners,
    .reduce = reduce,
};
