// How the primitives of gpu/coords/ make sets.
#ifndef VOXLACE_GPU_COORDS_SET_CUH
#define VOXLACE_GPU_COORDS_SET_CUH

#include "gpu/coords/index.cuh"

VLX_C_BEGIN
#include "coords/faults.h"
VLX_C_END

// Sets one column of `bounds`, cut to the cells that fit int32 when times `unit`.
void vlx_gpu_bound_column(vlx_gpu_bounds *bounds, int32_t column, int64_t low, int64_t high,
                          int32_t unit);

// An empty table from the arena, with at least `slots` slots.
vlx_status vlx_gpu_table_make(const vlx_queue *queue, int64_t slots, unsigned where,
                              vlx_gpu_table *table);

// Groups `source`, and gives `set` a row for each group, in blocks that are kept.
vlx_status vlx_gpu_keep_groups(const vlx_queue *queue, const vlx_gpu_columns &source,
                               const vlx_gpu_bounds &bounds, vlx_gpu_groups *groups,
                               vlx_coord_set *set);
// Likewise for ascending `keys`, as many as the set's `rows` already says.
vlx_status vlx_gpu_keep_keys(const vlx_queue *queue, const vlx_gpu_layout &layout,
                             const uint64_t *keys, vlx_coord_set *set);
// And for the rows of `source` at which `sums` [capacity + 1], a scan of marks, rises.
vlx_status vlx_gpu_keep_marked(const vlx_queue *queue, const vlx_gpu_index &source,
                               const int32_t *sums, vlx_coord_set *set);

vlx_status vlx_gpu_insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                          const int32_t *shape, int32_t *unique, int32_t *inverse,
                          vlx_coord_set *set);
vlx_status vlx_gpu_derive(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_derivation *derivations, int32_t count, vlx_coord_set *set);
vlx_status vlx_gpu_merge(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                         vlx_coord_set *set, vlx_segments *segments);
vlx_status vlx_gpu_select(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_selection *selection, vlx_coord_set *set);

#endif
