// The CPU's coordinate sets: sorted columns and their bounds, with no hash table. Sorting costs the
// same for any order or pattern of rows, and turns every kernel map into a merge.
#ifndef VOXLACE_COORDS_CPU_OPS_H
#define VOXLACE_COORDS_CPU_OPS_H

#include "voxlace/backend/coords.h"

// The `state` of a set: bounds on the cells in each column, not always tight. All zero without
// rows.
typedef struct vlx_bounds {
  int32_t low[VLX_MAX_COLUMNS];
  int32_t high[VLX_MAX_COLUMNS];
} vlx_bounds;

static inline const int32_t *vlx_cpu_column(const vlx_coord_set *set, int32_t column) {
  return set->cells + (size_t)column * set->rows.capacity;
}

static inline int32_t vlx_cpu_caller_row(const vlx_coord_set *set, int32_t row) {
  return set->caller_rows ? set->caller_rows[row] : row;
}

// How many rows have a lower batch index.
int32_t vlx_cpu_rows_before(const vlx_coord_set *set, int64_t batch);

extern const vlx_coords_ops vlx_cpu_coords_ops;

vlx_status vlx_cpu_insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                          const int32_t *shape, int32_t *unique, int32_t *inverse,
                          vlx_coord_set *set);
vlx_status vlx_cpu_derive(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_derivation *derivations, int32_t count, vlx_coord_set *set);
vlx_status vlx_cpu_merge(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                         vlx_coord_set *set, vlx_segments *segments);
vlx_status vlx_cpu_select(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_selection *selection, vlx_coord_set *set);

#endif
