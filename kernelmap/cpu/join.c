// Joins two sets in parallel. Each piece of coarse rows is matched into room for its worst case,
// and the pieces are then copied end to end. Taps go in waves, which bounds that room.
#include <string.h>

#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "kernelmap/cpu/matcher.h"
#include "kernelmap/cpu/ops.h"

enum { MIN_WAVE_TAPS = 2 * VLX_MAX_RUN_TAPS, MIN_WAVE_PAIRS = 1 << 18 };

typedef struct wave {
  vlx_matcher matcher;
  int32_t first_tap;
  int32_t end_tap;
  int32_t max_taps;
  int32_t slot_rows;
  int32_t *room;         // [pieces][max_taps][2][slot_rows]
  vlx_matches *matches;  // [pieces][max_taps]
  int64_t *targets;      // [pieces][max_taps]: where the matches go in `pairs`.
  int32_t *pairs;        // The fine rows of all taps, then their coarse rows.
  int64_t pair_count;
} wave;

static void match_piece(void *job, vlx_range range) {
  const wave *self = job;
  const int64_t first_slot = range.index * self->max_taps;
  vlx_matches *matches = self->matches + first_slot;
  for (int32_t slot = 0; slot < self->end_tap - self->first_tap; slot++) {
    matches[slot].fine = self->room + (first_slot + slot) * 2 * self->slot_rows;
    matches[slot].coarse = matches[slot].fine + self->slot_rows;
  }
  for (int32_t tap = self->first_tap; tap < self->end_tap;) {
    vlx_matcher_match(&self->matcher, tap, (int32_t)range.begin, (int32_t)range.end,
                      &matches[tap - self->first_tap]);
    tap += vlx_matcher_run_length(&self->matcher, tap);
  }
}

static void copy_piece(void *job, vlx_range range) {
  const wave *self = job;
  for (int32_t slot = 0; slot < self->end_tap - self->first_tap; slot++) {
    const vlx_matches *matches = &self->matches[range.index * self->max_taps + slot];
    int32_t *fine = self->pairs + self->targets[range.index * self->max_taps + slot];
    memcpy(fine, matches->fine, matches->count * sizeof *fine);
    memcpy(fine + self->pair_count, matches->coarse, matches->count * sizeof *fine);
  }
}

static vlx_status run_wave(const vlx_queue *queue, wave *self, vlx_pair_list *lists) {
  const int32_t rows = self->matcher.coarse->rows.capacity;
  vlx_parallel_for(queue->context, rows, VLX_MATCH_ROWS, match_piece, self);
  self->pair_count = 0;
  for (int32_t slot = 0; slot < self->end_tap - self->first_tap; slot++) {
    const int64_t start = self->pair_count;
    for (int64_t piece = 0; piece < vlx_ceil_div(rows, VLX_MATCH_ROWS); piece++) {
      self->targets[piece * self->max_taps + slot] = self->pair_count;
      self->pair_count += self->matches[piece * self->max_taps + slot].count;
    }
    lists[self->first_tap + slot].count = (int32_t)(self->pair_count - start);
  }
  if (self->pair_count == 0) return VLX_OK;
  self->pairs = VLX_KEEP(queue->arena, int32_t, 2 * self->pair_count);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, rows, VLX_MATCH_ROWS, copy_piece, self);
  for (int32_t tap = self->first_tap; tap < self->end_tap; tap++) {
    lists[tap].in = self->pairs + self->targets[tap - self->first_tap];
    lists[tap].out = lists[tap].in + self->pair_count;
  }
  return VLX_OK;
}

static vlx_status match_taps(const vlx_queue *queue, wave *self, vlx_pair_list *lists) {
  const int32_t taps = self->matcher.relation->taps;
  const int32_t rows = self->matcher.coarse->rows.capacity;
  self->max_taps = VLX_MIN(taps - self->end_tap, VLX_MAX(MIN_WAVE_TAPS, MIN_WAVE_PAIRS / rows));
  // The extra cache line keeps the slots out of each other's cache sets.
  self->slot_rows = VLX_MIN(rows, VLX_MATCH_ROWS) + VLX_ALIGNMENT / (int32_t)sizeof(int32_t);
  const size_t slots = vlx_ceil_div(rows, VLX_MATCH_ROWS) * self->max_taps;
  self->room = VLX_SCRATCH(queue->arena, int32_t, slots * 2 * self->slot_rows);
  self->matches = VLX_SCRATCH(queue->arena, vlx_matches, slots);
  self->targets = VLX_SCRATCH(queue->arena, int64_t, slots);
  VLX_TRY(queue->arena->status);
  while (self->end_tap < taps) {
    self->first_tap = self->end_tap;
    while (self->end_tap < taps) {
      const int32_t end = self->end_tap + vlx_matcher_run_length(&self->matcher, self->end_tap);
      if (end - self->first_tap > self->max_taps) break;
      self->end_tap = end;
    }
    VLX_TRY(run_wave(queue, self, lists));
  }
  return VLX_OK;
}

// Whether each tap's pairs are those of its mirror image, swapped.
static bool is_symmetric(const vlx_coord_set *fine, const vlx_coord_set *coarse,
                         const vlx_relation *relation) {
  bool symmetric = fine == coarse;
  for (int32_t axis = 0; symmetric && axis < fine->dims; axis++) {
    symmetric = relation->fine_scale[axis] == relation->coarse_scale[axis];
    const int64_t *offsets = relation->offsets + axis;
    for (int64_t tap = 0, mirror = relation->taps - 1; tap <= mirror; tap++, mirror--) {
      symmetric &= offsets[tap * fine->dims] == -offsets[mirror * fine->dims];
    }
  }
  return symmetric;
}

static void count_up(void *job, vlx_range range) {
  int32_t *rows = job;
  for (int32_t row = (int32_t)range.begin; row < (int32_t)range.end; row++) rows[row] = row;
}

vlx_status vlx_cpu_join(const vlx_queue *queue, const vlx_coord_set *fine,
                        const vlx_coord_set *coarse, const vlx_relation *relation,
                        vlx_pairing *pairing) {
  const int32_t taps = relation->taps;
  const int32_t rows = coarse->rows.capacity;
  vlx_pair_list *lists = VLX_KEEP(queue->arena, vlx_pair_list, taps);
  VLX_TRY(queue->arena->status);
  pairing->state = memset(lists, 0, taps * sizeof *lists);
  if (rows == 0 || fine->rows.capacity == 0) return VLX_OK;

  const bool symmetric = is_symmetric(fine, coarse, relation);
  if (symmetric && taps % 2 == 1) {
    int32_t *each_row = VLX_KEEP(queue->arena, int32_t, rows);
    VLX_TRY(queue->arena->status);
    vlx_parallel_for(queue->context, rows, (int64_t)8 * VLX_MATCH_ROWS, count_up, each_row);
    lists[taps / 2] = (vlx_pair_list){rows, each_row, each_row};
  }
  wave self = {.end_tap = symmetric ? (taps + 1) / 2 : 0};
  if (self.end_tap == taps) return VLX_OK;
  VLX_TRY(vlx_matcher_create(queue, fine, coarse, relation, &self.matcher));
  VLX_TRY(match_taps(queue, &self, lists));
  for (int32_t tap = 0; symmetric && tap < taps / 2; tap++) {
    lists[tap] = vlx_pair_list_swapped(lists[taps - 1 - tap]);
  }
  return VLX_OK;
}
