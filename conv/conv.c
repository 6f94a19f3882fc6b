#include "conv/conv.h"

#include <string.h>

#include "conv/affine.h"
#include "conv/layout.h"
#include "core/context.h"
#include "core/error.h"
#include "kernelmap/kernel_map.h"

vlx_status vlx_check_channels(int32_t channels) {
  VLX_REQUIRE(channels >= 1, "the channel count is %d; it must be at least 1", channels);
  if (channels <= VLX_MAX_CHANNELS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%d channels pass the limit of %d", channels, VLX_MAX_CHANNELS);
}

vlx_status vlx_check_activation(vlx_activation activation) {
  VLX_REQUIRE((unsigned)activation <= VLX_RELU, "%d is not an activation", activation);
  return VLX_OK;
}

static vlx_status pack(vlx_conv *conv, const vlx_conv_options *options) {
  const vlx_context *context = conv->context;
  const vlx_kernel_shape *shape = &conv->kernel.shape;
  int64_t *tap_starts =
      vlx_allocate(&context->allocator, shape->taps * (sizeof(int64_t) + sizeof(vlx_tap)));
  if (!tap_starts) return VLX_ERROR_MEMORY;
  vlx_tap *taps = (vlx_tap *)(tap_starts + shape->taps);
  vlx_status status = vlx_kernel_list_taps(&conv->kernel, taps);
  if (status == VLX_OK) {
    vlx_weight_view view = {.data = options->kernel,
                            .taps = shape->taps,
                            .in_channels = conv->in_channels,
                            .out_channels = conv->out_channels};
    vlx_layout_view(options->layout, shape, taps, tap_starts, &view);
    status = context->backend.features->pack(context, &view, &conv->packed);
  }
  vlx_release(&context->allocator, tap_starts);
  return status;
}

vlx_status vlx_conv_create(const vlx_context *context, const vlx_conv_options *options,
                           vlx_conv **conv) {
  VLX_REQUIRE_POINTER(conv);
  *conv = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(options);
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(&options->region, options->dims, &kernel));
  VLX_TRY(vlx_check_channels(options->in_channels));
  VLX_TRY(vlx_check_channels(options->out_channels));
  VLX_TRY(vlx_check_layout(options->layout));
  VLX_TRY(vlx_check_activation(options->activation));
  VLX_REQUIRE_POINTER(options->kernel);

  const size_t offset_bytes = vlx_kernel_offset_bytes(&kernel);
  vlx_conv *self = vlx_allocate(&context->allocator, sizeof *self + offset_bytes);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (vlx_conv){.context = context,
                     .kernel = kernel,
                     .in_channels = options->in_channels,
                     .out_channels = options->out_channels,
                     .activation = options->activation};
  if (offset_bytes) self->kernel.offsets = memcpy(self->offsets, kernel.offsets, offset_bytes);
  vlx_status status =
      vlx_affine_create(context, self->out_channels, options->bias, &options->norm, &self->affine);
  if (status == VLX_OK) status = pack(self, options);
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
  context->backend.release(context, conv->packed);
  context->backend.release(context, conv->affine);
  vlx_release(&context->allocator, conv);
}

vlx_status vlx_conv_apply(const vlx_conv *conv, const vlx_queue *queue, const vlx_pairing *pairing,
                          vlx_rows in, vlx_rows residual, vlx_rows out) {
  const vlx_epilogue epilogue = {conv->affine, conv->affine + conv->out_channels, residual,
                                 conv->activation};
  const vlx_scope scope = vlx_arena_open(queue->arena);
  return vlx_arena_close(
      queue->arena, scope,
      queue->backend->features->convolve(queue, pairing, conv->packed, &in, &epilogue, &out));
}

vlx_status vlx_matrix_view(const vlx_matrix *matrix, const char *name, int32_t rows,
                           int32_t channels, vlx_rows *view) {
  VLX_REQUIRE(matrix, "the %s is NULL", name);
  VLX_REQUIRE(matrix->rows == rows, "the %s has %d rows, but its map has %d", name, matrix->rows,
              rows);
  VLX_REQUIRE(matrix->channels == channels, "the %s has %d channels, but %d are needed", name,
              matrix->channels, channels);
  VLX_REQUIRE(matrix->data || rows == 0, "the %s's data is NULL", name);
  VLX_REQUIRE(matrix->pitch == 0 || (matrix->pitch >= channels && matrix->pitch <= INT32_MAX),
              "the %s has a pitch of %lld for %d channels", name, (long long)matrix->pitch,
              channels);
  *view = (vlx_rows){matrix->data, channels, matrix->pitch ? matrix->pitch : channels, NULL};
  return VLX_OK;
}

// Views of different columns of one matrix interleave, but share nothing.
static bool share_elements(vlx_rows a, int32_t a_rows, vlx_rows b, int32_t b_rows) {
  if (!a.data || a_rows == 0 || b_rows == 0) return false;
  const int64_t gap = (int64_t)((uintptr_t)b.data - (uintptr_t)a.data) / (int64_t)sizeof(float);
  if (gap >= (a_rows - 1) * a.pitch + a.channels || -gap >= (b_rows - 1) * b.pitch + b.channels) {
    return false;
  }
  if (a.pitch != b.pitch) return true;
  const int64_t column = (gap % a.pitch + a.pitch) % a.pitch;
  return column < a.channels || column + b.channels > a.pitch;
}

vlx_status vlx_conv_run(const vlx_conv *conv, const vlx_kernel_map *kernel_map,
                        const vlx_matrix *in, const vlx_matrix *residual, const vlx_matrix *out) {
  VLX_REQUIRE_POINTER(conv);
  VLX_REQUIRE_POINTER(kernel_map);
  const vlx_queue *queue = &kernel_map->manager->queue;
  VLX_REQUIRE(queue->context == conv->context,
              "the convolution and the kernel map belong to different contexts");
  VLX_REQUIRE(conv->kernel.shape.direction == VLX_INVERSE
                  ? vlx_kernel_same_taps(&conv->kernel.shape, &kernel_map->kernel.shape)
                  : vlx_kernel_same_pairs(&conv->kernel, &kernel_map->kernel),
              "the kernel map's region (%d taps) is not the convolution's (%d taps)",
              kernel_map->kernel.shape.taps, conv->kernel.shape.taps);
  int32_t in_rows = 0;
  int32_t out_rows = 0;
  VLX_TRY(vlx_count_read(queue, kernel_map->pairing.in_rows, &in_rows));
  VLX_TRY(vlx_count_read(queue, kernel_map->pairing.out_rows, &out_rows));
  vlx_rows from;
  vlx_rows to;
  vlx_rows added = {0};
  VLX_TRY(vlx_matrix_view(in, "input", in_rows, conv->in_channels, &from));
  VLX_TRY(vlx_matrix_view(out, "output", out_rows, conv->out_channels, &to));
  if (residual) VLX_TRY(vlx_matrix_view(residual, "residual", out_rows, to.channels, &added));
  VLX_REQUIRE(!share_elements(from, in_rows, to, out_rows), "the output overlaps the input");
  VLX_REQUIRE((added.data == to.data && added.pitch == to.pitch) ||
                  !share_elements(added, out_rows, to, out_rows),
              "the residual overlaps the output without being the same matrix");
  VLX_REQUIRE_ON_DEVICE(conv->context, in->data);
  VLX_REQUIRE_ON_DEVICE(conv->context, out->data);
  if (residual) VLX_REQUIRE_ON_DEVICE(conv->context, residual->data);
  from.order = kernel_map->in->set.caller_rows;
  to.order = added.order = kernel_map->out->set.caller_rows;
  return vlx_conv_apply(conv, queue, &kernel_map->pairing, from, added, to);
}

vlx_status vlx_context_measure_peak(const vlx_context *context, double *gflops) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(gflops);
  return context->backend.features->measure_peak(context, gflops);
}
