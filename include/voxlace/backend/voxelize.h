// The primitives that turn points into voxels.
#ifndef VOXLACE_BACKEND_VOXELIZE_H
#define VOXLACE_BACKEND_VOXELIZE_H

#include "voxlace/backend.h"
#include "voxlace/voxelize.h"

// A cell is floor((p - min) / size), and counts if it lies in [first, end).
typedef struct vlx_grid_axis {
  float min;
  float size;
  float first;
  float end;
} vlx_grid_axis;

// A checked voxelizer. An unbounded one spans int32, and a finite point beyond that is an error.
typedef struct vlx_grid {
  int32_t dims;
  bool bounded;
  bool reversed;
  vlx_grid_axis axes[VLX_MAX_DIMS];
  int32_t max_points;  // INT32_MAX for no limit.
  int32_t max_voxels;
  vlx_reduction reduction;
  // A bit for each field that a network reads. A point is dropped unless they are finite, since
  // one NaN would spoil every output that it reaches.
  uint64_t needed_fields;
} vlx_grid;

// Checked points, with every field spelled out.
typedef struct vlx_scan {
  const char *data;
  int32_t count;
  const int32_t *actual;  // As a vlx_count's, with `count` as the capacity.
  size_t stride;
  int32_t field_count;
  bool plain;  // Consecutive, aligned float32 fields and no origin.
  vlx_field fields[VLX_MAX_FIELDS];
  double origin[VLX_MAX_DIMS];  // Zero past the position.
} vlx_scan;

// The bytes from `data` to the end of the last point's last field.
static inline size_t vlx_scan_bytes(const vlx_scan *scan) {
  size_t last = 0;
  for (int32_t i = 0; i < scan->field_count; i++) {
    const size_t end = scan->fields[i].offset + vlx_dtype_size(scan->fields[i].type);
    last = end > last ? end : last;
  }
  return scan->count ? (size_t)(scan->count - 1) * scan->stride + last : 0;
}

typedef struct vlx_point_tally {
  int64_t dropped;
  int64_t skipped;
} vlx_point_tally;

// Where a scan's voxels go: after those of the scans before it.
typedef struct vlx_voxel_sink {
  vlx_voxels buffers;      // Its `count` and `dropped` are not used.
  int32_t batch;           // If not negative, `coords` has a first column that holds this.
  vlx_count rows;          // In and out: the rows in use.
  vlx_point_tally *tally;  // In the device's memory; added to.
} vlx_voxel_sink;

// Where a scan's points go, one row each: after those of the scans before it.
typedef struct vlx_point_sink {
  int32_t capacity;  // Of the arrays.
  int32_t batch;
  vlx_count rows;   // In and out: the rows in use.
  int32_t *coords;  // [capacity, 2]: the batch index, and the point's number in its scan.
  float *values;    // [capacity, 1 + dims + fields], by vlx_list_point() of voxelize/point.h.
} vlx_point_sink;

typedef struct vlx_voxelize_ops {
  vlx_status (*voxelize)(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                         vlx_voxel_sink *sink);
  // The most that voxelize() takes from the arena.
  size_t (*footprint)(const vlx_context *context, const vlx_grid *grid, int32_t points);
  // Dynamic voxelization. The queue has no arena; `dropped` is in the host's memory.
  vlx_status (*locate)(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                       int32_t *coords, int32_t *dropped);
  vlx_status (*list)(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                     vlx_point_sink *sink);
} vlx_voxelize_ops;

#endif
