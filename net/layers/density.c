// From sparse tensors to dense ones, and back.
#include "coords/map.h"
#include "core/error.h"
#include "core/integer.h"
#include "net/dense.h"

static vlx_status run_to_dense(const vlx_node *node, vlx_frame *frame) {
  const vlx_queue *queue = frame->queue;
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  vlx_plane *plane = NULL;
  VLX_TRY(vlx_dense_new_plane(frame, node, &plane));
  VLX_TRY(queue->backend->planes->cover(queue, &in->map->set, plane));
  VLX_TRY(vlx_frame_make_dense(frame, node, plane));
  return queue->backend->planes->fold(queue, &in->map->set, plane, &in->features,
                                      &frame->slots[node->index].features);
}

static vlx_status describe_to_dense(vlx_draft *draft, const void *options) {
  (void)options;
  VLX_TRY(vlx_draft_expect(draft, VLX_SPARSE));
  const vlx_map *map = draft->node.map;
  const int32_t dims = map->key.dims;
  VLX_REQUIRE(dims == 2 || dims == 3, "its input has %d dimensions, not 2 or 3", dims);
  VLX_REQUIRE(map->shape.count > 0,
              "its input has no spatial shape, which spconv's rule would keep");
  const int64_t channels = (int64_t)draft->node.channels * (dims == 3 ? map->shape.values[0] : 1);
  draft->node.channels = (int32_t)VLX_MIN(channels, INT32_MAX);
  return vlx_dense_start(draft, map->shape.values + dims - 2, map->key.tensor_stride + dims - 2);
}

static const vlx_op to_dense = {.name = "to_dense", .run = run_to_dense};

vlx_value vlx_layer_to_dense(vlx_builder *builder, vlx_value in) {
  return vlx_builder_add(builder, &to_dense, NULL, &in, 1, describe_to_dense, NULL);
}

static vlx_status insert_cells(vlx_manager *manager, const vlx_dense_shape *dense,
                               const int32_t *coords, vlx_count rows, const vlx_map **map) {
  const vlx_map outline = {
      .key = {.dims = 2, .tensor_stride = {dense->tensor_stride[0], dense->tensor_stride[1]}},
      .set = {.dims = 2, .unit = {1, 1}},
      .shape = VLX_AXES(dense->axes[0].size, dense->axes[1].size)};
  return vlx_map_insert(manager, &outline, coords, rows, NULL, NULL, map);
}

static vlx_status run_to_sparse(const vlx_node *node, vlx_frame *frame) {
  const vlx_queue *queue = frame->queue;
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  int32_t *coords = VLX_SCRATCH(queue->arena, int32_t, (size_t)3 * vlx_plane_cells(in->plane));
  int32_t *order = VLX_SCRATCH(queue->arena, int32_t, vlx_plane_cells(in->plane));
  VLX_TRY(queue->arena->status);
  vlx_count rows;
  VLX_TRY(
      queue->backend->planes->list_nonzero(queue, in->plane, &in->features, coords, order, &rows));
  const vlx_map *map = NULL;
  VLX_TRY(insert_cells(frame->manager, &node->dense, coords, rows, &map));
  VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  vlx_rows listed = in->features;
  listed.order = order;
  return vlx_frame_copy(frame, map->set.rows, listed, frame->slots[node->index].features);
}

static vlx_status describe_to_sparse(vlx_draft *draft, const void *options) {
  (void)options;
  VLX_TRY(vlx_draft_expect(draft, VLX_DENSE));
  vlx_node *node = &draft->node;
  node->kind = VLX_SPARSE;
  return insert_cells(draft->builder->manager, &node->dense, NULL, (vlx_count){0}, &node->map);
}

static const vlx_op to_sparse = {.name = "to_sparse", .run = run_to_sparse};

vlx_value vlx_layer_to_sparse(vlx_builder *builder, vlx_value in) {
  return vlx_builder_add(builder, &to_sparse, NULL, &in, 1, describe_to_sparse, NULL);
}
