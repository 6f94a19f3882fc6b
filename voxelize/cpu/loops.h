// The loops over points.
#ifndef VOXLACE_VOXELIZE_CPU_LOOPS_H
#define VOXLACE_VOXELIZE_CPU_LOOPS_H

#include "coords/cpu/sort.h"
#include "core/isa.h"
#include "voxlace/backend/voxelize.h"

typedef struct vlx_voxel_source {
  const vlx_grid *grid;
  const vlx_scan *scan;
  vlx_sorted_rows points;  // Grouped by cell.
  const int32_t *groups;   // [voxels]
} vlx_voxel_source;

// Each handles the points or voxels [begin, end).
typedef struct vlx_point_loops {
  // To columns: 0 or, for a dropped point, -1; then the coordinates.
  void (*to_columns)(const vlx_grid *grid, const vlx_scan *scan, int64_t begin, int64_t end,
                     const vlx_columns *columns);
  // To rows of coordinates. Returns how many points it dropped.
  int32_t (*to_rows)(const vlx_grid *grid, const vlx_scan *scan, int64_t begin, int64_t end,
                     int32_t *coords);
  // Writes to each of the sink's buffers. Returns how many points the voxels hold.
  int32_t (*fill)(const vlx_voxel_source *source, int64_t begin, int64_t end,
                  const vlx_voxel_sink *sink);
} vlx_point_loops;

VLX_ISA_DECLARE(vlx_point_loops, vlx_point_loops);

#endif
