// The bounds of rows: found on the device, and remembered from frame to frame.
#include "gpu/group.h"
#include "gpu/launch.cuh"
#include "gpu/queue.h"

namespace {

enum { ROWS_PER_THREAD = 8 };

// Each side of a column is the greatest of something: the cells, or their complements. With the
// sign bit flipped they order as unsigned numbers, so cleared memory stands for no rows.
struct extremes {
  uint32_t sides[VLX_MAX_COLUMNS][2];
};
constexpr uint32_t SIGN = 1U << 31;

__global__ void find_extremes(vlx_gpu_columns rows, extremes *found) {
  const int32_t count = vlx_gpu_rows(rows.rows);
  const int32_t *cells = rows.cells + (size_t)blockIdx.y * rows.rows.capacity;
  uint32_t below = 0;
  uint32_t above = 0;
  for (int64_t row = vlx_gpu_thread(); row < count; row += (int64_t)gridDim.x * blockDim.x) {
    if (rows.cells[row] < 0) continue;
    below = VLX_MAX(below, ~cells[row] ^ SIGN);
    above = VLX_MAX(above, cells[row] ^ SIGN);
  }
  below = __reduce_max_sync(~0U, below);
  above = __reduce_max_sync(~0U, above);
  if (threadIdx.x % 32 != 0) return;
  atomicMax(&found->sides[blockIdx.y][0], below);
  atomicMax(&found->sides[blockIdx.y][1], above);
}

vlx_status read_extremes(const vlx_queue *queue, const vlx_gpu_columns *rows, extremes *result) {
  extremes *found = VLX_SCRATCH(queue->arena, extremes, 1);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_fill(queue, found, 0, sizeof *found));
  const int64_t threads = vlx_ceil_div(rows->rows.capacity, ROWS_PER_THREAD);
  VLX_TRY(
      vlx_gpu_launch(queue, find_extremes, vlx_gpu_threads(threads, rows->width), *rows, found));
  return vlx_gpu_read(queue, result, found, sizeof *found);
}

}  // namespace

vlx_status vlx_gpu_measure(const vlx_queue *queue, const vlx_gpu_columns *rows,
                           vlx_gpu_bounds *bounds) {
  vlx_gpu_limits *limits = &vlx_gpu_queue_of(queue)->bounds;
  const bool deferred = vlx_gpu_deferred(queue);
  extremes found = {};
  if (!deferred) VLX_TRY(read_extremes(queue, rows, &found));
  *bounds = {};
  for (int32_t column = 0; column < rows->width; column++) {
    int32_t sides[2];
    for (int32_t side = 0; side < 2; side++) {
      sides[side] = deferred ? vlx_gpu_recall(limits, INT32_MIN)
                             : (int32_t)(found.sides[column][side] ^ SIGN);
      VLX_TRY(vlx_gpu_learn(queue, limits, sides[side]));
    }
    const int64_t low = ~sides[0];
    const int64_t high = sides[1];
    if (low > high) continue;
    // A share of all that frames have covered, so that a drifting scene overflows ever more rarely.
    const int64_t headroom = deferred && column > 0 ? (high - low) / 4 + 8 : 0;
    bounds->low[column] = (int32_t)VLX_MAX(low - headroom, INT32_MIN);
    bounds->high[column] = (int32_t)VLX_MIN(high + headroom, INT32_MAX);
  }
  return VLX_OK;
}
