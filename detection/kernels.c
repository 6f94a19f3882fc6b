// Plain C, in loops that the compiler turns into vector code.
#include "detection/kernels.h"

#include "core/integer.h"

// A bit for each child of `node` that the search must visit.
static uint32_t children_met(const vlx_tree_node *node, const vlx_search *search) {
  static const uint32_t bits[VLX_TREE_FANOUT] = {0x1,    0x2,    0x4,    0x8,   0x10,  0x20,
                                                 0x40,   0x80,   0x100,  0x200, 0x400, 0x800,
                                                 0x1000, 0x2000, 0x4000, 0x8000};
  uint32_t met = 0;
#pragma GCC unroll 1  // Once unrolled, the loop is no longer vectorised.
  for (int child = 0; child < VLX_TREE_FANOUT; child++) {
    uint32_t meets = node->least_item[child] < search->below;
    for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
      meets &= (node->low[axis][child] <= search->reach.high[axis]) &
               (node->high[axis][child] >= search->reach.low[axis]);
    }
    met |= bits[child] & -meets;
  }
  return met;
}

static int32_t find(vlx_search *search, int32_t enough, int32_t *restrict items) {
  const vlx_tree *tree = search->tree;
  int32_t level = search->level;
  int32_t count = 0;
  while (count < enough && level <= tree->levels) {
    const uint32_t pending = search->pending[level];
    if (!pending) {
      level++;
      continue;
    }
    search->pending[level] = pending & (pending - 1);
    const int32_t child = search->node[level] * VLX_TREE_FANOUT + __builtin_ctz(pending);
    const vlx_tree_node *node = &tree->nodes[level - 1][child];
    uint32_t met = children_met(node, search) & tree->live[level - 1][child];
    if (level == 1) {
      for (; met; met &= met - 1) items[count++] = node->least_item[__builtin_ctz(met)];
    } else {
      level--;
      search->node[level] = child;
      search->pending[level] = met;
    }
  }
  search->level = level;
  return count;
}

VLX_ALWAYS_INLINE void measure_kind(vlx_box_kind kind, bool intersection, const vlx_pairs *pairs,
                                    float *out) {
  enum { LANES = 8 };
  for (int32_t begin = 0; begin < pairs->count; begin += LANES) {
    vlx_shape a[LANES];
    vlx_shape b[LANES];
    double measures[LANES];
    for (int lane = 0; lane < LANES; lane++) {
      const int32_t pair = VLX_MIN(begin + lane, pairs->count - 1);
      a[lane] = pairs->a[pair * pairs->a_step];
      b[lane] = pairs->b[pairs->items[pair]];
    }
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES; lane++) {
      measures[lane] = vlx_measure(kind, intersection, &a[lane], &b[lane]);
    }
    for (int lane = 0; lane < LANES; lane++) out[begin + lane] = (float)measures[lane];
  }
}

// A loop is vectorised only if it holds no call, and no choice but those between two values.
__attribute__((flatten)) static void measure(vlx_box_kind kind, bool intersection,
                                             const vlx_pairs *pairs, float *out) {
  const bool rotated = vlx_box_is_rotated(kind);
  if (kind == VLX_BOX_CENTER) {
    measure_kind(VLX_BOX_CENTER, false, pairs, out);
  } else if (rotated && intersection) {
    measure_kind(VLX_BOX_VOLUME, true, pairs, out);
  } else if (rotated) {
    measure_kind(VLX_BOX_VOLUME, false, pairs, out);
  } else if (intersection) {
    measure_kind(VLX_BOX_2D, true, pairs, out);
  } else {
    measure_kind(VLX_BOX_2D, false, pairs, out);
  }
}

const vlx_box_kernels VLX_ISA_NAME(vlx_box_loops) = {.find = find, .measure = measure};
