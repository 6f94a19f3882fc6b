#include "kernelmap/cpu/matcher.h"

#include <string.h>

#include "coords/cpu/ops.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

#define MAX_BOX_CELLS (UINT64_C(1) << 62)

// A key is `base` plus each cell times its column's weight, modulo 2^64.
typedef struct key_formula {
  uint64_t base;
  uint64_t weights[VLX_MAX_COLUMNS];
} key_formula;

// Finds the box around the fine rows and the coarse ones, as they are and moved by any offset.
// Returns false if it is too large for keys.
static bool lay_out_box(const vlx_matcher *self, key_formula *formula) {
  const vlx_bounds *fine = self->fine->state;
  const vlx_bounds *coarse = self->coarse->state;
  const vlx_relation *relation = self->relation;
  const int32_t dims = self->fine->dims;
  uint64_t cells = 1;
  for (int32_t column = dims; column >= 0; column--) {
    int64_t least = 0;
    int64_t greatest = 0;
    for (int32_t tap = 0; column > 0 && tap < relation->taps; tap++) {
      least = VLX_MIN(least, relation->offsets[tap * dims + column - 1]);
      greatest = VLX_MAX(greatest, relation->offsets[tap * dims + column - 1]);
    }
    const int64_t fine_scale = column ? relation->fine_scale[column - 1] : 1;
    const int64_t coarse_scale = column ? relation->coarse_scale[column - 1] : 1;
    const int64_t low =
        VLX_MIN(fine->low[column] * fine_scale, coarse->low[column] * coarse_scale + least);
    const int64_t high =
        VLX_MAX(fine->high[column] * fine_scale, coarse->high[column] * coarse_scale + greatest);
    formula->weights[column] = cells;
    formula->base -= (uint64_t)low * cells;
    const uint64_t extent = (uint64_t)high - (uint64_t)low + 1;
    if (__builtin_mul_overflow(cells, extent, &cells) || cells >= MAX_BOX_CELLS) return false;
  }
  return true;
}

typedef struct encoding {
  const vlx_join_loops *loops;
  const vlx_coord_set *set;
  key_formula formula;
  int64_t *keys;
} encoding;

static void encode_rows(void *job, vlx_range range) {
  const encoding *self = job;
  const vlx_bounds *bounds = self->set->state;
  int64_t *keys = self->keys;
  const int64_t first = (int64_t)self->formula.base;
  for (int64_t row = range.begin; row < range.end; row++) keys[row] = first;
  for (int32_t column = 0; column <= self->set->dims; column++) {
    if (bounds->low[column] == 0 && bounds->high[column] == 0) continue;
    self->loops->add_column(vlx_cpu_column(self->set, column) + range.begin,
                            self->formula.weights[column], range.end - range.begin,
                            keys + range.begin);
  }
}

// NULL if the arena fails.
static const int64_t *encode(const vlx_queue *queue, const vlx_matcher *self,
                             const vlx_coord_set *set, const int64_t *scales, key_formula box) {
  const int32_t rows = set->rows.capacity;
  encoding job = {self->loops, set, box,
                  VLX_SCRATCH(queue->arena, int64_t, rows + VLX_KEY_PADDING)};
  if (!job.keys) return NULL;
  for (int32_t axis = 0; axis < set->dims; axis++) job.formula.weights[1 + axis] *= scales[axis];
  vlx_parallel_for(queue->context, rows, VLX_MATCH_ROWS, encode_rows, &job);
  for (int32_t i = 0; i < VLX_KEY_PADDING; i++) job.keys[rows + i] = VLX_END_KEY;
  return job.keys;
}

vlx_status vlx_matcher_create(const vlx_queue *queue, const vlx_coord_set *fine,
                              const vlx_coord_set *coarse, const vlx_relation *relation,
                              vlx_matcher *matcher) {
  *matcher = (vlx_matcher){.loops = VLX_ISA_SELECT(vlx_join_loops, queue->context->isa),
                           .fine = fine,
                           .coarse = coarse,
                           .relation = relation};
  key_formula box = {0};
  if (!lay_out_box(matcher, &box)) return VLX_OK;

  int64_t *shifts = VLX_SCRATCH(queue->arena, int64_t, relation->taps);
  VLX_TRY(queue->arena->status);
  for (int32_t tap = 0; tap < relation->taps; tap++) {
    shifts[tap] = 0;
    for (int32_t axis = 0; axis < fine->dims; axis++) {
      shifts[tap] += relation->offsets[tap * fine->dims + axis] * (int64_t)box.weights[1 + axis];
    }
  }
  matcher->shifts = shifts;
  matcher->fine_keys = encode(queue, matcher, fine, relation->fine_scale, box);
  const bool same = fine == coarse && memcmp(relation->fine_scale, relation->coarse_scale,
                                             sizeof relation->fine_scale) == 0;
  matcher->coarse_keys =
      same ? matcher->fine_keys : encode(queue, matcher, coarse, relation->coarse_scale, box);
  return queue->arena->status;
}

// Whether the tap's offset is that of the tap before, plus 1 on the last axis.
static bool follows(const vlx_relation *relation, int32_t dims, int32_t tap) {
  const int64_t *offset = relation->offsets + (size_t)tap * dims;
  bool next = true;
  for (int32_t axis = 0; axis < dims; axis++)
    next &= offset[axis] - offset[axis - dims] == (axis == dims - 1);
  return next;
}

int32_t vlx_matcher_run_length(const vlx_matcher *matcher, int32_t tap) {
  const int32_t most = VLX_MIN(VLX_MAX_RUN_TAPS, matcher->relation->taps - tap);
  int32_t length = 1;
  while (length < most && follows(matcher->relation, matcher->fine->dims, tap + length)) length++;
  return length;
}

// Hands each candidate's keys to the run's taps. Keys are distinct, so they come in tap order.
VLX_ALWAYS_INLINE void deal_out(const vlx_merge *merge, const uint64_t *candidates, int32_t count,
                                int32_t length, vlx_matches *matches) {
  const int64_t *keys = merge->keys;
  const int64_t *queries = merge->queries;
  const int64_t shift = merge->shift;
  int64_t counts[VLX_MAX_RUN_TAPS] = {0};
  for (int32_t i = 0; i < count; i++) {
    const int32_t query = (int32_t)(candidates[i] >> 32);
    int64_t key = (uint32_t)candidates[i];
    const int64_t wanted = queries[query] + shift;
    for (int32_t tap = 0; tap < length; tap++) {
      const bool hit = length == 1 || keys[key] == wanted + tap;
      matches[tap].fine[counts[tap]] = (int32_t)key;
      matches[tap].coarse[counts[tap]] = query;
      counts[tap] += hit;
      key += hit;
    }
  }
  for (int32_t tap = 0; tap < length; tap++) matches[tap].count = (int32_t)counts[tap];
}

static void match_keys(const vlx_matcher *self, int32_t tap, int32_t begin, int32_t end,
                       vlx_matches *matches) {
  const int32_t length = vlx_matcher_run_length(self, tap);
  vlx_merge merge = {self->fine_keys,   0,         self->coarse_keys, begin, end,
                     self->shifts[tap], length - 1};
  const int64_t wanted = merge.queries[begin] + merge.shift;
  for (int32_t left = self->fine->rows.capacity; left > 1; left -= left / 2) {
    merge.first_key += left / 2 * (merge.keys[merge.first_key + left / 2] < wanted);
  }
  uint64_t candidates[VLX_MATCH_ROWS + VLX_KEY_PADDING];
  const int32_t count = self->loops->merge(&merge, candidates);
  // clang-format off
  switch (length) {
    case 1: deal_out(&merge, candidates, count, 1, matches); break;
    case 2: deal_out(&merge, candidates, count, 2, matches); break;
    case 3: deal_out(&merge, candidates, count, 3, matches); break;
    default: deal_out(&merge, candidates, count, length, matches);
  }
  // clang-format on
}

// Rows that have no keys.
typedef struct row_merge {
  const int32_t *fine[VLX_MAX_COLUMNS];
  const int32_t *coarse[VLX_MAX_COLUMNS];
  vlx_relation relation;  // Its offsets are the run's first.
} row_merge;

// By how many cells of the last axis the fine row is past the coarse row's partner; the ends of
// int64 if they differ on another axis. Which that is would be a coin toss for a branch.
VLX_ALWAYS_INLINE int64_t distance(const row_merge *self, int32_t fine, int32_t coarse,
                                   const int32_t dims) {
  int64_t result = 0;
  for (int32_t axis = dims - 1; axis >= -1; axis--) {
    const int64_t has =
        self->fine[1 + axis][fine] * (axis < 0 ? 1 : self->relation.fine_scale[axis]);
    const int64_t wanted =
        axis < 0 ? self->coarse[0][coarse]
                 : self->coarse[1 + axis][coarse] * self->relation.coarse_scale[axis] +
                       self->relation.offsets[axis];
    const int64_t gap = has - wanted;
    const int64_t differs = -(int64_t)(gap != 0);
    result = axis == dims - 1 ? gap : (result & ~differs) | (((gap >> 63) ^ INT64_MAX) & differs);
  }
  return result;
}

VLX_ALWAYS_INLINE void merge_rows(const vlx_matcher *matcher, int32_t tap, int32_t begin,
                                  int32_t end, vlx_matches *matches, const int32_t dims) {
  row_merge self = {.relation = *matcher->relation};
  self.relation.offsets += (size_t)tap * dims;
  for (int32_t column = 0; column < VLX_MAX_COLUMNS; column++) {
    self.fine[column] = vlx_cpu_column(matcher->fine, VLX_MIN(column, dims));
    self.coarse[column] = vlx_cpu_column(matcher->coarse, VLX_MIN(column, dims));
  }
  const int32_t length = vlx_matcher_run_length(matcher, tap);
  const int32_t fine_rows = matcher->fine->rows.capacity;
  int32_t fine = 0;
  for (int32_t left = fine_rows; left > 1; left -= left / 2)
    fine += left / 2 * (distance(&self, fine + left / 2, begin, dims) < 0);
  for (int32_t i = 0; i < length; i++) matches[i].count = 0;
  for (int32_t coarse = begin; coarse < end; coarse++) {
    int64_t gap = -1;
    while (fine < fine_rows && (gap = distance(&self, fine, coarse, dims)) < 0) fine++;
    for (int32_t row = fine; gap >= 0 && gap < length; row++) {
      vlx_matches *found = &matches[gap];
      found->fine[found->count] = row;
      found->coarse[found->count++] = coarse;
      gap = row + 1 < fine_rows ? distance(&self, row + 1, coarse, dims) : -1;
    }
  }
}

static void match_rows(const vlx_matcher *self, int32_t tap, int32_t begin, int32_t end,
                       vlx_matches *matches) {
  if (self->fine->dims == 3) {
    merge_rows(self, tap, begin, end, matches, 3);
  } else {
    merge_rows(self, tap, begin, end, matches, self->fine->dims);
  }
}

void vlx_matcher_match(const vlx_matcher *matcher, int32_t tap, int32_t begin, int32_t end,
                       vlx_matches *matches) {
  (matcher->fine_keys ? match_keys : match_rows)(matcher, tap, begin, end, matches);
}
