// Points to voxels. Every result is deterministic, and memory follows the points, never the grid.
#ifndef VOXLACE_VOXELIZE_H
#define VOXLACE_VOXELIZE_H

#include "voxlace/context.h"

#define VLX_MAX_FIELDS 64
#define VLX_NO_LIMIT (-1)

typedef struct vlx_field {
  size_t offset;  // Bytes from the start of the point; any alignment, native byte order.
  vlx_dtype type;
} vlx_field;

// A view of the caller's points. The first fields are the position.
typedef struct vlx_points {
  const void *data;
  int64_t count;
  size_t stride;  // Bytes from one point to the next.
  int32_t field_count;
  const vlx_field *fields;  // [field_count], or NULL for consecutive float32 values.
  // Subtracted from the position in double precision, before anything is rounded to float32. Points
  // in the host's memory that lie too far from it are VLX_ERROR_RANGE: see
  // vlx_points_choose_origin().
  double origin[VLX_MAX_DIMS];
} vlx_points;

// A view of `data` [count, fields].
VLX_API vlx_points vlx_points_f32(const float *data, int64_t count, int32_t fields);

// Start from one of the two functions below. All arithmetic is float32, with a true division.
typedef struct vlx_voxelizer {
  int32_t dims;
  float voxel_size[VLX_MAX_DIMS];
  bool bounded;
  bool reversed;  // Coordinates come out as (z, y, x).
  float min[VLX_MAX_DIMS];
  float max[VLX_MAX_DIMS];
  int32_t max_points;       // A voxel keeps its first points only. Default: VLX_NO_LIMIT.
  int32_t max_voxels;       // Later voxels are skipped. Default: VLX_NO_LIMIT.
  vlx_reduction reduction;  // Of the points that a voxel keeps, in their order.
} vlx_voxelizer;

// mmcv's grid: cell = floor((p - min) / size), and a point whose cell is outside the grid is
// dropped. Coordinates come out reversed, as (z, y, x). `voxel_size` is [dims]; `range` is the
// [dims] minima and then the maxima. Reduces by the mean.
VLX_API vlx_voxelizer vlx_voxelizer_grid(int32_t dims, const float *voxel_size, const float *range);

// MinkowskiEngine's quantization: cell = floor(p / size), as (x, y, z); a cell outside int32 is
// VLX_ERROR_RANGE. Reduces to the first point.
VLX_API vlx_voxelizer vlx_voxelizer_unbounded(int32_t dims, float voxel_size);

// Writes `shape` [dims] of a bounded voxelizer, as (x, y, z): round((max - min) / size).
VLX_API vlx_status vlx_grid_shape(const vlx_voxelizer *voxelizer, int32_t *shape);

// The caller's buffers, any of which may be NULL. Voxels are numbered by first appearance, and only
// the first `count` rows are written. A failed call writes nothing.
typedef struct vlx_voxels {
  int32_t capacity;         // Rows of the buffers. min(points, max_voxels) always suffices.
  int32_t *coords;          // [capacity, dims]
  float *features;          // [capacity, fields]
  float *points;            // [capacity, max_points, fields], unused slots zero.
  int32_t *point_counts;    // [capacity]: the points kept, at most max_points.
  int32_t *first_point;     // [capacity]
  int32_t *point_to_voxel;  // [points]: -1 if the point was dropped or its voxel skipped.

  const int32_t *point_labels;  // In, [points]: needed for `labels`.
  int32_t ignore_label;         // In: the label of a voxel whose points disagree.
  int32_t *labels;              // [capacity]

  int32_t count;    // Out.
  int32_t dropped;  // Out: points outside the grid, or whose position is not finite.
} vlx_voxels;

// Hard voxelization or unbounded quantization. `workspace` may be NULL.
VLX_API vlx_status vlx_voxelize(vlx_context *context, const vlx_voxelizer *voxelizer,
                                const vlx_points *points, const vlx_workspace *workspace,
                                vlx_voxels *voxels);

// A workspace of this size serves vlx_voxelize() for up to `points` points.
VLX_API vlx_status vlx_voxelize_workspace_size(const vlx_context *context,
                                               const vlx_voxelizer *voxelizer, int64_t points,
                                               size_t *bytes);

// Dynamic voxelization by a bounded voxelizer: writes each point's cell to `coords` [points, dims],
// all -1 for a dropped point. Needs no memory. `dropped` may be NULL.
VLX_API vlx_status vlx_voxelize_dynamic(const vlx_context *context, const vlx_voxelizer *voxelizer,
                                        const vlx_points *points, int32_t *coords,
                                        int32_t *dropped);

#endif
