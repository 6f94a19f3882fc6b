// Batch norm, addition and activation. Each is one stage of a last pass, which the plan fuses into
// the layer before wherever it can.
#include "conv/affine.h"
#include "core/error.h"
#include "net/dense.h"
#include "net/loader.h"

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
  const vlx_epilogue epilogue = {node->affine, node->affine ? node->affine + node->channels : NULL,
                                 views[1], node->finish.activation};
  const vlx_slot *slot = &frame->slots[node->index];
  return frame->queue->backend->features->transform(frame->queue, slot->rows, &views[0], &epilogue,
                                                    &slot->features);
}

static vlx_status load(vlx_node *node, vlx_loader *loader) {
  if (!node->finish.norm) return VLX_OK;
  vlx_batch_norm norm;
  VLX_TRY(vlx_loader_read_norm(loader, node, &norm));
  return vlx_affine_create(loader->graph->context, node->channels, NULL, &norm, &node->affine);
}

static const vlx_op norm_op = {
    .name = "batch_norm", .is_last_pass = true, .load = load, .run = run};
static const vlx_op activation_op = {
    .name = "activation", .is_last_pass = true, .load = load, .run = run};
static const vlx_op add_op = {.name = "add", .is_last_pass = true, .load = load, .run = run};

static vlx_status describe_tensor(vlx_draft *draft) {
  VLX_TRY(vlx_draft_expect_aligned(draft));
  draft->node.can_finish = true;
  return draft->node.kind == VLX_DENSE ? vlx_dense_combine(draft) : VLX_OK;
}

static vlx_status describe_norm(vlx_draft *draft, const void *eps) {
  draft->node.finish.norm = draft->name;
  draft->node.finish.eps = *(const double *)eps;
  VLX_REQUIRE(draft->node.finish.eps >= 0 && draft->node.finish.eps < 1,
              "a batch norm's eps is %g; it must be in [0, 1)", draft->node.finish.eps);
  return describe_tensor(draft);
}

vlx_value vlx_layer_batch_norm(vlx_builder *builder, vlx_value in, const char *name, double eps) {
  return vlx_builder_add(builder, &norm_op, name, &in, 1, describe_norm, &eps);
}

static vlx_status describe_activation(vlx_draft *draft, const void *activation) {
  draft->node.finish.activation = *(const vlx_activation *)activation;
  VLX_TRY(vlx_check_activation(draft->node.finish.activation));
  return describe_tensor(draft);
}

vlx_value vlx_layer_activation(vlx_builder *builder, vlx_value in, vlx_activation activation) {
  return vlx_builder_add(builder, &activation_op, NULL, &in, 1, describe_activation, &activation);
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
