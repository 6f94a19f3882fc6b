// Batch norm, addition and ReLU. Each is one stage of a last pass, which the plan fuses into
// the layer before wherever it can.
#include "conv/affine.h"
#include "core/error.h"
#include "features/activation.h"
#include "net/backward.h"
#include "net/dense.h"
#include "net/loader.h"
#include "net/norm_weights.h"
#include "net/reach.h"

static vlx_norm norm_in_training(const vlx_node *node, const vlx_frame *frame) {
  const float *moments = frame->slots[node->index].moments;
  return (vlx_norm){.eps = (float)node->finish.eps,
                    .mean = moments ? moments : vlx_values_of(node->parameters[VLX_MEAN]),
                    .variance = moments ? moments + node->channels
                                        : vlx_values_of(node->parameters[VLX_VARIANCE]),
                    .training = moments != NULL};
}

static vlx_status measure_norm(const vlx_node *node, vlx_frame *frame, const float **affine) {
  vlx_slot *slot = &frame->slots[node->index];
  const size_t channels = node->channels;
  float *folded = VLX_SCRATCH(frame->queue->arena, float, 2 * channels);
  if (!frame->freezes_norms) slot->moments = VLX_KEEP(frame->queue->arena, float, 2 * channels);
  VLX_TRY(frame->queue->arena->status);
  if (slot->moments) {
    VLX_TRY(vlx_moments_of_rows(frame->queue, slot->rows, vlx_frame_in(frame, node, 0)->features,
                                slot->moments, slot->moments + channels));
  }
  const vlx_normalizing normalizing =
      vlx_frame_normalizing(frame, node, norm_in_training(node, frame));
  *affine = folded;
  return vlx_norm_as_epilogue(&normalizing, folded, folded + channels);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const int32_t sources[2] = {node->inputs[0], node->finish.residual};
  const int32_t count = sources[1] == VLX_NO_NODE ? 1 : 2;
  vlx_rows views[2] = {{0}};
  if (node->kind == VLX_DENSE) {
    VLX_TRY(vlx_dense_align(frame, node, sources, count, views));
  } else {
    VLX_TRY(vlx_frame_make_sparse(frame, node, frame->slots[sources[0]].map));
    for (int32_t i = 0; i < count; i++) views[i] = frame->slots[sources[i]].features;
  }
  const float *affine = node->affine;
  if (node->parameters[VLX_WEIGHT]) VLX_TRY(measure_norm(node, frame, &affine));
  const vlx_epilogue epilogue = {affine, affine ? affine + node->channels : NULL, views[1],
                                 node->finish.activation};
  const vlx_slot *slot = &frame->slots[node->index];
  return frame->queue->backend->features->transform(frame->queue, slot->rows, &views[0], &epilogue,
                                                    &slot->features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  if (node->finish.activation == VLX_RELU) {
    VLX_TRY(vlx_activate_rows_backward(frame->queue, VLX_RELU, 0, slot->rows, slot->features,
                                       slot->gradient, slot->gradient));
  }
  const bool adds = vlx_wants_gradient(frame, node->finish.residual);
  if (node->finish.norm) {
    VLX_TRY(vlx_norm_backward(node, frame, norm_in_training(node, frame)));
  } else if (vlx_wants_gradient(frame, node->inputs[0])) {
    VLX_TRY(adds ? vlx_gradient_add(frame, node->inputs[0], slot->gradient)
                 : vlx_gradient_pass(frame, node, node->inputs[0]));
  }
  return adds ? vlx_gradient_pass(frame, node, node->finish.residual) : VLX_OK;
}

static vlx_status load(vlx_node *node, vlx_loader *loader) {
  if (!node->finish.norm) return VLX_OK;
  if (loader->graph->trains) {
    return vlx_loader_keep_norm(loader, node, node->finish.norm,
                                vlx_is_wrapped(loader->graph, node) ? "bn." : "",
                                VLX_NODE_PARAMETERS, false);
  }
  vlx_batch_norm norm;
  VLX_TRY(vlx_loader_read_norm(loader, node, &norm));
  return vlx_affine_create(loader->graph->context, node->channels, NULL, &norm, &node->affine);
}

static const vlx_op norm_op = {.name = "batch_norm",
                               .is_last_pass = true,
                               .load = load,
                               .run = run,
                               .backward = backward,
                               .reach = vlx_reach_in_place};
static const vlx_op activation_op = {.name = "activation",
                                     .is_last_pass = true,
                                     .load = load,
                                     .run = run,
                                     .backward = backward,
                                     .reach = vlx_reach_in_place};
static const vlx_op add_op = {.name = "add",
                              .is_last_pass = true,
                              .load = load,
                              .run = run,
                              .backward = backward,
                              .reach = vlx_reach_in_place};

static vlx_status describe_tensor(vlx_draft *draft) {
  VLX_TRY(vlx_draft_expect_aligned(draft));
  draft->node.can_finish = true;
  return draft->node.kind == VLX_DENSE ? vlx_dense_combine(draft) : VLX_OK;
}

static vlx_status describe_norm(vlx_draft *draft, const void *eps) {
  draft->node.finish.norm = draft->name;
  draft->node.finish.eps = *(const double *)eps;
  VLX_TRY(vlx_check_eps(draft->node.finish.eps));
  return describe_tensor(draft);
}

vlx_value vlx_layer_batch_norm(vlx_builder *builder, vlx_value in, const char *name, double eps) {
  return vlx_builder_add(builder, &norm_op, name, &in, 1, describe_norm, &eps);
}

static vlx_status describe_activation(vlx_draft *draft, const void *activation) {
  draft->node.finish.activation = *(const vlx_activation *)activation;
  return describe_tensor(draft);
}

static vlx_value activate(vlx_builder *builder, vlx_value in, vlx_activation activation) {
  return vlx_builder_add(builder, &activation_op, NULL, &in, 1, describe_activation, &activation);
}

vlx_value vlx_layer_relu(vlx_builder *builder, vlx_value in) {
  return activate(builder, in, VLX_RELU);
}

vlx_value vlx_layer_background(vlx_builder *builder, vlx_value in) {
  const vlx_node *node = vlx_builder_node(builder, in);
  const bool lacks = node && node->kind == VLX_DENSE && node->dense.axes[0].classes == 0;
  return lacks ? activate(builder, in, VLX_IDENTITY) : in;
}

static vlx_status describe_sum(vlx_draft *draft, const void *options) {
  (void)options;
  VLX_TRY(describe_tensor(draft));
  VLX_REQUIRE(draft->in[0]->channels == draft->in[1]->channels, "it adds %d channels to %d",
              draft->in[1]->channels, draft->in[0]->channels);
  draft->node.finish.residual = draft->inputs[1];
  draft->node.input_count = 1;
  return VLX_OK;
}

vlx_value vlx_layer_add(vlx_builder *builder, vlx_value a, vlx_value b) {
  return vlx_builder_add(builder, &add_op, NULL, (vlx_value[]){a, b}, 2, describe_sum, NULL);
}
