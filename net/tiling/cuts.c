#include "net/tiling/cuts.h"

#include <stdlib.h>

#include "core/integer.h"

// For coordinates, sorting and a kernel map.
enum { POINT_BYTES = 48, VOXEL_BYTES = 64 };

vlx_cutter vlx_cutter_make(const vlx_graph *graph, const vlx_reach *reach, const vlx_index *index) {
  int64_t widest[2] = {0};
  for (int32_t i = 0; i < graph->node_count; i++) {
    const vlx_node *node = graph->nodes[i];
    widest[node->on_points] = VLX_MAX(widest[node->on_points], node->channels);
  }
  const int64_t two_floats = 2 * sizeof(float);  // What a layer reads, and what it writes.
  vlx_cutter self = {
      .index = index,
      .reach = *reach,
      .point_weight = POINT_BYTES + two_floats * (index->scan.field_count + widest[true]),
      .voxel_weight = VOXEL_BYTES + two_floats * widest[false]};
  for (int32_t axis = 0; axis < index->grid.dims; axis++) {
    // Narrower cores would save little memory, and spend nearly all their time on the overlap.
    const int64_t least = VLX_MAX((reach->below[axis] + reach->above[axis]) / 4, 1);
    const int64_t step = self.steps[axis] = vlx_round_up(least, reach->alignment[axis]);
    self.whole.first[axis] =
        vlx_floor_div(index->bounds.first[axis] - reach->above[axis], step) * step;
    self.whole.last[axis] =
        vlx_round_up(index->bounds.last[axis] + reach->below[axis] + 1, step) - 1;
  }
  return self;
}

vlx_span vlx_cutter_surround(const vlx_cutter *cutter, const vlx_span *core) {
  vlx_span box = *core;
  for (int32_t axis = 0; axis < cutter->index->grid.dims; axis++) {
    box.first[axis] -= cutter->reach.below[axis];
    box.last[axis] += cutter->reach.above[axis];
  }
  return box;
}

int64_t vlx_cutter_weigh(const vlx_cutter *cutter, const vlx_span *core) {
  const vlx_span box = vlx_cutter_surround(cutter, core);
  const vlx_census census = vlx_index_estimate(cutter->index, &box);
  return census.points * cutter->point_weight + census.voxels * cutter->voxel_weight;
}

static int64_t steps_along(const vlx_cutter *self, const vlx_span *core, int32_t axis) {
  return (core->last[axis] + 1 - core->first[axis]) / self->steps[axis];
}

static int32_t longest_axis(const vlx_cutter *self, const vlx_span *core) {
  int32_t longest = 0;
  for (int32_t axis = 1; axis < self->index->grid.dims; axis++) {
    if (steps_along(self, core, axis) > steps_along(self, core, longest)) longest = axis;
  }
  return longest;
}

static void cut(const vlx_cutter *self, const vlx_span *core, int32_t axis, int64_t steps,
                vlx_span halves[2]) {
  halves[0] = halves[1] = *core;
  halves[1].first[axis] += steps * self->steps[axis];
  halves[0].last[axis] = halves[1].first[axis] - 1;
}

// Bisects for a balanced cut of one axis, and keeps any whose heavier half is under `best`.
static void try_axis(const vlx_cutter *self, const vlx_span *core, int32_t axis, int64_t *best,
                     vlx_span halves[2]) {
  for (int64_t low = 1, high = steps_along(self, core, axis) - 1; low <= high;) {
    const int64_t middle = (low + high) / 2;
    vlx_span tried[2];
    cut(self, core, axis, middle, tried);
    const int64_t lower = vlx_cutter_weigh(self, &tried[0]);
    const int64_t upper = vlx_cutter_weigh(self, &tried[1]);
    if (VLX_MAX(lower, upper) < *best) {
      *best = VLX_MAX(lower, upper);
      cut(self, core, axis, middle, halves);
    }
    if (llabs(lower - upper) <= lower / 16) return;
    if (lower < upper) {
      low = middle + 1;
    } else {
      high = middle - 1;
    }
  }
}

bool vlx_cutter_halve(const vlx_cutter *cutter, const vlx_span *core, vlx_span halves[2]) {
  const int32_t dims = cutter->index->grid.dims;
  const int32_t longest = longest_axis(cutter, core);
  int64_t best = INT64_MAX;
  // Where no cut helps yet, the first one tried wins: the middle of the longest axis.
  for (int32_t i = 0; i < dims; i++) try_axis(cutter, core, (longest + i) % dims, &best, halves);
  return best < INT64_MAX;
}

// NOLINTNEXTLINE(misc-no-recursion): each level halves an axis.
static void search(const vlx_cutter *self, const vlx_span *core, int64_t *most, vlx_span *densest) {
  const int64_t weight = vlx_cutter_weigh(self, core);
  if (weight <= *most) return;
  const int32_t axis = longest_axis(self, core);
  const int64_t steps = steps_along(self, core, axis);
  if (steps == 1) {
    *most = weight;
    *densest = *core;
    return;
  }
  vlx_span halves[2];
  cut(self, core, axis, steps / 2, halves);
  for (int i = 0; i < 2; i++) search(self, &halves[i], most, densest);
}

bool vlx_cutter_find_densest(const vlx_cutter *cutter, int64_t least, vlx_span *core) {
  int64_t most = least;
  search(cutter, &cutter->whole, &most, core);
  return most > least;
}
