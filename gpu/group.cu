// An item holds a row's key above its index. Rows too wide for one item are sorted by several keys
// in turn, the last columns first.
#include "gpu/group.h"
#include "gpu/keys.cuh"
#include "gpu/queue.h"
#include "gpu/sort.h"

namespace {

// Items in sorted order, with the keys of the first columns.
struct ordering {
  const uint64_t *items;
  int32_t count;
  int32_t row_bits;
  uint64_t absent_key;  // Of the rows that are left out; greater than any other.

  __device__ int32_t row(int64_t at) const {
    return (int32_t)(items[at] & ((UINT64_C(1) << row_bits) - 1));
  }
  __device__ uint64_t key(int64_t at) const { return items[at] >> row_bits; }
  __device__ bool present(int64_t at) const { return at < count && key(at) != absent_key; }
};

struct results {
  int32_t *starts;
  int32_t *members;
  int32_t *numbers;
  int32_t *by_number;
  int32_t *number_of_row;
};

// `before.items` is NULL for the first key.
__global__ void make_items(vlx_gpu_columns rows, vlx_gpu_layout layout, ordering before,
                           uint64_t *items, vlx_gpu_fault *overflow) {
  const int64_t at = vlx_gpu_thread();
  if (at >= before.count) return;
  const int32_t row = before.items ? before.row(at) : (int32_t)at;
  uint64_t key = before.absent_key;
  if (row < vlx_gpu_rows(rows.rows) && rows.cells[row] >= 0) {
    uint64_t fields = 0;
    bool inside = true;
    VLX_GPU_EACH_COLUMN(column, 0, rows.width) {
      const int32_t cell = rows.cells[(size_t)column * before.count + row];
      inside &= vlx_gpu_within(layout.bounds, column, cell);
      if (column >= layout.begin && column < layout.end)
        fields |= vlx_gpu_field(layout, column, cell);
    }
    if (inside) key = fields;
    if (!inside && overflow) vlx_gpu_raise(overflow, 0);
  }
  items[at] = key << before.row_bits | row;
}

// Marks the first row of each group twice: by its place, and then by its index. One scan of both
// halves numbers the groups in both orders.
__global__ void mark_heads(vlx_gpu_columns rows, int32_t keyed_columns, ordering sorted,
                           int32_t *marks) {
  const int64_t at = vlx_gpu_thread();
  if (at == sorted.count) marks[2 * at] = 0;
  if (at >= sorted.count) return;
  bool head = sorted.present(at);
  if (head && at > 0 && sorted.key(at) == sorted.key(at - 1)) {
    head = false;
    for (int32_t column = keyed_columns; column < rows.width; column++) {
      const int32_t *cells = rows.cells + (size_t)column * sorted.count;
      head |= cells[sorted.row(at)] != cells[sorted.row(at - 1)];
    }
  }
  marks[at] = marks[(size_t)sorted.count + sorted.row(at)] = head;
}

// The last place, up to `at`, with only `group` heads before it. Most groups are short, so the
// search starts nearby.
__device__ int64_t find_head(const int32_t *sums, int64_t at, int32_t group) {
  int64_t step = 1;
  while (at - step >= 0 && sums[at - step + 1] > group) {
    at -= step;
    step *= 2;
  }
  for (step /= 2; step > 0; step /= 2) {
    if (at - step >= 0 && sums[at - step + 1] > group) at -= step;
  }
  return at;
}

__global__ void list_groups(ordering sorted, const int32_t *sums, results out) {
  const int64_t at = vlx_gpu_thread();
  if (at > sorted.count) return;
  const int32_t total = sums[sorted.count];
  int32_t number = -1;
  if (sorted.present(at)) {
    const int32_t group = sums[at + 1] - 1;
    const int64_t head = find_head(sums, at, group);
    number = sums[(size_t)sorted.count + sorted.row(head)] - total;
    if (head == at) {
      out.starts[group] = (int32_t)at;
      out.numbers[group] = number;
      out.by_number[number] = group;
    }
  } else if (at == 0 || sorted.present(at - 1)) {
    out.starts[total] = (int32_t)at;
  }
  if (at == sorted.count) return;
  out.members[at] = sorted.row(at);
  out.number_of_row[sorted.row(at)] = number;
}

// Leaves the items in `to`, and says how many columns their keys hold.
vlx_status sort_rows(const vlx_queue *queue, const vlx_gpu_columns &rows,
                     const vlx_gpu_bounds &bounds, uint64_t *to, ordering *sorted,
                     int32_t *keyed_columns) {
  const int32_t count = rows.rows.capacity;
  uint64_t *items = VLX_SCRATCH(queue->arena, uint64_t, count);
  VLX_TRY(queue->arena->status);
  vlx_gpu_fault *overflow = vlx_gpu_deferred(queue) ? vlx_gpu_queue_of(queue)->fault : nullptr;
  *sorted = {nullptr, count, vlx_bit_width(count), 0};
  for (int32_t end = rows.width; end > 0;) {
    const vlx_gpu_layout layout = vlx_gpu_lay_out(bounds, end, 63 - sorted->row_bits);
    const bool last = layout.begin == 0;
    const uint64_t batches = (uint64_t)bounds.high[0] - bounds.low[0] + 1;
    sorted->absent_key = last ? batches << layout.shifts[0] : 0;
    const int32_t bits = last ? vlx_bit_width(sorted->absent_key) : layout.bits;
    VLX_TRY(vlx_gpu_launch(queue, make_items, vlx_gpu_threads(count), rows, layout, *sorted, items,
                           overflow));
    VLX_TRY(vlx_gpu_sort(queue, items, to, count, sorted->row_bits, sorted->row_bits + bits));
    sorted->items = to;
    *keyed_columns = end;
    end = layout.begin;
  }
  vlx_arena_give(queue->arena, items);
  return VLX_OK;
}

}  // namespace

vlx_status vlx_gpu_group(const vlx_queue *queue, const vlx_gpu_columns *rows,
                         const vlx_gpu_bounds *bounds, vlx_gpu_groups *groups) {
  vlx_arena *arena = queue->arena;
  const int64_t count = rows->rows.capacity;
  const results out = {VLX_SCRATCH(arena, int32_t, count + 1), VLX_SCRATCH(arena, int32_t, count),
                       VLX_SCRATCH(arena, int32_t, count), VLX_SCRATCH(arena, int32_t, count),
                       VLX_SCRATCH(arena, int32_t, count)};
  int32_t *sums = VLX_SCRATCH(arena, int32_t, 2 * count + 1);
  uint64_t *items = VLX_SCRATCH(arena, uint64_t, count);
  VLX_TRY(arena->status);
  ordering sorted = {};
  int32_t keyed_columns = 0;
  VLX_TRY(sort_rows(queue, *rows, *bounds, items, &sorted, &keyed_columns));
  const vlx_gpu_shape shape = vlx_gpu_threads(count + 1);
  VLX_TRY(vlx_gpu_launch(queue, mark_heads, shape, *rows, keyed_columns, sorted, sums));
  VLX_TRY(vlx_gpu_scan(queue, sums, sums, 2 * count + 1));
  VLX_TRY(vlx_gpu_launch(queue, list_groups, shape, sorted, sums, out));
  vlx_arena_give(arena, items);
  *groups = {sums + count, out.starts, out.members, out.numbers, out.by_number, out.number_of_row};
  return VLX_OK;
}

size_t vlx_gpu_group_footprint(int32_t rows) {
  const size_t list = vlx_arena_footprint((rows + (size_t)1) * sizeof(int32_t));
  return vlx_arena_footprint(sizeof(vlx_gpu_bounds)) + 7 * list +
         2 * vlx_arena_footprint(rows * sizeof(uint64_t)) + vlx_gpu_sort_footprint(rows) +
         vlx_gpu_scan_footprint(2 * (int64_t)rows + 1);
}
