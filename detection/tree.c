// Builds the tree by cutting the items in two at a rank, again and again. Unlike the cells of a
// grid, ranks suit any mix of sizes, heaps and far-off boxes.
#include "detection/tree.h"

#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"

// The axis on which a few of the items lie farthest apart, for their size.
static int choose_axis(const vlx_reach *reaches, const uint64_t *keys, int64_t count) {
  enum { SAMPLES = 8 };
  vlx_reach common = reaches[vlx_key_index(keys[0])];
  double width[VLX_REACH_AXES] = {0};
  for (int i = 0; i < SAMPLES; i++) {
    const vlx_reach *reach = &reaches[vlx_key_index(keys[count * i / SAMPLES])];
    for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
      common.low[axis] = VLX_MAX(common.low[axis], reach->low[axis]);
      common.high[axis] = VLX_MIN(common.high[axis], reach->high[axis]);
      width[axis] += ((double)reach->high[axis] - reach->low[axis]) / SAMPLES;
    }
  }
  int best_axis = 0;
  double best_spread = 0;
  for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
    const double gap = (double)common.low[axis] - common.high[axis];
    const double spread = (gap + width[axis]) / (width[axis] + FLT_MIN);
    if (spread > best_spread) {
      best_spread = spread;
      best_axis = axis;
    }
  }
  return best_axis;
}

// The middle one of three keys from scattered places.
static uint64_t choose_pivot(const uint64_t *keys, int64_t count, uint32_t *random) {
  uint64_t three[3];
  for (int i = 0; i < 3; i++) {
    *random = *random * 1664525U + 1013904223U;
    three[i] = keys[count * *random >> 32];
  }
  const uint64_t low = VLX_MIN(three[0], three[1]);
  const uint64_t high = VLX_MAX(three[0], three[1]);
  return VLX_MAX(low, VLX_MIN(high, three[2]));
}

// Moves the `wanted` lowest of the distinct `keys` to the front.
static void select_lowest(uint64_t *keys, int64_t count, int64_t wanted, uint32_t *random) {
  while (wanted > 0 && wanted < count) {
    const uint64_t pivot = choose_pivot(keys, count, random);
    int64_t lower = 0;
    for (int64_t i = 0; i < count; i++) {  // Swaps always: a branch here could not be predicted.
      const uint64_t key = keys[i];
      keys[i] = keys[lower];
      keys[lower] = key;
      lower += key <= pivot;
    }
    if (lower > wanted) {
      count = lower;
    } else {
      keys += lower;
      count -= lower;
      wanted -= lower;
    }
  }
}

// Orders the items so that each aligned run of a power of two, and so each node, is compact.
static void arrange(const vlx_reach *reaches, uint64_t *keys, int64_t count) {
  uint32_t random = 1;
  for (int64_t half = (1LL << vlx_bit_width(count)) / 2; half >= VLX_TREE_FANOUT; half /= 2) {
    for (int64_t begin = 0; begin + half < count; begin += 2 * half) {
      uint64_t *run = keys + begin;
      const int64_t length = VLX_MIN(2 * half, count - begin);
      const int axis = choose_axis(reaches, run, length);
      for (int64_t i = 0; i < length; i++) {
        const int32_t item = vlx_key_index(run[i]);
        run[i] = vlx_sort_key(reaches[item].low[axis] + reaches[item].high[axis], item);
      }
      select_lowest(run, length, half, &random);
    }
  }
}

static void set_child(vlx_tree *tree, int32_t level, int32_t slot, const vlx_reach *reach,
                      int32_t least_item) {
  vlx_tree_node *node = &tree->nodes[level][slot / VLX_TREE_FANOUT];
  const int child = slot % VLX_TREE_FANOUT;
  for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
    node->low[axis][child] = reach->low[axis];
    node->high[axis][child] = reach->high[axis];
  }
  node->least_item[child] = least_item;
  tree->live[level][slot / VLX_TREE_FANOUT] |= (uint16_t)(1U << child);
}

// Makes `children` consecutive items, or nodes of the level below, the children of a level.
static void fill_level(vlx_tree *tree, int32_t level, int32_t children, const vlx_reach *reaches,
                       const uint64_t *keys, int32_t count) {
  const int64_t items_each = 1LL << 4 * level;
  for (int32_t slot = 0; slot < children; slot++) {
    const int64_t end = VLX_MIN((slot + 1) * items_each, count);
    int32_t least_item = vlx_key_index(keys[end - 1]);
    vlx_reach bounds = reaches[least_item];
    for (int64_t i = slot * items_each; i < end - 1; i++) {
      const int32_t item = vlx_key_index(keys[i]);
      least_item = VLX_MIN(least_item, item);
      for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
        bounds.low[axis] = VLX_MIN(bounds.low[axis], reaches[item].low[axis]);
        bounds.high[axis] = VLX_MAX(bounds.high[axis], reaches[item].high[axis]);
      }
    }
    set_child(tree, level, slot, &bounds, least_item);
  }
}

// 1/16 + 1/256 + ... of the items, and on each level one node that is not full.
static size_t most_nodes(int32_t count) {
  return (size_t)count / (VLX_TREE_FANOUT - 1) + VLX_TREE_MAX_LEVELS;
}

size_t vlx_tree_bytes(int32_t count) {
  return vlx_arena_footprint(most_nodes(count) * sizeof(vlx_tree_node)) +
         vlx_arena_footprint(most_nodes(count) * sizeof(uint16_t)) +
         vlx_arena_footprint(count * sizeof(int32_t)) +
         vlx_arena_footprint(count * sizeof(uint64_t));
}

vlx_status vlx_tree_build(vlx_arena *arena, const vlx_reach *reaches, int32_t count,
                          vlx_tree *tree) {
  vlx_tree_node *nodes = VLX_SCRATCH(arena, vlx_tree_node, most_nodes(count));
  uint16_t *live = VLX_SCRATCH(arena, uint16_t, most_nodes(count));
  *tree = (vlx_tree){.slots = VLX_SCRATCH(arena, int32_t, count)};
  uint64_t *keys = VLX_SCRATCH(arena, uint64_t, count);
  VLX_TRY(arena->status);

  int32_t items = 0;
  for (int32_t item = 0; item < count; item++) {
    tree->slots[item] = -1;
    if (!vlx_reach_is_empty(&reaches[item])) keys[items++] = item;
  }
  arrange(reaches, keys, items);
  for (int32_t slot = 0; slot < items; slot++) tree->slots[vlx_key_index(keys[slot])] = slot;

  int32_t children = items;
  do {
    const int32_t parents = (int32_t)VLX_MAX(vlx_ceil_div(children, VLX_TREE_FANOUT), 1);
    tree->nodes[tree->levels] = nodes;
    tree->live[tree->levels] = live;
    memset(live, 0, parents * sizeof *live);
    nodes[parents - 1] = (vlx_tree_node){0};  // A search reads its unused children too.
    fill_level(tree, tree->levels++, children, reaches, keys, items);
    nodes += parents;
    live += parents;
    children = parents;
  } while (children > 1);
  return VLX_OK;
}
