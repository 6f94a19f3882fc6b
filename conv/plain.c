#include "conv/plain.h"

#include "features/matrices.h"

vlx_status vlx_plain_conv_make(const vlx_conv_options *options, const vlx_kernel *kernel,
                               const vlx_kernel_map *map, vlx_plain_conv *conv) {
  vlx_arena *arena = &map->manager->arena;
  vlx_tap *taps = VLX_HOST_SCRATCH(arena, vlx_tap, kernel->shape.taps);
  int64_t *tap_starts = VLX_HOST_SCRATCH(arena, int64_t, kernel->shape.taps);
  VLX_TRY(arena->status);
  *conv = (vlx_plain_conv){.map = map, .bias = options->bias};
  return vlx_conv_groups_make(options, kernel, taps, tap_starts, &conv->groups);
}

vlx_status vlx_plain_conv_apply(const vlx_plain_conv *conv, vlx_rows in, vlx_rows out) {
  const vlx_epilogue epilogue = {.residual = vlx_repeated_row(conv->bias, out.channels)};
  return vlx_convolve_groups(conv->map->manager, &conv->map->pairing, &conv->groups, NULL, in,
                             &epilogue, out);
}

// A convolution too: over the pairs swapped, by each tap's matrix transposed.
vlx_status vlx_plain_conv_input_gradient(const vlx_plain_conv *conv, vlx_rows out_gradient,
                                         vlx_rows added, vlx_rows in_gradient) {
  const vlx_kernel_map *back = NULL;
  VLX_TRY(vlx_kernel_map_reversed(conv->map, &back));
  vlx_conv_groups groups = conv->groups;
  if (!groups.depthwise) {
    groups.view.in_channels = conv->groups.view.out_channels;
    groups.view.out_channels = conv->groups.view.in_channels;
    groups.view.in_step = conv->groups.view.out_step;
    groups.view.out_step = conv->groups.view.in_step;
  }
  return vlx_convolve_groups(back->manager, &back->pairing, &groups, NULL, out_gradient,
                             &(vlx_epilogue){.residual = added}, in_gradient);
}

vlx_status vlx_plain_conv_kernel_gradient(const vlx_plain_conv *conv, vlx_rows in,
                                          vlx_rows out_gradient, float *gradient) {
  const vlx_queue *queue = &conv->map->manager->queue;
  const vlx_conv_groups *groups = &conv->groups;
  const int32_t inputs = in.channels / groups->count;
  const int32_t outputs = out_gradient.channels / groups->count;
  for (int32_t group = 0; group < groups->count; group++) {
    vlx_kernel_gradient_job job = {conv->map->pairing, vlx_columns_of(in, group * inputs, inputs),
                                   vlx_columns_of(out_gradient, group * outputs, outputs),
                                   groups->depthwise, .layout = groups->view};
    job.gradient = gradient + group * groups->step;
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(vlx_arena_close(queue->arena, scope,
                            queue->backend->features->kernel_gradient(queue, &job)));
  }
  return VLX_OK;
}

static vlx_status check(const vlx_conv_options *options, const vlx_kernel_map *map,
                        vlx_kernel *kernel) {
  VLX_TRY(vlx_conv_resolve(options, kernel));
  VLX_TRY(vlx_check_kernel_map(map, kernel));
  VLX_REQUIRE(options->kernel, "the kernel is NULL");
  VLX_REQUIRE(!options->norm.mean && options->activation == VLX_IDENTITY,
              "only vlx_conv_create() takes a norm or an activation");
  VLX_REQUIRE_ON_DEVICE(map->manager->queue.context, options->kernel);
  VLX_REQUIRE_ON_DEVICE(map->manager->queue.context, options->bias);
  return VLX_OK;
}

vlx_status vlx_conv_forward(const vlx_conv_options *options, const vlx_kernel_map *kernel_map,
                            const vlx_matrix *in, const vlx_matrix *out) {
  vlx_kernel kernel;
  VLX_TRY(check(options, kernel_map, &kernel));
  vlx_manager *manager = kernel_map->manager;
  vlx_argument from;
  vlx_argument to;
  VLX_TRY(vlx_take_on_map(manager, kernel_map->in, in, "input", options->in_channels, &from));
  VLX_TRY(vlx_take_on_map(manager, kernel_map->out, out, "output", options->out_channels, &to));
  VLX_TRY(vlx_check_apart(&to, &from));
  const vlx_call call = vlx_call_begin(manager);
  vlx_plain_conv conv;
  vlx_status status = vlx_plain_conv_make(options, &kernel, kernel_map, &conv);
  if (status == VLX_OK) status = vlx_plain_conv_apply(&conv, from.rows, to.rows);
  return vlx_call_end(&call, status);
}

static vlx_status write_gradients(const vlx_plain_conv *conv, const vlx_backward_arguments *given,
                                  const vlx_conv_gradients *gradients) {
  const vlx_argument *out = &given->out_gradient;
  if (gradients->kernel)
    VLX_TRY(vlx_plain_conv_kernel_gradient(conv, given->in.rows, out->rows, gradients->kernel));
  if (gradients->bias)
    VLX_TRY(vlx_sum_columns(&conv->map->manager->queue, out->count, out->rows, gradients->bias));
  if (!gradients->in) return VLX_OK;
  return vlx_plain_conv_input_gradient(conv, out->rows, (vlx_rows){0}, given->in_gradient.rows);
}

vlx_status vlx_conv_backward(const vlx_conv_options *options, const vlx_kernel_map *kernel_map,
                             const vlx_matrix *in, const vlx_matrix *out_gradient,
                             const vlx_conv_gradients *gradients) {
  vlx_kernel kernel;
  VLX_TRY(check(options, kernel_map, &kernel));
  VLX_REQUIRE_POINTER(gradients);
  vlx_manager *manager = kernel_map->manager;
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, gradients->kernel);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, gradients->bias);
  vlx_backward_arguments given = {0};
  VLX_TRY(vlx_take_on_map(manager, kernel_map->out, out_gradient, "output's gradient",
                          options->out_channels, &given.out_gradient));
  if (gradients->kernel)
    VLX_TRY(vlx_take_on_map(manager, kernel_map->in, in, "input", options->in_channels, &given.in));
  if (gradients->in) {
    VLX_TRY(vlx_take_on_map(manager, kernel_map->in, gradients->in, "input's gradient",
                            options->in_channels, &given.in_gradient));
    VLX_TRY(vlx_check_apart(&given.in_gradient, &given.out_gradient));
  }
  const vlx_call call = vlx_call_begin(manager);
  vlx_plain_conv conv;
  vlx_status status = vlx_plain_conv_make(options, &kernel, kernel_map, &conv);
  if (status == VLX_OK) status = write_gradients(&conv, &given, gradients);
  return vlx_call_end(&call, status);
}
