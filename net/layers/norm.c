// The norms that measure their input in every frame.
#include "net/backward.h"
#include "net/builder.h"
#include "net/loader.h"
#include "net/norm_weights.h"
#include "net/reach.h"

typedef struct params {
  vlx_norm_kind kind;
  bool affine;
  double eps;
} params;

static vlx_norm norm_of(const vlx_node *node) {
  const params *self = node->params;
  return (vlx_norm){.kind = self->kind, .eps = (float)self->eps};
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  VLX_TRY(vlx_frame_make_like(frame, node, vlx_frame_in(frame, node, 0)));
  const vlx_normalizing normalizing = vlx_frame_normalizing(frame, node, norm_of(node));
  return vlx_normalize_rows(&normalizing, frame->slots[node->index].features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  return vlx_norm_backward(node, frame, norm_of(node));
}

static vlx_status load(vlx_node *node, vlx_loader *loader) {
  const params *self = node->params;
  if (self->kind == VLX_NORM_L2) return VLX_OK;
  if (!self->affine) return vlx_loader_expect_none(loader, node->name, "weight");
  const bool as_rows = self->kind == VLX_NORM_INSTANCE && loader->graph->trains &&
                       loader->graph->layout == VLX_LAYOUT_MINKOWSKI;
  return vlx_loader_keep_norm(loader, node, node->name, "", VLX_BIAS + 1, as_rows);
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const params *self = draft->node.params = options;
  draft->node.param_bytes = sizeof *self;
  VLX_TRY(vlx_check_eps(self->eps));
  return self->kind == VLX_NORM_INSTANCE ? vlx_draft_expect(draft, VLX_SPARSE)
                                         : vlx_draft_expect_aligned(draft);
}

static vlx_value add(vlx_builder *builder, vlx_value in, const char *name, params self) {
  static const vlx_op ops[] = {
      [VLX_NORM_INSTANCE] = {"instance_norm", .load = load, .run = run, .backward = backward},
      [VLX_NORM_LAYER] = {"layer_norm", .load = load, .run = run, .backward = backward,
                          .reach = vlx_reach_in_place},
      [VLX_NORM_L2] = {"l2_norm", .load = load, .run = run, .backward = backward,
                       .reach = vlx_reach_in_place}};
  in = vlx_layer_background(builder, in);
  return vlx_builder_add(builder, &ops[self.kind], name, &in, 1, describe, &self);
}

vlx_value vlx_layer_instance_norm(vlx_builder *builder, vlx_value in, const char *name, double eps,
                                  bool affine) {
  return add(builder, in, name, (params){VLX_NORM_INSTANCE, affine, eps});
}

vlx_value vlx_layer_layer_norm(vlx_builder *builder, vlx_value in, const char *name, double eps,
                               bool affine) {
  return add(builder, in, name, (params){VLX_NORM_LAYER, affine, eps});
}

vlx_value vlx_layer_l2_norm(vlx_builder *builder, vlx_value in, double eps) {
  return add(builder, in, NULL, (params){VLX_NORM_L2, false, eps});
}
