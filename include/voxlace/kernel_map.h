// Kernel regions, the maps that they reach, and the kernel maps that pair two maps' rows.
#ifndef VOXLACE_KERNEL_MAP_H
#define VOXLACE_KERNEL_MAP_H

#include "voxlace/coords.h"

#define VLX_MAX_TAPS 65536

// With size k, stride s, dilation d and padding p, tap r = 0 ... k-1 of an axis pairs:
typedef enum vlx_rule {
  // in = out + (r d - p) t, where t is the finer map's tensor stride. By default odd sizes are
  // centred and even ones have p = 0. Taps are numbered with the first axis fastest.
  VLX_RULE_MINKOWSKI = 0,
  // in = out s + r d - p, with p = 0 by default. Taps are numbered with the last axis fastest.
  VLX_RULE_SPCONV,
  // spconv's rule with the outputs on the inputs: s = 1 and p = (k / 2) d, whatever is given.
  VLX_RULE_SUBMANIFOLD,
} vlx_rule;

typedef enum vlx_region_shape {
  VLX_REGION_CUBE = 0,
  // Odd sizes. Taps: the centre, then for each axis +1 ... +k/2, -k/2 ... -1, times the dilation.
  VLX_REGION_CROSS,
  // Taps: `offsets` times the dilation.
  VLX_REGION_CUSTOM,
} vlx_region_shape;

typedef enum vlx_direction {
  VLX_FORWARD = 0,
  VLX_TRANSPOSED,  // `in` and `out` trade places in the rule; the tap numbers stay.
  VLX_INVERSE,     // The pairs of the region that made the input map, swapped. Give its size only.
} vlx_direction;

// Zero selects the default of every field: a cube of size 1, stride 1 and dilation 1.
typedef struct vlx_region {
  vlx_rule rule;
  vlx_direction direction;
  vlx_axes size;
  vlx_axes stride;
  vlx_axes dilation;
  vlx_axes padding;         // Subtracted from the offsets of every shape.
  vlx_axes output_padding;  // Added to the spatial shape of a transposed spconv region's output.
  bool expand;              // MinkowskiEngine's expand_coordinates, or its generative layers.
  vlx_region_shape shape;
  int32_t offset_count;
  const int32_t *offsets;  // [offset_count, dims], distinct.
} vlx_region;

// The number of taps that `region` has in `dims` dimensions.
VLX_API vlx_status vlx_region_taps(const vlx_region *region, int32_t dims, int32_t *taps);

// The map onto which a convolution over `region` writes:
//   submanifold              the input
//   inverse                  the input's parent
//   spconv, or `expand`      every point that an input reaches; for spconv, only those inside the
//                            output's spatial shape, if the input has one
//   Minkowski, forward       vlx_map_stride()
//   Minkowski, transposed    the nearest ancestor of tensor stride t / s, else the map of that
//                            stride with id "", else every point that an input reaches
// Cached; `created`, if not NULL, tells whether this call made the map. `out` may be `in`.
VLX_API vlx_status vlx_region_output(vlx_manager *manager, const vlx_key *in,
                                     const vlx_region *region, vlx_key *out, bool *created);

// Owned by its manager, and valid until that is reset.
typedef struct vlx_kernel_map vlx_kernel_map;

// The kernel map between any two maps of equal dimensions. Cached under both and the whole region.
VLX_API vlx_status vlx_kernel_map_get(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                                      const vlx_region *region, const vlx_kernel_map **kernel_map);

typedef struct vlx_kernel_map_info {
  int32_t taps;
  int32_t in_rows;
  int32_t out_rows;
  int64_t pairs;
} vlx_kernel_map_info;

VLX_API vlx_status vlx_kernel_map_describe(const vlx_kernel_map *kernel_map,
                                           vlx_kernel_map_info *info);

// Tap k pairs in_rows[i] with out_rows[i] for i in [starts[k], starts[k + 1]), in ascending order
// of their coordinates. Writes `starts` [taps + 1], and `in_rows` and `out_rows` [pairs].
VLX_API vlx_status vlx_kernel_map_pairs(const vlx_kernel_map *kernel_map, int64_t *starts,
                                        int32_t *in_rows, int32_t *out_rows);

#endif
