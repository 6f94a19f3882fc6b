#include "coords/cpu/sweep.h"

#include <string.h>

#include "coords/cpu/radix.h"
#include "coords/cpu/sort.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

// Takes the axis from the derivation, if that moves it. Returns false if it is no range.
static bool adopt(const vlx_derivation *derivation, int32_t dims, int32_t axis, vlx_sweep_axis *out,
                  bool *moved, int32_t *varying) {
  const vlx_axis_step step = derivation->axes[axis];
  const int64_t *offsets = derivation->offsets + axis;
  const int64_t first = offsets[0];
  const int64_t last = offsets[(int64_t)(derivation->offset_count - 1) * dims];
  const int64_t slope = (last > first) - (last < first);
  for (int64_t i = 0; i < derivation->offset_count; i++) {
    if (offsets[i * dims] != first + slope * i) return false;
  }
  if (step.multiplier == 1 && step.divisor == 1 && step.limit == 0 && first == 0 && last == 0)
    return true;
  if (*moved || derivation->rounds_down || (step.divisor & (step.divisor - 1)) != 0) return false;
  *moved = true;
  *varying += slope != 0;
  *out = (vlx_sweep_axis){.multiplier = step.multiplier,
                          .first = VLX_MIN(first, last),
                          .last = VLX_MAX(first, last),
                          .shift = __builtin_ctzll(step.divisor),
                          .low = step.limit ? 0 : INT64_MIN,
                          .high = step.limit ? step.limit - 1 : INT64_MAX};
  return true;
}

static int64_t first_reached(const vlx_sweep_axis *axis, int64_t cell) {
  const int64_t first = -(-(cell * axis->multiplier + axis->first) >> axis->shift);
  return VLX_MAX(first, axis->low);
}

static int64_t last_reached(const vlx_sweep_axis *axis, int64_t cell) {
  const int64_t last = (cell * axis->multiplier + axis->last) >> axis->shift;
  return VLX_MIN(last, axis->high);
}

bool vlx_sweep_plan(const vlx_coord_set *source, const vlx_derivation *derivations, int32_t count,
                    vlx_sweep *sweep) {
  bool moved[VLX_MAX_DIMS] = {false};
  for (int32_t axis = 0; axis < source->dims; axis++) {
    sweep->axes[axis] = (vlx_sweep_axis){.multiplier = 1, .low = INT64_MIN, .high = INT64_MAX};
  }
  for (int32_t i = 0; i < count; i++) {
    int32_t varying = 0;
    for (int32_t axis = 0; axis < source->dims; axis++) {
      if (!adopt(&derivations[i], source->dims, axis, &sweep->axes[axis], &moved[axis], &varying))
        return false;
    }
    if (varying > 1) return false;
  }
  const vlx_bounds *bounds = source->state;
  int32_t used = 0;
  for (int32_t column = source->dims; column > 0; column--) {
    vlx_sweep_axis *axis = &sweep->axes[column - 1];
    axis->low = first_reached(axis, bounds->low[column]);
    axis->high = last_reached(axis, bounds->high[column]);
    if (axis->low > axis->high || !vlx_fits_int32(axis->low) || !vlx_fits_int32(axis->high))
      return false;
    const int64_t extent =
        VLX_MAX(axis->high - axis->low, (int64_t)bounds->high[column] - bounds->low[column]);
    axis->source = (vlx_bit_field){bounds->low[column], used, vlx_bit_width(extent)};
    used += axis->source.width;
  }
  sweep->batch =
      (vlx_bit_field){bounds->low[0], used, vlx_bit_width(bounds->high[0] - bounds->low[0])};
  return used + sweep->batch.width < 64;
}

typedef struct sweeping {
  const vlx_coord_loops *loops;
  const vlx_sweep *sweep;
  const vlx_coord_set *source;
  uint64_t *items;
  const vlx_sweep_axis *axis;
  int64_t most;  // Cells that one cell can reach on that axis.
  vlx_radix radix;
} sweeping;

static void pack_rows(void *job, vlx_range range) {
  const sweeping *self = job;
  const int64_t count = range.end - range.begin;
  uint64_t *items = memset(self->items + range.begin, 0, count * sizeof *items);
  for (int32_t column = 0; column <= self->source->dims; column++) {
    const vlx_bit_field field = column ? self->sweep->axes[column - 1].source : self->sweep->batch;
    self->loops->pack(vlx_cpu_column(self->source, column) + range.begin, field, count, items);
  }
}

// Writes `most` items for each, and keeps as many as are new: a branch on that would be a coin
// toss.
VLX_ALWAYS_INLINE int32_t expand_items(const sweeping *self, vlx_range range, int64_t most) {
  const vlx_sweep_axis axis = *self->axis;
  const int32_t shift = axis.source.shift;
  const uint64_t field = ((UINT64_C(1) << axis.source.width) - 1) << shift;
  const uint64_t *items = self->items;
  uint64_t *out = self->radix.items + range.index * self->radix.part_capacity;
  uint64_t line_before = UINT64_MAX;
  int64_t end_before = 0;
  int64_t size = 0;
  for (int64_t i = range.begin - (range.begin > 0); i < range.end; i++) {
    const uint64_t line = items[i] & ~field;
    const int64_t cell = (int64_t)((items[i] & field) >> shift) + axis.source.low;
    const int64_t repeated = end_before & -(int64_t)(line == line_before);
    const int64_t first = VLX_MAX(first_reached(&axis, cell) - axis.low, repeated);
    const int64_t end = last_reached(&axis, cell) - axis.low + 1;
    for (int64_t k = 0; k < most; k++) out[size + k] = line + ((uint64_t)(first + k) << shift);
    size += i < range.begin ? 0 : VLX_MAX(end - first, 0);
    line_before = line;
    end_before = end;
  }
  return (int32_t)size;
}

static void expand_part(void *job, vlx_range range) {
  const sweeping *self = job;
  self->radix.part_sizes[range.index] = self->most == 1   ? expand_items(self, range, 1)
                                        : self->most == 2 ? expand_items(self, range, 2)
                                                          : expand_items(self, range, self->most);
}

// Leaves the result in `items`, and frees the items before.
static vlx_status sweep_axis(const vlx_queue *queue, sweeping *self, int32_t *count) {
  const vlx_sweep_axis *axis = self->axis;
  self->most = ((axis->last - axis->first) >> axis->shift) + 1;
  const int64_t capacity = ((int64_t)*count + queue->context->threads) * self->most;
  if (capacity > INT32_MAX)
    return VLX_FAIL(VLX_ERROR_RANGE, "the reached rows pass the limit of %d", VLX_MAX_ROWS);
  vlx_arena_give(queue->arena, self->radix.spare);
  VLX_TRY(vlx_radix_create(queue, (int32_t)capacity, &self->radix));
  vlx_parallel_for(queue->context, *count, self->radix.part_capacity / self->most, expand_part,
                   self);
  *count = vlx_radix_sort(&self->radix, axis->source.shift,
                          axis->source.shift + vlx_bit_width(axis->high - axis->low));
  vlx_arena_give(queue->arena, self->items);
  self->items = self->radix.items;
  if (*count <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "the reached rows pass the limit of %d", VLX_MAX_ROWS);
}

vlx_status vlx_sweep_run(const vlx_queue *queue, const vlx_sweep *sweep,
                         const vlx_coord_set *source, vlx_coord_set *set) {
  sweeping self = {.loops = VLX_ISA_SELECT(vlx_coord_loops, queue->context->isa),
                   .sweep = sweep,
                   .source = source};
  int32_t count = source->rows.capacity;
  self.items = VLX_SCRATCH(queue->arena, uint64_t, count);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, count, VLX_ROW_GRAIN, pack_rows, &self);
  vlx_sorted_rows sorted = {
      .source.width = 1 + source->dims, .packed = true, .fields[0] = sweep->batch};
  for (int32_t axis = source->dims - 1; axis >= 0; axis--) {
    self.axis = &sweep->axes[axis];
    VLX_TRY(sweep_axis(queue, &self, &count));
    sorted.fields[1 + axis] = self.axis->source;
    sorted.fields[1 + axis].low = (int32_t)self.axis->low;
  }
  if (sweep->batch.width > 0)
    vlx_radix_sort(&self.radix, sweep->batch.shift, sweep->batch.shift + sweep->batch.width);
  sorted.group_count = count;
  sorted.heads = self.radix.items;
  // The bounds are not tight where the outermost rows reached nothing.
  const vlx_bounds *bounds = source->state;
  for (int32_t column = 0; column <= source->dims && count > 0; column++) {
    sorted.bounds.low[column] = sorted.fields[column].low;
    sorted.bounds.high[column] = column ? (int32_t)sweep->axes[column - 1].high : bounds->high[0];
  }
  return vlx_keep_groups(queue, &sorted, set);
}
