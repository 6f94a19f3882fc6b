#include "core/error.h"
#include "core/integer.h"
#include "detection/boxes.h"
#include "net/builder.h"
#include "net/frame.h"
#include "voxlace/backend/boxes.h"

typedef struct params {
  vlx_nms_options options;
  bool by_class;
} params;

static vlx_status suppress(const vlx_queue *queue, const params *self, const vlx_box_list *in,
                           vlx_box_list *out) {
  vlx_nms_options options = self->options;
  options.labels = self->by_class ? in->labels : NULL;
  const int32_t capacity =
      VLX_MIN(in->count.capacity, options.max_kept > 0 ? options.max_kept : INT32_MAX);
  vlx_nms_outputs kept = {0};
  kept.indices = VLX_SCRATCH(queue->arena, int32_t, capacity);
  kept.scores = VLX_SCRATCH(queue->arena, float, capacity);
  kept.count = VLX_KEEP(queue->arena, int32_t, 1);
  VLX_TRY(queue->arena->status);
  const vlx_box_rows boxes = {in->boxes, in->width, in->count};
  VLX_TRY(queue->backend->boxes->nms(queue, &options, boxes, in->scores, &kept));
  return queue->backend->heads->select(queue, in, kept.indices, kept.scores,
                                       (vlx_count){capacity, kept.count}, out);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  vlx_arena *arena = frame->queue->arena;
  VLX_TRY(vlx_frame_make_boxes(frame, node));
  for (int32_t scan = 0; scan < frame->batch; scan++) {
    const vlx_scope scope = vlx_arena_open(arena);
    const vlx_status status =
        suppress(frame->queue, node->params, &vlx_frame_in(frame, node, 0)->lists[scan],
                 &frame->slots[node->index].lists[scan]);
    VLX_TRY(vlx_arena_close(arena, scope, status));
  }
  return VLX_OK;
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const params *self = options;
  VLX_REQUIRE(self, "its options are NULL");
  VLX_TRY(vlx_draft_expect(draft, VLX_BOXES));
  VLX_TRY(vlx_nms_check_options(&self->options));
  VLX_REQUIRE(self->options.kind != VLX_BOX_2D && !self->options.labels && !self->options.pad,
              "it takes 3D boxes or centres, without `labels` and `pad`");
  VLX_REQUIRE(self->options.max_candidates >= 0 && self->options.max_kept >= 0,
              "max_candidates and max_kept must not be negative");
  draft->node.params = self;
  draft->node.param_bytes = sizeof *self;
  return VLX_OK;
}

static const vlx_op op = {.name = "nms", .run = run};

vlx_value vlx_layer_nms(vlx_builder *builder, vlx_value boxes, const vlx_nms_options *options,
                        bool by_class) {
  return vlx_builder_add(builder, &op, NULL, &boxes, 1, describe,
                         options ? &(params){*options, by_class} : NULL);
}
