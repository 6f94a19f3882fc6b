#include <string.h>

#include "coords/cpu/sort.h"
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

static vlx_status refuse_coordinate(int32_t axis) {
  return VLX_FAIL(VLX_ERROR_RANGE, "a derived coordinate on axis %d does not fit int32", axis);
}

// Cells are narrowed to int32 without a check, so the extremes are checked first.
static vlx_status check_cells(const vlx_coord_set *source, const vlx_derivation *derivation) {
  const vlx_bounds *bounds = source->state;
  for (int32_t axis = 0; axis < source->dims && source->rows.capacity > 0; axis++) {
    const vlx_axis_step *step = &derivation->axes[axis];
    for (int32_t i = 0; i < derivation->offset_count && step->limit == 0; i++) {
      const int64_t offset = derivation->offsets[i * source->dims + axis];
      const int64_t low = bounds->low[1 + axis] * step->multiplier + offset;
      const int64_t high = bounds->high[1 + axis] * step->multiplier + offset;
      if (!vlx_fits_int32(vlx_floor_div(low, step->divisor)) ||
          !vlx_fits_int32(vlx_floor_div(high, step->divisor))) {
        return refuse_coordinate(axis);
      }
    }
  }
  return VLX_OK;
}

static vlx_status derive_once(const vlx_queue *queue, const vlx_coord_set *source,
                              const vlx_derivation *derivation, vlx_coord_set *set) {
  VLX_TRY(check_cells(source, derivation));
  const int64_t count = (int64_t)source->rows.capacity * derivation->offset_count;
  if (count > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%d rows times %d offsets pass the limit of %d rows",
                    source->rows.capacity, derivation->offset_count, VLX_MAX_ROWS);
  }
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

vlx_status vlx_cpu_derive(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_derivation *derivations, int32_t count, vlx_coord_set *set) {
  for (int32_t i = 0; i < count; i++) {
    const vlx_coord_set before = i == 0 ? *source : *set;
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(
        vlx_arena_close(queue->arena, scope, derive_once(queue, &before, &derivations[i], set)));
    if (i == 0) continue;
    vlx_arena_give(queue->arena, before.cells);
    vlx_arena_give(queue->arena, before.state);
  }
  const vlx_bounds *bounds = set->state;
  for (int32_t axis = 0; axis < set->dims; axis++) {
    if (!vlx_fits_int32((int64_t)bounds->low[1 + axis] * set->unit[axis]) ||
        !vlx_fits_int32((int64_t)bounds->high[1 + axis] * set->unit[axis])) {
      return refuse_coordinate(axis);
    }
  }
  return VLX_OK;
}
