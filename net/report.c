#include "net/report.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "kernelmap/kernel_map.h"

static vlx_count download_count(const vlx_queue *queue, vlx_count count, vlx_status *status) {
  if (count.actual) count.actual = vlx_queue_download(queue, count.actual, sizeof(int32_t), status);
  return count;
}

static int32_t value_of(vlx_count count) { return count.actual ? *count.actual : count.capacity; }

// Contiguous features, for `rows` rows that are read through `from` and written through `order`.
static vlx_status download_features(vlx_frame *frame, vlx_count rows, vlx_rows from,
                                    const int32_t *order, const float **features) {
  const size_t count = (size_t)rows.capacity * from.channels;
  if (from.order || order || from.pitch != from.channels) {
    const vlx_rows to = {VLX_KEEP(frame->queue->arena, float, count), from.channels, from.channels,
                         .order = order};
    VLX_TRY(frame->queue->arena->status);
    VLX_TRY(vlx_copy_rows(frame->queue, rows, from, to));
    from = to;
  }
  vlx_status status = VLX_OK;
  *features = vlx_queue_download(frame->queue, from.data, count * sizeof(float), &status);
  return status;
}

static vlx_status gather_sparse(vlx_frame *frame, const vlx_slot *slot, vlx_output *output,
                                vlx_count *rows) {
  const vlx_queue *queue = frame->queue;
  const vlx_coord_set *set = &slot->map->set;
  output->dims = set->dims;
  memcpy(output->tensor_stride, slot->map->key.tensor_stride, sizeof output->tensor_stride);
  memcpy(output->coord_step, set->unit, sizeof output->coord_step);
  const size_t count = (size_t)set->rows.capacity * (1 + set->dims);
  int32_t *coords = VLX_KEEP(queue->arena, int32_t, count);
  VLX_TRY(queue->arena->status);
  vlx_status status = queue->backend->coords->read(queue, set, coords);
  output->coords = vlx_queue_download(queue, coords, count * sizeof *coords, &status);
  *rows = download_count(queue, set->rows, &status);
  VLX_TRY(status);
  return download_features(frame, set->rows, slot->features, set->caller_rows, &output->features);
}

static vlx_status gather_dense(vlx_frame *frame, const vlx_node *node, vlx_output *output,
                               vlx_count *rows) {
  const vlx_slot *slot = &frame->slots[node->index];
  output->dims = 2;
  *rows = (vlx_count){.capacity = vlx_plane_cells(slot->plane)};
  for (int32_t axis = 0; axis < 2; axis++) {
    output->tensor_stride[axis] = node->dense.tensor_stride[axis];
    output->coord_step[axis] = 1;
  }
  int32_t *coords = VLX_HOST_KEEP(frame->queue->arena, int32_t, (size_t)3 * rows->capacity);
  VLX_TRY(frame->queue->arena->status);
  for (int32_t cell = 0; cell < rows->capacity; cell++) {
    vlx_plane_coords(slot->plane, cell, coords + (size_t)3 * cell);
  }
  output->coords = coords;
  vlx_rows by_cell = slot->features;
  by_cell.order = slot->plane->row_of_cell;
  return download_features(frame, *rows, by_cell, NULL, &output->features);
}

// A scan without voxels has no boxes, whatever a dense head makes of pure background. The caller's
// voxels show that here; scans show it by their tallies, after the wait.
static vlx_status gather_boxes(vlx_frame *frame, const vlx_node *node, vlx_report *report) {
  const vlx_queue *queue = frame->queue;
  report->list_count = frame->batch;
  report->lists = VLX_HOST_KEEP(queue->arena, vlx_box_list, frame->batch);
  vlx_status status = queue->arena->status;
  size_t total = 0;
  for (int32_t scan = 0; scan < frame->batch && status == VLX_OK; scan++) {
    vlx_box_list list = frame->slots[node->index].lists[scan];
    int32_t voxels = 1;
    if (!frame->tally)
      VLX_TRY(queue->backend->coords->batch_rows(queue, &frame->slots[0].map->set, scan, NULL,
                                                 &voxels));
    if (voxels == 0) list.count = (vlx_count){0};
    const size_t count = list.count.capacity;
    list.boxes =
        (float *)vlx_queue_download(queue, list.boxes, count * list.width * sizeof(float), &status);
    list.scores = (float *)vlx_queue_download(queue, list.scores, count * sizeof(float), &status);
    list.labels =
        (int32_t *)vlx_queue_download(queue, list.labels, count * sizeof(int32_t), &status);
    list.count = download_count(queue, list.count, &status);
    report->lists[scan] = list;
    total += count;
  }
  VLX_TRY(status);
  if (total > VLX_MAX_ROWS)
    return VLX_FAIL(VLX_ERROR_RANGE, "the boxes pass the limit of %d", VLX_MAX_ROWS);
  report->detections.boxes = VLX_HOST_KEEP(queue->arena, float, 7 * total);
  report->detections.scores = VLX_HOST_KEEP(queue->arena, float, total);
  report->detections.labels = VLX_HOST_KEEP(queue->arena, int32_t, total);
  report->batch = VLX_HOST_KEEP(queue->arena, int32_t, total);
  if (node->channels > 7) report->velocities = VLX_HOST_KEEP(queue->arena, float, 2 * total);
  return queue->arena->status;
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

vlx_status vlx_report_gather(vlx_frame *frame, vlx_report *report) {
  const vlx_graph *graph = frame->graph;
  *report = (vlx_report){
      .outputs = report->outputs, .output_rows = report->output_rows, .layers = report->layers};
  for (int32_t i = 0; i < graph->output_count; i++) {
    const vlx_node *node = graph->nodes[graph->outputs[i].node];
    if (node->kind == VLX_BOXES) {
      VLX_TRY(gather_boxes(frame, node, report));
      continue;
    }
    vlx_count *rows = &report->output_rows[report->output_count];
    vlx_output *output = &report->outputs[report->output_count++];
    *output = (vlx_output){
        .name = graph->outputs[i].name, .channels = node->channels, .per_point = node->on_points};
    VLX_TRY(node->kind == VLX_DENSE
                ? gather_dense(frame, node, output, rows)
                : gather_sparse(frame, &frame->slots[node->index], output, rows));
  }
  for (int32_t i = 0; i < graph->node_count && frame->profiled; i++) {
    const vlx_node *node = graph->nodes[i];
    if (!node->absorbed)
      VLX_TRY(profile_layer(frame, node, &report->layers[report->layer_count++]));
  }
  vlx_status status = VLX_OK;
  report->voxels = download_count(frame->queue, frame->slots[0].rows, &status);
  report->scan_count = frame->input.scan_count;
  if (frame->tally) {
    const size_t bytes = report->scan_count * sizeof *frame->tally;
    report->tallies = vlx_queue_download(frame->queue, frame->tally, bytes, &status);
  }
  return status;
}

static vlx_detections join_lists(const vlx_report *report, const vlx_scan *scans) {
  const vlx_box_list *all = &report->detections;
  size_t at = 0;
  for (int32_t scan = 0; scan < report->list_count; scan++) {
    if (report->tallies && report->tallies[scan].dropped == scans[scan].count) continue;
    const vlx_box_list *list = &report->lists[scan];
    for (int32_t i = 0; i < value_of(list->count); i++, at++) {
      const float *box = list->boxes + (size_t)i * list->width;
      memcpy(all->boxes + 7 * at, box, 7 * sizeof *box);
      if (report->velocities) memcpy(report->velocities + 2 * at, box + 7, 2 * sizeof *box);
      all->scores[at] = list->scores[i];
      all->labels[at] = list->labels[i];
      report->batch[at] = scan;
    }
  }
  return (vlx_detections){(int32_t)at, all->boxes,    all->scores,
                          all->labels, report->batch, report->velocities};
}

void vlx_report_publish(const vlx_report *report, const vlx_scan *scans, vlx_result *result) {
  for (int32_t i = 0; i < report->output_count; i++)
    report->outputs[i].rows = value_of(report->output_rows[i]);
  *result = (vlx_result){.output_count = report->output_count,
                         .outputs = report->outputs,
                         .detections = join_lists(report, scans),
                         .voxels = value_of(report->voxels),
                         .layer_count = report->layer_count,
                         .layers = report->layers};
  for (int32_t scan = 0; scan < report->scan_count; scan++) {
    result->dropped_points += report->tallies[scan].dropped;
    result->skipped_points += report->tallies[scan].skipped;
  }
}
