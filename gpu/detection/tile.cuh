// A block compares a tile of boxes: a row for each thread, against 32 columns. Few of those pairs
// are near each other, and clipping one costs as much as culling fifty. So the block first lists
// the near pairs, and then all its threads share them.
#ifndef VOXLACE_GPU_DETECTION_TILE_CUH
#define VOXLACE_GPU_DETECTION_TILE_CUH

#include "detection/reach.h"
#include "gpu/launch.cuh"

enum { VLX_TILE_ROWS = 128, VLX_TILE_COLUMNS = 32 };

// In shared memory.
struct vlx_tile {
  vlx_reach reaches[VLX_TILE_COLUMNS];
  vlx_shape shapes[VLX_TILE_COLUMNS];
  int32_t pair_count;
  uint16_t pairs[VLX_TILE_ROWS * VLX_TILE_COLUMNS];  // row * VLX_TILE_COLUMNS + column
};

// The lowest `count` bits, for any `count`.
static inline __device__ uint32_t vlx_low_bits(int32_t count) {
  return count >= 32 ? UINT32_MAX : (1U << VLX_MAX(count, 0)) - 1;
}

// Lists the pairs of each thread's `reach` with those of its `wanted` columns that it meets, and
// returns those columns. Every thread of the block calls it. It begins and ends with a barrier, and
// reads `reach` only if a column is wanted.
static inline __device__ uint32_t vlx_tile_list_pairs(vlx_tile *tile, const vlx_reach *reach,
                                                      uint32_t wanted) {
  __syncthreads();
  if (threadIdx.x == 0) tile->pair_count = 0;
  uint32_t met = 0;
  if (wanted) {
    const vlx_reach row = *reach;
#pragma unroll 8
    for (int32_t column = 0; column < VLX_TILE_COLUMNS; column++) {
      met |= (uint32_t)vlx_reaches_meet(&row, &tile->reaches[column]) << column;
    }
    met &= wanted;
  }
  __syncthreads();
  int32_t at = met ? atomicAdd(&tile->pair_count, __popc(met)) : 0;
  for (uint32_t left = met; left; left &= left - 1) {
    tile->pairs[at++] = (uint16_t)(threadIdx.x * VLX_TILE_COLUMNS + __ffs((int)left) - 1);
  }
  __syncthreads();
  return met;
}

#endif
