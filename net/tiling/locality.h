// Which points a network's outputs depend on.
#ifndef VOXLACE_NET_TILING_LOCALITY_H
#define VOXLACE_NET_TILING_LOCALITY_H

#include "net/graph.h"
#include "voxlace/tiling.h"

typedef struct vlx_locality {
  int32_t obstacle;  // The first node that is not local, or VLX_NO_NODE.
  vlx_reach reach;
  bool on_input_map[VLX_MAX_OUTPUTS];  // Such an output's rows come by first appearance.
} vlx_locality;

// `graph` is a builder's, whose nodes still have their maps.
vlx_status vlx_locality_find(const vlx_graph *graph, vlx_locality *locality);

#endif
