// Compiled once per instruction set. The usual shapes are made constants, so that the compiler can
// vectorize across interleaved fields.
#include "voxelize/cpu/loops.h"

#include "core/integer.h"
#include "voxelize/point.h"

enum { BLOCK_POINTS = 256, BLOCK_VOXELS = 64, FETCHED_POINTS = 4 };

VLX_ALWAYS_INLINE void read_strided(const float *restrict from, size_t stride, int64_t count,
                                    float *restrict to) {
  for (int64_t i = 0; i < count; i++) to[i] = from[i * stride];
}

static void read_column(const vlx_scan *scan, int32_t field, int64_t begin, int64_t count,
                        float *to) {
  if (!scan->plain) {
    for (int64_t i = 0; i < count; i++) to[i] = (float)vlx_point_exact(scan, begin + i, field);
  } else if (scan->stride == 4 * sizeof(float)) {
    read_strided(vlx_plain_point(scan, begin) + field, 4, count, to);
  } else {
    read_strided(vlx_plain_point(scan, begin) + field, scan->stride / sizeof(float), count, to);
  }
}

// Writes up to BLOCK_POINTS rows of 1 + dims columns that start `pitch` apart.
static void locate_block(const vlx_grid *grid, const vlx_scan *scan, int64_t begin, int64_t count,
                         int32_t *columns, size_t pitch) {
  int32_t *restrict dropped = memset(columns, 0, count * sizeof *columns);
  for (int32_t axis = 0; axis < grid->dims; axis++) {
    float positions[BLOCK_POINTS];
    read_column(scan, axis, begin, count, positions);
    int32_t *restrict cells = columns + (1 + vlx_grid_column(grid, axis)) * pitch;
    const vlx_grid_axis along = grid->axes[axis];
    for (int64_t i = 0; i < count; i++) {
      dropped[i] |= vlx_point_cell(along, positions[i], &cells[i]) ? 0 : -1;
    }
  }
  for (int32_t field = grid->dims; field < scan->field_count; field++) {
    if (!vlx_grid_needs(grid, field)) continue;
    float values[BLOCK_POINTS];
    read_column(scan, field, begin, count, values);
    for (int64_t i = 0; i < count; i++) dropped[i] |= isfinite(values[i]) ? 0 : -1;
  }
}

static void to_columns(const vlx_grid *grid, const vlx_scan *scan, int64_t begin, int64_t end,
                       const vlx_columns *columns) {
  for (; begin < end; begin += BLOCK_POINTS) {
    locate_block(grid, scan, begin, VLX_MIN(BLOCK_POINTS, end - begin), columns->cells + begin,
                 columns->rows);
  }
}

VLX_ALWAYS_INLINE void interleave(const int32_t *restrict columns, int32_t dims, int64_t count,
                                  int32_t *restrict rows) {
  for (int64_t i = 0; i < count; i++) {
    for (int32_t axis = 0; axis < dims; axis++) {
      rows[i * dims + axis] = columns[(int64_t)(1 + axis) * BLOCK_POINTS + i] | columns[i];
    }
  }
}

static int32_t to_rows(const vlx_grid *grid, const vlx_scan *scan, int64_t begin, int64_t end,
                       int32_t *coords) {
  int32_t dropped = 0;
  for (; begin < end; begin += BLOCK_POINTS) {
    const int64_t count = VLX_MIN(BLOCK_POINTS, end - begin);
    int32_t columns[VLX_MAX_COLUMNS * BLOCK_POINTS];
    locate_block(grid, scan, begin, count, columns, BLOCK_POINTS);
    for (int64_t i = 0; i < count; i++) dropped -= columns[i];
    if (grid->dims == 3) {
      interleave(columns, 3, count, coords + begin * 3);
    } else {
      interleave(columns, grid->dims, count, coords + begin * grid->dims);
    }
  }
  return dropped;
}

// One voxel's points.
typedef struct members {
  const uint64_t *items;
  uint64_t index_mask;
  int32_t count;
} members;

static inline int32_t member(members voxel, int32_t i) {
  return (int32_t)(voxel.items[i] & voxel.index_mask);
}

// Finds the members of `count` voxels and starts fetching their points. A voxel is three dependent
// cache misses away from them, and only loops without a branch let such misses overlap.
static void find_members(const vlx_voxel_source *source, int64_t first, int64_t count,
                         members *voxels) {
  const vlx_sorted_rows points = source->points;
  for (int64_t i = 0; i < count; i++) {
    const int32_t start = vlx_group_start(&points, source->groups[first + i]);
    const int32_t end = vlx_group_start(&points, source->groups[first + i] + 1);
    voxels[i] = (members){points.items + start, points.index_mask, end - start};
    __builtin_prefetch(voxels[i].items);
  }
  const char *data = source->scan->data;
  const size_t stride = source->scan->stride;
  for (int64_t i = 0; i < count; i++) {
    const int32_t last = VLX_MIN(voxels[i].count, source->grid->max_points) - 1;
    for (int32_t k = 0; k < FETCHED_POINTS; k++) {
      __builtin_prefetch(data + member(voxels[i], VLX_MIN(k, last)) * stride);
    }
  }
}

VLX_ALWAYS_INLINE float read_field(const vlx_scan *scan, bool plain, int32_t point, int32_t field) {
  return plain ? vlx_plain_point(scan, point)[field] : (float)vlx_point_exact(scan, point, field);
}

VLX_ALWAYS_INLINE void reduce(const vlx_scan *scan, bool plain, int32_t fields, members kept,
                              vlx_reduction reduction, float *restrict features) {
  for (int32_t f = 0; f < fields; f++) features[f] = read_field(scan, plain, member(kept, 0), f);
  if (kept.count == 1 || reduction == VLX_REDUCE_FIRST) return;
  for (int32_t i = 1; i < kept.count; i++) {
    for (int32_t f = 0; f < fields; f++) {
      features[f] =
          vlx_reduce_step(reduction, features[f], read_field(scan, plain, member(kept, i), f));
    }
  }
  for (int32_t f = 0; reduction == VLX_REDUCE_MEAN && f < fields; f++)
    features[f] /= (float)kept.count;
}

static int32_t agree_on_label(const vlx_voxels *out, members voxel) {
  const int32_t label = out->point_labels[member(voxel, 0)];
  for (int32_t i = 1; i < voxel.count; i++) {
    if (out->point_labels[member(voxel, i)] != label) return out->ignore_label;
  }
  return label;
}

VLX_ALWAYS_INLINE int32_t fill_voxels(const vlx_voxel_source *source, bool plain, int32_t fields,
                                      int64_t begin, int64_t end, const vlx_voxel_sink *sink) {
  const vlx_sorted_rows points = source->points;
  const vlx_grid grid = *source->grid;
  const vlx_scan *scan = source->scan;
  const vlx_voxels out = sink->buffers;
  const int32_t batch = sink->batch;
  const int64_t first_row = sink->rows.capacity;
  const size_t slots = (size_t)grid.max_points * fields;
  if (out.points)
    memset(out.points + (first_row + begin) * slots, 0, (end - begin) * slots * sizeof(float));

  int32_t held = 0;
  members block[BLOCK_VOXELS];
  for (int64_t voxel = begin; voxel < end; voxel++) {
    const int64_t place = (voxel - begin) % BLOCK_VOXELS;
    if (place == 0) find_members(source, voxel, VLX_MIN(BLOCK_VOXELS, end - voxel), block);
    const members all = block[place];
    const members kept = {all.items, all.index_mask, VLX_MIN(all.count, grid.max_points)};
    const int64_t row = first_row + voxel;
    held += all.count;
    if (out.coords) {
      int32_t *coord = out.coords + row * (grid.dims + (batch >= 0));
      if (batch >= 0) *coord++ = batch;
      for (int32_t i = 0; i < grid.dims; i++)
        coord[i] = vlx_item_cell(&points, all.items[0], 1 + i);
    }
    if (out.features)
      reduce(scan, plain, fields, kept, grid.reduction, out.features + row * fields);
    for (int32_t i = 0; out.points && i < kept.count; i++) {
      float *restrict slot = out.points + row * slots + (size_t)i * fields;
      for (int32_t f = 0; f < fields; f++) slot[f] = read_field(scan, plain, member(kept, i), f);
    }
    if (out.point_counts) out.point_counts[row] = kept.count;
    if (out.first_point) out.first_point[row] = member(all, 0);
    if (out.labels) out.labels[row] = agree_on_label(&out, all);
    for (int32_t i = 0; out.point_to_voxel && i < all.count; i++) {
      out.point_to_voxel[member(all, i)] = (int32_t)row;
    }
  }
  return held;
}

static int32_t fill(const vlx_voxel_source *source, int64_t begin, int64_t end,
                    const vlx_voxel_sink *sink) {
  const int32_t fields = source->scan->field_count;
  if (!source->scan->plain) return fill_voxels(source, false, fields, begin, end, sink);
  if (fields == 4) return fill_voxels(source, true, 4, begin, end, sink);
  if (fields == 5) return fill_voxels(source, true, 5, begin, end, sink);
  return fill_voxels(source, true, fields, begin, end, sink);
}

const vlx_point_loops VLX_ISA_NAME(vlx_point_loops) = {
    .to_columns = to_columns,
    .to_rows = to_rows,
    .fill = fill,
};
