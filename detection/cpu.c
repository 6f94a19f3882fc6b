// IoU and points in boxes on the CPU, and its table.
#include "detection/cpu.h"

#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "detection/box_set.h"
#include "detection/greedy.h"

typedef struct iou_job {
  const vlx_iou_options *options;
  vlx_box_rows a;
  vlx_box_rows b;
  vlx_box_set set;  // Of `b`. An aligned job uses only its kernels.
  float *out;
} iou_job;

static vlx_shape shape_at(const vlx_iou_options *options, vlx_box_rows boxes, int64_t row) {
  return vlx_shape_of(options->kind, options->offset, boxes.data + row * boxes.pitch);
}

// Takes at most VLX_BATCH rows.
static void compare_aligned(void *job, vlx_range range) {
  const iou_job *self = job;
  vlx_shape a[VLX_BATCH];
  vlx_shape b[VLX_BATCH];
  int32_t items[VLX_BATCH];
  float measures[VLX_BATCH_CAPACITY];
  const int32_t count = (int32_t)(range.end - range.begin);
  for (int32_t i = 0; i < count; i++) {
    a[i] = shape_at(self->options, self->a, range.begin + i);
    b[i] = shape_at(self->options, self->b, range.begin + i);
    items[i] = i;
  }
  const vlx_pairs pairs = {.a = a, .a_step = 1, .b = b, .items = items, .count = count};
  self->set.kernels->measure(self->options->kind, self->options->intersection, &pairs, measures);
  memcpy(self->out + range.begin, measures, count * sizeof *measures);
}

static void compare_pairwise(void *job, vlx_range range) {
  const iou_job *self = job;
  const vlx_iou_options *options = self->options;
  for (int64_t row = range.begin; row < range.end; row++) {
    float *out = self->out + row * self->b.count.capacity;
    memset(out, 0, self->b.count.capacity * sizeof *out);
    const vlx_shape shape = shape_at(options, self->a, row);
    const vlx_reach reach = vlx_reach_of(options->kind, &shape, 0);
    vlx_search search;
    vlx_search_start(&search, &self->set.tree, &reach);
    vlx_neighbours near;
    while (vlx_next_neighbours(&self->set, &search, options->kind, options->intersection, &shape,
                               &near)) {
      for (int32_t i = 0; i < near.count; i++) out[near.items[i]] = near.measures[i];
    }
  }
}

static vlx_status iou(const vlx_queue *queue, const vlx_iou_options *options, vlx_box_rows a,
                      vlx_box_rows b, float *out) {
  enum { PAIRS_PER_PIECE = 1 << 15 };
  if (a.count.capacity == 0 || b.count.capacity == 0) return VLX_OK;
  iou_job job = {.options = options, .a = a, .b = b};
  job.out = out;
  if (options->aligned) {
    job.set.kernels = VLX_ISA_SELECT(vlx_box_loops, queue->context->isa);
    vlx_parallel_for(queue->context, a.count.capacity, VLX_BATCH, compare_aligned, &job);
    return VLX_OK;
  }
  const vlx_nms_options any_overlap = {.kind = options->kind, .offset = options->offset};
  VLX_TRY(vlx_box_set_build(queue, &any_overlap, b, NULL, b.count.capacity, &job.set));
  vlx_parallel_for(queue->context, a.count.capacity,
                   vlx_ceil_div(PAIRS_PER_PIECE, b.count.capacity), compare_pairwise, &job);
  return VLX_OK;
}

typedef struct points_job {
  vlx_box_rows points;
  int32_t boxes;
  vlx_box_set set;
  int32_t *first;
  uint8_t *inside;
} points_job;

// Returns the first box that holds `point`, or -1. Marks them all in `inside`, unless that is NULL.
static int32_t locate(const vlx_box_set *set, const float *point, uint8_t *inside) {
  const vlx_reach reach = {{point[0], point[1], point[2]}, {point[0], point[1], point[2]}};
  vlx_search search;
  vlx_search_start(&search, &set->tree, &reach);
  int32_t first = INT32_MAX;
  int32_t boxes[VLX_TREE_FANOUT];
  for (int32_t count = 0; (count = set->kernels->find(&search, 1, boxes)) > 0;) {
    for (int32_t i = 0; i < count; i++) {
      if (!vlx_shape_holds(&set->shapes[boxes[i]], point)) continue;
      first = VLX_MIN(first, boxes[i]);
      if (inside) inside[boxes[i]] = 1;
    }
    if (!inside) search.below = first;
  }
  return first == INT32_MAX ? -1 : first;
}

static void locate_points(void *job, vlx_range range) {
  const points_job *self = job;
  for (int64_t row = range.begin; row < range.end; row++) {
    uint8_t *inside = self->inside ? self->inside + row * self->boxes : NULL;
    if (inside) memset(inside, 0, self->boxes);
    const int32_t first = locate(&self->set, self->points.data + row * self->points.pitch, inside);
    if (self->first) self->first[row] = first;
  }
}

static vlx_status points_in_boxes(const vlx_queue *queue, vlx_box_rows points, vlx_box_rows boxes,
                                  int32_t *first, uint8_t *inside) {
  enum { GRAIN = 2048 };
  points_job job = {.points = points, .boxes = boxes.count.capacity};
  job.first = first;
  job.inside = inside;
  const vlx_nms_options any_overlap = {.kind = VLX_BOX_VOLUME};
  VLX_TRY(vlx_box_set_build(queue, &any_overlap, boxes, NULL, job.boxes, &job.set));
  vlx_parallel_for(queue->context, points.count.capacity, GRAIN, locate_points, &job);
  return VLX_OK;
}

// NMS builds a box set too, and more.
static size_t footprint(const vlx_context *context, int32_t boxes) {
  (void)context;
  return vlx_greedy_nms_bytes(boxes);
}

const vlx_box_ops vlx_cpu_box_ops = {
    .iou = iou,
    .points_in_boxes = points_in_boxes,
    .nms = vlx_greedy_nms,
    .footprint = footprint,
};
