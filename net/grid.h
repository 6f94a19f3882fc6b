// Dense tensors in a trainer. Gradients and statistics need a row for every cell, so there a dense
// tensor is a sparse one on a full grid.
#ifndef VOXLACE_NET_GRID_H
#define VOXLACE_NET_GRID_H

#include "net/frame.h"

// The map of all cells of a node that `was_dense`. Cached.
vlx_status vlx_grid_map(vlx_frame *frame, const vlx_node *node, const vlx_map **map);

// The to_dense layer, and its gradient.
vlx_status vlx_grid_fold(const vlx_node *node, vlx_frame *frame);
vlx_status vlx_grid_fold_backward(const vlx_node *node, vlx_frame *frame);

#endif
