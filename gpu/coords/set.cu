#include "gpu/coords/set.cuh"

namespace {

// Most probes of a kernel map miss, and a warp is as slow as its longest.
enum { SLOTS_PER_ROW = 4 };

__device__ void store_row(const vlx_gpu_index &index, int32_t *columns, int64_t row,
                          const vlx_gpu_cells &cells) {
  VLX_GPU_EACH_COLUMN(column, 0, index.width)
  columns[(size_t)column * index.rows.capacity + row] = cells[column];
  if (index.table.slots)
    vlx_gpu_index_add(index, vlx_gpu_key_of(index.layout, cells), (int32_t)row);
}

__global__ void store_groups(vlx_gpu_index index, int32_t *columns, vlx_gpu_columns source,
                             vlx_gpu_groups groups) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(index.rows)) return;
  const int32_t *first = source.cells + groups.members[groups.starts[row]];
  vlx_gpu_cells cells = {};
  VLX_GPU_EACH_COLUMN(column, 0, index.width)
  cells[column] = first[(size_t)column * source.rows.capacity];
  store_row(index, columns, row, cells);
}

__global__ void store_keys(vlx_gpu_index index, int32_t *columns, const uint64_t *keys) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(index.rows)) return;
  vlx_gpu_cells cells = {};
  VLX_GPU_EACH_COLUMN(column, 0, index.width)
  cells[column] = vlx_gpu_cell_of(index.layout, column, keys[row]);
  store_row(index, columns, row, cells);
}

__global__ void store_marked(vlx_gpu_index index, int32_t *columns, vlx_gpu_index source,
                             const int32_t *sums) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(index.rows)) return;
  const auto before = [&](int32_t from) { return sums[from + 1] <= row; };
  vlx_gpu_cells cells = {};
  vlx_gpu_load_row(source, vlx_gpu_bisect(source.rows.capacity, before), cells);
  store_row(index, columns, row, cells);
}

template <typename Kernel, typename... Arguments>
vlx_status keep(const vlx_queue *queue, const vlx_gpu_bounds &bounds, vlx_coord_set *set,
                Kernel store, const Arguments &...arguments) {
  const int32_t width = 1 + set->dims;
  const int64_t capacity = set->rows.capacity;
  int32_t *cells = VLX_KEEP(queue->arena, int32_t, width * capacity);
  vlx_gpu_index *index = VLX_HOST_KEEP(queue->arena, vlx_gpu_index, 1);
  VLX_TRY(queue->arena->status);
  // No row is all ones, so no entry is the empty slot.
  *index = {width, set->rows,
            cells, vlx_gpu_lay_out(bounds, width, VLX_GPU_KEY_BITS),
            {},    vlx_bit_width(capacity)};
  if (index->layout.begin == 0 && index->layout.bits + index->row_bits <= 64)
    VLX_TRY(vlx_gpu_table_make(queue, SLOTS_PER_ROW * capacity, VLX_ARENA_KEPT, &index->table));
  set->cells = cells;
  set->state = index;
  return vlx_gpu_launch(queue, store, vlx_gpu_threads(capacity), *index, cells, arguments...);
}

}  // namespace

void vlx_gpu_bound_column(vlx_gpu_bounds *bounds, int32_t column, int64_t low, int64_t high,
                          int32_t unit) {
  low = VLX_MAX(low, INT32_MIN / unit);
  high = VLX_MIN(high, INT32_MAX / unit);
  bounds->low[column] = low <= high ? (int32_t)low : 0;
  bounds->high[column] = low <= high ? (int32_t)high : 0;
}

vlx_status vlx_gpu_table_make(const vlx_queue *queue, int64_t slots, unsigned where,
                              vlx_gpu_table *table) {
  const uint64_t size = UINT64_C(1) << vlx_bit_width(VLX_MAX(slots, 1) - 1);
  *table = {VLX_TAKE(queue->arena, unsigned long long, size, where), size - 1};
  VLX_TRY(queue->arena->status);
  return vlx_gpu_fill(queue, table->slots, 0xFF, size * sizeof *table->slots);
}

vlx_status vlx_gpu_keep_groups(const vlx_queue *queue, const vlx_gpu_columns &source,
                               const vlx_gpu_bounds &bounds, vlx_gpu_groups *groups,
                               vlx_coord_set *set) {
  VLX_TRY(vlx_gpu_group(queue, &source, &bounds, groups));
  VLX_TRY(vlx_gpu_count(queue, groups->count, source.rows.capacity, &set->rows));
  return keep(queue, bounds, set, store_groups, source, *groups);
}

vlx_status vlx_gpu_keep_keys(const vlx_queue *queue, const vlx_gpu_layout &layout,
                             const uint64_t *keys, vlx_coord_set *set) {
  return keep(queue, layout.bounds, set, store_keys, keys);
}

vlx_status vlx_gpu_keep_marked(const vlx_queue *queue, const vlx_gpu_index &source,
                               const int32_t *sums, vlx_coord_set *set) {
  return keep(queue, source.layout.bounds, set, store_marked, source, sums);
}
