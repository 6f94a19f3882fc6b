#include "net/tiling/index.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "voxelize/grid.h"
#include "voxelize/point.h"

enum { LEAF_POINTS = 1024, LEAF_SLOT_BITS = 11, WORD_BITS = 32, LOOK_AHEAD = 32 };

static const char INDEX[] = "the points and their index";

// Nodes are in preorder. All points of a cell are in one leaf, in ascending order.
typedef struct vlx_index_node {
  vlx_span box;
  int32_t begin;  // In `order`.
  int32_t points;
  int32_t voxels;
  int32_t next;  // The first node after this one's descendants.
} node;

typedef struct vlx_index_word {
  uint32_t bits;
  int32_t before;  // The bits set in earlier words.
} word;

static bool cell_along(const vlx_index *self, int32_t point, int32_t axis, int32_t *cell) {
  const int32_t field = vlx_grid_column(&self->grid, axis);
  const float position = (float)vlx_point_exact(&self->scan, point, field);
  return vlx_point_cell(self->grid.axes[field], position, cell);
}

bool vlx_index_cell(const vlx_index *index, int32_t point, int32_t *cell) {
  bool kept = vlx_point_is_whole(&index->grid, &index->scan, point);
  for (int32_t axis = 0; axis < index->grid.dims; axis++)
    kept &= cell_along(index, point, axis, &cell[axis]);
  return kept;
}

bool vlx_index_holds(const vlx_index *index, const vlx_span *box, int32_t point) {
  for (int32_t axis = 0, cell = 0; axis < index->grid.dims; axis++) {
    cell_along(index, point, axis, &cell);
    if (cell < box->first[axis] || cell > box->last[axis]) return false;
  }
  return true;
}

static bool is_first(const vlx_index *self, int32_t point) {
  return self->firsts[point / WORD_BITS].bits >> point % WORD_BITS & 1;
}

int32_t vlx_index_voxel(const vlx_index *index, int32_t point) {
  const word at = index->firsts[point / WORD_BITS];
  const uint32_t earlier = at.bits & ((1U << point % WORD_BITS) - 1);
  return is_first(index, point) ? at.before + __builtin_popcount(earlier) : -1;
}

static void enclose(vlx_span *box, bool is_empty, int32_t dims, const int32_t *cell) {
  for (int32_t axis = 0; axis < dims; axis++) {
    if (is_empty || cell[axis] < box->first[axis]) box->first[axis] = cell[axis];
    if (is_empty || cell[axis] > box->last[axis]) box->last[axis] = cell[axis];
  }
}

// Marks the first point of each cell, and shrinks the box to the cells.
static void finish_leaf(vlx_index *self, node *leaf) {
  const int32_t dims = self->grid.dims;
  int32_t cells[LEAF_POINTS][VLX_MAX_DIMS];
  int16_t slots[1 << LEAF_SLOT_BITS] = {0};  // A row of `cells`, plus 1.
  // A leaf with more points than this is one cell.
  for (int32_t i = 0; i < VLX_MIN(leaf->points, LEAF_POINTS); i++) {
    const int32_t point = self->order[leaf->begin + i];
    vlx_index_cell(self, point, cells[i]);
    uint32_t slot = 0;
    for (int32_t axis = 0; axis < dims; axis++) slot = (slot + cells[i][axis]) * 0x9e3779b1U;
    slot >>= 32 - LEAF_SLOT_BITS;
    while (slots[slot] && memcmp(cells[slots[slot] - 1], cells[i], dims * sizeof(int32_t)) != 0)
      slot = (slot + 1) % VLX_LENGTH(slots);
    if (slots[slot]) continue;
    slots[slot] = (int16_t)(i + 1);
    self->firsts[point / WORD_BITS].bits |= 1U << point % WORD_BITS;
    enclose(&leaf->box, leaf->voxels++ == 0, dims, cells[i]);
  }
}

int32_t vlx_longest_axis(const vlx_span *box, int32_t dims) {
  int32_t axis = 0;
  for (int32_t other = 1; other < dims; other++) {
    if (box->last[other] - box->first[other] > box->last[axis] - box->first[axis]) axis = other;
  }
  return axis;
}

// A node's points lie far apart in the cloud, and most of a split would be spent waiting for them.
static void prefetch(const vlx_index *self, int32_t point, int32_t axis) {
  const vlx_scan *scan = &self->scan;
  const size_t offset = scan->fields[vlx_grid_column(&self->grid, axis)].offset;
  __builtin_prefetch(scan->data + (size_t)point * scan->stride + offset);
}

// Halves the longest axis, keeping the order of the points. False if the node is a leaf.
static bool split(vlx_index *self, node *whole, int32_t *spare, node halves[2]) {
  int32_t *points = self->order + whole->begin;
  while (whole->points > LEAF_POINTS) {
    const vlx_span *box = &whole->box;
    const int32_t axis = vlx_longest_axis(box, self->grid.dims);
    if (box->first[axis] == box->last[axis]) break;
    const int64_t middle = vlx_floor_div(box->first[axis] + box->last[axis], 2);
    int32_t low = 0;
    int32_t least = INT32_MAX;
    int32_t most = INT32_MIN;
    for (int32_t i = 0, cell = 0; i < whole->points; i++) {
      const int32_t point = points[i];
      if (i + LOOK_AHEAD < whole->points) prefetch(self, points[i + LOOK_AHEAD], axis);
      cell_along(self, point, axis, &cell);
      least = VLX_MIN(least, cell);
      most = VLX_MAX(most, cell);
      points[low] = spare[i - low] = point;
      low += cell <= middle;
    }
    memcpy(points + low, spare, (whole->points - low) * sizeof *points);
    whole->box.first[axis] = least;
    whole->box.last[axis] = most;
    if (low == 0 || low == whole->points) continue;
    halves[0] = (node){*box, whole->begin, .points = low};
    halves[1] = (node){*box, whole->begin + low, .points = whole->points - low};
    halves[0].box.last[axis] = middle;
    halves[1].box.first[axis] = middle + 1;
    return true;
  }
  return false;
}

static vlx_status make_room(vlx_index *self, vlx_budget *budget) {
  if (self->node_count < self->node_capacity) return VLX_OK;
  const int32_t capacity =
      self->node_count + self->node_count / 2 + 4 * (self->scan.count / LEAF_POINTS + 1);
  node *nodes = NULL;
  VLX_TRY(vlx_budget_take(budget, capacity * sizeof *nodes, INDEX, &nodes));
  if (self->nodes) memcpy(nodes, self->nodes, self->node_count * sizeof *nodes);
  vlx_budget_give(budget, self->nodes);
  self->nodes = nodes;
  self->node_capacity = capacity;
  return VLX_OK;
}

// Each level halves an axis of int32, which bounds the depth.
// NOLINTNEXTLINE(misc-no-recursion)
static vlx_status grow(vlx_index *self, vlx_budget *budget, int32_t *spare, node *made) {
  VLX_TRY(make_room(self, budget));
  const int32_t at = self->node_count++;
  node halves[2];
  if (split(self, made, spare, halves)) {
    for (int i = 0; i < 2; i++) VLX_TRY(grow(self, budget, spare, &halves[i]));
    made->voxels = halves[0].voxels + halves[1].voxels;
    for (int32_t axis = 0; axis < self->grid.dims; axis++) {
      made->box.first[axis] = VLX_MIN(halves[0].box.first[axis], halves[1].box.first[axis]);
      made->box.last[axis] = VLX_MAX(halves[0].box.last[axis], halves[1].box.last[axis]);
    }
  } else {
    finish_leaf(self, made);
  }
  made->next = self->node_count;
  self->nodes[at] = *made;
  return VLX_OK;
}

static vlx_status list_kept(vlx_index *self, node *root) {
  for (int32_t point = 0; point < self->scan.count; point++) {
    int32_t cell[VLX_MAX_DIMS];
    if (vlx_index_cell(self, point, cell)) {
      enclose(&root->box, root->points == 0, self->grid.dims, cell);
      self->order[root->points++] = point;
    } else if (!self->grid.bounded) {
      const double farthest = vlx_point_farthest(&self->grid, &self->scan, point);
      if (!isnan(farthest)) return vlx_refuse_far_point(point, farthest);
    }
  }
  return VLX_OK;
}

vlx_status vlx_index_build(vlx_index *index, vlx_budget *budget) {
  const size_t list_bytes = index->scan.count * sizeof(int32_t);
  const size_t words = index->scan.count / WORD_BITS + 1;
  int32_t *spare = NULL;
  VLX_TRY(vlx_budget_check(budget, 2 * list_bytes + words * sizeof(word), INDEX));
  VLX_TRY(vlx_budget_take(budget, words * sizeof(word), INDEX, &index->firsts));
  VLX_TRY(vlx_budget_take(budget, list_bytes, INDEX, &index->order));
  VLX_TRY(vlx_budget_take(budget, list_bytes, INDEX, &spare));
  memset(index->firsts, 0, words * sizeof(word));
  node root = {0};
  VLX_TRY(list_kept(index, &root));
  VLX_TRY(grow(index, budget, spare, &root));
  vlx_budget_give(budget, spare);
  for (size_t i = 1; i < words; i++) {
    const word before = index->firsts[i - 1];
    index->firsts[i].before = before.before + __builtin_popcount(before.bits);
  }
  index->total = (vlx_census){root.points, root.voxels};
  index->bounds = root.box;
  return VLX_OK;
}

void vlx_index_release(vlx_index *index, vlx_budget *budget) {
  vlx_budget_give(budget, index->order);
  vlx_budget_give(budget, index->nodes);
  vlx_budget_give(budget, index->firsts);
}

// The part of a node's cells that `box` holds: 1 only if it holds all.
static double share_in(const node *each, int32_t dims, const vlx_span *box) {
  double share = 1;
  for (int32_t axis = 0; axis < dims; axis++) {
    const int64_t first = each->box.first[axis];
    const int64_t last = each->box.last[axis];
    const int64_t common = VLX_MIN(last, box->last[axis]) - VLX_MAX(first, box->first[axis]) + 1;
    if (common <= 0) return 0;
    share *= (double)common / (double)(last - first + 1);
  }
  return share;
}

static void list_leaf(const vlx_index *self, const node *leaf, const vlx_span *box, int32_t *points,
                      vlx_census *census) {
  for (int32_t i = 0; i < leaf->points; i++) {
    const int32_t point = self->order[leaf->begin + i];
    if (!vlx_index_holds(self, box, point)) continue;
    if (points) points[census->points] = point;
    census->points++;
    census->voxels += is_first(self, point);
  }
}

static vlx_census search(const vlx_index *self, const vlx_span *box, bool exact, int32_t *points) {
  vlx_census census = {0};
  for (int32_t at = 0; at < self->node_count;) {
    const node *each = &self->nodes[at];
    const double share = share_in(each, self->grid.dims, box);
    const bool is_cut = share > 0 && share < 1;
    if (is_cut && each->next > at + 1) {
      at++;
      continue;
    }
    if (is_cut && exact) {
      list_leaf(self, each, box, points, &census);
    } else if (share > 0) {
      if (points)
        memcpy(points + census.points, self->order + each->begin, each->points * sizeof *points);
      census.points += (int64_t)ceil(share * each->points);
      census.voxels += (int64_t)ceil(share * each->voxels);
    }
    at = each->next;
  }
  return census;
}

vlx_census vlx_index_list(const vlx_index *index, const vlx_span *box, int32_t *points) {
  return search(index, box, true, points);
}

vlx_census vlx_index_estimate(const vlx_index *index, const vlx_span *box) {
  const vlx_census census = search(index, box, false, NULL);
  return census.points > (int64_t)2 * LEAF_POINTS ? census : search(index, box, true, NULL);
}
