// How far a layer reads. Distances are in input cells: under either rule, a tensor's cells lie at
// the multiples of its tensor stride, and a point lies at its input cell.
#ifndef VOXLACE_NET_REACH_H
#define VOXLACE_NET_REACH_H

#include "kernelmap/kernel.h"
#include "net/graph.h"

// Both ends included.
struct vlx_span {
  int64_t first[VLX_MAX_DIMS];
  int64_t last[VLX_MAX_DIMS];
};

// The `reach` of a layer whose rows read only their own place.
bool vlx_reach_in_place(const vlx_node *node, const vlx_node *in, vlx_span *span);

// The `reach` of a layer that applies `kernel`.
bool vlx_reach_of_kernel(const vlx_node *node, const vlx_node *in, vlx_kernel kernel,
                         vlx_span *span);

// The input cells from one of a builder's node's cells to the next.
int64_t vlx_cell_width(const vlx_node *node, int32_t axis);

#endif
