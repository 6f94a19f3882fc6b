// Queries of a set, and the table.
#include "coords/cpu/ops.h"

#include "coords/cpu/sort.h"
#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

typedef struct query {
  const vlx_coord_set *set;
  const int32_t *coords;
  int32_t *results;
} query;

static void read_rows(void *job, vlx_range range) {
  const query *self = job;
  const vlx_coord_set set = *self->set;
  for (int32_t row = (int32_t)range.begin; row < range.end; row++) {
    int32_t *coord = self->results + (size_t)vlx_cpu_caller_row(&set, row) * (1 + set.dims);
    coord[0] = set.cells[row];
    for (int32_t axis = 0; axis < set.dims; axis++) {
      coord[1 + axis] = vlx_cpu_column(&set, 1 + axis)[row] * set.unit[axis];
    }
  }
}

static vlx_status read_coords(const vlx_queue *queue, const vlx_coord_set *set, int32_t *coords) {
  query job = {.set = set};
  job.results = coords;
  vlx_parallel_for(queue->context, set->rows.capacity, VLX_ROW_GRAIN, read_rows, &job);
  return VLX_OK;
}

// Negative, zero or positive as `row` comes before, at or after `coord`. Each column outweighs all
// later ones together, which needs no branch.
static inline int compare_row(const vlx_coord_set *set, int32_t row, const int32_t *coord) {
  int order = (set->cells[row] > coord[0]) - (set->cells[row] < coord[0]);
  for (int32_t axis = 0; axis < set->dims; axis++) {
    const int32_t value = vlx_cpu_column(set, 1 + axis)[row] * set->unit[axis];
    order = 2 * order + (value > coord[1 + axis]) - (value < coord[1 + axis]);
  }
  return order;
}

enum { SEARCH_LANES = 16 };

// Binary searches in lockstep, so that their cache misses overlap.
static void find_rows(void *job, vlx_range range) {
  const query *self = job;
  const vlx_coord_set set = *self->set;
  const size_t width = 1 + set.dims;
  for (int64_t first = range.begin; first < range.end; first += SEARCH_LANES) {
    const int64_t lanes = VLX_MIN(SEARCH_LANES, range.end - first);
    const int32_t *coords = self->coords + first * width;
    int32_t rows[SEARCH_LANES] = {0};
    for (int32_t left = set.rows.capacity; left > 1; left -= left / 2) {
      for (int64_t i = 0; i < lanes; i++) {
        rows[i] += left / 2 * (compare_row(&set, rows[i] + left / 2, coords + i * width) <= 0);
      }
    }
    for (int64_t i = 0; i < lanes; i++) {
      const bool found = set.rows.capacity && compare_row(&set, rows[i], coords + i * width) == 0;
      self->results[first + i] = found ? vlx_cpu_caller_row(&set, rows[i]) : -1;
    }
  }
}

static vlx_status find(const vlx_queue *queue, const vlx_coord_set *set, const int32_t *queries,
                       int32_t count, int32_t *rows) {
  query job = {.set = set, .coords = queries};
  job.results = rows;
  vlx_parallel_for(queue->context, count, VLX_ROW_GRAIN / SEARCH_LANES, find_rows, &job);
  return VLX_OK;
}

int32_t vlx_cpu_rows_before(const vlx_coord_set *set, int64_t batch) {
  return vlx_count_below(set->cells, set->rows.capacity, batch);
}

static vlx_status batch_rows(const vlx_queue *queue, const vlx_coord_set *set, int32_t batch,
                             int32_t *rows, int32_t *count) {
  const int32_t first = vlx_cpu_rows_before(set, batch);
  const int32_t found = vlx_cpu_rows_before(set, (int64_t)batch + 1) - first;
  if (rows) {
    vlx_columns numbers = {1, found, VLX_SCRATCH(queue->arena, int32_t, found)};
    VLX_TRY(queue->arena->status);
    for (int32_t i = 0; i < found; i++) numbers.cells[i] = vlx_cpu_caller_row(set, first + i);
    vlx_sorted_rows sorted;
    VLX_TRY(vlx_sort_rows(queue, numbers, &sorted));
    for (int32_t i = 0; i < found; i++)
      rows[i] = numbers.cells[vlx_item_row(&sorted, sorted.items[i])];
  }
  *count = found;
  return VLX_OK;
}

const vlx_coords_ops vlx_cpu_coords_ops = {
    .insert = vlx_cpu_insert,
    .derive = vlx_cpu_derive,
    .merge = vlx_cpu_merge,
    .select = vlx_cpu_select,
    .read = read_coords,
    .find = find,
    .batch_rows = batch_rows,
};
