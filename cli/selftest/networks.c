// One layer a statement: C leaves the order of a call's arguments open, and the order of the layers
// is that of a trainer's tensors. The odd channel counts leave part of every vector width unused.
#include "cli/selftest/networks.h"

static const vlx_region cube = {.size = VLX_AXES(3)};
static const vlx_region halving = {.size = VLX_AXES(2), .stride = VLX_AXES(2)};
static const vlx_region submanifold = {.rule = VLX_RULE_SUBMANIFOLD, .size = VLX_AXES(3)};

static vlx_value conv(vlx_builder *b, vlx_value in, const char *name, int32_t channels,
                      vlx_region region) {
  return vlx_layer_conv(b, in, &(vlx_conv_layer){name, channels, region, .bias = true});
}

static vlx_value unit(vlx_builder *b, vlx_value in, const char *name, int32_t channels,
                      vlx_region region) {
  vlx_builder_enter(b, "%s", name);
  const vlx_value x = vlx_layer_batch_norm(b, conv(b, in, "conv", channels, region), "norm", 1e-3);
  vlx_builder_leave(b);
  return vlx_layer_activation(b, x, VLX_RELU);
}

static vlx_value input(vlx_builder *b, vlx_voxelizer voxelizer) {
  return vlx_layer_input(
      b, &(vlx_input){.fields = {"x", "y", "z", "intensity"}, .voxelizer = voxelizer});
}

static vlx_value embed_points(vlx_builder *b, vlx_value voxels) {
  vlx_value x = vlx_layer_linear(b, vlx_layer_points(b), "embed", 6, true);
  x = vlx_layer_layer_norm(b, x, "embed_norm", 1e-5, true);
  x = vlx_layer_activation(b, x, VLX_GELU);
  return vlx_layer_to_voxels(b, x, voxels, VLX_SAMPLE_CELL, VLX_REDUCE_MAX);
}

static vlx_value down_and_up(vlx_builder *b, vlx_value fine) {
  vlx_value x = vlx_layer_pool(b, fine, &(vlx_pool_layer){VLX_REDUCE_MAX, .region = halving});
  x = vlx_layer_pool(b, x, &(vlx_pool_layer){VLX_REDUCE_MEAN, .region = cube});
  x = conv(b, x, "wide", 70, (vlx_region){.size = VLX_AXES(3), .shape = VLX_REGION_CROSS});
  x = vlx_layer_leaky_relu(b, x, 0.1F);
  vlx_region growing = halving;
  growing.direction = VLX_TRANSPOSED;
  growing.expand = true;
  x = vlx_layer_elu(b, conv(b, x, "up", vlx_builder_channels(b, fine), growing), 1);
  return vlx_layer_prune(b, x, vlx_layer_slice(b, x, 0, 1), -2, 300);
}

void build_segmenter(vlx_builder *b) {
  vlx_value fine = embed_points(b, input(b, vlx_voxelizer_unbounded(3, 0.5F)));
  fine = unit(b, fine, "stem", 10, cube);
  vlx_value x = vlx_layer_conv(b, fine, &(vlx_conv_layer){"grouped", 10, cube, .groups = 2});
  x = vlx_layer_activation(b, vlx_layer_add(b, x, fine), VLX_SILU);
  x = vlx_layer_conv(b, x, &(vlx_conv_layer){"depthwise", 10, cube, .groups = 10});
  fine = vlx_layer_instance_norm(b, x, "fine_norm", 1e-5, true);
  const vlx_value both = vlx_layer_combine(b, VLX_ADD, fine, down_and_up(b, fine));

  const vlx_value mean = vlx_layer_global_pool(b, both, VLX_REDUCE_MEAN);
  x = vlx_layer_combine(b, VLX_MULTIPLY, both, vlx_layer_activation(b, mean, VLX_SIGMOID));
  x = vlx_layer_combine(b, VLX_SUBTRACT, x, fine);
  const vlx_value context = vlx_layer_broadcast(b, vlx_layer_activation(b, mean, VLX_TANH), x);
  x = vlx_layer_l2_norm(b, vlx_layer_concat(b, (vlx_value[]){x, context}, 2), 1e-12);
  x = vlx_layer_to_points(b, x, VLX_SAMPLE_LINEAR);
  x = vlx_layer_linear(b, x, "head", SELFTEST_CLASSES, true);
  vlx_builder_output(b, "logits", x);
  vlx_builder_output(b, "probabilities", vlx_layer_activation(b, x, VLX_SOFTMAX));
  vlx_builder_output(b, "voxels", both);
}

void build_thin_segmenter(vlx_builder *b) {
  vlx_value x = unit(b, input(b, vlx_voxelizer_unbounded(3, 0.0625F)), "stem", 3, halving);
  x = vlx_layer_to_points(b, x, VLX_SAMPLE_CELL);
  vlx_builder_output(b, "logits", vlx_layer_linear(b, x, "head", SELFTEST_CLASSES, true));
}

static vlx_region spconv(int32_t size, int32_t stride, vlx_direction direction) {
  return (vlx_region){VLX_RULE_SPCONV, direction, VLX_AXES(size), VLX_AXES(stride),
                      .padding = VLX_AXES((size - 1) / 2)};
}

static vlx_value detector_stem(vlx_builder *b) {
  vlx_voxelizer grid =
      vlx_voxelizer_grid(3, (float[]){0.25F, 0.25F, 0.5F}, (float[]){0, 0, 0, 7, 6, 2});
  grid.max_points = 2;
  return unit(b, input(b, grid), "stem", 16, submanifold);
}

void build_anchor_detector(vlx_builder *b) {
  vlx_value x = unit(b, detector_stem(b), "down", 9, spconv(3, 2, VLX_FORWARD));
  x = unit(b, vlx_layer_to_dense(b, x), "plane", 33, spconv(3, 2, VLX_FORWARD));
  x = unit(b, x, "up", 12, spconv(2, 2, VLX_TRANSPOSED));
  vlx_builder_output(b, "cells", vlx_layer_to_sparse(b, x));

  const vlx_anchor anchors[] = {{{1.5F, 0.6F, 1}, 1, 0}, {{1.5F, 0.6F, 1}, 1, 1.57F}};
  vlx_anchor_head head = {.anchors = anchors, .anchor_count = 2, .max_boxes = 60};
  head.scores = conv(b, x, "scores", 2 * 3, spconv(1, 1, VLX_FORWARD));
  head.deltas = conv(b, x, "deltas", 2 * 7, spconv(1, 1, VLX_FORWARD));
  head.directions = conv(b, x, "directions", 2 * 2, spconv(1, 1, VLX_FORWARD));
  const vlx_nms_options nms = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.1F);
  vlx_builder_output(b, "boxes", vlx_layer_nms(b, vlx_layer_anchor_head(b, &head), &nms, false));
}

static vlx_value center_boxes(vlx_builder *b, vlx_value in, const char *name, vlx_nms_options nms) {
  const vlx_value x = vlx_layer_activation(b, conv(b, in, name, 12, submanifold), VLX_TANH);
  vlx_center_head head = {.max_boxes = 40};
  head.heatmap = vlx_layer_slice(b, x, 0, 2);
  head.center = vlx_layer_slice(b, x, 2, 2);
  head.height = vlx_layer_slice(b, x, 4, 1);
  head.size = vlx_layer_slice(b, x, 5, 3);
  head.rotation = vlx_layer_slice(b, x, 8, 2);
  head.velocity = vlx_layer_slice(b, x, 10, 2);
  return vlx_layer_nms(b, vlx_layer_center_head(b, &head), &nms, true);
}

void build_center_detector(vlx_builder *b) {
  const vlx_value coarse = unit(b, detector_stem(b), "down", 7, spconv(3, 2, VLX_FORWARD));
  const vlx_region inverse = {VLX_RULE_SPCONV, VLX_INVERSE, .size = VLX_AXES(3)};
  const vlx_value fine = unit(b, coarse, "back", 7, inverse);
  const vlx_value plane = vlx_layer_collapse(b, (vlx_value[]){fine, coarse}, 2, 0);
  vlx_builder_output(b, "plane", plane);
  vlx_value boxes[2];
  boxes[0] = center_boxes(b, plane, "first", vlx_nms_defaults(VLX_BOX_VOLUME, 0.1F));
  boxes[1] = center_boxes(b, plane, "second", vlx_nms_defaults(VLX_BOX_CENTER, 0.7F));
  vlx_builder_output(b, "boxes", vlx_layer_concat(b, boxes, 2));
}
