#include "conv/groups.h"

#include "conv/layout.h"
#include "core/integer.h"
#include "features/matrices.h"
#include "features/reduce.h"

static int32_t group_count(const vlx_conv_options *options) { return VLX_MAX(options->groups, 1); }

vlx_status vlx_conv_resolve(const vlx_conv_options *options, vlx_kernel *kernel) {
  VLX_REQUIRE(options, "the convolution's options are NULL");
  VLX_TRY(vlx_kernel_resolve(&options->region, options->dims, kernel));
  VLX_TRY(vlx_check_channels(options->in_channels));
  VLX_TRY(vlx_check_channels(options->out_channels));
  VLX_REQUIRE(options->groups >= 0 && options->in_channels % group_count(options) == 0 &&
                  options->out_channels % group_count(options) == 0,
              "%d groups do not divide %d input and %d output channels", options->groups,
              options->in_channels, options->out_channels);
  return vlx_check_layout(options->layout);
}

// The tensor has all channels of one side, and one group's of the other.
static vlx_weight_view count_channels(const vlx_conv_options *options) {
  const bool transposed = options->layout == VLX_LAYOUT_TORCH_TRANSPOSED;
  return (vlx_weight_view){
      .in_channels = options->in_channels / (transposed ? 1 : group_count(options)),
      .out_channels = options->out_channels / (transposed ? group_count(options) : 1)};
}

int32_t vlx_conv_extents(const vlx_conv_options *options, const vlx_kernel_shape *shape,
                         int64_t *extents) {
  const vlx_weight_view whole = count_channels(options);
  return vlx_layout_extents(options->layout, shape, whole.in_channels, whole.out_channels, extents);
}

vlx_status vlx_conv_groups_make(const vlx_conv_options *options, const vlx_kernel *kernel,
                                vlx_tap *taps, int64_t *tap_starts, vlx_conv_groups *groups) {
  VLX_TRY(vlx_kernel_list_taps(kernel, taps));
  vlx_weight_view view = count_channels(options);
  view.data = options->kernel;
  view.taps = kernel->shape.taps;
  vlx_layout_view(options->layout, &kernel->shape, taps, tap_starts, &view);
  const int32_t count = group_count(options);
  view.in_channels = options->in_channels / count;
  view.out_channels = options->out_channels / count;
  const int64_t step = options->layout == VLX_LAYOUT_TORCH_TRANSPOSED
                           ? view.in_channels * view.in_step
                           : view.out_channels * view.out_step;
  const bool depthwise = count > 1 && view.in_channels == 1 && view.out_channels == 1;
  if (depthwise) {
    view.out_channels = count;
    view.out_step = step;
  }
  *groups = (vlx_conv_groups){depthwise ? 1 : count, depthwise, step, view};
  return VLX_OK;
}

static vlx_status convolve_depthwise(vlx_manager *manager, const vlx_pairing *pairing,
                                     const vlx_weight_view *kernel, vlx_rows in,
                                     const vlx_epilogue *epilogue, vlx_rows out) {
  const vlx_route *route = NULL;
  VLX_TRY(vlx_route_of_pairing(manager, pairing, in.order, out.order, &route));
  vlx_reduce_job job = vlx_reduce_job_over(route, in, out);
  job.kernel = kernel;
  job.epilogue = *epilogue;
  return manager->queue.backend->routes->reduce(&manager->queue, &job);
}

vlx_status vlx_convolve_groups(vlx_manager *manager, const vlx_pairing *pairing,
                               const vlx_conv_groups *groups, void *const *packed, vlx_rows in,
                               const vlx_epilogue *epilogue, vlx_rows out) {
  if (groups->depthwise)
    return convolve_depthwise(manager, pairing, &groups->view, in, epilogue, out);
  const vlx_queue *queue = &manager->queue;
  const vlx_feature_ops *ops = queue->backend->features;
  const int32_t inputs = groups->view.in_channels;
  const int32_t outputs = groups->view.out_channels;
  for (int32_t group = 0; group < groups->count; group++) {
    const int32_t first = group * outputs;
    const vlx_rows from = vlx_columns_of(in, group * inputs, inputs);
    const vlx_rows to = vlx_columns_of(out, first, outputs);
    const vlx_epilogue last = {epilogue->scale ? epilogue->scale + first : NULL,
                               epilogue->scale ? epilogue->shift + first : NULL,
                               vlx_columns_of(epilogue->residual, first, outputs),
                               epilogue->activation};
    const vlx_weight_view view = packed ? groups->view : vlx_group_view(groups, group);
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(vlx_arena_close(queue->arena, scope,
                            packed
                                ? ops->convolve(queue, pairing, packed[group], &from, &last, &to)
                                : ops->convolve_plain(queue, pairing, &view, &from, &last, &to)));
  }
  return VLX_OK;
}

vlx_status vlx_check_kernel_map(const vlx_kernel_map *map, const vlx_kernel *kernel) {
  VLX_REQUIRE(map, "the kernel map is NULL");
  VLX_REQUIRE(kernel->shape.direction == VLX_INVERSE
                  ? vlx_kernel_same_taps(&kernel->shape, &map->kernel.shape)
                  : vlx_kernel_same_pairs(kernel, &map->kernel),
              "the kernel map's region (%d taps) is not the convolution's (%d taps)",
              map->kernel.shape.taps, kernel->shape.taps);
  return VLX_OK;
}

vlx_status vlx_take_on_map(const vlx_manager *manager, const vlx_map *map, const vlx_matrix *matrix,
                           const char *name, int32_t channels, vlx_argument *argument) {
  VLX_TRY(vlx_take_matrix(manager, matrix, name, map->set.rows.capacity, channels, argument));
  argument->rows.order = map->set.caller_rows;
  return VLX_OK;
}
