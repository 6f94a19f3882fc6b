// Checks a caller's voxelizer and points, and puts them in the form that back ends take.
#ifndef VOXLACE_VOXELIZE_GRID_H
#define VOXLACE_VOXELIZE_GRID_H

#include "voxlace/backend/voxelize.h"

vlx_status vlx_grid_resolve(const vlx_voxelizer *voxelizer, vlx_grid *grid);

vlx_status vlx_check_point_count(int64_t count);

// The position is the first `dims` fields.
vlx_status vlx_scan_resolve(const vlx_points *points, int32_t dims, vlx_scan *scan);

// The faults that a back end finds in the data. The first is for a finite point that an unbounded
// grid cannot hold, with its vlx_point_farthest(); the second needs an exact count of rows.
vlx_status vlx_refuse_far_point(int32_t point, double farthest);
vlx_status vlx_sink_check_room(const vlx_voxel_sink *sink, int32_t voxels);

#endif
