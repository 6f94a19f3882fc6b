// Convolution by packed weights.
#include "conv/conv.h"

#include <string.h>

#include "conv/affine.h"
#include "core/integer.h"
#include "features/matrices.h"

static vlx_status pack(vlx_conv *conv, const vlx_conv_options *options, int64_t *tap_starts) {
  const vlx_context *context = conv->context;
  vlx_conv_groups *groups = &conv->groups;
  vlx_tap *taps = vlx_allocate(&context->allocator, conv->kernel.shape.taps * sizeof *taps);
  if (!taps) return VLX_ERROR_MEMORY;
  const vlx_status status = vlx_conv_groups_make(options, &conv->kernel, taps, tap_starts, groups);
  vlx_release(&context->allocator, taps);
  VLX_TRY(status);
  if (groups->depthwise) {
    const size_t bytes = sizeof(float) * groups->view.taps * conv->out_channels;
    VLX_TRY(context->backend.upload(context, options->kernel, bytes, &conv->blocks[0]));
    groups->view.data = conv->blocks[0];
    return VLX_OK;
  }
  for (int32_t group = 0; group < groups->count; group++) {
    const vlx_weight_view view = vlx_group_view(groups, group);
    VLX_TRY(context->backend.features->pack(context, &view, &conv->blocks[group]));
  }
  groups->view.data = NULL;
  return VLX_OK;
}

vlx_status vlx_conv_create(const vlx_context *context, const vlx_conv_options *options,
                           vlx_conv **conv) {
  VLX_REQUIRE_POINTER(conv);
  *conv = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(options);
  vlx_kernel kernel;
  VLX_TRY(vlx_conv_resolve(options, &kernel));
  VLX_REQUIRE((unsigned)options->activation <= VLX_RELU,
              "%d is not an activation that a convolution applies; use vlx_activate()",
              options->activation);
  VLX_REQUIRE_POINTER(options->kernel);

  const int32_t blocks = VLX_MAX(options->groups, 1);
  const size_t offset_bytes = vlx_kernel_offset_bytes(&kernel);
  vlx_conv *self = vlx_allocate_zeroed(
      &context->allocator,
      sizeof *self + blocks * sizeof(void *) + kernel.shape.taps * sizeof(int64_t) + offset_bytes);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (vlx_conv){.context = context,
                     .kernel = kernel,
                     .in_channels = options->in_channels,
                     .out_channels = options->out_channels,
                     .activation = options->activation};
  int64_t *tap_starts = (int64_t *)&self->blocks[blocks];
  if (offset_bytes)
    self->kernel.offsets = memcpy(tap_starts + kernel.shape.taps, kernel.offsets, offset_bytes);
  vlx_status status =
      vlx_affine_create(context, self->out_channels, options->bias, &options->norm, &self->affine);
  if (status == VLX_OK) status = pack(self, options, tap_starts);
  if (status == VLX_OK) {
    *conv = self;
  } else {
    vlx_conv_destroy(self);
  }
  return status;
}

void vlx_conv_destroy(vlx_conv *conv) {
  if (!conv) return;
  const vlx_context *context = conv->context;
  for (int32_t i = 0; i < conv->groups.count; i++)
    context->backend.release(context, conv->blocks[i]);
  context->backend.release(context, conv->affine);
  vlx_release(&context->allocator, conv);
}

vlx_status vlx_conv_apply(const vlx_conv *conv, vlx_manager *manager, const vlx_pairing *pairing,
                          vlx_rows in, vlx_rows residual, vlx_rows out) {
  const vlx_epilogue epilogue = {conv->affine, conv->affine + conv->out_channels, residual,
                                 conv->activation};
  return vlx_convolve_groups(manager, pairing, &conv->groups, conv->blocks, in, &epilogue, out);
}

// A failure in a later group must not find the residual overwritten by the earlier ones.
static vlx_status apply_and_copy(const vlx_conv *conv, const vlx_kernel_map *kernel_map,
                                 vlx_rows in, vlx_rows out) {
  vlx_manager *manager = kernel_map->manager;
  const vlx_count rows = kernel_map->out->set.rows;
  const vlx_rows sums = vlx_scratch_rows(&manager->queue, rows, out.channels);
  VLX_TRY(manager->queue.arena->status);
  VLX_TRY(vlx_conv_apply(conv, manager, &kernel_map->pairing, in, out, sums));
  return vlx_copy_rows(&manager->queue, rows, sums, out);
}

vlx_status vlx_conv_run(const vlx_conv *conv, const vlx_kernel_map *kernel_map,
                        const vlx_matrix *in, const vlx_matrix *residual, const vlx_matrix *out) {
  VLX_REQUIRE_POINTER(conv);
  VLX_REQUIRE_POINTER(kernel_map);
  vlx_manager *manager = kernel_map->manager;
  VLX_REQUIRE(manager->queue.context == conv->context,
              "the convolution and the kernel map belong to different contexts");
  VLX_TRY(vlx_check_kernel_map(kernel_map, &conv->kernel));
  vlx_argument from;
  vlx_argument to;
  vlx_argument added = {0};
  VLX_TRY(vlx_take_on_map(manager, kernel_map->in, in, "input", conv->in_channels, &from));
  VLX_TRY(vlx_take_on_map(manager, kernel_map->out, out, "output", conv->out_channels, &to));
  if (residual)
    VLX_TRY(vlx_take_on_map(manager, kernel_map->out, residual, "residual", conv->out_channels,
                            &added));
  VLX_TRY(vlx_check_apart(&to, &from));
  VLX_TRY(vlx_check_same_or_apart(&added, &to));
  const vlx_call call = vlx_call_begin(manager);
  if (conv->groups.count > 1 && residual && residual->data == out->data)
    return vlx_call_end(&call, apply_and_copy(conv, kernel_map, from.rows, to.rows));
  return vlx_call_end(
      &call, vlx_conv_apply(conv, manager, &kernel_map->pairing, from.rows, added.rows, to.rows));
}

vlx_status vlx_context_measure_peak(const vlx_context *context, double *gflops) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(gflops);
  return context->backend.features->measure_peak(context, gflops);
}
