// From voxels to points, and back.
#include "net/routed.h"

typedef struct params {
  vlx_reduction reduction;
  vlx_sampling sampling;
} params;

static vlx_status sample(vlx_routing *self, const vlx_map *voxels) {
  return vlx_route_sampling(self->manager, voxels, self->points->positions,
                            self->points->kept->set.rows, ((const params *)self->params)->sampling,
                            &self->route);
}

static bool has_positions(const vlx_graph *graph, const vlx_node *node) {
  return node->kind == VLX_SPARSE && !node->on_points && !node->map->is_origin &&
         !node->stride_is_rounded && node->map->key.dims == graph->input.voxelizer.dims;
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  draft->node.params = options;
  draft->node.param_bytes = sizeof(params);
  VLX_REQUIRE(has_positions(&draft->builder->graph, draft->in[draft->node.input_count - 1]),
              "it needs a sparse tensor on the input's voxels, or on a stride of them");
  VLX_REQUIRE(draft->node.input_count == 1 || draft->in[0]->on_points,
              "it takes a tensor on the points");
  return vlx_routed_describe(draft);
}

static vlx_status find_points(vlx_routing *self) {
  self->map = self->points->kept;
  return sample(self, self->in);
}

// A point reads the cell that holds it and, to interpolate, the next.
static bool reach_of_points(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  const bool linear = ((const params *)node->params)->sampling == VLX_SAMPLE_LINEAR;
  for (int32_t axis = 0; axis < in->map->key.dims; axis++) {
    span->first[axis] = 1 - vlx_cell_width(in, axis);
    span->last[axis] = linear ? vlx_cell_width(in, axis) : 0;
  }
  return true;
}

vlx_value vlx_layer_to_points(vlx_builder *builder, vlx_value in, vlx_sampling sampling) {
  static const vlx_routed_op op = {VLX_ROUTED("to_points", reach_of_points), true, find_points};
  return vlx_builder_add(builder, &op.op, NULL, &in, 1, describe,
                         &(params){VLX_REDUCE_SUM, sampling});
}

static vlx_status find_voxels(vlx_routing *self) {
  self->map = self->other;
  VLX_TRY(sample(self, self->map));
  return vlx_route_reversed(self->route, &self->route);
}

static bool reach_of_voxels(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  (void)in;
  const bool linear = ((const params *)node->params)->sampling == VLX_SAMPLE_LINEAR;
  for (int32_t axis = 0; axis < node->map->key.dims; axis++) {
    span->first[axis] = linear ? -vlx_cell_width(node, axis) : 0;
    span->last[axis] = vlx_cell_width(node, axis) - 1;
  }
  return true;
}

vlx_value vlx_layer_to_voxels(vlx_builder *builder, vlx_value points, vlx_value onto,
                              vlx_sampling sampling, vlx_reduction reduction) {
  static const vlx_routed_op op = {VLX_ROUTED("to_voxels", reach_of_voxels), true, find_voxels};
  return vlx_builder_add(builder, &op.op, NULL, (vlx_value[]){points, onto}, 2, describe,
                         &(params){reduction, sampling});
}

static vlx_status find_all_points(vlx_routing *self) {
  self->map = self->points->all;
  return vlx_route_matching(self->manager, self->in, self->map, &self->route);
}

static vlx_status describe_all_points(vlx_draft *draft, const void *options) {
  (void)options;
  return vlx_routed_describe(draft);
}

vlx_value vlx_layer_all_points(vlx_builder *builder, vlx_value in) {
  static const vlx_routed_op op = {VLX_ROUTED("all_points", vlx_reach_in_place), true,
                                   find_all_points};
  return vlx_builder_add(builder, &op.op, NULL, &in, 1, describe_all_points, NULL);
}

void vlx_builder_per_point(vlx_builder *builder, vlx_sampling sampling) {
  if (!vlx_builder_is_usable(builder)) return;
  vlx_graph *graph = &builder->graph;
  bool any = false;
  for (int32_t i = 0; i < graph->output_count; i++) {
    int32_t *node = &graph->outputs[i].node;
    if (has_positions(graph, graph->nodes[*node])) {
      const vlx_value points = vlx_layer_to_points(builder, (vlx_value){*node + 1}, sampling);
      const vlx_value all = vlx_layer_all_points(builder, points);
      if (!all.id) return;
      *node = all.id - 1;
    }
    any |= graph->nodes[*node]->on_points;
  }
  if (any) return;
  vlx_builder_record(builder,
                     VLX_FAIL(VLX_ERROR_ARGUMENT,
                              "no output of the network lies on its voxels, so none can be "
                              "given for each point"));
}
