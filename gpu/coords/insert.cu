#include "gpu/coords/set.cuh"

namespace {

struct rules {
  int32_t unit[VLX_MAX_DIMS];
  int32_t shape[VLX_MAX_DIMS];  // Zeros for none.
};

__global__ void split_rows(const int32_t *coords, vlx_gpu_columns rows, int32_t *columns,
                           rules given, vlx_gpu_fault *fault) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(rows.rows)) return;
  const int32_t *coord = coords + row * rows.width;
  bool valid = coord[0] >= 0 && coord[0] < INT32_MAX;
  VLX_GPU_EACH_COLUMN(column, 1, rows.width) {
    const int32_t value = coord[column];
    const int32_t unit = given.unit[column - 1];
    const int32_t extent = given.shape[column - 1];
    const int32_t cell = unit == 1 ? value : value / unit;
    valid &= cell * unit == value && (extent == 0 || (value >= 0 && value < extent));
    columns[(size_t)column * rows.rows.capacity + row] = cell;
  }
  columns[row] = valid ? coord[0] : -1;
  if (!valid) vlx_gpu_raise(fault, (uint32_t)row);
}

__global__ void number_rows(vlx_gpu_groups groups, vlx_count rows, int32_t *numbers,
                            int32_t *unique) {
  const int64_t row = vlx_gpu_thread();
  const int32_t count = vlx_gpu_rows(rows);
  if (row >= count) return;
  // After an overflow, a number may be that of a group which was cut off.
  numbers[row] = VLX_MIN(groups.numbers[row], count - 1);
  if (unique) unique[numbers[row]] = groups.members[groups.starts[row]];
}

vlx_status split(const vlx_queue *queue, const int32_t *coords, const int32_t *shape,
                 const vlx_coord_set *set, vlx_gpu_columns *rows) {
  int32_t *columns = VLX_SCRATCH(queue->arena, int32_t, (size_t)rows->width * rows->rows.capacity);
  VLX_TRY(queue->arena->status);
  rows->cells = columns;
  rules given = {};
  for (int32_t axis = 0; axis < set->dims; axis++) {
    given.unit[axis] = set->unit[axis];
    given.shape[axis] = shape ? shape[axis] : 0;
  }
  vlx_gpu_fault *fault = nullptr;
  VLX_TRY(vlx_gpu_fault_open(queue, &fault));
  VLX_TRY(vlx_gpu_launch(queue, split_rows, vlx_gpu_threads(rows->rows.capacity), coords, *rows,
                         columns, given, fault));
  uint32_t row = 0;
  VLX_TRY(vlx_gpu_fault_read(queue, fault, &row));
  if (row == VLX_GPU_NO_FAULT) return VLX_OK;
  vlx_gpu_cells coord;
  VLX_TRY(
      vlx_gpu_read(queue, coord, coords + (size_t)row * rows->width, rows->width * sizeof *coords));
  VLX_TRY(vlx_check_coord((int32_t)row, coord, set, shape));
  return vlx_refuse_changed();
}

// No row can leave a spatial shape, so one that is cheap to sort serves better than what was seen.
vlx_status find_bounds(const vlx_queue *queue, const vlx_gpu_columns &rows, const int32_t *shape,
                       const vlx_coord_set *set, vlx_gpu_bounds *bounds) {
  constexpr int32_t cheap_bits = 32;
  VLX_TRY(vlx_gpu_measure(queue, &rows, bounds));
  vlx_gpu_bounds whole = *bounds;
  for (int32_t axis = 0; axis < set->dims; axis++) {
    const int32_t unit = set->unit[axis];
    vlx_gpu_bound_column(bounds, 1 + axis, bounds->low[1 + axis], bounds->high[1 + axis], unit);
    if (shape) vlx_gpu_bound_column(&whole, 1 + axis, 0, (shape[axis] - 1) / unit, unit);
  }
  if (shape && vlx_gpu_lay_out(whole, rows.width, cheap_bits).begin == 0) *bounds = whole;
  return VLX_OK;
}

}  // namespace

vlx_status vlx_gpu_insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                          const int32_t *shape, int32_t *unique, int32_t *inverse,
                          vlx_coord_set *set) {
  vlx_gpu_columns columns = {1 + set->dims, rows, nullptr};
  VLX_TRY(split(queue, coords, shape, set, &columns));
  vlx_gpu_bounds bounds;
  VLX_TRY(find_bounds(queue, columns, shape, set, &bounds));
  vlx_gpu_groups groups;
  VLX_TRY(vlx_gpu_keep_groups(queue, columns, bounds, &groups, set));
  int32_t *numbers = VLX_KEEP(queue->arena, int32_t, set->rows.capacity);
  VLX_TRY(queue->arena->status);
  set->caller_rows = numbers;
  VLX_TRY(vlx_gpu_launch(queue, number_rows, vlx_gpu_threads(set->rows.capacity), groups, set->rows,
                         numbers, unique));
  if (!inverse) return VLX_OK;
  return vlx_gpu_transfer(queue, inverse, groups.number_of_row, rows.capacity * sizeof *inverse);
}
