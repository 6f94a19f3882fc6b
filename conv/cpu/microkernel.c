// One body, compiled once per instruction set over core/vector.h.
#include "conv/cpu/microkernel.h"

#include "features/cpu/lanes.h"

// The rows of a block, by its vectors. A block's sums, a row of weights and one broadcast input
// must fit the vector registers, and its row pointers the general ones.
enum { MAX_ROWS = 8 };
#if defined(VLX_TARGET_AVX512)
enum { BEST_VECTORS = 4, WIDEST_VECTORS = 6, SPIN_VECTORS = 24 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 8, 8, 6, 5, 4};
#elif defined(VLX_TARGET_NEON)
enum { BEST_VECTORS = 4, WIDEST_VECTORS = 5, SPIN_VECTORS = 24 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 8, 6, 5, 4, 1};
#else
enum { BEST_VECTORS = 2, WIDEST_VECTORS = 3, SPIN_VECTORS = 12 };
static const int block_rows[VLX_MAX_PANEL_VECTORS] = {8, 6, 4, 1, 1, 1};
#endif

enum { LINE_FLOATS = 16 };

typedef vlx_vec block_sums[MAX_ROWS][VLX_MAX_PANEL_VECTORS];

// sums[r] += *factors[r] * weights: the step that every block repeats.
VLX_ALWAYS_INLINE void multiply_add(block_sums sums, const float *const *factors, int64_t at,
                                    const float *weights, const int rows, const int vectors) {
  vlx_vec row[VLX_MAX_PANEL_VECTORS];
  VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) row[v] = vlx_vec_load(weights + v * VLX_LANES);
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    const vlx_vec factor = vlx_vec_splat(factors[r][at]);
    VLX_UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
        vlx_vec_fma(factor, row[v], sums[r][v]);
  }
}

// Two half blocks keep the processor busier than a full one and a sliver.
VLX_ALWAYS_INLINE int64_t next_block(int64_t left, const int full) {
  return left >= (int64_t)2 * full ? full : left > full ? (left + 1) / 2 : left;
}

// The pairs [first, first + rows). Fetches one cache line per input channel from `ahead`.
VLX_ALWAYS_INLINE void accumulate_block(const vlx_tap_work *work, int64_t first, const float *ahead,
                                        const int rows, const int vectors) {
  const int64_t width = (int64_t)vectors * VLX_LANES;
  const int64_t channels = work->in_channels;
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
    const int64_t line_end = VLX_MIN(c + LINE_FLOATS, channels);
    do {
      if (width > LINE_FLOATS * 2) __builtin_prefetch(ahead + c * LINE_FLOATS, 0, 2);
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
    VLX_UNROLLED for (int at = 0; at < vectors * VLX_LANES; at += LINE_FLOATS)
        __builtin_prefetch(*next + at, 0, 2);
  }
}

VLX_ALWAYS_INLINE void accumulate(const vlx_tap_work *restrict work, const int vectors) {
  if (vectors > WIDEST_VECTORS) return;
  const int full = block_rows[vectors - 1];
  const float *ahead = work->next_weights;
  const int64_t ahead_step = (int64_t)work->in_channels * LINE_FLOATS;
  int64_t steps_ahead = vectors * VLX_LANES / LINE_FLOATS - 1;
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
    VLX_UNROLLED for (int r = 0; r < rows; r++) in[r] = work->inputs[pair] + first + r;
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
      for (int at = 0; at < work->in_channels; at += LINE_FLOATS)
        __builtin_prefetch(work->inputs[work->count + fetched] + at, 0, 2);
      VLX_UNROLLED for (int at = 0; at < width; at += LINE_FLOATS)
          __builtin_prefetch(work->gradients[work->count + fetched] + at, 0, 2);
    }
    VLX_UNROLLED for (int some = 1; some <= MAX_ROWS; some++) {
      if (some <= full && rows == some) correlate_block(work, first, some, vectors);
    }
    first += rows;
  }
}

#define DEFINE(vectors)                                                                     \
  static void accumulate_##vectors(const vlx_tap_work *work) { accumulate(work, vectors); } \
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
    for (int32_t at = 0; at < channels; at += VLX_LANES) {
      vlx_vec_store(work->sums + at,
                    vlx_vec_fma(vlx_load_left(work->inputs[pair] + at, channels - at),
                                vlx_load_left(work->gradients[pair] + at, channels - at),
                                vlx_vec_load(work->sums + at)));
    }
  }
}

static void pack(const vlx_weight_view *view, const float *from, int32_t channels, float *to) {
  const int64_t width = vlx_round_up(channels, VLX_LANES);
  const int64_t in_step = view->in_step;
  const int64_t out_step = view->out_step;
  const int32_t inputs = view->in_channels;
  for (int32_t input = 0; input < inputs; input++, from += in_step, to += width) {
    if (out_step == 1) {
      for (int32_t at = 0; at < channels; at += VLX_LANES)
        vlx_vec_store(to + at, vlx_load_left(from + at, channels - at));
    } else {
      for (int64_t at = 0; at < width; at++) to[at] = at < channels ? from[at * out_step] : 0;
    }
  }
}

// Reads either `sums` or `in`.
VLX_ALWAYS_INLINE void finish_rows(const vlx_finish_work *job, float *sums, const vlx_rows *in) {
  const vlx_finish_work work = *job;
  const vlx_epilogue epilogue = *work.epilogue;
  const vlx_rows out = *work.out;
  const int64_t first = work.first_channel;
  const int64_t width = vlx_round_up(work.channels, VLX_LANES);
  vlx_row_epilogue last = vlx_row_epilogue_of(&epilogue);
  for (int64_t row = work.begin; row < work.end; row++) {
    float *from = in ? vlx_row_at(in, row) : sums + (row - work.begin) * width;
    last.out = vlx_row_at(&out, row);
    if (last.adds) last.residual = vlx_row_at(&epilogue.residual, row);
    for (int64_t at = 0; at < width; at += VLX_LANES) {
      const int64_t left = work.channels - at;
      const vlx_vec value = !in    ? vlx_vec_load(from + at)
                            : from ? vlx_load_left(from + first + at, left)
                                   : vlx_vec_splat(0);
      vlx_finish_vector(&last, value, first + at, left);
      if (!in) vlx_vec_store(from + at, vlx_vec_splat(0));
    }
  }
}

static void finish(const vlx_finish_work *work, float *sums) { finish_rows(work, sums, NULL); }

static void transform(const vlx_finish_work *work, const vlx_rows *in) {
  const vlx_rows rows = *in;
  finish_rows(work, NULL, &rows);
}

static double spin(int64_t turns) {
  volatile float unknown = 0.5F;
  const vlx_vec factor = vlx_vec_splat(unknown);
  vlx_vec chains[SPIN_VECTORS];
  VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] = vlx_vec_splat(unknown);
  for (int64_t turn = 0; turn < turns; turn++) {
    VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] =
        vlx_vec_fma(factor, factor, chains[i]);
  }
  VLX_UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) {
    float lanes[VLX_LANES];
    vlx_vec_store(lanes, chains[i]);
    unknown = lanes[0] + lanes[VLX_LANES - 1];
  }
  return 2.0 * VLX_LANES * SPIN_VECTORS * (double)turns;
}

const vlx_microkernels VLX_ISA_NAME(vlx_microkernels) = {
    .lanes = VLX_LANES,
    .best_vectors = BEST_VECTORS,
    .widest_vectors = WIDEST_VECTORS,
    .accumulate = {accumulate_1, accumulate_2, accumulate_3, accumulate_4, accumulate_5,
                   accumulate_6},
    .correlate = {correlate_1, correlate_2, correlate_3, correlate_4, correlate_5, correlate_6},
    .multiply = multiply,
    .pack = pack,
    .finish = finish,
    .transform = transform,
    .spin = spin,
};
