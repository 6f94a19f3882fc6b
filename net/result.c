#include "net/result.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "kernelmap/kernel_map.h"

// Contiguous features, for `rows` rows that are read through `from` and written through `order`.
static vlx_status gather(vlx_frame *frame, vlx_count rows, vlx_rows from, const int32_t *order,
                         const float **features) {
  *features = from.data;
  if (!from.order && !order && from.pitch == from.channels) return VLX_OK;
  float *copy = VLX_KEEP(frame->queue->arena, float, (size_t)rows.capacity *from.channels);
  VLX_TRY(frame->queue->arena->status);
  *features = copy;
  return vlx_frame_copy(frame, rows, from, (vlx_rows){copy, from.channels, from.channels, order});
}

static vlx_status collect_sparse(vlx_frame *frame, const vlx_slot *slot, vlx_output *output) {
  const vlx_queue *queue = frame->queue;
  const vlx_coord_set *set = &slot->map->set;
  output->dims = set->dims;
  memcpy(output->tensor_stride, slot->map->key.tensor_stride, sizeof output->tensor_stride);
  memcpy(output->coord_step, set->unit, sizeof output->coord_step);
  int32_t *coords = VLX_KEEP(queue->arena, int32_t, (size_t)set->rows.capacity * (1 + set->dims));
  VLX_TRY(queue->arena->status);
  output->coords = coords;
  VLX_TRY(queue->backend->coords->read(queue, set, coords));
  VLX_TRY(gather(frame, set->rows, slot->features, set->caller_rows, &output->features));
  return vlx_count_read(queue, set->rows, &output->rows);
}

static vlx_status collect_dense(vlx_frame *frame, const vlx_node *node, vlx_output *output) {
  const vlx_slot *slot = &frame->slots[node->index];
  output->dims = 2;
  output->rows = vlx_plane_cells(slot->plane);
  for (int32_t axis = 0; axis < 2; axis++) {
    output->tensor_stride[axis] = node->dense.tensor_stride[axis];
    output->coord_step[axis] = 1;
  }
  int32_t *coords = VLX_KEEP(frame->queue->arena, int32_t, (size_t)3 * output->rows);
  VLX_TRY(frame->queue->arena->status);
  for (int32_t cell = 0; cell < output->rows; cell++) {
    vlx_plane_coords(slot->plane, cell, coords + (size_t)3 * cell);
  }
  output->coords = coords;
  vlx_rows by_cell = slot->features;
  by_cell.order = slot->plane->row_of_cell;
  return gather(frame, (vlx_count){.capacity = output->rows}, by_cell, NULL, &output->features);
}

static vlx_status collect_boxes(vlx_frame *frame, const vlx_node *node,
                                vlx_detections *detections) {
  const vlx_box_list *lists = frame->slots[node->index].lists;
  vlx_arena *arena = frame->queue->arena;
  size_t capacity = 0;
  for (int32_t scan = 0; scan < frame->batch; scan++) capacity += lists[scan].count.capacity;
  if (capacity > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the boxes pass the limit of %d", VLX_MAX_ROWS);
  }
  float *boxes = VLX_KEEP(arena, float, 7 * capacity);
  float *scores = VLX_KEEP(arena, float, capacity);
  int32_t *labels = VLX_KEEP(arena, int32_t, capacity);
  int32_t *batch = VLX_KEEP(arena, int32_t, capacity);
  float *velocities = node->channels > 7 ? VLX_KEEP(arena, float, 2 * capacity) : NULL;
  VLX_TRY(arena->status);
  size_t at = 0;
  for (int32_t scan = 0; scan < frame->batch; scan++) {
    const vlx_box_list *list = &lists[scan];
    int32_t count = 0;
    VLX_TRY(vlx_count_read(frame->queue, list->count, &count));
    for (int32_t i = 0; i < count; i++, at++) {
      const float *box = list->boxes + (size_t)i * list->width;
      memcpy(boxes + 7 * at, box, 7 * sizeof *box);
      if (velocities) memcpy(velocities + 2 * at, box + 7, 2 * sizeof *box);
      scores[at] = list->scores[i];
      labels[at] = list->labels[i];
      batch[at] = scan;
    }
  }
  *detections = (vlx_detections){(int32_t)at, boxes, scores, labels, batch, velocities};
  return VLX_OK;
}

static vlx_status profile_layer(vlx_frame *frame, const vlx_node *node, vlx_layer_profile *layer) {
  const vlx_queue *queue = frame->queue;
  const vlx_slot *slot = &frame->slots[node->index];
  *layer = (vlx_layer_profile){.name = node->name,
                               .op = node->op->name,
                               .in_channels = node->input_count
                                                  ? frame->graph->nodes[node->inputs[0]]->channels
                                                  : node->channels,
                               .out_channels = node->channels,
                               .seconds = slot->seconds,
                               .map_seconds = slot->map_seconds};
  VLX_TRY(vlx_count_read(queue, slot->rows, &layer->rows));
  for (int32_t scan = 0, boxes = 0; slot->lists && scan < frame->batch; scan++) {
    VLX_TRY(vlx_count_read(queue, slot->lists[scan].count, &boxes));
    layer->rows = (int32_t)VLX_MIN((int64_t)layer->rows + boxes, INT32_MAX);
  }
  return slot->pairing ? vlx_pairing_total(queue, slot->pairing, &layer->pairs) : VLX_OK;
}

vlx_status vlx_result_collect(vlx_frame *frame, vlx_result_room room, vlx_result *result) {
  const vlx_graph *graph = frame->graph;
  const vlx_queue *queue = frame->queue;
  result->outputs = room.outputs;
  for (int32_t i = 0; i < graph->output_count; i++) {
    const vlx_node *node = graph->nodes[graph->outputs[i].node];
    if (node->kind == VLX_BOXES) {
      VLX_TRY(collect_boxes(frame, node, &result->detections));
      continue;
    }
    vlx_output *output = &room.outputs[result->output_count++];
    *output = (vlx_output){.name = graph->outputs[i].name, .channels = node->channels};
    VLX_TRY(node->kind == VLX_DENSE ? collect_dense(frame, node, output)
                                    : collect_sparse(frame, &frame->slots[node->index], output));
  }
  vlx_point_tally tally = {0};
  if (frame->tally) VLX_TRY(queue->backend->copy(queue, &tally, frame->tally, sizeof tally));
  VLX_TRY(queue->backend->wait(queue));
  result->dropped_points = tally.dropped;
  result->skipped_points = tally.skipped;
  result->layers = room.layers;
  for (int32_t i = 0; i < graph->node_count; i++) {
    const vlx_node *node = graph->nodes[i];
    if (!node->absorbed) VLX_TRY(profile_layer(frame, node, &room.layers[result->layer_count++]));
  }
  result->voxels = room.layers[0].rows;
  return VLX_OK;
}
