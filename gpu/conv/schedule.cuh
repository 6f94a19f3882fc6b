// A pairing's state on a GPU: its output rows, sorted so that neighbours need the same taps.
#ifndef VOXLACE_GPU_CONV_SCHEDULE_CUH
#define VOXLACE_GPU_CONV_SCHEDULE_CUH

#include "gpu/launch.cuh"
#include "voxlace/backend/kernel_maps.h"

namespace vlx::conv {

// Taps are taken this many at a time, so that a set of them is one word.
constexpr int kBatchTaps = 32;

struct Entry {
  int32_t row;
  uint32_t taps;  // Tap t can reach the row only if bit t % kBatchTaps is set.
};

// Inverted, so that the tiles with the most work tend to start first, and rows with no taps last.
static inline __device__ uint64_t sort_key(Entry entry) {
  return uint64_t{~entry.taps} << 32 | (uint32_t)entry.row;
}

// Past the count of rows, one that is -1 and has no taps.
static inline __device__ Entry entry_at(const vlx_pairing &pairing, int32_t position) {
  if (position >= vlx_gpu_rows(pairing.out_rows)) return {-1, 0};
  if (!pairing.state) return {position, ~0U};
  const uint64_t key = static_cast<const uint64_t *>(pairing.state)[position];
  return {(int32_t)(uint32_t)key, ~(uint32_t)(key >> 32)};
}

static inline __device__ int32_t source_of(const vlx_pairing &pairing, int32_t tap, int32_t row) {
  return pairing.table[(int64_t)tap * pairing.out_rows.capacity + row];
}

}  // namespace vlx::conv

#endif
