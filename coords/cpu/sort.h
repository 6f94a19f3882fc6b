// Sorts rows of cells and groups the equal ones: the one step behind insertion, striding and
// voxelization. All results are scratch of the queue's arena.
#ifndef VOXLACE_COORDS_CPU_SORT_H
#define VOXLACE_COORDS_CPU_SORT_H

#include "coords/cpu/loops.h"
#include "coords/cpu/ops.h"

// Rows per piece of a parallel loop that spends a few cycles on each.
#define VLX_ROW_GRAIN 4096

// Rows, column by column. A row whose first column is negative is left out.
typedef struct vlx_columns {
  int32_t width;
  int32_t rows;
  int32_t *cells;  // [width][rows]
} vlx_columns;

// An item holds a row's index in its lowest bits.
typedef struct vlx_sorted_rows {
  vlx_columns source;
  vlx_bounds bounds;
  uint64_t index_mask;
  int32_t count;
  const uint64_t *items;  // [count], ascending; equal rows in their given order.
  int32_t group_count;
  const uint64_t *heads;  // [group_count]: the first item of each run of equal rows.
  const int32_t *starts;  // [group_count]; NULL if no rows are equal. See vlx_group_start().
  bool packed;            // Whether the items hold whole rows, in `fields`.
  vlx_bit_field fields[VLX_MAX_COLUMNS];
} vlx_sorted_rows;

vlx_status vlx_sort_rows(const vlx_queue *queue, vlx_columns rows, vlx_sorted_rows *sorted);

// Where a group's items start; for `group_count`, where the last one ends.
static inline int32_t vlx_group_start(const vlx_sorted_rows *sorted, int64_t group) {
  if (group == sorted->group_count) return sorted->count;
  return sorted->starts ? sorted->starts[group] : (int32_t)group;
}

static inline int32_t vlx_item_row(const vlx_sorted_rows *sorted, uint64_t item) {
  return (int32_t)(item & sorted->index_mask);
}

static inline int32_t vlx_item_cell(const vlx_sorted_rows *sorted, uint64_t item, int32_t column) {
  if (sorted->packed) return vlx_field_cell(sorted->fields[column], item);
  return sorted->source.cells[(size_t)column * sorted->source.rows + vlx_item_row(sorted, item)];
}

// Writes `numbers` [group_count]: each group's place in order of first appearance.
vlx_status vlx_number_groups(const vlx_queue *queue, const vlx_sorted_rows *sorted,
                             int32_t *numbers);

// Gives `set` one row per group, in blocks that are kept.
vlx_status vlx_keep_groups(const vlx_queue *queue, const vlx_sorted_rows *sorted,
                           vlx_coord_set *set);

// The most scratch that sorting and numbering take for up to `rows` rows.
size_t vlx_sort_footprint(const vlx_context *context, int32_t rows);

#endif
