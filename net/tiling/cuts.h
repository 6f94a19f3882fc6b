// Where tiles are cut. A tile is named by its core, the cells whose outputs it gives.
#ifndef VOXLACE_NET_TILING_CUTS_H
#define VOXLACE_NET_TILING_CUTS_H

#include "net/tiling/index.h"
#include "voxlace/tiling.h"

typedef struct vlx_cutter {
  const vlx_index *index;
  vlx_reach reach;
  int64_t steps[VLX_MAX_DIMS];  // Cores begin and end at the multiples of these.
  vlx_span whole;               // The core that holds every output.
  int64_t point_weight;
  int64_t voxel_weight;
} vlx_cutter;

vlx_cutter vlx_cutter_make(const vlx_graph *graph, const vlx_reach *reach, const vlx_index *index);

// A core and its overlap.
vlx_span vlx_cutter_surround(const vlx_cutter *cutter, const vlx_span *core);

// A first guess at the bytes that a tile takes, from its voxels and points. 0 if it has none.
int64_t vlx_cutter_weigh(const vlx_cutter *cutter, const vlx_span *core);

// Into the two lightest halves. False if the core is one step wide on every axis.
bool vlx_cutter_halve(const vlx_cutter *cutter, const vlx_span *core, vlx_span halves[2]);

// Finds the heaviest tile that cannot be halved, if one weighs more than `least`.
bool vlx_cutter_find_densest(const vlx_cutter *cutter, int64_t least, vlx_span *core);

#endif
