#include <stdatomic.h>

#include "coords/cpu/sort.h"
#include "coords/faults.h"
#include "core/context.h"
#include "core/error.h"
#include "core/parallel.h"

enum { BLOCK_ROWS = 1024 };  // Rows that stay in the first-level cache while columns are read.

typedef struct insertion {
  const vlx_coord_loops *loops;
  const int32_t *coords;
  const int32_t *shape;
  const vlx_coord_set *set;
  vlx_columns columns;
  atomic_bool faulty;
  vlx_sorted_rows sorted;
  int32_t *unique;
  int32_t *inverse;
} insertion;

static void split_rows(void *job, vlx_range range) {
  insertion *self = job;
  const vlx_columns *columns = &self->columns;
  bool faulty = false;
  for (int64_t begin = range.begin; begin < range.end; begin += BLOCK_ROWS) {
    const int64_t count = range.end - begin < BLOCK_ROWS ? range.end - begin : BLOCK_ROWS;
    faulty |= self->loops->split(self->coords + begin * columns->width, columns->width, count,
                                 columns->cells + begin, columns->rows) < 0;
  }
  for (int32_t axis = 0; axis < self->set->dims; axis++) {
    const int32_t unit = self->set->unit[axis];
    if (unit == 1) continue;
    int32_t *cells = columns->cells + (size_t)(1 + axis) * columns->rows;
    for (int64_t i = range.begin; i < range.end; i++) {
      faulty |= cells[i] % unit != 0;
      cells[i] /= unit;
    }
  }
  if (faulty) atomic_store(&self->faulty, true);
}

static bool is_out_of_bounds(const insertion *self) {
  const vlx_bounds *bounds = &self->sorted.bounds;
  for (int32_t axis = 0; self->shape && axis < self->set->dims; axis++) {
    const int32_t high = bounds->high[1 + axis] * self->set->unit[axis];
    if (bounds->low[1 + axis] < 0 || high >= self->shape[axis]) return true;
  }
  return bounds->high[0] == INT32_MAX;
}

static vlx_status report_first_fault(const insertion *self) {
  for (int32_t row = 0; row < self->columns.rows; row++) {
    const int32_t *coord = self->coords + (size_t)row * self->columns.width;
    VLX_TRY(vlx_check_coord(row, coord, self->set, self->shape));
  }
  return vlx_refuse_changed();
}

static void write_row_maps(void *job, vlx_range range) {
  const insertion *self = job;
  const vlx_sorted_rows sorted = self->sorted;
  const int32_t *numbers = self->set->caller_rows;
  int32_t *unique = self->unique;
  int32_t *inverse = self->inverse;
  for (int64_t group = range.begin; unique && group < range.end; group++) {
    unique[numbers[group]] = vlx_item_row(&sorted, sorted.heads[group]);
  }
  if (!inverse) return;
  int64_t group = range.begin - 1;
  uint64_t before = ~sorted.heads[range.begin];
  const int32_t end = vlx_group_start(&sorted, range.end);
  for (int32_t i = vlx_group_start(&sorted, range.begin); i < end; i++) {
    group += (sorted.items[i] ^ before) > sorted.index_mask;
    before = sorted.items[i];
    inverse[vlx_item_row(&sorted, before)] = numbers[group];
  }
}

vlx_status vlx_cpu_insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                          const int32_t *shape, int32_t *unique, int32_t *inverse,
                          vlx_coord_set *set) {
  const vlx_context *context = queue->context;
  insertion self = {.loops = VLX_ISA_SELECT(vlx_coord_loops, context->isa),
                    .coords = coords,
                    .shape = shape,
                    .set = set,
                    .columns = {.width = 1 + set->dims, .rows = rows.capacity}};
  self.unique = unique;
  self.inverse = inverse;
  self.columns.cells =
      VLX_SCRATCH(queue->arena, int32_t, (size_t)self.columns.width * rows.capacity);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(context, rows.capacity, VLX_ROW_GRAIN, split_rows, &self);
  if (self.faulty) return report_first_fault(&self);
  VLX_TRY(vlx_sort_rows(queue, self.columns, &self.sorted));
  if (is_out_of_bounds(&self)) return report_first_fault(&self);

  VLX_TRY(vlx_keep_groups(queue, &self.sorted, set));
  int32_t *numbers = VLX_KEEP(queue->arena, int32_t, self.sorted.group_count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_number_groups(queue, &self.sorted, numbers));
  set->caller_rows = numbers;
  if (unique || inverse) {
    vlx_parallel_for(context, self.sorted.group_count, VLX_ROW_GRAIN, write_row_maps, &self);
  }
  return VLX_OK;
}
