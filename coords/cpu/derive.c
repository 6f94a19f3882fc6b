#include <string.h>

#include "coords/cpu/sort.h"
#include "coords/cpu/sweep.h"
#include "coords/faults.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

typedef struct candidates {
  const vlx_coord_loops *loops;
  const vlx_coord_set *source;
  const vlx_derivation *derivation;
  vlx_columns columns;
} candidates;

// A piece of the candidates, which are the source's rows once per offset.
static void list_candidates(void *job, vlx_range range) {
  const candidates *self = job;
  const vlx_coord_set *source = self->source;
  for (int64_t at = range.begin, count = 0; at < range.end; at += count) {
    const int64_t row = at % source->rows.capacity;
    const int64_t *offset = self->derivation->offsets + at / source->rows.capacity * source->dims;
    count = VLX_MIN(range.end - at, source->rows.capacity - row);
    int32_t *batch = memcpy(self->columns.cells + at, source->cells + row, count * sizeof *batch);
    for (int32_t axis = 0; axis < source->dims; axis++) {
      const vlx_axis_step *step = &self->derivation->axes[axis];
      const int32_t *cells = vlx_cpu_column(source, 1 + axis) + row;
      int32_t *derived = batch + (size_t)(1 + axis) * self->columns.rows;
      if (step->multiplier == 1 && step->divisor == 1 && step->limit == 0 && offset[axis] == 0) {
        memcpy(derived, cells, count * sizeof *cells);
      } else {
        self->loops->step(cells, step, offset[axis], self->derivation->rounds_down, count, derived,
                          batch);
      }
    }
  }
}

// The first axis on which the candidate of this row and offset leaves int32; -1 if it stays inside,
// or is left out.
static int32_t find_overflow(const vlx_coord_set *source, const vlx_derivation *derivation,
                             const int64_t *offset, int32_t row) {
  int32_t overflow = -1;
  for (int32_t axis = source->dims - 1; axis >= 0; axis--) {
    const vlx_axis_step *step = &derivation->axes[axis];
    const int64_t value = vlx_cpu_column(source, 1 + axis)[row] * step->multiplier + offset[axis];
    const int64_t cell = vlx_floor_div(value, step->divisor);
    if (!derivation->rounds_down && value % step->divisor != 0) return -1;
    if (step->limit && (cell < 0 || cell >= step->limit)) return -1;
    if (!vlx_fits_int32(cell)) overflow = axis;
  }
  return overflow;
}

// Cells are narrowed to int32 without a check, so it is made here, wherever the bounds leave a
// doubt.
static vlx_status check_cells(const vlx_coord_set *source, const vlx_derivation *derivation) {
  const vlx_bounds *bounds = source->state;
  for (int64_t i = 0; i < derivation->offset_count; i++) {
    const int64_t *offset = derivation->offsets + i * source->dims;
    bool safe = true;
    for (int32_t axis = 0; axis < source->dims; axis++) {
      const vlx_axis_step *step = &derivation->axes[axis];
      const int64_t low = bounds->low[1 + axis] * step->multiplier + offset[axis];
      const int64_t high = bounds->high[1 + axis] * step->multiplier + offset[axis];
      safe &= step->limit || (vlx_fits_int32(vlx_floor_div(low, step->divisor)) &&
                              vlx_fits_int32(vlx_floor_div(high, step->divisor)));
    }
    for (int32_t row = 0; !safe && row < source->rows.capacity; row++) {
      const int32_t axis = find_overflow(source, derivation, offset, row);
      if (axis >= 0) return vlx_refuse_derived(axis);
    }
  }
  return VLX_OK;
}

static vlx_status derive_once(const vlx_queue *queue, const vlx_coord_set *source,
                              const vlx_derivation *derivation, vlx_coord_set *set) {
  const int64_t count = (int64_t)source->rows.capacity * derivation->offset_count;
  VLX_TRY(vlx_check_candidates(source->rows.capacity, derivation->offset_count));
  VLX_TRY(check_cells(source, derivation));
  candidates job = {.loops = VLX_ISA_SELECT(vlx_coord_loops, queue->context->isa),
                    .source = source,
                    .derivation = derivation,
                    .columns = {.width = 1 + source->dims, .rows = (int32_t)count}};
  job.columns.cells = VLX_SCRATCH(queue->arena, int32_t, job.columns.width * count);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, count, VLX_ROW_GRAIN, list_candidates, &job);
  vlx_sorted_rows sorted;
  VLX_TRY(vlx_sort_rows(queue, job.columns, &sorted));
  return vlx_keep_groups(queue, &sorted, set);
}

static vlx_status derive_in_turn(const vlx_queue *queue, const vlx_coord_set *source,
                                 const vlx_derivation *derivations, int32_t count,
                                 vlx_coord_set *set) {
  for (int32_t i = 0; i < count; i++) {
    const vlx_coord_set before = i == 0 ? *source : *set;
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(
        vlx_arena_close(queue->arena, scope, derive_once(queue, &before, &derivations[i], set)));
    if (i == 0) continue;
    vlx_arena_give(queue->arena, before.cells);
    vlx_arena_give(queue->arena, before.state);
  }
  return VLX_OK;
}

// Whether the cells, times their units, are sure to fit int32.
static bool is_safe(const vlx_sweep *sweep, const vlx_coord_set *set) {
  bool safe = true;
  for (int32_t axis = 0; axis < set->dims; axis++) {
    safe &= vlx_fits_int32(sweep->axes[axis].low * set->unit[axis]) &&
            vlx_fits_int32(sweep->axes[axis].high * set->unit[axis]);
  }
  return safe;
}

vlx_status vlx_cpu_derive(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_derivation *derivations, int32_t count, vlx_coord_set *set) {
  vlx_sweep sweep;
  if (vlx_sweep_plan(source, derivations, count, &sweep) && is_safe(&sweep, set)) {
    return vlx_sweep_run(queue, &sweep, source, set);
  }
  VLX_TRY(derive_in_turn(queue, source, derivations, count, set));
  const vlx_bounds *bounds = set->state;
  for (int32_t axis = 0; axis < set->dims; axis++) {
    if (!vlx_fits_int32((int64_t)bounds->low[1 + axis] * set->unit[axis]) ||
        !vlx_fits_int32((int64_t)bounds->high[1 + axis] * set->unit[axis])) {
      return vlx_refuse_derived(axis);
    }
  }
  return VLX_OK;
}
