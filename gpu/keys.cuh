// Packs a row of cells into one integer that orders as the row does.
#ifndef VOXLACE_GPU_KEYS_CUH
#define VOXLACE_GPU_KEYS_CUH

#include "gpu/group.h"
#include "gpu/launch.cuh"

// A loop of fixed length, which the compiler unrolls, so that arrays of cells stay in registers.
// NOLINTBEGIN(bugprone-macro-parentheses): `column` is a name to declare.
#define VLX_GPU_EACH_COLUMN(column, begin, end)                        \
  _Pragma("unroll") for (int32_t column = 0; column < VLX_MAX_COLUMNS; \
                         column++) if (column >= (begin) && column < (end))
// NOLINTEND(bugprone-macro-parentheses)

// Each column of [begin, end) is its cell minus its low bound, in a field of its own.
struct vlx_gpu_layout {
  vlx_gpu_bounds bounds;
  int32_t begin;
  int32_t end;
  int32_t shifts[VLX_MAX_COLUMNS];
  int32_t bits;
};

// Takes the columns before `end`, from the last, for as long as they fit in `most_bits`.
static inline vlx_gpu_layout vlx_gpu_lay_out(const vlx_gpu_bounds &bounds, int32_t end,
                                             int32_t most_bits) {
  vlx_gpu_layout layout = {bounds, end, end, {}, 0};
  for (; layout.begin > 0; layout.begin--) {
    const int32_t column = layout.begin - 1;
    const int32_t bits = vlx_bit_width((uint32_t)bounds.high[column] - bounds.low[column]);
    if (layout.bits + bits > most_bits) break;
    layout.shifts[column] = layout.bits;
    layout.bits += bits;
  }
  return layout;
}

static inline __device__ bool vlx_gpu_within(const vlx_gpu_bounds &bounds, int32_t column,
                                             int64_t cell) {
  return cell >= bounds.low[column] && cell <= bounds.high[column];
}

// A cell within the bounds, as its share of a key.
static inline __device__ uint64_t vlx_gpu_field(const vlx_gpu_layout &layout, int32_t column,
                                                int32_t cell) {
  return (uint64_t)((uint32_t)cell - layout.bounds.low[column]) << layout.shifts[column];
}

static inline __device__ int32_t vlx_gpu_cell_of(const vlx_gpu_layout &layout, int32_t column,
                                                 uint64_t key) {
  if (column > 0) key &= (UINT64_C(1) << layout.shifts[column - 1]) - 1;
  return (int32_t)((uint32_t)(key >> layout.shifts[column]) + layout.bounds.low[column]);
}

#endif
