#include "net/reach.h"

#include "core/integer.h"
#include "kernelmap/output.h"

bool vlx_reach_in_place(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  (void)node, (void)in;
  *span = (vlx_span){0};
  return true;
}

int64_t vlx_cell_width(const vlx_node *node, int32_t axis) {
  return node->on_points ? 1 : node->map->key.tensor_stride[axis];
}

// Input cells per unit of a coordinate.
static int64_t scale_of(const vlx_map *map, int32_t axis) {
  return map->key.tensor_stride[axis] / map->set.unit[axis];
}

// The lowest and the highest tap, before dilation and padding.
static void find_ends(const vlx_kernel *kernel, int32_t axis, int64_t ends[2]) {
  const vlx_kernel_shape *shape = &kernel->shape;
  ends[0] = shape->form == VLX_REGION_CROSS ? -(shape->size[axis] / 2) : 0;
  ends[1] = ends[0] + shape->size[axis] - 1;
  for (int32_t tap = 0; shape->form == VLX_REGION_CUSTOM && tap < shape->taps; tap++) {
    const int64_t offset = kernel->offsets[tap * shape->dims + axis];
    if (tap == 0 || offset < ends[0]) ends[0] = offset;
    if (tap == 0 || offset > ends[1]) ends[1] = offset;
  }
}

bool vlx_reach_of_kernel(const vlx_node *node, const vlx_node *in, vlx_kernel kernel,
                         vlx_span *span) {
  if (node->on_points) return vlx_reach_in_place(node, in, span);
  const vlx_kernel given = kernel;
  if (given.shape.direction == VLX_INVERSE && vlx_kernel_invert(in->map, &given, &kernel) != VLX_OK)
    return false;
  const vlx_kernel_shape *shape = &kernel.shape;
  const bool forward = shape->direction == VLX_FORWARD;
  const bool minkowski = shape->rule == VLX_RULE_MINKOWSKI;
  const vlx_map *fine = forward ? in->map : node->map;
  const vlx_map *coarse = forward ? node->map : in->map;
  for (int32_t axis = 0; axis < shape->dims; axis++) {
    // Between maps that count in unlike units, pairs drift apart with their distance from 0.
    const int64_t scale = scale_of(fine, axis);
    if (scale_of(coarse, axis) != scale * (minkowski ? 1 : shape->stride[axis])) return false;
    const int64_t step = scale * (minkowski ? fine->key.tensor_stride[axis] : 1);
    int64_t ends[2];
    find_ends(&kernel, axis, ends);
    for (int i = 0; i < 2; i++) {
      const int64_t offset = ends[i] * shape->dilation[axis] - shape->padding[axis];
      if (__builtin_mul_overflow(offset, step, &ends[i]) || !vlx_fits_int32(ends[i])) return false;
    }
    span->first[axis] = forward ? ends[0] : -ends[1];
    span->last[axis] = forward ? ends[1] : -ends[0];
  }
  return true;
}
