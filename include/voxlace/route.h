// Routes: which input rows reach each output row. Pooling, broadcasting, pruning, unions,
// interpolation and tensor fields are each a route, and vlx_reduce() over it:
//
//   pooling, transposed pooling   vlx_route_pool()
//   global pooling                vlx_route_global()
//   broadcast                     its reverse; vlx_combine() adds or multiplies in the same pass
//   pruning                       vlx_map_prune() or vlx_map_top_k(), then vlx_route_between()
//   union, arithmetic             vlx_map_union(), vlx_route_between(), then vlx_combine()
//   voxels to points              vlx_route_points() or vlx_route_index()
//   points to voxels              the reverse of either
//
// Rows are taken in ascending order of their coordinates, and points in their own order, so no
// thread count, device or numbering of a map's rows changes a bit.
#ifndef VOXLACE_ROUTE_H
#define VOXLACE_ROUTE_H

#include "voxlace/kernel_map.h"

// Owned by its manager, and valid until that is reset. Calls on it borrow the manager's arena.
typedef struct vlx_route vlx_route;

// Each row of `out` takes the rows of `in` that `region` pairs it with; vlx_region_output() gives
// the usual `out`. Under MinkowskiEngine's rule, a cube without padding or dilation whose size
// equals its stride covers the stride's cell, even for odd sizes. Cached.
VLX_API vlx_status vlx_route_pool(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                                  const vlx_region *region, const vlx_route **route);

// Each row of `out` takes the row of `in` that has its coordinates, if there is one. Cached.
VLX_API vlx_status vlx_route_between(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                                     const vlx_route **route);

// Writes to `origin` the map that has the row (batch, 0 ... 0) for each batch index in `in`. Each
// of those takes the rows of its batch. Maps that are strides of one map share their origin.
// Cached. `origin` may be `in`, or NULL.
VLX_API vlx_status vlx_route_global(vlx_manager *manager, const vlx_key *in, vlx_key *origin,
                                    const vlx_route **route);

typedef enum vlx_sampling {
  VLX_SAMPLE_CELL = 0,  // The row whose cell holds the point.
  VLX_SAMPLE_LINEAR,    // Multilinear over the 2^dims rows around it; absent ones count as zero.
} vlx_sampling;

// From the rows of `in` to `points` [count, 1 + dims]: a batch index, then a position in cells of
// tensor stride 1. A point that is not finite takes no row.
VLX_API vlx_status vlx_route_points(vlx_manager *manager, const vlx_key *in, const float *points,
                                    int32_t count, vlx_sampling sampling, const vlx_route **route);

// Output row i takes input row index[i], or none for -1. `index` is [count], such as an
// `inverse_map` or a `point_to_voxel`, and is copied.
VLX_API vlx_status vlx_route_index(vlx_manager *manager, const int32_t *index, int32_t count,
                                   int32_t in_rows, const vlx_route **route);

// The same links, from the outputs to the inputs. Cached.
VLX_API vlx_status vlx_route_reverse(const vlx_route *route, const vlx_route **reversed);

typedef struct vlx_route_info {
  int32_t in_rows;
  int32_t out_rows;
} vlx_route_info;

VLX_API vlx_status vlx_route_describe(const vlx_route *route, vlx_route_info *info);

// Each row of `out` becomes the sum, mean or maximum of the rows that it takes, or zeros if it
// takes none. NaN is the highest value. A route with linear sampling only sums. `in` and `out`
// share no element.
VLX_API vlx_status vlx_reduce(const vlx_route *route, vlx_reduction reduction, const vlx_matrix *in,
                              const vlx_matrix *out);

// Like every backward function, overwrites its results. A maximum's gradient goes to the first row
// that has it; only a maximum reads `in`, which may otherwise be NULL.
VLX_API vlx_status vlx_reduce_backward(const vlx_route *route, vlx_reduction reduction,
                                       const vlx_matrix *in, const vlx_matrix *out_gradient,
                                       const vlx_matrix *in_gradient);

#endif
