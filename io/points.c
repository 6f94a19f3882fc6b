// What a view of points holds: its values, their bounds, and an origin for them.
#include <math.h>
#include <stdlib.h>

#include "core/dtype.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/integer.h"
#include "voxlace/io.h"

enum { MEDIAN_SAMPLES = 1024 };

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

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Of the first finite value in each of some equal runs; 0 without any. Unlike the middle of the
// bounds, it does not follow a stray point at zero.
static double sampled_median(const vlx_points *points, int32_t axis) {
  double samples[MEDIAN_SAMPLES];
  size_t count = 0;
  const int64_t run = points->count / MEDIAN_SAMPLES + 1;
  for (int64_t i = 0; i < points->count; i++) {
    const double value = vlx_points_value(points, i, axis);
    if (!isfinite(value)) continue;
    samples[count++] = value;
    i += run - 1 - i % run;
  }
  qsort(samples, count, sizeof *samples, compare_numbers);
  return count ? samples[count / 2] : 0;
}

static double origin_on(const vlx_points *points, const vlx_voxelizer *voxelizer, int32_t axis,
                        double farthest) {
  const double voxel = voxelizer->voxel_size[axis];
  const float rounded = (float)farthest;
  if (nextafterf(rounded, INFINITY) - rounded <= voxel / 100) return 0;
  const double middle = sampled_median(points, axis);
  // A grid that is already in the file's coordinates stays where it is.
  if (voxelizer->bounded && middle >= voxelizer->min[axis] && middle <= voxelizer->max[axis])
    return 0;
  double unit = 1;
  while (unit < 1000 * voxel) unit *= 10;
  return round(middle / unit) * unit + 0.0;  // The sum turns -0 into 0.
}

vlx_status vlx_points_choose_origin(vlx_points *points, const vlx_voxelizer *voxelizer) {
  VLX_REQUIRE_POINTER(points);
  VLX_REQUIRE_POINTER(voxelizer);
  const int32_t dims = voxelizer->dims;
  VLX_REQUIRE(dims >= 1 && dims <= VLX_MAX_DIMS, "a voxelizer has 1 to %d dimensions, not %d",
              VLX_MAX_DIMS, dims);
  VLX_REQUIRE(points->data || points->count == 0, "the points' data is NULL");
  bool all_float = true;
  for (int32_t axis = 0; axis < dims; axis++) {
    VLX_REQUIRE(voxelizer->voxel_size[axis] > 0 && isfinite(voxelizer->voxel_size[axis]),
                "the voxel size on axis %d is not a positive number", axis);
    all_float &= axis >= points->field_count || field_of(points, axis).type == VLX_F32;
  }
  double min[VLX_MAX_DIMS];
  double max[VLX_MAX_DIMS];
  const bool needed = !all_float && vlx_points_bounds(points, dims, min, max) > 0;
  const vlx_float_mode callers = vlx_float_mode_enter();
  for (int32_t axis = 0; axis < dims; axis++) {
    points->origin[axis] =
        needed ? origin_on(points, voxelizer, axis, VLX_MAX(-min[axis], max[axis])) : 0;
  }
  vlx_float_mode_leave(callers);
  return VLX_OK;
}
