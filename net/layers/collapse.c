// Drops an axis of sparse tensors, and sums the rows that meet.
#include "coords/map.h"
#include "core/clock.h"
#include "core/error.h"
#include "features/matrices.h"
#include "features/reduce.h"
#include "net/backward.h"
#include "net/builder.h"

static vlx_status project(const vlx_map *map, const vlx_map *first, int32_t dropped,
                          vlx_projection *projection) {
  VLX_REQUIRE(map->key.dims == first->key.dims, "its inputs have %d and %d dimensions",
              first->key.dims, map->key.dims);
  *projection = (vlx_projection){.set = &map->set};
  for (int32_t kept = 0; kept < first->key.dims - 1; kept++) {
    const int32_t axis = projection->axes[kept] = kept + (kept >= dropped);
    // Under either rule, a cell is as wide as the tensor stride.
    const int32_t stride = map->key.tensor_stride[axis];
    VLX_REQUIRE(stride % first->key.tensor_stride[axis] == 0,
                "the tensor stride %d is no multiple of the first input's, %d", stride,
                first->key.tensor_stride[axis]);
    projection->scales[kept] = stride / first->key.tensor_stride[axis];
    VLX_REQUIRE(!first->shape.count || (map->shape.count && (int64_t)(map->shape.values[axis] - 1) *
                                                                    projection->scales[kept] <
                                                                first->shape.values[axis]),
                "an input reaches past the first one's spatial shape on axis %d", axis);
  }
  return VLX_OK;
}

// `segments` are scratch.
static vlx_status merge(vlx_manager *manager, const vlx_map *const *maps, int32_t count,
                        int32_t dropped, const vlx_map **map, vlx_segments *segments) {
  vlx_projection projections[VLX_MAX_INPUTS];
  const vlx_map *first = maps[0];
  for (int32_t i = 0; i < count; i++) VLX_TRY(project(maps[i], first, dropped, &projections[i]));
  const int32_t dims = first->key.dims - 1;
  vlx_map made = {.key.dims = dims, .set.dims = dims, .shape.count = first->shape.count ? dims : 0};
  for (int32_t kept = 0; kept < dims; kept++) {
    const int32_t axis = kept + (kept >= dropped);
    made.key.tensor_stride[kept] = first->key.tensor_stride[axis];
    made.set.unit[kept] = first->set.unit[axis];
    made.shape.values[kept] = first->shape.values[axis];
  }
  const vlx_queue *queue = &manager->queue;
  VLX_TRY(queue->backend->coords->merge(queue, projections, count, &made.set, segments));
  return vlx_manager_add_map(manager, (vlx_cache_key){0}, &made, map);
}

// The rows of all inputs, end to end, are the route's; this is one input's part of them.
static vlx_rows part_of(vlx_rows all, const vlx_node *node, const vlx_frame *frame, int32_t input) {
  for (int32_t i = 0; i < input; i++)
    all.data += vlx_frame_in(frame, node, i)->rows.capacity * all.pitch;
  return all;
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const vlx_map *maps[VLX_MAX_INPUTS] = {vlx_frame_in(frame, node, 0)->map};
  for (int32_t i = 1; i < node->input_count; i++) maps[i] = vlx_frame_in(frame, node, i)->map;
  vlx_slot *slot = &frame->slots[node->index];
  const double start = vlx_seconds();
  const vlx_map *map = NULL;
  vlx_route route = {.manager = frame->manager};
  VLX_TRY(merge(frame->manager, maps, node->input_count, *(const int32_t *)node->params, &map,
                &route.segments));
  route.in = (vlx_route_end){.rows.capacity = route.segments.capacity, .single = true};
  route.out = vlx_end_on(map, false);
  if (frame->graph->trains) VLX_TRY(vlx_route_keep(&route, &slot->routes[0]));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  vlx_rows all = vlx_frame_in(frame, node, 0)->features;
  if (node->input_count > 1) all = vlx_scratch_rows(frame->queue, route.in.rows, node->channels);
  VLX_TRY(frame->queue->arena->status);
  for (int32_t i = 0; node->input_count > 1 && i < node->input_count; i++) {
    const vlx_slot *in = vlx_frame_in(frame, node, i);
    VLX_TRY(vlx_copy_rows(frame->queue, in->rows, in->features, part_of(all, node, frame, i)));
  }
  return vlx_reduce_rows(&route, VLX_REDUCE_SUM, all, slot->features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  const vlx_rows all = vlx_scratch_rows(frame->queue, slot->routes[0]->in.rows, node->channels);
  VLX_TRY(frame->queue->arena->status);
  VLX_TRY(vlx_reduce_rows_backward(slot->routes[0], VLX_REDUCE_SUM, (vlx_rows){0}, slot->gradient,
                                   all));
  for (int32_t i = 0; i < node->input_count; i++) {
    if (vlx_wants_gradient(frame, node->inputs[i]))
      VLX_TRY(vlx_gradient_add(frame, node->inputs[i], part_of(all, node, frame, i)));
  }
  return VLX_OK;
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const int32_t axis = *(const int32_t *)options;
  vlx_node *node = &draft->node;
  VLX_TRY(vlx_draft_expect(draft, VLX_SPARSE));
  const int32_t dims = node->map->key.dims;
  VLX_REQUIRE(dims > 1 && axis >= 0 && axis < dims, "it cannot drop axis %d of %d", axis, dims);
  const vlx_map *maps[VLX_MAX_INPUTS] = {node->map};
  for (int32_t i = 0; i < node->input_count; i++) {
    maps[i] = draft->in[i]->map;
    VLX_REQUIRE(draft->in[i]->channels == node->channels, "its inputs have %d and %d channels",
                node->channels, draft->in[i]->channels);
  }
  node->params = options;
  node->param_bytes = sizeof axis;
  return merge(draft->builder->manager, maps, node->input_count, axis, &node->map,
               &(vlx_segments){0});
}

static const vlx_op op = {.name = "collapse", .run = run, .backward = backward};

vlx_value vlx_layer_collapse(vlx_builder *builder, const vlx_value *values, int32_t count,
                             int32_t axis) {
  return vlx_builder_add(builder, &op, NULL, values, count, describe, &axis);
}
