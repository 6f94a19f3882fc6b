// One body, compiled once per instruction set over core/vector.h.
#include "conv/cpu/microkernel.h"

#include "core/integer.h"
#include "core/vector.h"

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

#define UNROLLED _Pragma("GCC unroll 24")

// The pairs [first, first + rows). Fetches one cache line per input channel from `ahead`.
VLX_ALWAYS_INLINE void accumulate_block(const vlx_tap_work *work, int64_t first, const float *ahead,
                                        const int rows, const int vectors) {
  const int64_t width = (int64_t)vectors * VLX_LANES;
  const int64_t channels = work->in_channels;
  const float *in[MAX_ROWS];
  float *volatile places[MAX_ROWS];  // In memory, or the compiler parks them in vector registers.
  vlx_vec sums[MAX_ROWS][VLX_MAX_PANEL_VECTORS];
  UNROLLED for (int r = 0; r < rows; r++) {
    float *from = places[r] = work->sums + (work->out_rows[first + r] - work->first_row) * width;
    UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] = vlx_vec_load(from + v * VLX_LANES);
  }
  UNROLLED for (int r = 0; r < rows; r++) in[r] = work->inputs[first + r];
  const float *const *next = work->next_inputs + first;
  const float *weights = work->weights;
  int64_t c = 0;
  do {
    UNROLLED for (int r = 0; r < rows; r++) __builtin_prefetch(next[r] + c);
    const int64_t line_end = VLX_MIN(c + LINE_FLOATS, channels);
    do {
      vlx_vec row[VLX_MAX_PANEL_VECTORS];
      UNROLLED for (int64_t v = 0; v < vectors; v++) row[v] = vlx_vec_load(weights + v * VLX_LANES);
      weights += width;
      if (width > LINE_FLOATS * 2) __builtin_prefetch(ahead + c * LINE_FLOATS, 0, 2);
      UNROLLED for (int r = 0; r < rows; r++) {
        const vlx_vec input = vlx_vec_splat(in[r][c]);
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
            vlx_vec_fma(input, row[v], sums[r][v]);
      }
    } while (++c < line_end);
  } while (c < channels);
  UNROLLED for (int r = 0; r < rows; r++) {
    float *to = places[r];
    UNROLLED for (int64_t v = 0; v < vectors; v++) vlx_vec_store(to + v * VLX_LANES, sums[r][v]);
  }
}

VLX_ALWAYS_INLINE void fetch_rows(vlx_row_fetch *fetch, int64_t pairs, const int vectors) {
  const float *const *next = fetch->next;
  const int64_t share = (pairs * fetch->rows_per_256_pairs + 255) / 256;
  fetch->next += VLX_MIN(share, fetch->end - next);
  for (; next < fetch->next; next++) {
    UNROLLED for (int at = 0; at < vectors * VLX_LANES; at += LINE_FLOATS)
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
    // Two half blocks keep the processor busier than a full one and a sliver.
    const int64_t rows = left >= (int64_t)2 * full ? full : left > full ? (left + 1) / 2 : left;
    if (rows == full) {
      accumulate_block(work, first, ahead, full, vectors);
    } else {
      UNROLLED for (int fewer = 1; fewer < MAX_ROWS; fewer++) {
        if (fewer < full && rows == fewer) accumulate_block(work, first, ahead, fewer, vectors);
      }
    }
    fetch_rows(work->fetch, rows, vectors);
    first += rows;
    if (steps_ahead-- > 0) ahead += ahead_step;
  }
}

static void accumulate_1(const vlx_tap_work *work) { accumulate(work, 1); }
static void accumulate_2(const vlx_tap_work *work) { accumulate(work, 2); }
static void accumulate_3(const vlx_tap_work *work) { accumulate(work, 3); }
static void accumulate_4(const vlx_tap_work *work) { accumulate(work, 4); }
static void accumulate_5(const vlx_tap_work *work) { accumulate(work, 5); }
static void accumulate_6(const vlx_tap_work *work) { accumulate(work, 6); }

static inline float *find_row(const vlx_rows *rows, int64_t row, int32_t first_channel) {
  float *start = vlx_row_at(rows, row);
  return start ? start + first_channel : NULL;
}

VLX_ALWAYS_INLINE vlx_vec load_lanes(const float *from, int64_t at, int lanes) {
  if (!from) return vlx_vec_splat(0);
  return lanes == VLX_LANES ? vlx_vec_load(from + at) : vlx_vec_load_part(from + at, lanes);
}

// One row of an epilogue, from its first channel.
typedef struct row_work {
  const float *in;
  const float *scale;
  const float *shift;
  bool adds;
  const float *residual;
  vlx_activation activation;
  float *out;
} row_work;

VLX_ALWAYS_INLINE void finish_lanes(const row_work *row, int64_t at, int lanes) {
  vlx_vec value = load_lanes(row->in, at, lanes);
  if (row->scale) {
    value =
        vlx_vec_fma(value, load_lanes(row->scale, at, lanes), load_lanes(row->shift, at, lanes));
  }
  if (row->adds) value = value + load_lanes(row->residual, at, lanes);
  if (row->activation == VLX_RELU) value = vlx_vec_relu(value);
  if (lanes == VLX_LANES) {
    vlx_vec_store(row->out + at, value);
  } else {
    vlx_vec_store_part(row->out + at, value, lanes);
  }
}

// Reads either `sums` or `in`.
VLX_ALWAYS_INLINE void finish_rows(const vlx_finish_work *job, float *sums, const vlx_rows *in) {
  const vlx_finish_work work = *job;
  const vlx_epilogue epilogue = *work.epilogue;
  const vlx_rows out = *work.out;
  const int64_t whole = work.channels - work.channels % VLX_LANES;
  const int64_t width = vlx_round_up(work.channels, VLX_LANES);
  row_work row = {.scale = epilogue.scale ? epilogue.scale + work.first_channel : NULL,
                  .shift = epilogue.scale ? epilogue.shift + work.first_channel : NULL,
                  .adds = epilogue.residual.data != NULL,
                  .activation = epilogue.activation};
  for (int64_t index = work.begin; index < work.end; index++) {
    float *row_sums = in ? NULL : sums + (index - work.begin) * width;
    row.in = in ? find_row(in, index, work.first_channel) : row_sums;
    row.out = find_row(&out, index, work.first_channel);
    if (row.adds) row.residual = find_row(&epilogue.residual, index, work.first_channel);
    for (int64_t at = 0; at < whole; at += VLX_LANES) {
      finish_lanes(&row, at, VLX_LANES);
      if (!in) vlx_vec_store(row_sums + at, vlx_vec_splat(0));
    }
    if (whole == width) continue;
    finish_lanes(&row, whole, (int)(work.channels - whole));
    if (!in) vlx_vec_store(row_sums + whole, vlx_vec_splat(0));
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
  UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] = vlx_vec_splat(unknown);
  for (int64_t turn = 0; turn < turns; turn++) {
    UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) chains[i] =
        vlx_vec_fma(factor, factor, chains[i]);
  }
  UNROLLED for (int i = 0; i < SPIN_VECTORS; i++) {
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
    .finish = finish,
    .transform = transform,
    .spin = spin,
};
