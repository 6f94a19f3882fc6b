// The activations that are no part of a last pass.
#include "features/activation.h"

#include "net/backward.h"
#include "net/builder.h"
#include "net/reach.h"

typedef struct params {
  vlx_activation activation;
  float alpha;
} params;

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const params *self = node->params;
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  VLX_TRY(vlx_frame_make_like(frame, node, in));
  return vlx_activate_rows(frame->queue, self->activation, self->alpha, in->rows, in->features,
                           frame->slots[node->index].features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const params *self = node->params;
  vlx_slot *slot = &frame->slots[node->index];
  VLX_TRY(vlx_activate_rows_backward(frame->queue, self->activation, self->alpha, slot->rows,
                                     vlx_frame_in(frame, node, 0)->features, slot->gradient,
                                     slot->gradient));
  return vlx_gradient_pass(frame, node, node->inputs[0]);
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const params *self = draft->node.params = options;
  draft->node.param_bytes = sizeof *self;
  VLX_TRY(vlx_check_activation(self->activation, self->alpha));
  return vlx_draft_expect_aligned(draft);
}

static vlx_value add(vlx_builder *builder, vlx_value in, vlx_activation activation, float alpha) {
  static const vlx_op op = {
      .name = "activation", .run = run, .backward = backward, .reach = vlx_reach_in_place};
  in = vlx_layer_background(builder, in);
  return vlx_builder_add(builder, &op, NULL, &in, 1, describe, &(params){activation, alpha});
}

vlx_value vlx_layer_activation(vlx_builder *builder, vlx_value in, vlx_activation activation) {
  if (activation == VLX_RELU) return vlx_layer_relu(builder, in);
  return add(builder, in, activation, activation == VLX_LEAKY_RELU ? 0.01F : 1);
}

vlx_value vlx_layer_leaky_relu(vlx_builder *builder, vlx_value in, float slope) {
  return add(builder, in, VLX_LEAKY_RELU, slope);
}

vlx_value vlx_layer_elu(vlx_builder *builder, vlx_value in, float alpha) {
  return add(builder, in, VLX_ELU, alpha);
}
