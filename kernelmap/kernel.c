#include "kernelmap/kernel.h"

#include <string.h>

#include "core/axes.h"
#include "core/error.h"
#include "core/integer.h"

static vlx_status count_taps(const vlx_region *region, vlx_kernel_shape *shape) {
  int64_t taps = 1;
  for (int32_t axis = 0; axis < shape->dims && taps <= VLX_MAX_TAPS; axis++) {
    const int32_t size = shape->size[axis];
    VLX_REQUIRE(shape->form != VLX_REGION_CROSS || size % 2 == 1,
                "the size of axis %d is %d, but a cross needs odd sizes", axis, size);
    taps = shape->form == VLX_REGION_CUBE ? taps * size : taps + size - 1;
  }
  if (shape->form == VLX_REGION_CUSTOM) {
    VLX_REQUIRE(region->offsets && region->offset_count > 0, "a custom region needs offsets");
    taps = region->offset_count;
  }
  if (taps > VLX_MAX_TAPS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the kernel has more taps than the limit of %d", VLX_MAX_TAPS);
  }
  shape->taps = (int32_t)taps;
  return VLX_OK;
}

static vlx_status refuse_offset(int32_t axis) {
  return VLX_FAIL(VLX_ERROR_RANGE, "a kernel offset on axis %d does not fit int32", axis);
}

static vlx_status choose_padding(const vlx_region *region, vlx_kernel_shape *shape) {
  const bool submanifold = shape->rule == VLX_RULE_SUBMANIFOLD;
  const bool centres_odd = shape->rule == VLX_RULE_MINKOWSKI && region->padding.count == 0;
  for (int32_t axis = 0; axis < shape->dims; axis++) {
    if (submanifold) shape->stride[axis] = 1;
    if (!submanifold && !(centres_odd && shape->size[axis] % 2 == 1)) continue;
    const int64_t half = (int64_t)(shape->size[axis] / 2) * shape->dilation[axis];
    if (!vlx_fits_int32(half)) return refuse_offset(axis);
    shape->padding[axis] = shape->form == VLX_REGION_CUBE ? (int32_t)half : 0;
  }
  return VLX_OK;
}

vlx_status vlx_kernel_resolve(const vlx_region *region, int32_t dims, vlx_kernel *kernel) {
  VLX_REQUIRE(region, "the region is NULL");
  VLX_TRY(vlx_check_dims(dims));
  VLX_REQUIRE((unsigned)region->rule <= VLX_RULE_SUBMANIFOLD, "%d is not a rule", region->rule);
  VLX_REQUIRE((unsigned)region->shape <= VLX_REGION_CUSTOM, "%d is not a region shape",
              region->shape);
  VLX_REQUIRE((unsigned)region->direction <= VLX_INVERSE, "%d is not a direction",
              region->direction);
  const bool custom = region->shape == VLX_REGION_CUSTOM;
  VLX_REQUIRE(custom || !region->offsets, "the region has offsets, but its shape is not custom");
  *kernel = (vlx_kernel){.shape = {.dims = dims,
                                   .rule = (int32_t)region->rule,
                                   .form = (int32_t)region->shape,
                                   .direction = (int32_t)region->direction,
                                   .expand = region->expand && region->rule == VLX_RULE_MINKOWSKI},
                         .offsets = region->offsets};
  vlx_kernel_shape *shape = &kernel->shape;
  VLX_TRY(
      vlx_axes_resolve(custom ? &(vlx_axes){0} : &region->size, "size", dims, 1, 1, shape->size));
  VLX_TRY(vlx_axes_resolve(&region->stride, "stride", dims, 1, 1, shape->stride));
  VLX_TRY(vlx_axes_resolve(&region->dilation, "dilation", dims, 1, 1, shape->dilation));
  VLX_TRY(vlx_axes_resolve(&region->padding, "padding", dims, 0, 0, shape->padding));
  VLX_TRY(vlx_axes_resolve(&region->output_padding, "output padding", dims, 0, 0,
                           shape->output_padding));
  VLX_TRY(count_taps(region, shape));
  return choose_padding(region, shape);
}

vlx_status vlx_region_taps(const vlx_region *region, int32_t dims, int32_t *taps) {
  VLX_REQUIRE_POINTER(taps);
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(region, dims, &kernel));
  *taps = kernel.shape.taps;
  return VLX_OK;
}

int32_t vlx_kernel_first_axis_fastest(const vlx_kernel_shape *shape, int32_t index) {
  int32_t number = 0;
  for (int32_t axis = shape->dims - 1; axis >= 0; axis--) {
    number = number * shape->size[axis] + index % shape->size[axis];
    index /= shape->size[axis];
  }
  return number;
}

// Writes a tap's position before dilation and padding. `position` starts as zeros.
static void place_tap(const vlx_kernel *kernel, int32_t index, int32_t *position) {
  const vlx_kernel_shape *shape = &kernel->shape;
  if (shape->form == VLX_REGION_CUSTOM) {
    memcpy(position, kernel->offsets + (size_t)index * shape->dims, shape->dims * sizeof *position);
  } else if (shape->form == VLX_REGION_CUBE) {
    for (int32_t axis = shape->dims - 1; axis >= 0; axis--) {
      position[axis] = index % shape->size[axis];
      index /= shape->size[axis];
    }
  } else {
    int32_t axis = 0;
    while (index >= shape->size[axis]) index -= shape->size[axis++] - 1;
    position[axis] = index <= shape->size[axis] / 2 ? index : index - shape->size[axis];
  }
}

static int compare_taps(const vlx_tap *a, const vlx_tap *b) {
  for (int32_t axis = 0; axis < VLX_MAX_DIMS; axis++) {
    if (a->offset[axis] != b->offset[axis]) return a->offset[axis] < b->offset[axis] ? -1 : 1;
  }
  return 0;
}

// Shell sort, because qsort() may allocate.
static void sort_taps(vlx_tap *taps, int32_t count) {
  for (int32_t gap = count / 2; gap > 0; gap = gap == 2 ? 1 : gap * 5 / 11) {
    for (int32_t i = gap; i < count; i++) {
      const vlx_tap tap = taps[i];
      int32_t at = i;
      for (; at >= gap && compare_taps(&taps[at - gap], &tap) > 0; at -= gap) {
        taps[at] = taps[at - gap];
      }
      taps[at] = tap;
    }
  }
}

vlx_status vlx_kernel_list_taps(const vlx_kernel *kernel, vlx_tap *taps) {
  const vlx_kernel_shape *shape = &kernel->shape;
  const bool cube = shape->form == VLX_REGION_CUBE;
  for (int32_t index = 0; index < shape->taps; index++) {
    vlx_tap *tap = &taps[index];
    const bool reversed = cube && shape->rule == VLX_RULE_MINKOWSKI;
    *tap = (vlx_tap){.number = reversed ? vlx_kernel_first_axis_fastest(shape, index) : index};
    place_tap(kernel, index, tap->offset);
    for (int32_t axis = 0; axis < shape->dims; axis++) {
      const int64_t offset =
          (int64_t)tap->offset[axis] * shape->dilation[axis] - shape->padding[axis];
      if (!vlx_fits_int32(offset)) return refuse_offset(axis);
      tap->offset[axis] = (int32_t)offset;
    }
  }
  if (cube) return VLX_OK;
  sort_taps(taps, shape->taps);
  for (int32_t i = 1; i < shape->taps; i++) {
    VLX_REQUIRE(compare_taps(&taps[i - 1], &taps[i]) != 0,
                "offsets %d and %d of the custom region are equal",
                VLX_MIN(taps[i - 1].number, taps[i].number),
                VLX_MAX(taps[i - 1].number, taps[i].number));
  }
  return VLX_OK;
}

bool vlx_kernel_same_taps(const vlx_kernel_shape *a, const vlx_kernel_shape *b) {
  return a->dims == b->dims && a->taps == b->taps && a->form == b->form &&
         memcmp(a->size, b->size, sizeof a->size) == 0;
}

bool vlx_kernel_is_pointwise(const vlx_kernel_shape *shape) {
  bool pointwise = shape->taps == 1;
  for (int32_t axis = 0; axis < shape->dims; axis++) pointwise &= shape->stride[axis] == 1;
  return pointwise;
}

bool vlx_kernel_same_pairs(const vlx_kernel *a, const vlx_kernel *b) {
  const vlx_kernel_shape *first = &a->shape;
  const vlx_kernel_shape *second = &b->shape;
  return vlx_kernel_same_taps(first, second) && first->direction == second->direction &&
         memcmp(first->stride, second->stride, sizeof first->stride) == 0 &&
         memcmp(first->dilation, second->dilation, sizeof first->dilation) == 0 &&
         memcmp(first->padding, second->padding, sizeof first->padding) == 0 &&
         (!a->offsets || memcmp(a->offsets, b->offsets, vlx_kernel_offset_bytes(a)) == 0);
}
