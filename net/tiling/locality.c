// Takes one aligned block of the outputs back through the graph. What it needs of each tensor is
// two spans, since knowing which rows exist takes other points than knowing their features.
#include "net/tiling/locality.h"

#include <string.h>

#include "coords/manager.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "net/model.h"
#include "net/reach.h"

typedef struct need {
  bool any;
  vlx_span span;
} need;

typedef struct needs {
  need rows;
  need features;
} needs;

typedef struct tracing {
  const vlx_graph *graph;
  int32_t dims;
  needs *needs;  // [nodes]
} tracing;

static const vlx_span IN_PLACE = {0};

static bool reach_of(const vlx_graph *graph, const vlx_node *node, vlx_span *span) {
  if (node->kind != VLX_SPARSE || node->stride_is_rounded || !node->op->reach) return false;
  const vlx_node *in = graph->nodes[node->inputs[0]];
  // Rows that meet by their coordinates lie in one place only if those count in the same unit.
  for (int32_t k = 1; k < node->input_count && !node->op->only_first_learns; k++) {
    const vlx_coord_set *other = &graph->nodes[node->inputs[k]]->map->set;
    if (memcmp(other->unit, in->map->set.unit, other->dims * sizeof(int32_t)) != 0) return false;
  }
  return node->op->reach(node, in, span);
}

static int32_t align(const vlx_graph *graph, int32_t dims, int64_t *alignment) {
  for (int32_t axis = 0; axis < dims; axis++) alignment[axis] = 1;
  for (int32_t i = 1; i < graph->node_count; i++) {
    if (!reach_of(graph, graph->nodes[i], &(vlx_span){0})) return i;
    for (int32_t axis = 0; axis < dims; axis++) {
      const int64_t width = vlx_cell_width(graph->nodes[i], axis);
      alignment[axis] *= width / vlx_gcd(alignment[axis], width);
      if (!vlx_fits_int32(alignment[axis])) return i;
    }
  }
  return VLX_NO_NODE;
}

// Adds the cells of `node` that lie at `offsets` from those of `from`.
static void ask(const tracing *self, const need *from, const vlx_span *offsets, int32_t node,
                bool features) {
  if (!from->any) return;
  vlx_span span = {0};
  for (int32_t axis = 0; axis < self->dims; axis++) {
    const int64_t width = vlx_cell_width(self->graph->nodes[node], axis);
    span.first[axis] = vlx_round_up(from->span.first[axis] + offsets->first[axis], width);
    span.last[axis] = vlx_floor_div(from->span.last[axis] + offsets->last[axis], width) * width;
  }
  need *to = features ? &self->needs[node].features : &self->needs[node].rows;
  for (int32_t axis = 0; to->any && axis < self->dims; axis++) {
    span.first[axis] = VLX_MIN(span.first[axis], to->span.first[axis]);
    span.last[axis] = VLX_MAX(span.last[axis], to->span.last[axis]);
  }
  *to = (need){true, span};
}

static int32_t earlier_on_map(const vlx_graph *graph, const vlx_node *node) {
  if (node->on_points) return 0;
  int32_t earlier = node->index - 1;
  while (earlier >= 0 && graph->nodes[earlier]->map != node->map) earlier--;
  return earlier < 0 ? VLX_NO_NODE : earlier;
}

static void trace_rows(const tracing *self, const vlx_node *node, const vlx_span *reach) {
  const need *rows = &self->needs[node->index].rows;
  const int32_t earlier = earlier_on_map(self->graph, node);
  if (earlier != VLX_NO_NODE) {
    ask(self, rows, &IN_PLACE, earlier, false);
  } else if (node->map->stride_root) {
    vlx_span cell = {0};
    for (int32_t axis = 0; axis < self->dims; axis++)
      cell.last[axis] = vlx_cell_width(node, axis) - 1;
    ask(self, rows, &cell, node->inputs[0], false);
  } else if (node->map->maker) {
    ask(self, rows, reach, node->inputs[0], false);
  } else {  // Pruned by scores, or united.
    for (int32_t k = 0; k < node->input_count; k++)
      ask(self, rows, &IN_PLACE, node->inputs[k], k > 0 && node->op->only_first_learns);
  }
}

static void trace(const tracing *self, const vlx_node *node) {
  vlx_span reach = {0};
  reach_of(self->graph, node, &reach);
  const need *features = &self->needs[node->index].features;
  ask(self, features, &reach, node->inputs[0], true);
  for (int32_t k = 1; k < node->input_count && !node->op->only_first_learns; k++)
    ask(self, features, &IN_PLACE, node->inputs[k], true);
  if (node->finish.residual != VLX_NO_NODE)
    ask(self, features, &IN_PLACE, node->finish.residual, true);
  ask(self, features, &IN_PLACE, node->index, false);
  trace_rows(self, node, &reach);
}

vlx_status vlx_locality_find(const vlx_graph *graph, vlx_locality *locality) {
  tracing self = {.graph = graph, .dims = graph->input.voxelizer.dims};
  vlx_reach *reach = &locality->reach;
  locality->obstacle = align(graph, self.dims, reach->alignment);
  if (locality->obstacle != VLX_NO_NODE) return VLX_OK;
  self.needs = vlx_allocate_zeroed(&graph->context->allocator, graph->node_count * sizeof(needs));
  if (!self.needs) return VLX_ERROR_MEMORY;

  need block = {.any = true};
  for (int32_t axis = 0; axis < self.dims; axis++)
    block.span.last[axis] = reach->alignment[axis] - 1;
  for (int32_t i = 0; i < graph->output_count; i++) {
    ask(&self, &block, &IN_PLACE, graph->outputs[i].node, true);
    locality->on_input_map[i] = graph->nodes[graph->outputs[i].node]->map == graph->nodes[0]->map;
  }
  for (int32_t i = graph->node_count - 1; i > 0; i--) trace(&self, graph->nodes[i]);
  ask(&self, &block, &IN_PLACE, 0, false);
  ask(&self, &self.needs[0].features, &IN_PLACE, 0, false);
  for (int32_t axis = 0; axis < self.dims; axis++) {
    reach->below[axis] = -self.needs[0].rows.span.first[axis];
    reach->above[axis] = self.needs[0].rows.span.last[axis] - block.span.last[axis];
  }
  vlx_release(&graph->context->allocator, self.needs);
  return VLX_OK;
}

vlx_status vlx_model_reach(const vlx_model *model, vlx_reach *reach) {
  VLX_REQUIRE_POINTER(model);
  VLX_REQUIRE_POINTER(reach);
  const int32_t obstacle = model->locality.obstacle;
  if (obstacle != VLX_NO_NODE) {
    return vlx_node_blame(
        model->graph.nodes[obstacle],
        VLX_FAIL(VLX_ERROR_UNSUPPORTED, "it is not local, so the cloud cannot be cut into tiles"));
  }
  *reach = model->locality.reach;
  return VLX_OK;
}
