// A frame's points. They are the rows of a map of (scan, point), so that every layer which needs no
// neighbours takes them as it takes voxels.
#ifndef VOXLACE_NET_POINTS_H
#define VOXLACE_NET_POINTS_H

#include "features/route.h"
#include "voxlace/backend/voxelize.h"

typedef struct vlx_point_set {
  const vlx_map *all;
  const vlx_map *kept;  // Those that the grid does not drop. NULL until the set is made.
  const vlx_route *to_kept;
  const float *positions;  // [kept, 1 + dims], as vlx_route_points() takes them.
  vlx_rows fields;         // Of the kept.
} vlx_point_set;

// From a sink that has every scan.
vlx_status vlx_point_set_make(vlx_manager *manager, const vlx_point_sink *sink, int32_t dims,
                              int32_t fields, vlx_point_set *set);

#endif
