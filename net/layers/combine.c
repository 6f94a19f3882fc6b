// Arithmetic on two tensors, whatever their coordinates.
#include "coords/subsets.h"
#include "core/clock.h"
#include "features/arithmetic.h"
#include "net/backward.h"
#include "net/dense.h"
#include "net/reach.h"
#include "net/routed.h"

// Leaves the route of an operand that lies on `map` already NULL.
static vlx_status meet(vlx_manager *manager, const vlx_map *const maps[2], const vlx_map **map,
                       const vlx_route *routes[2]) {
  if (maps[0]->is_origin != maps[1]->is_origin) {
    *map = maps[maps[0]->is_origin];
    return vlx_route_broadcast(manager, *map, &routes[maps[1]->is_origin]);
  }
  VLX_TRY(vlx_map_unite(manager, maps, 2, map));
  for (int i = 0; i < 2; i++) {
    if (maps[i] != *map) VLX_TRY(vlx_route_matching(manager, maps[i], *map, &routes[i]));
  }
  return VLX_OK;
}

static vlx_combination combination_of(const vlx_node *node, const vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  return (vlx_combination){
      *(const vlx_arithmetic *)node->params,
      slot->rows,
      {vlx_frame_in(frame, node, 0)->features, vlx_frame_in(frame, node, 1)->features},
      {slot->routes[0], slot->routes[1]}};
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  vlx_slot *slot = &frame->slots[node->index];
  vlx_rows views[2];
  if (node->kind == VLX_DENSE) {
    VLX_TRY(vlx_dense_align(frame, node, node->inputs, 2, views));
  } else {
    const double start = vlx_seconds();
    const vlx_map *maps[] = {vlx_frame_in(frame, node, 0)->map, vlx_frame_in(frame, node, 1)->map};
    const vlx_map *map = maps[0];
    if (!node->was_dense) VLX_TRY(meet(frame->manager, maps, &map, slot->routes));
    VLX_TRY(vlx_frame_time_maps(frame, node, start));
    VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  }
  vlx_combination combination = combination_of(node, frame);
  for (int i = 0; i < 2 && node->kind == VLX_DENSE; i++) combination.operands[i] = views[i];
  return vlx_combine_rows(frame->queue, &combination, slot->features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_combination combination = combination_of(node, frame);
  for (int i = 0; i < 2; i++) {
    if (!vlx_wants_gradient(frame, node->inputs[i])) continue;
    vlx_rows share;
    VLX_TRY(vlx_gradient_take(frame, node->inputs[i], &share));
    VLX_TRY(vlx_combine_rows_backward(frame->queue, &combination, i,
                                      frame->slots[node->index].gradient, share));
    VLX_TRY(vlx_gradient_give(frame, node->inputs[i], share));
  }
  return VLX_OK;
}

static vlx_status describe(vlx_draft *draft, const void *arithmetic) {
  vlx_node *node = &draft->node;
  const vlx_node *a = draft->in[0];
  const vlx_node *b = draft->in[1];
  node->params = arithmetic;
  node->param_bytes = sizeof(vlx_arithmetic);
  VLX_TRY(vlx_check_arithmetic(*(const vlx_arithmetic *)arithmetic));
  VLX_TRY(node->kind == VLX_SPARSE ? vlx_draft_expect(draft, VLX_SPARSE)
                                   : vlx_draft_expect_aligned(draft));
  VLX_REQUIRE(a->channels == b->channels, "its inputs have %d and %d channels", a->channels,
              b->channels);
  if (node->kind == VLX_DENSE) return vlx_dense_combine(draft);
  VLX_REQUIRE(a->on_points == b->on_points || a->map->is_origin || b->map->is_origin,
              "one of its inputs lies on the points, and the other on voxels");
  return meet(draft->builder->manager, (const vlx_map *[]){a->map, b->map}, &node->map,
              (const vlx_route *[2]){NULL});
}

vlx_value vlx_layer_combine(vlx_builder *builder, vlx_arithmetic arithmetic, vlx_value a,
                            vlx_value b) {
  static const vlx_op op = {
      .name = "combine", .run = run, .backward = backward, .reach = vlx_reach_in_place};
  const vlx_map *first = vlx_builder_map(builder, a);
  const vlx_map *second = vlx_builder_map(builder, b);
  // That one can run inside the layer before it.
  if (arithmetic == VLX_ADD && first == second) return vlx_layer_add(builder, a, b);
  if (first && second && first->is_origin != second->is_origin) {
    vlx_value *global = first->is_origin ? &a : &b;
    *global = vlx_align_origins(builder, *global, first->is_origin ? b : a);
  }
  return vlx_builder_add(builder, &op, NULL, (vlx_value[]){a, b}, 2, describe, &arithmetic);
}
