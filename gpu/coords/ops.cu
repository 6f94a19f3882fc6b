// Queries of a set, and the table.
#include "gpu/coords/set.cuh"
#include "gpu/ops.h"
#include "gpu/sort.h"

namespace {

__global__ void read_rows(vlx_coord_set set, int32_t *coords) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(set.rows)) return;
  int32_t *coord = coords + (size_t)vlx_gpu_caller_row(set, row) * (1 + set.dims);
  coord[0] = set.cells[row];
  VLX_GPU_EACH_COLUMN(column, 1, 1 + set.dims)
  coord[column] = set.cells[(size_t)column * set.rows.capacity + row] * set.unit[column - 1];
}

vlx_status read_coords(const vlx_queue *queue, const vlx_coord_set *set, int32_t *coords) {
  return vlx_gpu_launch(queue, read_rows, vlx_gpu_threads(set->rows.capacity), *set, coords);
}

__global__ void find_rows(vlx_coord_set set, vlx_gpu_index index, const int32_t *queries,
                          int32_t count, int32_t *rows) {
  const int64_t query = vlx_gpu_thread();
  if (query >= count) return;
  const int32_t *coord = queries + query * index.width;
  vlx_gpu_cells cells = {coord[0]};
  bool possible = vlx_gpu_within(index.layout.bounds, 0, cells[0]);
  VLX_GPU_EACH_COLUMN(column, 1, index.width) {
    cells[column] = coord[column] / set.unit[column - 1];
    possible &= cells[column] * set.unit[column - 1] == coord[column] &&
                vlx_gpu_within(index.layout.bounds, column, cells[column]);
  }
  const int32_t row = possible ? vlx_gpu_find(index, cells) : -1;
  rows[query] = row < 0 ? -1 : vlx_gpu_caller_row(set, row);
}

vlx_status find(const vlx_queue *queue, const vlx_coord_set *set, const int32_t *queries,
                int32_t count, int32_t *rows) {
  return vlx_gpu_launch(queue, find_rows, vlx_gpu_threads(count), *set, vlx_gpu_index_of(set),
                        queries, count, rows);
}

// Thread i counts the rows before the batch index `batch` + i.
__global__ void count_rows_before(vlx_coord_set set, int64_t batch, int32_t *counts) {
  const auto before = [&](int32_t row) { return set.cells[row] < batch + threadIdx.x; };
  counts[threadIdx.x] = vlx_gpu_bisect(vlx_gpu_rows(set.rows), before);
}

__global__ void widen_rows(vlx_coord_set set, int32_t first, int32_t count, uint64_t *items) {
  const int64_t at = vlx_gpu_thread();
  if (at < count) items[at] = vlx_gpu_caller_row(set, first + at);
}

__global__ void narrow_rows(const uint64_t *items, int32_t count, int32_t *rows) {
  const int64_t at = vlx_gpu_thread();
  if (at < count) rows[at] = (int32_t)items[at];
}

vlx_status list_rows(const vlx_queue *queue, const vlx_coord_set *set, int32_t first, int32_t count,
                     int32_t *rows) {
  uint64_t *items = VLX_SCRATCH(queue->arena, uint64_t, count);
  uint64_t *sorted = VLX_SCRATCH(queue->arena, uint64_t, count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, widen_rows, vlx_gpu_threads(count), *set, first, count, items));
  VLX_TRY(vlx_gpu_sort(queue, items, sorted, count, 0, vlx_bit_width(set->rows.capacity)));
  return vlx_gpu_launch(queue, narrow_rows, vlx_gpu_threads(count), sorted, count, rows);
}

vlx_status batch_rows(const vlx_queue *queue, const vlx_coord_set *set, int32_t batch,
                      int32_t *rows, int32_t *count) {
  int32_t ends[2];
  int32_t *found = VLX_SCRATCH(queue->arena, int32_t, 2);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, count_rows_before, {1, 2, 0}, *set, (int64_t)batch, found));
  VLX_TRY(vlx_gpu_read(queue, ends, found, sizeof ends));
  if (rows) VLX_TRY(list_rows(queue, set, ends[0], ends[1] - ends[0], rows));
  *count = ends[1] - ends[0];
  return VLX_OK;
}

}  // namespace

const vlx_coords_ops vlx_gpu_coords_ops = {
    .insert = vlx_gpu_insert,
    .derive = vlx_gpu_derive,
    .merge = vlx_gpu_merge,
    .select = vlx_gpu_select,
    .read = read_coords,
    .find = find,
    .batch_rows = batch_rows,
};
