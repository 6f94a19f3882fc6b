#include "core/integer.h"
#include "detection/geometry.h"
#include "runtime/fallback/stage.h"

static vlx_box_rows stage_boxes(vlx_stage *stage, vlx_box_rows device, int32_t columns) {
  const vlx_count count = vlx_stage_exact(stage, device.count);
  const vlx_rows view = {(float *)device.data, columns, device.pitch, .order = NULL};
  const vlx_rows room = vlx_stage_rows_in(stage, &view, 0, count.capacity);
  return (vlx_box_rows){room.data, room.data ? room.pitch : columns, count};
}

static vlx_status iou(const vlx_queue *queue, const vlx_iou_options *options, vlx_box_rows a,
                      vlx_box_rows b, float *out) {
  VLX_OFFER(queue, boxes, iou, options, a, b, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  a = stage_boxes(&stage, a, vlx_box_columns(options->kind));
  b = stage_boxes(&stage, b, vlx_box_columns(options->kind));
  const size_t count = (size_t)a.count.capacity * (options->aligned ? 1 : b.count.capacity);
  float *room = VLX_STAGE_ROOM(&stage, out, count);
  VLX_STAGE_RUN(&stage, boxes, iou, options, a, b, room);
  VLX_STAGE_BACK(&stage, out, room, count);
  return vlx_stage_close(&stage);
}

static vlx_status points_in_boxes(const vlx_queue *queue, vlx_box_rows points, vlx_box_rows boxes,
                                  int32_t *first, uint8_t *inside) {
  VLX_OFFER(queue, boxes, points_in_boxes, points, boxes, first, inside);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  points = stage_boxes(&stage, points, 3);
  boxes = stage_boxes(&stage, boxes, vlx_box_columns(VLX_BOX_VOLUME));
  const size_t count = points.count.capacity;
  int32_t *first_room = VLX_STAGE_ROOM(&stage, first, count);
  uint8_t *inside_room = VLX_STAGE_ROOM(&stage, inside, count * boxes.count.capacity);
  VLX_STAGE_RUN(&stage, boxes, points_in_boxes, points, boxes, first_room, inside_room);
  VLX_STAGE_BACK(&stage, first, first_room, count);
  VLX_STAGE_BACK(&stage, inside, inside_room, count * boxes.count.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status nms(const vlx_queue *queue, const vlx_nms_options *options, vlx_box_rows boxes,
                      const float *scores, const vlx_nms_outputs *out) {
  VLX_OFFER(queue, boxes, nms, options, boxes, scores, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  boxes = stage_boxes(&stage, boxes, vlx_box_columns(options->kind));
  const int32_t count = boxes.count.capacity;
  scores = VLX_STAGE_IN(&stage, scores, count);
  vlx_nms_options staged = *options;
  staged.labels = VLX_STAGE_IN(&stage, options->labels, count);
  const int32_t most = options->pad ? options->max_kept : count;
  vlx_nms_outputs room;
  room.indices = VLX_STAGE_ROOM(&stage, out->indices, most);
  room.scores = VLX_STAGE_ROOM(&stage, out->scores, most);
  room.group_sizes = VLX_STAGE_ROOM(&stage, out->group_sizes, most);
  room.members = VLX_STAGE_IN(&stage, out->members, count);  // Nothing tells how many are written.
  room.count = VLX_STAGE_ROOM(&stage, out->count, 1);
  VLX_STAGE_RUN(&stage, boxes, nms, &staged, boxes, scores, &room);
  const int32_t written = options->pad || stage.status != VLX_OK ? most : *room.count;
  VLX_STAGE_BACK(&stage, out->indices, room.indices, written);
  VLX_STAGE_BACK(&stage, out->scores, room.scores, written);
  VLX_STAGE_BACK(&stage, out->group_sizes, room.group_sizes, written);
  VLX_STAGE_BACK(&stage, out->members, room.members, count);
  VLX_STAGE_BACK(&stage, out->count, room.count, 1);
  return vlx_stage_close(&stage);
}

static size_t footprint(const vlx_context *context, int32_t boxes) {
  const vlx_box_ops *vendor = &vlx_fallback_of(context)->ops.boxes;
  const size_t own = vendor->footprint ? vendor->footprint(context, boxes) : 0;
  if (!vlx_cpu_shares_arena(context)) return own;
  const size_t cpu = context->host->backend.boxes->footprint(context->host, boxes);
  return VLX_MAX(own, cpu);
}

const vlx_box_ops vlx_fallback_box_ops = {iou, points_in_boxes, nms, footprint};
