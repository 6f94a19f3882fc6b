// Moves a row by each of a kernel's offsets: the loop behind both derived sets and kernel maps.
#ifndef VOXLACE_GPU_COORDS_TAPS_CUH
#define VOXLACE_GPU_COORDS_TAPS_CUH

#include "gpu/coords/index.cuh"

// Few enough that a small map fills the device, and a whole plane of a 3 x 3 x 3 kernel.
enum { VLX_GPU_TAPS_PER_THREAD = 9 };

// A moved cell is (cell * multiplier + offset) / divisor. The offsets of `count` taps, from
// `first`, travel as a kernel's argument, and so are read from the constant cache.
struct vlx_gpu_taps {
  int32_t dims;
  int32_t first;
  int32_t count;
  int64_t multipliers[VLX_MAX_DIMS];
  int64_t divisors[VLX_MAX_DIMS];
  int32_t shifts[VLX_MAX_DIMS];  // -1 unless the divisor is a power of two.
  int64_t offsets[384];          // [count, dims]
};

static inline void vlx_gpu_set_scale(vlx_gpu_taps *taps, int32_t axis, int64_t multiplier,
                                     int64_t divisor) {
  taps->multipliers[axis] = multiplier;
  taps->divisors[axis] = divisor;
  taps->shifts[axis] = divisor & (divisor - 1) ? -1 : vlx_bit_width(divisor) - 1;
}

// Launches kernel(taps, arguments...) over `rows` and `total` taps, with as few launches as the
// offsets allow: one for up to 128 taps in three dimensions.
template <typename OffsetOf, typename Kernel, typename... Arguments>
static vlx_status vlx_gpu_launch_taps(const vlx_queue *queue, vlx_gpu_taps taps, int32_t total,
                                      const OffsetOf &offset_of, int32_t rows, Kernel kernel,
                                      const Arguments &...arguments) {
  const int32_t most = (int32_t)VLX_LENGTH(taps.offsets) / taps.dims;
  for (taps.first = 0; taps.first < total; taps.first += taps.count) {
    taps.count = VLX_MIN(most, total - taps.first);
    for (int32_t i = 0; i < taps.count * taps.dims; i++)
      taps.offsets[i] = offset_of(taps.first + i / taps.dims, i % taps.dims);
    const int32_t layers = (int32_t)vlx_ceil_div(taps.count, VLX_GPU_TAPS_PER_THREAD);
    VLX_TRY(vlx_gpu_launch(queue, kernel, vlx_gpu_threads(rows, layers), taps, arguments...));
  }
  return VLX_OK;
}

// This thread's share of the taps.
static inline __device__ int32_t vlx_gpu_first_tap() {
  return (int32_t)blockIdx.y * VLX_GPU_TAPS_PER_THREAD;
}

static inline __device__ int32_t vlx_gpu_end_tap(const vlx_gpu_taps &taps) {
  return VLX_MIN(vlx_gpu_first_tap() + VLX_GPU_TAPS_PER_THREAD, taps.count);
}

// Rounds down, and says whether the division is exact.
static inline __device__ bool vlx_gpu_move(const vlx_gpu_taps &taps, int32_t tap, int32_t axis,
                                           int32_t cell, int64_t *moved) {
  const int64_t value = cell * taps.multipliers[axis] + taps.offsets[tap * taps.dims + axis];
  if (taps.shifts[axis] >= 0) {
    *moved = value >> taps.shifts[axis];
    return (value & (taps.divisors[axis] - 1)) == 0;
  }
  *moved = vlx_floor_div(value, taps.divisors[axis]);
  return *moved * taps.divisors[axis] == value;
}

#endif
