// Keeps positions that are far from zero from being rounded into one another's voxels.
#ifndef VOXLACE_VOXELIZE_ROUNDING_H
#define VOXLACE_VOXELIZE_ROUNDING_H

#include "voxlace/backend/voxelize.h"

// Refuses a scan that needs an origin and has none. It reads a few points of a type wider than
// float32, on either side of the queue, and waits for them; other scans cost nothing.
vlx_status vlx_check_rounding(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan);

#endif
