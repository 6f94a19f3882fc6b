// What happens to one point, on every device.
#ifndef VOXLACE_VOXELIZE_POINT_H
#define VOXLACE_VOXELIZE_POINT_H

#include <math.h>

#include "core/dtype.h"
#include "voxlace/backend/voxelize.h"

// Before it is rounded to float32.
VLX_SHARED double vlx_point_exact(const vlx_scan *scan, int64_t point, int32_t field) {
  const char *from = scan->data + (size_t)point * scan->stride + scan->fields[field].offset;
  const double value = vlx_dtype_read(scan->fields[field].type, from);
  return field < VLX_MAX_DIMS ? value - scan->origin[field] : value;
}

VLX_SHARED const float *vlx_plain_point(const vlx_scan *scan, int64_t point) {
  return (const float *)(scan->data + (size_t)point * scan->stride);
}

// Whether the position has a cell on this axis; false for NaN. A reciprocal, or a wider type, would
// move points across the borders that checkpoints were trained with.
VLX_SHARED bool vlx_point_cell(vlx_grid_axis axis, float position, int32_t *cell) {
  const float floored = floorf((position - axis.min) / axis.size);
  const bool inside = (floored >= axis.first) & (floored < axis.end);
  *cell = (int32_t)(inside ? floored : 0);
  return inside;
}

// For a field past the position.
VLX_SHARED bool vlx_grid_needs(const vlx_grid *grid, int32_t field) {
  return grid->needed_fields >> field & 1;
}

// Whether the point has a finite value in each field that the grid needs.
VLX_SHARED bool vlx_point_is_whole(const vlx_grid *grid, const vlx_scan *scan, int64_t point) {
  for (int32_t field = grid->dims; field < scan->field_count; field++) {
    if (vlx_grid_needs(grid, field) && !isfinite((float)vlx_point_exact(scan, point, field)))
      return false;
  }
  return true;
}

// The coordinate of the position that is farthest from 0; NaN unless all are finite, and the point
// is whole.
VLX_SHARED double vlx_point_farthest(const vlx_grid *grid, const vlx_scan *scan, int64_t point) {
  if (!vlx_point_is_whole(grid, scan, point)) return NAN;
  double farthest = 0;
  for (int32_t axis = 0; axis < grid->dims; axis++) {
    const double position = vlx_point_exact(scan, point, axis);
    if (!isfinite(position)) return NAN;
    if (fabs(position) > fabs(farthest)) farthest = position;
  }
  return farthest;
}

// Which column of a voxel's coordinates holds this axis of the position.
VLX_SHARED int32_t vlx_grid_column(const vlx_grid *grid, int32_t axis) {
  return grid->reversed ? grid->dims - 1 - axis : axis;
}

// Writes a point's row of a vlx_point_sink: its batch index, its position in cells and in the order
// of coordinates, and its fields. A point that the grid drops gets the batch index -1.
VLX_SHARED void vlx_list_point(const vlx_grid *grid, const vlx_scan *scan, int32_t batch,
                               int64_t point, float *values) {
  float *fields = values + 1 + grid->dims;
  for (int32_t field = 0; field < scan->field_count; field++)
    fields[field] = (float)vlx_point_exact(scan, point, field);
  bool inside = vlx_point_is_whole(grid, scan, point);
  for (int32_t axis = 0; axis < grid->dims; axis++) {
    int32_t cell = 0;
    inside &= vlx_point_cell(grid->axes[axis], fields[axis], &cell);
    values[1 + vlx_grid_column(grid, axis)] =
        (fields[axis] - grid->axes[axis].min) / grid->axes[axis].size;
  }
  values[0] = inside ? (float)batch : -1;
}

// Takes a further point's value into a voxel's. A maximum keeps NaN, as PyTorch's does.
VLX_SHARED float vlx_reduce_step(vlx_reduction reduction, float so_far, float value) {
  if (reduction == VLX_REDUCE_MAX) return value > so_far || isnan(value) ? value : so_far;
  return reduction == VLX_REDUCE_FIRST ? so_far : so_far + value;
}

#endif
