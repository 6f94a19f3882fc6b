// What a view of points holds: its values, their bounds, and an origin for them.
#include <math.h>
#include <string.h>

#include "core/dtype.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/integer.h"
#include "voxelize/grid.h"
#include "voxelize/origin.h"
#include "voxlace/io.h"

static vlx_field field_of(const vlx_points *points, int32_t field) {
  return points->fields ? points->fields[field] : (vlx_field){field * sizeof(float), VLX_F32};
}

double vlx_points_value(const vlx_points *points, int64_t point, int32_t field) {
  if (!points || point < 0 || point >= points->count || field < 0 || field >= points->field_count) {
    return NAN;
  }
  const vlx_field layout = field_of(points, field);
  return vlx_dtype_read(layout.type,
                        (const char *)points->data + point * points->stride + layout.offset);
}

int64_t vlx_points_bounds(const vlx_points *points, int32_t dims, double *min, double *max) {
  if (!points || !min || !max || dims < 1 || dims > VLX_MAX_DIMS) return 0;
  for (int32_t axis = 0; axis < dims; axis++) {
    min[axis] = INFINITY;
    max[axis] = -INFINITY;
  }
  int64_t count = 0;
  for (int64_t i = 0; i < points->count; i++) {
    double position[VLX_MAX_DIMS];
    bool finite = true;
    for (int32_t axis = 0; axis < dims; axis++) {
      position[axis] = vlx_points_value(points, i, axis);
      finite = finite && isfinite(position[axis]);
    }
    count += finite;
    for (int32_t axis = 0; finite && axis < dims; axis++) {
      if (position[axis] < min[axis]) min[axis] = position[axis];
      if (position[axis] > max[axis]) max[axis] = position[axis];
    }
  }
  return count;
}

vlx_status vlx_points_choose_origin(vlx_points *points, const vlx_voxelizer *voxelizer) {
  VLX_REQUIRE_POINTER(points);
  vlx_grid grid;
  VLX_TRY(vlx_grid_resolve(voxelizer, &grid));
  VLX_REQUIRE(points->data || points->count == 0, "the points' data is NULL");
  bool all_float = true;
  for (int32_t axis = 0; axis < grid.dims; axis++)
    all_float &= axis >= points->field_count || field_of(points, axis).type == VLX_F32;
  double min[VLX_MAX_DIMS];
  double max[VLX_MAX_DIMS];
  if (all_float || vlx_points_bounds(points, grid.dims, min, max) == 0) {
    memset(points->origin, 0, grid.dims * sizeof *points->origin);
    return VLX_OK;
  }
  const vlx_points positions = {.data = points->data,
                                .count = points->count,
                                .stride = points->stride,
                                .field_count = grid.dims,
                                .fields = points->fields};
  vlx_scan scan;
  VLX_TRY(vlx_scan_resolve(&positions, grid.dims, &scan));
  const vlx_float_mode callers = vlx_float_mode_enter();
  for (int32_t axis = 0; axis < grid.dims; axis++)
    points->origin[axis] = vlx_origin_choose(&grid, &scan, axis, VLX_MAX(-min[axis], max[axis]));
  vlx_float_mode_leave(callers);
  return VLX_OK;
}
