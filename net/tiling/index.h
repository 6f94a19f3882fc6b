// Finds the points in a box of cells. It is a k-d tree over point numbers, and holds no position,
// so it takes under 6 bytes a point, and 4 more while it is built.
#ifndef VOXLACE_NET_TILING_INDEX_H
#define VOXLACE_NET_TILING_INDEX_H

#include "net/reach.h"
#include "net/tiling/budget.h"
#include "voxlace/backend/voxelize.h"

typedef struct vlx_census {
  int64_t points;
  int64_t voxels;
} vlx_census;

// Boxes are in coordinate order.
typedef struct vlx_index {
  vlx_grid grid;
  vlx_scan scan;
  vlx_census total;  // Without dropped points.
  vlx_span bounds;   // Of those.
  int32_t *order;    // [total.points], leaf by leaf.
  struct vlx_index_node *nodes;
  int32_t node_count;
  int32_t node_capacity;
  struct vlx_index_word *firsts;  // A bit for each point: whether it is the first of its voxel.
} vlx_index;

// `index` has its `grid` and `scan`, and zeros.
vlx_status vlx_index_build(vlx_index *index, vlx_budget *budget);
void vlx_index_release(vlx_index *index, vlx_budget *budget);

// Writes `cell` [dims], and tells whether the grid keeps the point. Needs no built index.
bool vlx_index_cell(const vlx_index *index, int32_t point, int32_t *cell);
bool vlx_index_holds(const vlx_index *index, const vlx_span *box, int32_t point);
// The number of the voxel that `point` is the first of, in order of first appearance; else -1.
int32_t vlx_index_voxel(const vlx_index *index, int32_t point);

// The first of a box's longest axes.
int32_t vlx_longest_axis(const vlx_span *box, int32_t dims);

// Exact. Writes the points' numbers, in no order, unless `points` is NULL.
vlx_census vlx_index_list(const vlx_index *index, const vlx_span *box, int32_t *points);
// Quick, and within the leaves on the box's border. Exact for a box with few points.
vlx_census vlx_index_estimate(const vlx_index *index, const vlx_span *box);

#endif
