// A tree of reaches, which finds those that meet a given one. Items can be removed, so that NMS
// searches only among the boxes that remain. Its memory is linear, wherever the boxes lie.
#ifndef VOXLACE_DETECTION_TREE_H
#define VOXLACE_DETECTION_TREE_H

#include "core/arena.h"
#include "detection/reach.h"

enum {
  VLX_TREE_FANOUT = 16,
  VLX_TREE_MAX_LEVELS = 8,  // Enough for VLX_MAX_ROWS.
};

// The children of one node, side by side so that they are tested at once.
typedef struct vlx_tree_node {
  float low[VLX_REACH_AXES][VLX_TREE_FANOUT];
  float high[VLX_REACH_AXES][VLX_TREE_FANOUT];
  int32_t least_item[VLX_TREE_FANOUT];
} vlx_tree_node;

// The children of level 0 are items. Child c of node n is node 16 n + c of the level below.
typedef struct vlx_tree {
  int32_t levels;
  vlx_tree_node *nodes[VLX_TREE_MAX_LEVELS];
  uint16_t *live[VLX_TREE_MAX_LEVELS];  // For each node, a bit for each child that still has items.
  int32_t *slots;                       // For each item, 16 n + c on level 0, or -1.
} vlx_tree;

// Item i is `reaches[i]`. Empty ones are left out.
vlx_status vlx_tree_build(vlx_arena *arena, const vlx_reach *reaches, int32_t count,
                          vlx_tree *tree);
size_t vlx_tree_bytes(int32_t count);

// Harmless if the item is not in the tree. A search under way may go on.
static inline void vlx_tree_remove(vlx_tree *tree, int32_t item) {
  if (tree->slots[item] < 0) return;
  uint32_t slot = tree->slots[item];
  for (int32_t level = 0; level < tree->levels; level++, slot /= VLX_TREE_FANOUT) {
    uint16_t *live = &tree->live[level][slot / VLX_TREE_FANOUT];
    *live &= (uint16_t) ~(1U << slot % VLX_TREE_FANOUT);
    if (*live) return;
  }
}

// A search that the `find` kernel carries on.
typedef struct vlx_search {
  const vlx_tree *tree;
  vlx_reach reach;
  int32_t below;  // Only lower items are found. May be lowered along the way.
  int32_t level;
  // The way down from a parent of the root: on each level a node, and its children yet to visit.
  int32_t node[VLX_TREE_MAX_LEVELS + 1];
  uint32_t pending[VLX_TREE_MAX_LEVELS + 1];
} vlx_search;

static inline void vlx_search_start(vlx_search *search, const vlx_tree *tree,
                                    const vlx_reach *reach) {
  search->tree = tree;
  search->reach = *reach;
  search->below = INT32_MAX;
  search->level = tree->levels;
  search->node[tree->levels] = 0;
  search->pending[tree->levels] = !vlx_reach_is_empty(reach);
}

#endif
