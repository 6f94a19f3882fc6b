#include "net/routed.h"

#include "core/clock.h"
#include "features/reduce.h"
#include "net/backward.h"

static const vlx_routed_op *op_of(const vlx_node *node) { return (const vlx_routed_op *)node->op; }

static vlx_reduction reduction_of(const vlx_node *node) {
  return node->param_bytes ? *(const vlx_reduction *)node->params : VLX_REDUCE_SUM;
}

vlx_status vlx_routed_run(const vlx_node *node, vlx_frame *frame) {
  const double start = vlx_seconds();
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  vlx_routing routing = {.manager = frame->manager, .params = node->params, .in = in->map};
  if (node->input_count > 1) {
    routing.other = vlx_frame_in(frame, node, 1)->map;
    routing.other_features = vlx_frame_in(frame, node, 1)->features;
  }
  if (op_of(node)->uses_points) VLX_TRY(vlx_frame_points(frame, &routing.points));
  VLX_TRY(op_of(node)->find(&routing));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  VLX_TRY(vlx_frame_make_sparse(frame, node, routing.map));
  vlx_slot *slot = &frame->slots[node->index];
  slot->routes[0] = routing.route;
  return vlx_reduce_rows(routing.route, reduction_of(node), in->features, slot->features);
}

vlx_status vlx_routed_backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_rows share;
  VLX_TRY(vlx_gradient_take(frame, node->inputs[0], &share));
  VLX_TRY(vlx_reduce_rows_backward(slot->routes[0], reduction_of(node),
                                   vlx_frame_in(frame, node, 0)->features, slot->gradient, share));
  return vlx_gradient_give(frame, node->inputs[0], share);
}

vlx_status vlx_routed_describe(vlx_draft *draft) {
  vlx_node *node = &draft->node;
  VLX_TRY(vlx_draft_expect(draft, VLX_SPARSE));
  vlx_routing routing = {.manager = draft->builder->manager,
                         .params = node->params,
                         .in = draft->in[0]->map,
                         .other = node->input_count > 1 ? draft->in[1]->map : NULL};
  if (op_of(node)->uses_points) VLX_TRY(vlx_builder_points(draft->builder, &routing.points));
  VLX_TRY(op_of(node)->find(&routing));
  node->map = routing.map;
  return vlx_check_reduction(reduction_of(node), routing.route->segments.weights != NULL);
}

vlx_status vlx_route_broadcast(vlx_manager *manager, const vlx_map *map, const vlx_route **route) {
  const vlx_map *origin = NULL;
  VLX_TRY(vlx_route_by_batch(manager, map, &origin, route));
  return vlx_route_reversed(*route, route);
}
