// From sparse tensors to dense ones, and back.
#include "core/error.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "features/reduce.h"
#include "net/dense.h"
#include "net/grid.h"
#include "net/routed.h"

static vlx_status run_to_dense(const vlx_node *node, vlx_frame *frame) {
  if (node->was_dense) return vlx_grid_fold(node, frame);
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

static const vlx_op to_dense = {
    .name = "to_dense", .run = run_to_dense, .backward = vlx_grid_fold_backward};

vlx_value vlx_layer_to_dense(vlx_builder *builder, vlx_value in) {
  return vlx_builder_add(builder, &to_dense, NULL, &in, 1, describe_to_dense, NULL);
}

// In a trainer: prunes the full grid.
static vlx_status prune_grid(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  const size_t count = (size_t)in->rows.capacity * node->channels;
  const void *fetched = NULL;
  VLX_TRY(vlx_queue_fetch(frame->queue, in->features.data, count * sizeof(float), &fetched));
  const float *values = fetched;
  int32_t *coords = VLX_HOST_SCRATCH(frame->queue->arena, int32_t, (size_t)3 * in->rows.capacity);
  VLX_TRY(frame->queue->arena->status);
  const vlx_plane plane = {.y = node->dense.axes[0], .x = node->dense.axes[1]};
  int32_t kept = 0;
  for (int32_t cell = 0; cell < in->rows.capacity; cell++) {
    bool any = false;
    for (int32_t c = 0; c < node->channels; c++) any |= *values++ != 0;
    if (any) vlx_plane_coords(&plane, cell, coords + (size_t)3 * kept++);
  }
  vlx_status status = VLX_OK;
  const int32_t *uploaded =
      vlx_queue_upload(frame->queue, coords, 3 * sizeof *coords * kept, &status);
  VLX_TRY(status);
  vlx_slot *slot = &frame->slots[node->index];
  const vlx_map *map = NULL;
  VLX_TRY(vlx_dense_insert_cells(frame->manager, &node->dense, NULL, uploaded, vlx_exactly(kept),
                                 &map));
  VLX_TRY(vlx_route_matching(frame->manager, in->map, map, &slot->routes[0]));
  VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  return vlx_reduce_rows(slot->routes[0], VLX_REDUCE_SUM, in->features, slot->features);
}

static vlx_status run_to_sparse(const vlx_node *node, vlx_frame *frame) {
  if (frame->graph->trains) return prune_grid(node, frame);
  const vlx_queue *queue = frame->queue;
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  int32_t *coords = VLX_SCRATCH(queue->arena, int32_t, (size_t)3 * vlx_plane_cells(in->plane));
  int32_t *order = VLX_SCRATCH(queue->arena, int32_t, vlx_plane_cells(in->plane));
  VLX_TRY(queue->arena->status);
  vlx_count rows;
  VLX_TRY(
      queue->backend->planes->list_nonzero(queue, in->plane, &in->features, coords, order, &rows));
  const vlx_map *map = NULL;
  VLX_TRY(vlx_dense_insert_cells(frame->manager, &node->dense, NULL, coords, rows, &map));
  VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  vlx_rows listed = in->features;
  listed.order = order;
  return vlx_copy_rows(frame->queue, map->set.rows, listed, frame->slots[node->index].features);
}

static vlx_status describe_to_sparse(vlx_draft *draft, const void *options) {
  (void)options;
  VLX_TRY(vlx_draft_expect(draft, VLX_DENSE));
  vlx_node *node = &draft->node;
  node->kind = VLX_SPARSE;
  return vlx_dense_insert_cells(draft->builder->manager, &node->dense, NULL, NULL, (vlx_count){0},
                                &node->map);
}

static const vlx_op to_sparse = {
    .name = "to_sparse", .run = run_to_sparse, .backward = vlx_routed_backward};

vlx_value vlx_layer_to_sparse(vlx_builder *builder, vlx_value in) {
  return vlx_builder_add(builder, &to_sparse, NULL, &in, 1, describe_to_sparse, NULL);
}
