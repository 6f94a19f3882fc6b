// One body, compiled once per instruction set and kind of number.
#include "conv/cpu/block.h"
#include "conv/cpu/edges.h"

// The pairs [first, first + rows). Fetches one cache line per input channel from `ahead`.
VLX_ALWAYS_INLINE void accumulate_block(const vlx_tap_work *work, int64_t first, const float *ahead,
                                        const int rows, const int vectors) {
  const int64_t width = (int64_t)vectors * VLX_LANES;
  const int64_t channels = work->in_words;
  const float *in[MAX_ROWS];
  float *volatile places[MAX_ROWS];  // In memory, or the compiler parks them in vector registers.
  block_sums sums;
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    float *from = places[r] = work->sums + (work->out_rows[first + r] - work->first_row) * width;
    VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] =
        vlx_vec_load(from + v * VLX_LANES);
  }
  VLX_UNROLLED for (int r = 0; r < rows; r++) in[r] = work->inputs[first + r];
  const float *const *next = work->next_inputs + first;
  const float *weights = work->weights;
  int64_t c = 0;
  do {
    VLX_UNROLLED for (int r = 0; r < rows; r++) __builtin_prefetch(next[r] + c);
    const int64_t line_end = VLX_MIN(c + VLX_LINE_WORDS, channels);
    do {
      if (width > VLX_LINE_WORDS * 2) __builtin_prefetch(ahead + c * VLX_LINE_WORDS, 0, 2);
      multiply_add(sums, in, c, weights, rows, vectors);
      weights += width;
    } while (++c < line_end);
  } while (c < channels);
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    float *to = places[r];
    VLX_UNROLLED for (int64_t v = 0; v < vectors; v++)
        vlx_vec_store(to + v * VLX_LANES, sums[r][v]);
  }
}

VLX_ALWAYS_INLINE void fetch_rows(vlx_row_fetch *fetch, int64_t pairs, const int vectors) {
  const float *const *next = fetch->next;
  const int64_t share = (pairs * fetch->rows_per_256_pairs + 255) / 256;
  fetch->next += VLX_MIN(share, fetch->end - next);
  for (; next < fetch->next; next++) {
    VLX_UNROLLED for (int at = 0; at < vectors * VLX_LANES; at += VLX_LINE_WORDS)
        __builtin_prefetch(*next + at, 0, 2);
  }
}

VLX_ALWAYS_INLINE void accumulate(const vlx_tap_work *restrict work, const int vectors) {
  if (vectors > WIDEST_VECTORS) return;
  const int full = block_rows[vectors - 1];
  const float *ahead = work->next_weights;
  const int64_t ahead_step = (int64_t)work->in_words * VLX_LINE_WORDS;
  int64_t steps_ahead = vectors * VLX_LANES / VLX_LINE_WORDS - 1;
  for (int64_t first = 0, left = work->count; left > 0; left = work->count - first) {
    const int64_t rows = next_block(left, full);
    if (rows == full) {
      accumulate_block(work, first, ahead, full, vectors);
    } else {
      VLX_UNROLLED for (int fewer = 1; fewer < MAX_ROWS; fewer++) {
        if (fewer < full && rows == fewer) accumulate_block(work, first, ahead, fewer, vectors);
      }
    }
    fetch_rows(work->fetch, rows, vectors);
    first += rows;
    if (steps_ahead-- > 0) ahead += ahead_step;
  }
}

#define DEFINE(vectors) \
  static void accumulate_##vectors(const vlx_tap_work *work) { accumulate(work, vectors); }
DEFINE(1)
DEFINE(2)
DEFINE(3)
DEFINE(4)
DEFINE(5)
DEFINE(6)

static double spin(int64_t turns) {
  volatile float unknown = 0.5F;
  const vlx_vec factor = vlx_vec_splat(unknown);
  vlx_vec chains[SPIN_VECTORS];
  VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] = vlx_vec_splat(unknown);
  for (int64_t turn = 0; turn < turns; turn++) {
    VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] =
        vlx_words_fma(factor, factor, chains[i]);
  }
  VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) {
    float lanes[VLX_LANES];
    vlx_vec_store(lanes, chains[i]);
    unknown = lanes[0] + lanes[VLX_LANES - 1];
  }
  return 2.0 * VLX_PER_WORD * VLX_LANES * SPIN_VECTORS * (double)turns;
}

const vlx_microkernels VLX_MICROKERNELS_NAME = {
    .lanes = VLX_LANES,
    .per_word = VLX_PER_WORD,
    .best_vectors = BEST_VECTORS,
    .widest_vectors = WIDEST_VECTORS,
    .accumulate = {accumulate_1, accumulate_2, accumulate_3, accumulate_4, accumulate_5,
                   accumulate_6},
    .pack = pack,
    .finish = finish,
    .transform = transform,
    .list_rows = list_rows,
    .list_inputs = list_inputs,
    .spin = spin,
};
