#include <string.h>

#include "coords/cpu/sort.h"
#include "coords/faults.h"
#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"

static vlx_status project(const vlx_projection *source, const vlx_coord_set *set, int32_t *cells,
                          size_t pitch) {
  const int32_t rows = source->set->rows.capacity;
  const vlx_bounds *bounds = source->set->state;
  memcpy(cells, source->set->cells, rows * sizeof *cells);
  for (int32_t axis = 0; axis < set->dims; axis++) {
    const int32_t column = 1 + source->axes[axis];
    const int64_t step = (int64_t)source->scales[axis] * set->unit[axis];
    if (!vlx_fits_int32(step) || !vlx_fits_int32(bounds->low[column] * step) ||
        !vlx_fits_int32(bounds->high[column] * step)) {
      return vlx_refuse_scaled(axis);
    }
    const int32_t *from = vlx_cpu_column(source->set, column);
    int32_t *to = cells + (1 + axis) * pitch;
    for (int32_t row = 0; row < rows; row++) to[row] = from[row] * source->scales[axis];
  }
  return VLX_OK;
}

vlx_status vlx_cpu_merge(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                         vlx_coord_set *set, vlx_segments *segments) {
  int64_t total = 0;
  for (int32_t i = 0; i < count; i++) total += sources[i].set->rows.capacity;
  VLX_TRY(vlx_check_merged(total));
  vlx_columns rows = {.width = 1 + set->dims, .rows = (int32_t)total};
  rows.cells = VLX_SCRATCH(queue->arena, int32_t, rows.width * total);
  int32_t *starts = VLX_SCRATCH(queue->arena, int32_t, total + 1);
  int32_t *members = VLX_SCRATCH(queue->arena, int32_t, total);
  VLX_TRY(queue->arena->status);
  for (int32_t i = 0, first = 0; i < count; first += sources[i++].set->rows.capacity) {
    VLX_TRY(project(&sources[i], set, rows.cells + first, rows.rows));
  }
  vlx_sorted_rows sorted;
  VLX_TRY(vlx_sort_rows(queue, rows, &sorted));
  for (int32_t i = 0; i <= sorted.group_count; i++) starts[i] = vlx_group_start(&sorted, i);
  for (int32_t i = 0; i < sorted.count; i++) members[i] = vlx_item_row(&sorted, sorted.items[i]);
  *segments = (vlx_segments){.starts = starts, .capacity = rows.rows, .members = members};
  return vlx_keep_groups(queue, &sorted, set);
}
