// A region, checked and with every default filled in.
#ifndef VOXLACE_KERNELMAP_KERNEL_H
#define VOXLACE_KERNELMAP_KERNEL_H

#include "voxlace/kernel_map.h"

// No padding and no unset bytes, so that it can be part of a cache key.
typedef struct vlx_kernel_shape {
  int32_t dims;
  int32_t taps;
  int32_t rule;       // vlx_rule
  int32_t form;       // vlx_region_shape
  int32_t direction;  // vlx_direction
  int32_t expand;
  int32_t size[VLX_MAX_DIMS];
  int32_t stride[VLX_MAX_DIMS];
  int32_t dilation[VLX_MAX_DIMS];
  int32_t padding[VLX_MAX_DIMS];
  int32_t output_padding[VLX_MAX_DIMS];
} vlx_kernel_shape;

typedef struct vlx_kernel {
  vlx_kernel_shape shape;
  const int32_t *offsets;  // Of a custom region, [taps, dims]. Borrowed.
} vlx_kernel;

typedef struct vlx_tap {
  int32_t offset[VLX_MAX_DIMS];  // Dilated, less the padding.
  int32_t number;                // By which callers know the tap.
} vlx_tap;

vlx_status vlx_kernel_resolve(const vlx_region *region, int32_t dims, vlx_kernel *kernel);

// Writes `taps` [kernel->shape.taps] in the order of summation: by ascending offset.
vlx_status vlx_kernel_list_taps(const vlx_kernel *kernel, vlx_tap *taps);

// For a cube: where the tap at `index` in the order of summation stands if the first axis runs
// fastest, rather than the last.
int32_t vlx_kernel_first_axis_fastest(const vlx_kernel_shape *shape, int32_t index);

// One tap and no stride. The libraries turn such a layer into a plain matrix product.
bool vlx_kernel_is_pointwise(const vlx_kernel_shape *shape);

// Whether the two pair the same rows by the same taps, given the maps.
bool vlx_kernel_same_pairs(const vlx_kernel *a, const vlx_kernel *b);

// Whether weights for the one fit the other.
bool vlx_kernel_same_taps(const vlx_kernel_shape *a, const vlx_kernel_shape *b);

static inline size_t vlx_kernel_offset_bytes(const vlx_kernel *kernel) {
  return kernel->offsets ? (size_t)kernel->shape.taps * kernel->shape.dims * sizeof(int32_t) : 0;
}

#endif
