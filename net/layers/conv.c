// Convolution of sparse and of dense tensors, and the linear layer.
#include <math.h>
#include <string.h>

#include "conv/plain.h"
#include "core/clock.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "kernelmap/output.h"
#include "net/backward.h"
#include "net/dense.h"
#include "net/grid.h"
#include "net/loader.h"
#include "net/norm_weights.h"
#include "net/reach.h"

typedef struct params {
  vlx_conv_options options;  // Without arrays, layout and activation.
  vlx_kernel_shape shape;
  bool bias;
  bool linear;
  vlx_window window;
  int32_t offsets[];
} params;

static vlx_kernel kernel_of(const vlx_node *node) {
  const params *self = node->params;
  return (vlx_kernel){self->shape, self->shape.form == VLX_REGION_CUSTOM ? self->offsets : NULL};
}

static vlx_conv_options options_of(const vlx_node *node, const vlx_graph *graph) {
  const params *self = node->params;
  vlx_conv_options options = self->options;
  options.region.offsets = kernel_of(node).offsets;
  options.layout =
      self->shape.direction == VLX_TRANSPOSED ? VLX_LAYOUT_TORCH_TRANSPOSED : VLX_LAYOUT_TORCH;
  if (node->kind == VLX_SPARSE && !node->was_dense && !self->linear) options.layout = graph->layout;
  options.kernel = vlx_values_of(node->parameters[VLX_WEIGHT]);
  options.bias = vlx_values_of(node->parameters[VLX_BIAS]);
  options.activation = node->finish.activation;
  return options;
}

static vlx_status find_pairs(const vlx_node *node, vlx_frame *frame) {
  vlx_slot *slot = &frame->slots[node->index];
  if (node->kind == VLX_DENSE) {
    const vlx_plane *plane = NULL;
    VLX_TRY(vlx_dense_window(frame, node, &((const params *)node->params)->window, &plane,
                             &slot->pairing));
    return vlx_frame_make_dense(frame, node, plane);
  }
  const vlx_kernel kernel = kernel_of(node);
  const vlx_map *in = vlx_frame_in(frame, node, 0)->map;
  const vlx_map *out = node->input_count > 1 ? vlx_frame_in(frame, node, 1)->map : NULL;
  if (node->was_dense) VLX_TRY(vlx_grid_map(frame, node, &out));
  if (!out) VLX_TRY(vlx_kernel_output(frame->manager, in, &kernel, &out, &(bool){false}));
  VLX_TRY(vlx_kernel_map_between(frame->manager, in, out, &kernel, &slot->kernel_map));
  slot->pairing = &slot->kernel_map->pairing;
  return vlx_frame_make_sparse(frame, node, out);
}

static vlx_status make_plain(const vlx_node *node, const vlx_frame *frame, vlx_plain_conv *conv) {
  const vlx_conv_options options = options_of(node, frame->graph);
  const vlx_kernel kernel = kernel_of(node);
  return vlx_plain_conv_make(&options, &kernel, frame->slots[node->index].kernel_map, conv);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  const double start = vlx_seconds();
  VLX_TRY(find_pairs(node, frame));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  const vlx_rows in = vlx_frame_in(frame, node, 0)->features;
  if (frame->graph->trains) {
    vlx_plain_conv conv;
    VLX_TRY(make_plain(node, frame, &conv));
    return vlx_plain_conv_apply(&conv, in, slot->features);
  }
  const int32_t residual = node->finish.residual;
  return vlx_conv_apply(node->conv, frame->manager, slot->pairing, in,
                        residual == VLX_NO_NODE ? (vlx_rows){0} : frame->slots[residual].features,
                        slot->features);
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_slot *in = &frame->slots[node->inputs[0]];
  vlx_plain_conv conv;
  VLX_TRY(make_plain(node, frame, &conv));
  float *share = NULL;
  VLX_TRY(vlx_parameter_open(frame, node->parameters[VLX_WEIGHT], &share));
  VLX_TRY(vlx_plain_conv_kernel_gradient(&conv, in->features, slot->gradient, share));
  VLX_TRY(vlx_parameter_close(frame, node->parameters[VLX_WEIGHT], share));
  VLX_TRY(vlx_parameter_open(frame, node->parameters[VLX_BIAS], &share));
  if (share) VLX_TRY(vlx_sum_columns(frame->queue, slot->rows, slot->gradient, share));
  VLX_TRY(vlx_parameter_close(frame, node->parameters[VLX_BIAS], share));
  if (!vlx_wants_gradient(frame, node->inputs[0])) return VLX_OK;
  const vlx_rows so_far = in->gradient;
  if (!so_far.data) VLX_TRY(vlx_gradient_take(frame, node->inputs[0], &in->gradient));
  return vlx_plain_conv_input_gradient(&conv, slot->gradient, so_far, in->gradient);
}

// `extents` is [2 + VLX_MAX_DIMS].
static vlx_tensor_request request_kernel(const vlx_node *node, const vlx_graph *graph,
                                         int64_t *extents) {
  const params *self = node->params;
  const vlx_conv_options options = options_of(node, graph);
  const int32_t inputs = options.in_channels / VLX_MAX(options.groups, 1);
  // Random weights keep activations near 1 if a scan fills about a third of a sparse kernel.
  const bool dense = node->kind == VLX_DENSE || node->was_dense;
  const int32_t filled = dense ? self->shape.taps : (self->shape.taps + 2) / 3;
  const float bound = sqrtf(6.0F / ((float)inputs * (float)filled));
  vlx_tensor_request request = {
      node->name, "weight", vlx_conv_extents(&options, &self->shape, extents),
      extents,    -bound,   bound};
  if (self->linear) {
    request.rank = 2;
    if (vlx_is_wrapped(graph, node)) request.suffix = "linear.weight";
  } else if (options.layout == VLX_LAYOUT_MINKOWSKI || options.layout == VLX_LAYOUT_TORCHSPARSE) {
    request.suffix = "kernel";
  }
  if (options.layout == VLX_LAYOUT_MINKOWSKI && inputs == 1 && options.groups > 1 &&
      options.groups == node->channels) {
    request.rank = 2;
    extents[0] = self->shape.taps;
    extents[1] = node->channels;
  }
  return request;
}

static vlx_status load(vlx_node *node, vlx_loader *loader) {
  const params *self = node->params;
  const vlx_graph *graph = loader->graph;
  vlx_conv_options options = options_of(node, graph);
  int64_t extents[2 + VLX_MAX_DIMS];
  const vlx_tensor_request kernel = request_kernel(node, graph, extents);
  const int64_t row[] = {1, node->channels};
  const bool as_row = graph->trains && options.layout == VLX_LAYOUT_MINKOWSKI;
  const vlx_tensor_request bias = {
      node->name, self->linear && vlx_is_wrapped(graph, node) ? "linear.bias" : "bias",
      1 + as_row, row + !as_row,
      -0.1F,      0.1F};
  VLX_TRY(graph->trains ? vlx_loader_keep(loader, &kernel, true, &node->parameters[VLX_WEIGHT])
                        : vlx_loader_read(loader, &kernel, &options.kernel));
  VLX_TRY(!self->bias     ? vlx_loader_expect_none(loader, node->name, bias.suffix)
          : graph->trains ? vlx_loader_keep(loader, &bias, true, &node->parameters[VLX_BIAS])
                          : vlx_loader_read(loader, &bias, &options.bias));
  if (graph->trains) return VLX_OK;
  VLX_TRY(vlx_loader_read_norm(loader, node, &options.norm));
  return vlx_conv_create(graph->context, &options, &node->conv);
}

static vlx_status describe_sparse(vlx_draft *draft, const vlx_kernel *kernel) {
  const bool keeps_rows = vlx_kernel_is_pointwise(&kernel->shape) && draft->node.input_count == 1 &&
                          kernel->shape.form == VLX_REGION_CUBE && !kernel->shape.expand &&
                          kernel->shape.direction == VLX_FORWARD && !kernel->shape.padding[0];
  if (!keeps_rows) VLX_TRY(vlx_draft_expect_voxels(draft));
  vlx_manager *manager = draft->builder->manager;
  vlx_tap *taps = VLX_HOST_SCRATCH(&manager->arena, vlx_tap, kernel->shape.taps);
  VLX_TRY(manager->arena.status);
  VLX_TRY(vlx_kernel_list_taps(kernel, taps));
  if (draft->node.input_count == 1)
    return vlx_kernel_output(manager, draft->in[0]->map, kernel, &draft->node.map, &(bool){false});
  VLX_REQUIRE(kernel->shape.direction != VLX_INVERSE, "an inverse takes no other coordinates");
  draft->node.map = draft->in[1]->map;
  return VLX_OK;
}

// spconv leaves such a layer on its input's rows, so that a shortcut can be added to them.
static bool is_matrix_product(const vlx_kernel_shape *shape) {
  bool plain = shape->rule == VLX_RULE_SPCONV && shape->form == VLX_REGION_CUBE &&
               vlx_kernel_is_pointwise(shape);
  for (int32_t axis = 0; axis < shape->dims; axis++)
    plain &= !shape->padding[axis] && !shape->output_padding[axis];
  return plain;
}

static bool reach(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  return vlx_reach_of_kernel(node, in, kernel_of(node), span);
}

static const vlx_op conv_op = {.name = "conv",
                               .only_first_learns = true,
                               .load = load,
                               .run = run,
                               .backward = backward,
                               .reach = reach};
static const vlx_op linear_op = {
    .name = "linear", .load = load, .run = run, .backward = backward, .reach = reach};

static vlx_status describe(vlx_draft *draft, const void *given) {
  const vlx_conv_layer *layer = given;
  vlx_node *node = &draft->node;
  VLX_REQUIRE(layer, "its options are NULL");
  VLX_TRY(node->input_count > 1 ? vlx_draft_expect_voxels(draft) : vlx_draft_expect_aligned(draft));
  const bool dense = node->kind == VLX_DENSE;
  vlx_conv_options options = {.dims = dense ? 2 : node->map->key.dims,
                              .region = layer->region,
                              .in_channels = node->channels,
                              .out_channels = layer->channels,
                              .groups = layer->groups};
  if (dense) {
    VLX_REQUIRE(options.region.rule != VLX_RULE_SUBMANIFOLD &&
                    options.region.direction != VLX_INVERSE &&
                    options.region.shape == VLX_REGION_CUBE,
                "a dense tensor takes only plain and transposed convolutions");
    options.region.rule = VLX_RULE_SPCONV;
  }
  vlx_kernel kernel;
  VLX_TRY(vlx_conv_resolve(&options, &kernel));
  if (!dense && is_matrix_product(&kernel.shape)) {
    options.region = (vlx_region){.rule = VLX_RULE_SUBMANIFOLD};
    VLX_TRY(vlx_conv_resolve(&options, &kernel));
  }
  VLX_TRY(vlx_draft_check_kernel(draft, &kernel.shape));
  const size_t offset_bytes = vlx_kernel_offset_bytes(&kernel);
  params *self = vlx_draft_params(draft, sizeof *self + offset_bytes);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (params){options, kernel.shape, layer->bias, .linear = node->op == &linear_op};
  if (offset_bytes) memcpy(self->offsets, kernel.offsets, offset_bytes);
  node->channels = layer->channels;
  node->can_finish = true;
  node->can_halve = layer->groups <= 1;
  return dense ? vlx_dense_convolve(draft, &kernel.shape, &self->window)
               : describe_sparse(draft, &kernel);
}

vlx_value vlx_layer_conv(vlx_builder *builder, vlx_value in, const vlx_conv_layer *layer) {
  const vlx_value values[] = {in, layer ? layer->onto : (vlx_value){0}};
  return vlx_builder_add(builder, &conv_op, layer ? layer->name : NULL, values,
                         values[1].id ? 2 : 1, describe, layer);
}

vlx_value vlx_layer_linear(vlx_builder *builder, vlx_value in, const char *name, int32_t channels,
                           bool bias) {
  return vlx_builder_add(builder, &linear_op, name, &in, 1, describe,
                         &(vlx_conv_layer){.channels = channels, .bias = bias});
}
