// The microkernels of a kernel's gradient.
#include "conv/cpu/block.h"

// The input channels [first, first + rows).
VLX_ALWAYS_INLINE void correlate_block(const vlx_gradient_work *work, int64_t first, const int rows,
                                       const int vectors) {
  const int64_t width = (int64_t)vectors * VLX_LANES;
  float *place = work->sums + first * width;
  block_sums sums;
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] =
        vlx_vec_load(place + r * width + v * VLX_LANES);
  }
  int64_t pair = 0;
  do {
    const float *in[MAX_ROWS];
    const float *start = work->inputs[pair] + first;
    __asm__("" : "+r"(start));  // Or the compiler spends a register on each row's offset.
    VLX_UNROLLED for (int r = 0; r < rows; r++) in[r] = start + r;
    multiply_add(sums, in, 0, work->gathered + pair * width, rows, vectors);
  } while (++pair < work->count);
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    VLX_UNROLLED for (int64_t v = 0; v < vectors; v++)
        vlx_vec_store(place + r * width + v * VLX_LANES, sums[r][v]);
  }
}

VLX_ALWAYS_INLINE void correlate(const vlx_gradient_work *restrict work, const int vectors) {
  if (vectors > WIDEST_VECTORS) return;
  const int full = block_rows[vectors - 1];
  const int width = vectors * VLX_LANES;
  for (int64_t pair = 0; pair < work->count; pair++)
    vlx_load_lanes(work->gathered + pair * width, width, work->gradients[pair], work->out_channels);
  int64_t fetched = 0;
  for (int64_t first = 0; first < work->in_channels;) {
    const int64_t rows = next_block(work->in_channels - first, full);
    for (; fetched * work->in_channels < (first + rows) * work->next_count; fetched++) {
      for (int at = 0; at < work->in_channels; at += VLX_LINE_WORDS)
        __builtin_prefetch(work->inputs[work->count + fetched] + at);
      VLX_UNROLLED for (int at = 0; at < width; at += VLX_LINE_WORDS)
          __builtin_prefetch(work->gradients[work->count + fetched] + at);
    }
    VLX_UNROLLED for (int some = 1; some <= MAX_ROWS; some++) {
      if (some <= full && rows == some) correlate_block(work, first, some, vectors);
    }
    first += rows;
  }
}

#define DEFINE(vectors) \
  static void correlate_##vectors(const vlx_gradient_work *work) { correlate(work, vectors); }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
DEFINE(5)
DEFINE(6)

static void multiply(const vlx_gradient_work *work) {
  const int32_t channels = work->out_channels;
  for (int32_t pair = 0; pair < work->count; pair++) {
    if (pair < work->next_count) {
      vlx_prefetch_row(work->inputs[work->count + pair], 0, channels);
      vlx_prefetch_row(work->gradients[work->count + pair], 0, channels);
    }
    for (int32_t at = 0; at < channels; at += VLX_LANES) {
      vlx_vec_store(work->sums + at,
                    vlx_vec_fma(vlx_load_left(work->inputs[pair] + at, channels - at),
                                vlx_load_left(work->gradients[pair] + at, channels - at),
                                vlx_vec_load(work->sums + at)));
    }
  }
}

const vlx_gradient_loops VLX_ISA_NAME(vlx_gradient_loops) = {
    .correlate = {correlate_1, correlate_2, correlate_3, correlate_4, correlate_5, correlate_6},
    .multiply = multiply,
};
