// Origins, which keep positions far from zero from being rounded into one another's voxels. Both
// calls read a sample of the scan on the host, and judge by its median.
#ifndef VOXLACE_VOXELIZE_ORIGIN_H
#define VOXLACE_VOXELIZE_ORIGIN_H

#include "voxlace/backend/voxelize.h"

// For a scan without an origin that reaches out to `farthest`. Zero if float32 holds that.
double vlx_origin_choose(const vlx_grid *grid, const vlx_scan *scan, int32_t axis, double farthest);

// Refuses a scan that lies so far from its origin that float32 would move its points by over a
// hundredth of a voxel; never one whose origin was chosen, nor one that the host may be unable to
// read.
vlx_status vlx_origin_check(const vlx_context *context, const vlx_grid *grid, const vlx_scan *scan);

#endif
