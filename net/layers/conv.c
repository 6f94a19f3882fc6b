// Convolution of sparse and of dense tensors.
#include <math.h>
#include <string.h>

#include "conv/layout.h"
#include "core/clock.h"
#include "core/error.h"
#include "kernelmap/kernel_map.h"
#include "kernelmap/output.h"
#include "net/dense.h"
#include "net/loader.h"

typedef struct params {
  int32_t dims;
  vlx_region region;  // Its offsets are `offsets`.
  vlx_kernel_shape shape;
  bool bias;
  vlx_window window;
  int32_t offsets[];
} params;

static vlx_status find_pairs(const vlx_node *node, vlx_frame *frame, const vlx_pairing **pairing) {
  if (node->kind == VLX_DENSE) {
    const vlx_plane *plane = NULL;
    VLX_TRY(
        vlx_dense_window(frame, node, &((const params *)node->params)->window, &plane, pairing));
    return vlx_frame_make_dense(frame, node, plane);
  }
  const vlx_map *in = vlx_frame_in(frame, node, 0)->map;
  const vlx_map *out = NULL;
  const vlx_kernel_map *kernel_map = NULL;
  VLX_TRY(vlx_kernel_output(frame->manager, in, &node->conv->kernel, &out, &(bool){false}));
  VLX_TRY(vlx_kernel_map_between(frame->manager, in, out, &node->conv->kernel, &kernel_map));
  *pairing = &kernel_map->pairing;
  return vlx_frame_make_sparse(frame, node, out);
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  vlx_slot *slot = &frame->slots[node->index];
  const double start = vlx_seconds();
  VLX_TRY(find_pairs(node, frame, &slot->pairing));
  VLX_TRY(vlx_frame_time_maps(frame, node, start));
  const int32_t residual = node->finish.residual;
  return vlx_conv_apply(
      node->conv, frame->queue, slot->pairing, vlx_frame_in(frame, node, 0)->features,
      residual == VLX_NO_NODE ? (vlx_rows){0} : frame->slots[residual].features, slot->features);
}

static vlx_layout choose_layout(const vlx_node *node, const vlx_graph *graph) {
  const params *self = node->params;
  if (node->kind == VLX_SPARSE) return graph->layout;
  return self->shape.direction == VLX_TRANSPOSED ? VLX_LAYOUT_TORCH_TRANSPOSED : VLX_LAYOUT_TORCH;
}

static vlx_status load(vlx_node *node, vlx_loader *loader) {
  const params *self = node->params;
  vlx_conv_options options = {.dims = self->dims,
                              .region = self->region,
                              .in_channels = loader->graph->nodes[node->inputs[0]]->channels,
                              .out_channels = node->channels,
                              .layout = choose_layout(node, loader->graph),
                              .activation = node->finish.activation};
  if (self->shape.form == VLX_REGION_CUSTOM) options.region.offsets = self->offsets;

  // Random weights keep activations near 1 if a scan fills about a third of a sparse kernel.
  const int32_t filled = node->kind == VLX_DENSE ? self->shape.taps : (self->shape.taps + 2) / 3;
  const float bound = sqrtf(6.0F / ((float)options.in_channels * (float)filled));
  const bool named_kernel =
      options.layout == VLX_LAYOUT_MINKOWSKI || options.layout == VLX_LAYOUT_TORCHSPARSE;
  int64_t extents[2 + VLX_MAX_DIMS];
  const int32_t rank = vlx_layout_extents(options.layout, &self->shape, options.in_channels,
                                          node->channels, extents);
  const vlx_tensor_request kernel = {
      node->name, named_kernel ? "kernel" : "weight", rank, extents, -bound, bound};
  VLX_TRY(vlx_loader_read(loader, &kernel, &options.kernel));

  const vlx_tensor_request bias = {node->name, "bias", 1, &(int64_t){node->channels}, -0.1F, 0.1F};
  VLX_TRY(self->bias ? vlx_loader_read(loader, &bias, &options.bias)
                     : vlx_loader_expect_none(loader, node->name, "bias"));
  VLX_TRY(vlx_loader_read_norm(loader, node, &options.norm));
  return vlx_conv_create(loader->graph->context, &options, &node->conv);
}

static vlx_status describe_sparse(vlx_draft *draft, const vlx_kernel *kernel) {
  const vlx_kernel_shape *shape = &kernel->shape;
  const vlx_layout layout = draft->builder->graph.layout;
  // A rule that was left out is MinkowskiEngine's, and these weights would fit it.
  VLX_REQUIRE(vlx_kernel_is_pointwise(shape) || shape->rule != VLX_RULE_MINKOWSKI ||
                  (layout != VLX_LAYOUT_SPCONV2 && layout != VLX_LAYOUT_SPCONV1),
              "under spconv's layout its rule must be VLX_RULE_SPCONV or VLX_RULE_SUBMANIFOLD");
  vlx_manager *manager = draft->builder->manager;
  vlx_tap *taps = VLX_HOST_SCRATCH(&manager->arena, vlx_tap, shape->taps);
  VLX_TRY(manager->arena.status);
  VLX_TRY(vlx_kernel_list_taps(kernel, taps));
  return vlx_kernel_output(manager, draft->in[0]->map, kernel, &draft->node.map, &(bool){false});
}

// spconv leaves such a layer on its input's rows, so that a shortcut can be added to them.
static bool is_matrix_product(const vlx_kernel_shape *shape) {
  bool plain = shape->rule == VLX_RULE_SPCONV && shape->form == VLX_REGION_CUBE &&
               vlx_kernel_is_pointwise(shape);
  for (int32_t axis = 0; axis < shape->dims; axis++)
    plain &= !shape->padding[axis] && !shape->output_padding[axis];
  return plain;
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const vlx_conv_layer *layer = options;
  VLX_REQUIRE(layer, "its options are NULL");
  VLX_TRY(vlx_draft_expect_aligned(draft));
  const bool dense = draft->node.kind == VLX_DENSE;
  vlx_region region = layer->region;
  if (dense) {
    VLX_REQUIRE(region.rule != VLX_RULE_SUBMANIFOLD && region.direction != VLX_INVERSE &&
                    region.shape == VLX_REGION_CUBE,
                "a dense tensor takes only plain and transposed convolutions");
    region.rule = VLX_RULE_SPCONV;
  }
  const int32_t dims = dense ? 2 : draft->node.map->key.dims;
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(&region, dims, &kernel));
  if (!dense && is_matrix_product(&kernel.shape)) {
    region = (vlx_region){.rule = VLX_RULE_SUBMANIFOLD};
    VLX_TRY(vlx_kernel_resolve(&region, dims, &kernel));
  }
  const size_t offset_bytes = vlx_kernel_offset_bytes(&kernel);
  params *self = vlx_draft_params(draft, sizeof *self + offset_bytes);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (params){.dims = dims, .region = region, .shape = kernel.shape, .bias = layer->bias};
  self->region.offsets = NULL;
  if (offset_bytes) memcpy(self->offsets, kernel.offsets, offset_bytes);
  draft->node.channels = layer->channels;
  draft->node.can_finish = true;
  const int32_t *tensor_stride =
      dense ? draft->node.dense.tensor_stride : draft->node.map->key.tensor_stride;
  for (int32_t axis = 0; axis < dims && region.direction == VLX_TRANSPOSED; axis++) {
    draft->node.stride_is_rounded |= tensor_stride[axis] % kernel.shape.stride[axis] != 0;
  }
  return dense ? vlx_dense_convolve(draft, &kernel.shape, &self->window)
               : describe_sparse(draft, &kernel);
}

static const vlx_op op = {.name = "conv", .load = load, .run = run};

vlx_value vlx_layer_conv(vlx_builder *builder, vlx_value in, const vlx_conv_layer *layer) {
  return vlx_builder_add(builder, &op, layer ? layer->name : NULL, &in, 1, describe, layer);
}
