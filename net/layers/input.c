// From points, or the caller's voxels, to the first sparse tensor.
#include <stdio.h>
#include <string.h>

#include "coords/map.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "net/builder.h"
#include "net/frame.h"
#include "net/reach.h"
#include "voxelize/grid.h"
#include "voxelize/point.h"
#include "voxlace/model.h"

typedef struct params {
  vlx_grid grid;
  vlx_map outline;
  int32_t field_count;
  vlx_feature_formula formulas[VLX_MAX_FIELDS];
} params;

vlx_status vlx_input_resolve(const vlx_graph *graph, const vlx_points *points, vlx_scan *scan) {
  const params *self = graph->nodes[0]->params;
  VLX_REQUIRE(points->field_count >= self->field_count,
              "the points have %d fields, but the model needs %d: \"%s\" is missing",
              points->field_count, self->field_count,
              graph->input.fields[VLX_MAX(points->field_count, 0)]);
  vlx_points used = *points;
  used.field_count = self->field_count;
  return vlx_scan_resolve(&used, self->grid.dims, scan);
}

// Gives scan `batch` to one of the two sinks.
static vlx_status take_scan(const vlx_frame *frame, int32_t batch, vlx_voxel_sink *voxels,
                            vlx_point_sink *points) {
  const vlx_grid *grid = &((const params *)frame->graph->nodes[0]->params)->grid;
  const vlx_queue *queue = frame->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  vlx_scan scan = frame->input.scans[batch];
  vlx_status status = VLX_OK;
  if (!frame->input.staged)
    scan.data = vlx_queue_upload(queue, scan.data, vlx_scan_bytes(&scan), &status);
  if (status == VLX_OK) {
    status = voxels ? queue->backend->voxelize->voxelize(queue, grid, &scan, voxels)
                    : queue->backend->voxelize->list(queue, grid, &scan, points);
  }
  return vlx_arena_close(queue->arena, scope, status);
}

vlx_status vlx_frame_points(vlx_frame *frame, const vlx_point_set **points) {
  *points = &frame->points;
  if (frame->points.kept) return VLX_OK;
  VLX_REQUIRE(frame->input.scans, "it needs points, but the frame was given voxels");
  const params *self = frame->graph->nodes[0]->params;
  int64_t count = 0;
  for (int32_t i = 0; i < frame->input.scan_count; i++) count += frame->input.scans[i].count;
  VLX_TRY(vlx_check_point_count(count));
  vlx_arena *arena = frame->queue->arena;
  vlx_point_sink sink = {.capacity = (int32_t)count};
  sink.coords = VLX_SCRATCH(arena, int32_t, 2 * count);
  sink.values = VLX_SCRATCH(arena, float, (1 + self->grid.dims + self->field_count) * count);
  VLX_TRY(arena->status);
  for (; sink.batch < frame->input.scan_count; sink.batch++)
    VLX_TRY(take_scan(frame, sink.batch, NULL, &sink));
  return vlx_point_set_make(frame->manager, &sink, self->grid.dims, self->field_count,
                            &frame->points);
}

static vlx_status voxelize(const vlx_node *node, vlx_frame *frame, vlx_voxel_sink *sink) {
  const params *self = node->params;
  const vlx_queue *queue = frame->queue;
  int64_t capacity = 0;
  for (int32_t i = 0; i < frame->input.scan_count; i++) {
    capacity += VLX_MIN(frame->input.scans[i].count, self->grid.max_voxels);
  }
  VLX_TRY(vlx_check_point_count(capacity));
  *sink = (vlx_voxel_sink){.buffers.capacity = (int32_t)capacity};
  frame->tally = VLX_KEEP(queue->arena, vlx_point_tally, frame->input.scan_count);
  sink->buffers.coords = VLX_SCRATCH(queue->arena, int32_t, capacity * (1 + self->grid.dims));
  sink->buffers.features = VLX_SCRATCH(queue->arena, float, capacity * self->field_count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(
      queue->backend->clear(queue, frame->tally, frame->input.scan_count * sizeof *frame->tally));
  for (; sink->batch < frame->input.scan_count; sink->batch++) {
    sink->tally = &frame->tally[sink->batch];
    VLX_TRY(take_scan(frame, sink->batch, sink, NULL));
  }
  return VLX_OK;
}

static vlx_status insert(const vlx_node *node, vlx_frame *frame, const int32_t *coords,
                         vlx_count rows) {
  const params *self = node->params;
  const double start = vlx_seconds();
  const vlx_map *map = NULL;
  VLX_TRY(vlx_map_insert(frame->manager, &self->outline, coords, rows, NULL, NULL, &map));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  return vlx_frame_make_sparse(frame, node, map);
}

static vlx_status run_scans(const vlx_node *node, vlx_frame *frame) {
  const params *self = node->params;
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_voxel_sink sink;
  VLX_TRY(voxelize(node, frame, &sink));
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

static int32_t count_names(const char *const *names) {
  int32_t count = 0;
  while (count < VLX_MAX_FIELDS && names[count]) count++;
  return count;
}

// -1 if there is no such field.
static int32_t find_field(const vlx_input *input, const char *name) {
  for (int32_t i = 0; i < count_names(input->fields); i++) {
    if (strcmp(input->fields[i], name) == 0) return i;
  }
  return -1;
}

static vlx_status parse_feature(const vlx_input *input, const char *text,
                                vlx_feature_formula *formula) {
  *formula = (vlx_feature_formula){find_field(input, text), -1};
  if (formula->first >= 0 || strcmp(text, "1") == 0) return VLX_OK;
  char first[64];
  char second[64];
  int end = 0;
  if (sscanf(text, " hypot ( %63[^ ,()] , %63[^ ,()] ) %n", first, second, &end) == 2 &&
      !text[end]) {
    *formula = (vlx_feature_formula){find_field(input, first), find_field(input, second)};
  }
  VLX_REQUIRE(formula->first >= 0 && formula->second >= 0,
              "the feature \"%s\" is neither a field nor hypot(a, b) of two fields, nor 1", text);
  return VLX_OK;
}

static vlx_status describe_features(vlx_draft *draft, const vlx_input *input, params *self) {
  self->field_count = count_names(input->fields);
  VLX_REQUIRE(self->field_count >= self->grid.dims, "%d fields are named, but a position has %d",
              self->field_count, self->grid.dims);
  for (int32_t i = 0; i < self->field_count; i++) {
    VLX_REQUIRE(find_field(input, input->fields[i]) == i, "two fields are named \"%s\"",
                input->fields[i]);
  }
  const char *const *features = input->features[0] ? input->features : input->fields;
  draft->node.channels = count_names(features);
  for (int32_t c = 0; c < draft->node.channels; c++) {
    VLX_TRY(parse_feature(input, features[c], &self->formulas[c]));
  }
  return VLX_OK;
}

static vlx_status describe_map(const vlx_input *input, params *self) {
  const vlx_grid *grid = &self->grid;
  vlx_axes cells = {.count = grid->bounded ? grid->dims : 0};
  for (int32_t i = 0; i < cells.count; i++)
    cells.values[i] = (int32_t)grid->axes[vlx_grid_column(grid, i)].end;
  vlx_key key;
  VLX_TRY(vlx_key_make(grid->dims, NULL, NULL, &key));
  VLX_TRY(vlx_map_outline(&key, input->spatial_shape.count ? &input->spatial_shape : &cells,
                          &self->outline));
  for (int32_t i = 0; i < cells.count; i++) {
    VLX_REQUIRE(self->outline.shape.values[i] >= cells.values[i],
                "the spatial shape is %d on axis %d, where the grid has %d cells; it is in "
                "coordinate order",
                self->outline.shape.values[i], i, cells.values[i]);
  }
  return VLX_OK;
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const vlx_input *input = options;
  vlx_builder *builder = draft->builder;
  VLX_REQUIRE(input, "its options are NULL");
  params *self = vlx_draft_params(draft, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  VLX_TRY(vlx_grid_resolve(&input->voxelizer, &self->grid));
  VLX_TRY(describe_features(draft, input, self));
  VLX_TRY(describe_map(input, self));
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
  const params *self = frame->graph->nodes[0]->params;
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
