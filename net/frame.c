#include "net/frame.h"

#include <string.h>

#include "core/clock.h"
#include "core/error.h"

static vlx_status place(vlx_frame *frame, const vlx_node *node, vlx_count rows) {
  const vlx_node *owner = frame->graph->nodes[node->owner];
  const int64_t pitch = owner->channels >> owner->halved;
  float **buffer = &frame->slots[node->owner].buffer;
  if (!*buffer) *buffer = VLX_KEEP(frame->queue->arena, float, rows.capacity *pitch);
  VLX_TRY(frame->queue->arena->status);
  vlx_slot *slot = &frame->slots[node->index];
  slot->rows = rows;
  slot->features = (vlx_rows){*buffer + (rows.capacity ? node->column >> owner->halved : 0),
                              node->channels, pitch, .halved = owner->halved};
  return VLX_OK;
}

vlx_status vlx_frame_make_sparse(vlx_frame *frame, const vlx_node *node, const vlx_map *map) {
  frame->slots[node->index].map = map;
  return place(frame, node, map->set.rows);
}

vlx_status vlx_frame_make_dense(vlx_frame *frame, const vlx_node *node, const vlx_plane *plane) {
  frame->slots[node->index].plane = plane;
  return place(frame, node, plane->rows);
}

vlx_status vlx_frame_make_like(vlx_frame *frame, const vlx_node *node, const vlx_slot *other) {
  return other->plane ? vlx_frame_make_dense(frame, node, other->plane)
                      : vlx_frame_make_sparse(frame, node, other->map);
}

vlx_status vlx_frame_make_boxes(vlx_frame *frame, const vlx_node *node) {
  vlx_box_list *lists = VLX_HOST_KEEP(frame->queue->arena, vlx_box_list, frame->batch);
  VLX_TRY(frame->queue->arena->status);
  for (int32_t scan = 0; scan < frame->batch; scan++)
    lists[scan] = (vlx_box_list){.width = node->channels};
  frame->slots[node->index].lists = lists;
  return VLX_OK;
}

vlx_status vlx_frame_time_maps(vlx_frame *frame, const vlx_node *node, double start) {
  if (frame->profiled) VLX_TRY(frame->queue->backend->wait(frame->queue));
  frame->slots[node->index].map_seconds = vlx_seconds() - start;
  return VLX_OK;
}

vlx_normalizing vlx_frame_normalizing(const vlx_frame *frame, const vlx_node *node, vlx_norm norm) {
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  norm.weight = vlx_values_of(node->parameters[VLX_WEIGHT]);
  norm.bias = vlx_values_of(node->parameters[VLX_BIAS]);
  return (vlx_normalizing){frame->manager, norm, in->map, NULL, in->rows, in->features};
}

static void release_after(vlx_frame *frame, int32_t used, const vlx_node *user) {
  if (used == VLX_NO_NODE) return;
  const vlx_node *owner = frame->graph->nodes[frame->graph->nodes[used]->owner];
  float **buffer = &frame->slots[owner->index].buffer;
  if (owner->last_use != user->index || !*buffer) return;
  vlx_arena_give(frame->queue->arena, *buffer);
  *buffer = NULL;
}

vlx_status vlx_frame_run(vlx_frame *frame) {
  const vlx_graph *graph = frame->graph;
  vlx_arena *arena = frame->queue->arena;
  memset(frame->slots, 0, graph->node_count * sizeof *frame->slots);
  frame->points.kept = NULL;
  for (int32_t i = 0; i < graph->node_count; i++) {
    const vlx_node *node = graph->nodes[i];
    if (node->absorbed) continue;
    const double start = vlx_seconds();
    const vlx_scope scope = vlx_arena_open(arena);
    vlx_status status = node->op->run(node, frame);
    if (status == VLX_OK && frame->profiled) status = frame->queue->backend->wait(frame->queue);
    vlx_arena_close(arena, scope, VLX_OK);  // After a failure the whole frame is reset.
    VLX_TRY(vlx_node_blame(node, status));
    for (int32_t k = 0; k < node->input_count; k++) release_after(frame, node->inputs[k], node);
    release_after(frame, node->finish.residual, node);
    release_after(frame, i, node);
    frame->slots[i].seconds = vlx_seconds() - start;
  }
  return VLX_OK;
}
