// Sorts rows of cells and groups the equal ones: the one step behind insertion, merging and
// voxelization. All results are scratch of the queue's arena.
#ifndef VOXLACE_GPU_GROUP_H
#define VOXLACE_GPU_GROUP_H

#include "gpu/frame.h"
#include "voxlace/backend/coords.h"

VLX_C_BEGIN

// Rows, column by column. A row whose first column is negative is left out.
typedef struct vlx_gpu_columns {
  int32_t width;
  vlx_count rows;
  const int32_t *cells;  // [width][rows.capacity]
} vlx_gpu_columns;

// low <= cell <= high in each column. The tighter, the fewer bits are sorted.
typedef struct vlx_gpu_bounds {
  int32_t low[VLX_MAX_COLUMNS];
  int32_t high[VLX_MAX_COLUMNS];
} vlx_gpu_bounds;

// For rows whose bounds the host does not know. Waits for them or, if deferred, gives those of
// earlier frames, with headroom. As with vlx_gpu_count(), call it whatever the sizes.
vlx_status vlx_gpu_measure(const vlx_queue *queue, const vlx_gpu_columns *rows,
                           vlx_gpu_bounds *bounds);

// Groups ascend by their cells. Each array has room for as many groups as there can be rows.
typedef struct vlx_gpu_groups {
  const int32_t *count;  // In the device's memory, for vlx_gpu_count().
  // Group g is the rows members[starts[g] ... starts[g + 1]), which ascend. starts[*count] is the
  // number of rows that are not left out.
  const int32_t *starts;
  const int32_t *members;
  const int32_t *numbers;        // [groups]: each one's place in order of first appearance.
  const int32_t *by_number;      // [groups]: the inverse of `numbers`.
  const int32_t *number_of_row;  // [rows.capacity]: its group's number, or -1.
} vlx_gpu_groups;

// Never waits. A row outside `bounds` is left out, and is an overflow of a deferred frame.
vlx_status vlx_gpu_group(const vlx_queue *queue, const vlx_gpu_columns *rows,
                         const vlx_gpu_bounds *bounds, vlx_gpu_groups *groups);

// The most that measuring and grouping take from the arena, in at most 10 blocks.
size_t vlx_gpu_group_footprint(int32_t rows);

VLX_C_END

#endif
