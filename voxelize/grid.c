#include "voxelize/grid.h"

#include <math.h>

#include "core/axes.h"
#include "core/error.h"
#include "core/float_mode.h"

vlx_points vlx_points_f32(const float *data, int64_t count, int32_t fields) {
  return (vlx_points){
      .data = data, .count = count, .stride = fields * sizeof *data, .field_count = fields};
}

vlx_voxelizer vlx_voxelizer_unbounded(int32_t dims, float voxel_size) {
  vlx_voxelizer voxelizer = {.dims = dims,
                             .max_points = VLX_NO_LIMIT,
                             .max_voxels = VLX_NO_LIMIT,
                             .reduction = VLX_REDUCE_FIRST};
  for (int32_t axis = 0; axis < dims && axis < VLX_MAX_DIMS; axis++) {
    voxelizer.voxel_size[axis] = voxel_size;
  }
  return voxelizer;
}

vlx_voxelizer vlx_voxelizer_grid(int32_t dims, const float *voxel_size, const float *range) {
  vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(dims, 0);
  voxelizer.bounded = voxelizer.reversed = true;
  voxelizer.reduction = VLX_REDUCE_MEAN;
  // Bad arguments leave a voxelizer that every call refuses.
  for (int32_t axis = 0; voxel_size && range && dims <= VLX_MAX_DIMS && axis < dims; axis++) {
    voxelizer.voxel_size[axis] = voxel_size[axis];
    voxelizer.min[axis] = range[axis];
    voxelizer.max[axis] = range[dims + axis];
  }
  return voxelizer;
}

static vlx_status resolve_axis(const vlx_voxelizer *voxelizer, int32_t axis, vlx_grid_axis *out) {
  const float size = voxelizer->voxel_size[axis];
  VLX_REQUIRE(size > 0 && isfinite(size),
              "the voxel size of axis %d is %g; it must be positive and finite", axis, size);
  *out = (vlx_grid_axis){.size = size, .first = -0x1p31F, .end = 0x1p31F};
  if (!voxelizer->bounded) return VLX_OK;

  const float min = voxelizer->min[axis];
  const float max = voxelizer->max[axis];
  const float cells = roundf((max - min) / size);
  VLX_REQUIRE(isfinite(min) && isfinite(max) && cells >= 1,
              "the range %g to %g of axis %d must be finite and hold a voxel of size %g", min, max,
              axis, size);
  if (cells >= out->end) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the grid has %g cells on axis %d, which does not fit int32",
                    cells, axis);
  }
  *out = (vlx_grid_axis){.min = min, .size = size, .end = cells};
  return VLX_OK;
}

static vlx_status resolve_limit(int32_t limit, const char *name, int32_t *out) {
  VLX_REQUIRE(limit >= 1 || limit == VLX_NO_LIMIT,
              "%s is %d; it must be at least 1, or -1 for no limit", name, limit);
  *out = limit == VLX_NO_LIMIT ? INT32_MAX : limit;
  return VLX_OK;
}

vlx_status vlx_grid_resolve(const vlx_voxelizer *voxelizer, vlx_grid *grid) {
  VLX_REQUIRE(voxelizer, "the voxelizer is NULL");
  VLX_TRY(vlx_check_dims(voxelizer->dims));
  VLX_REQUIRE((unsigned)voxelizer->reduction <= VLX_REDUCE_FIRST, "%d is not a reduction",
              voxelizer->reduction);
  *grid = (vlx_grid){.dims = voxelizer->dims,
                     .bounded = voxelizer->bounded,
                     .reversed = voxelizer->reversed,
                     .reduction = voxelizer->reduction};
  VLX_TRY(resolve_limit(voxelizer->max_points, "max_points", &grid->max_points));
  VLX_TRY(resolve_limit(voxelizer->max_voxels, "max_voxels", &grid->max_voxels));
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = VLX_OK;
  for (int32_t axis = 0; axis < grid->dims && status == VLX_OK; axis++) {
    status = resolve_axis(voxelizer, axis, &grid->axes[axis]);
  }
  vlx_float_mode_leave(callers);
  return status;
}

vlx_status vlx_grid_shape(const vlx_voxelizer *voxelizer, int32_t *shape) {
  vlx_grid grid;
  VLX_TRY(vlx_grid_resolve(voxelizer, &grid));
  VLX_REQUIRE_POINTER(shape);
  VLX_REQUIRE(grid.bounded, "an unbounded voxelizer has no grid shape");
  for (int32_t axis = 0; axis < grid.dims; axis++) shape[axis] = (int32_t)grid.axes[axis].end;
  return VLX_OK;
}

vlx_status vlx_check_point_count(int64_t count) {
  VLX_REQUIRE(count >= 0, "the point count is %lld", (long long)count);
  if (count <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%lld points pass the limit of %d", (long long)count,
                  VLX_MAX_ROWS);
}

vlx_status vlx_scan_resolve(const vlx_points *points, int32_t dims, vlx_scan *scan) {
  VLX_REQUIRE(points, "the points are NULL");
  VLX_TRY(vlx_check_point_count(points->count));
  VLX_REQUIRE(points->data || points->count == 0, "the points' data is NULL");
  VLX_REQUIRE(points->field_count >= dims && points->field_count <= VLX_MAX_FIELDS,
              "the points have %d fields; in %d dimensions they need %d to %d", points->field_count,
              dims, dims, VLX_MAX_FIELDS);
  *scan = (vlx_scan){.data = points->data,
                     .count = (int32_t)points->count,
                     .stride = points->stride,
                     .field_count = points->field_count,
                     .plain = ((uintptr_t)points->data | points->stride) % sizeof(float) == 0};
  for (int32_t i = 0; i < scan->field_count; i++) {
    const vlx_field plain = {i * sizeof(float), VLX_F32};
    const vlx_field field = scan->fields[i] = points->fields ? points->fields[i] : plain;
    const size_t size = vlx_dtype_size(field.type);
    VLX_REQUIRE(size > 0, "field %d has the type %d, which does not exist", i, field.type);
    VLX_REQUIRE(size <= scan->stride && field.offset <= scan->stride - size,
                "field %d, at offset %zu, does not fit the stride of %zu bytes", i, field.offset,
                scan->stride);
    scan->plain &= field.offset == plain.offset && field.type == plain.type;
  }
  for (int32_t axis = 0; axis < dims; axis++) {
    VLX_REQUIRE(isfinite(points->origin[axis]), "the origin is not finite on axis %d", axis);
    if (points->origin[axis] == 0) continue;
    scan->origin[axis] = points->origin[axis];
    scan->plain = false;
  }
  return VLX_OK;
}

vlx_status vlx_refuse_far_point(int32_t point, double farthest) {
  return VLX_FAIL(VLX_ERROR_RANGE,
                  "point %d lies at %g, where its cell does not fit int32; subtract an origin",
                  point, farthest);
}

vlx_status vlx_sink_check_room(const vlx_voxel_sink *sink, int32_t voxels) {
  if (voxels <= sink->buffers.capacity - sink->rows.capacity) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_CAPACITY, "the points make %d voxels, but the capacity is %d", voxels,
                  sink->buffers.capacity);
}
