// From points, or the caller's voxels, to the first sparse tensor.
#include "coords/map.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "net/builder.h"
#include "net/frame.h"
#include "net/intake.h"
#include "net/reach.h"
#include "voxelize/grid.h"
#include "voxlace/model.h"

static vlx_status insert(const vlx_node *node, vlx_frame *frame, const int32_t *coords,
                         vlx_count rows) {
  const vlx_intake *self = node->params;
  const double start = vlx_seconds();
  const vlx_map *map = NULL;
  VLX_TRY(vlx_map_insert(frame->manager, &self->outline, coords, rows, NULL, NULL, &map));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  return vlx_frame_make_sparse(frame, node, map);
}

static vlx_status run_scans(const vlx_node *node, vlx_frame *frame) {
  const vlx_intake *self = node->params;
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_voxel_sink sink;
  VLX_TRY(vlx_frame_voxelize(frame, &sink));
  VLX_TRY(insert(node, frame, sink.buffers.coords, sink.rows));
  frame->batch = frame->input.scan_count;
  const vlx_rows fields = {sink.buffers.features, self->field_count, self->field_count,
                           .order = slot->map->set.caller_rows};
  return frame->queue->backend->features->compose(frame->queue, slot->rows, &fields, self->formulas,
                                                  &slot->features);
}

static bool is_all_sparse(const vlx_graph *graph) {
  for (int32_t i = 0; i < graph->node_count; i++) {
    if (graph->nodes[i]->kind != VLX_SPARSE) return false;
  }
  return true;
}

static vlx_status run_voxels(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  const int32_t rows = frame->input.features->rows;
  vlx_rows features;
  VLX_TRY(vlx_check_point_count(rows));
  VLX_TRY(
      vlx_matrix_view(frame->input.features, "feature matrix", rows, node->channels, &features));
  VLX_REQUIRE(frame->input.coords || rows == 0, "the coordinates are NULL");
  const size_t coord_count = (size_t)rows * (1 + frame->graph->input.voxelizer.dims);
  vlx_status status = VLX_OK;
  const int32_t *coords =
      vlx_queue_upload(frame->queue, frame->input.coords, coord_count * sizeof *coords, &status);
  VLX_TRY(status);
  VLX_TRY(vlx_upload_rows(frame->queue, rows, &features));
  VLX_TRY(insert(node, frame, coords, (vlx_count){.capacity = rows}));
  vlx_map_info info;
  VLX_TRY(vlx_map_describe(frame->manager, &slot->map->key, &info));
  VLX_REQUIRE(info.rows == rows, "the coordinates must be distinct, but %d of %d rows are repeats",
              rows - info.rows, rows);
  // Dense tensors and boxes take memory for every batch index, used or not.
  if (info.batch_count > VLX_MAX_SCANS && !is_all_sparse(frame->graph)) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the batch index %d passes the limit of %d scans",
                    info.batch_count - 1, VLX_MAX_SCANS);
  }
  frame->batch = VLX_MAX(info.batch_count, 1);
  frame->tally = NULL;
  features.order = slot->map->set.caller_rows;
  return vlx_copy_rows(frame->queue, slot->rows, features, slot->features);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  return frame->input.scans ? run_scans(node, frame) : run_voxels(node, frame);
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const vlx_input *input = options;
  vlx_builder *builder = draft->builder;
  VLX_REQUIRE(input, "its options are NULL");
  vlx_intake *self = vlx_draft_params(draft, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  VLX_TRY(vlx_intake_make(input, self));
  draft->node.channels = self->channels;
  vlx_graph_set_input(&builder->graph, input);
  VLX_TRY(builder->graph.pool.status);
  return vlx_map_insert(builder->manager, &self->outline, NULL, (vlx_count){0}, NULL, NULL,
                        &draft->node.map);
}

static const vlx_op op = {.name = "input", .run = run};

vlx_value vlx_layer_input(vlx_builder *builder, const vlx_input *input) {
  return vlx_builder_add(builder, &op, NULL, NULL, 0, describe, input);
}

static vlx_status run_points(const vlx_node *node, vlx_frame *frame) {
  const vlx_intake *self = vlx_intake_of(frame->graph);
  const vlx_point_set *points = NULL;
  VLX_TRY(vlx_frame_points(frame, &points));
  VLX_TRY(vlx_frame_make_sparse(frame, node, points->kept));
  const vlx_slot *slot = &frame->slots[node->index];
  return frame->queue->backend->features->compose(frame->queue, slot->rows, &points->fields,
                                                  self->formulas, &slot->features);
}

static vlx_status describe_points(vlx_draft *draft, const void *options) {
  (void)options;
  const vlx_point_set *points = NULL;
  VLX_TRY(vlx_builder_points(draft->builder, &points));
  draft->node.map = points->kept;
  return VLX_OK;
}

vlx_value vlx_layer_points(vlx_builder *builder) {
  static const vlx_op points_op = {
      .name = "points", .run = run_points, .reach = vlx_reach_in_place};
  return vlx_builder_add(builder, &points_op, NULL, &(vlx_value){1}, 1, describe_points, NULL);
}
