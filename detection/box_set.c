#include "detection/box_set.h"

#include "core/context.h"
#include "core/error.h"
#include "core/parallel.h"

typedef struct shaping {
  const vlx_nms_options *options;
  vlx_box_rows boxes;
  const int32_t *rows;
  vlx_box_set *set;
} shaping;

static void shape_boxes(void *job, vlx_range range) {
  const shaping *self = job;
  const vlx_nms_options *options = self->options;
  for (int64_t item = range.begin; item < range.end; item++) {
    const int64_t row = self->rows ? self->rows[item] : item;
    const vlx_shape shape =
        vlx_shape_of(options->kind, options->offset, self->boxes.data + row * self->boxes.pitch);
    self->set->shapes[item] = shape;
    self->set->reaches[item] =
        vlx_nms_reach(options, &shape, options->labels ? options->labels[row] : 0);
  }
}

vlx_status vlx_box_set_build(const vlx_queue *queue, const vlx_nms_options *options,
                             vlx_box_rows boxes, const int32_t *rows, int32_t count,
                             vlx_box_set *set) {
  enum { GRAIN = 4096 };
  set->kernels = VLX_ISA_SELECT(vlx_box_loops, queue->context->isa);
  set->shapes = VLX_SCRATCH(queue->arena, vlx_shape, count);
  set->reaches = VLX_SCRATCH(queue->arena, vlx_reach, count);
  VLX_TRY(queue->arena->status);
  shaping job = {options, boxes, rows, set};
  vlx_parallel_for(queue->context, count, GRAIN, shape_boxes, &job);
  return vlx_tree_build(queue->arena, set->reaches, count, &set->tree);
}

size_t vlx_box_set_bytes(int32_t count) {
  return vlx_arena_footprint(count * sizeof(vlx_shape)) +
         vlx_arena_footprint(count * sizeof(vlx_reach)) + vlx_tree_bytes(count);
}
