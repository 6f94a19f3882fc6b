// The block of sums that the microkernels keep in registers.
#ifndef VOXLACE_CONV_CPU_BLOCK_H
#define VOXLACE_CONV_CPU_BLOCK_H

#include "conv/cpu/microkernel.h"
#include "conv/cpu/numbers.h"

// The rows of a block, by its vectors. A block's sums, a row of weights and one broadcast input
// must fit the vector registers, and its row pointers the general ones.
enum { MAX_ROWS = 8 };
#if defined(VLX_TARGET_AVX512)
enum { BEST_VECTORS = 4, WIDEST_VECTORS = 6, SPIN_VECTORS = 24 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 6, 8, 6, 5, 4};
#elif defined(VLX_TARGET_NEON)
enum { BEST_VECTORS = 4, WIDEST_VECTORS = 5, SPIN_VECTORS = 24 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 8, 6, 5, 4, 1};
#else
enum { BEST_VECTORS = 2, WIDEST_VECTORS = 3, SPIN_VECTORS = 12 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 6, 4, 1, 1, 1};
#endif

typedef vlx_vec block_sums[MAX_ROWS][VLX_MAX_PANEL_VECTORS];

// sums[r] += *factors[r] * weights: the step that every block repeats.
VLX_ALWAYS_INLINE void multiply_add(block_sums sums, const float *const *factors, int64_t at,
                                    const float *weights, const int rows, const int vectors) {
  vlx_vec row[VLX_MAX_PANEL_VECTORS];
  VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) row[v] = vlx_vec_load(weights + v * VLX_LANES);
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    const vlx_vec factor = vlx_vec_splat(factors[r][at]);
    VLX_UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
        vlx_words_fma(factor, row[v], sums[r][v]);
  }
}

// Two half blocks keep the processor busier than a full one and a sliver.
VLX_ALWAYS_INLINE int64_t next_block(int64_t left, const int full) {
  return left >= (int64_t)2 * full ? full : left > full ? (left + 1) / 2 : left;
}

#endif
