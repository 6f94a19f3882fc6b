// Some of a tensor's channels.
#include "features/matrices.h"
#include "net/backward.h"
#include "net/builder.h"
#include "net/reach.h"

typedef struct params {
  int32_t first;
  int32_t count;
} params;

static vlx_rows slice_of(const vlx_node *node, vlx_rows whole) {
  const params *self = node->params;
  return vlx_columns_of(whole, self->first, self->count);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  VLX_TRY(vlx_frame_make_like(frame, node, in));
  return vlx_copy_rows(frame->queue, in->rows, slice_of(node, in->features),
                       frame->slots[node->index].features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_rows share;
  VLX_TRY(vlx_gradient_take(frame, node->inputs[0], &share));
  VLX_TRY(vlx_fill_rows(frame->queue, 0, slot->rows, share));
  VLX_TRY(vlx_copy_rows(frame->queue, slot->rows, slot->gradient, slice_of(node, share)));
  return vlx_gradient_give(frame, node->inputs[0], share);
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const params *self = draft->node.params = options;
  draft->node.param_bytes = sizeof *self;
  VLX_TRY(vlx_draft_expect_aligned(draft));
  VLX_REQUIRE(self->first >= 0 && self->count <= draft->node.channels - self->first,
              "%d channels from channel %d are not among its input's %d", self->count, self->first,
              draft->node.channels);
  draft->node.channels = self->count;
  return VLX_OK;
}

vlx_value vlx_layer_slice(vlx_builder *builder, vlx_value in, int32_t first, int32_t count) {
  static const vlx_op op = {
      .name = "slice", .run = run, .backward = backward, .reach = vlx_reach_in_place};
  return vlx_builder_add(builder, &op, NULL, &in, 1, describe, &(params){first, count});
}
