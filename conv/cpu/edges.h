// The part of microkernel.c that brings weights and rows into a convolution, and sums out of it.
#ifndef VOXLACE_CONV_CPU_EDGES_H
#define VOXLACE_CONV_CPU_EDGES_H

#include "conv/cpu/block.h"

enum { SQUARE = VLX_LANES };
_Static_assert(SQUARE % VLX_PER_WORD == 0, "a square is whole words");

// Loads the weights of up to SQUARE inputs and VLX_LANES outputs, as a vector for each input.
VLX_ALWAYS_INLINE void load_square(const vlx_weight_view *view, const float *from, int64_t inputs,
                                   int64_t outputs, vlx_vec *square) {
  const vlx_vec zeros = vlx_vec_splat(0);
  if (view->out_step == 1) {
    VLX_UNROLLED for (int i = 0; i < SQUARE; i++) square[i] =
        i < inputs ? vlx_load_left(from + i * view->in_step, outputs) : zeros;
  } else if (view->in_step == 1) {
    VLX_UNROLLED for (int o = 0; o < SQUARE; o++) square[o] =
        o < outputs ? vlx_load_left(from + o * view->out_step, inputs) : zeros;
    VLX_UNROLLED for (int round = 1; round < SQUARE; round *= 2) {
      vlx_vec zipped[SQUARE + 1];
      VLX_UNROLLED for (int64_t i = 0; i < SQUARE / 2; i++)
          vlx_vec_zip(square[i], square[i + SQUARE / 2], &zipped[2 * i]);
      VLX_UNROLLED for (int i = 0; i < SQUARE; i++) square[i] = zipped[i];
    }
  } else {
    float values[SQUARE][VLX_LANES] = {{0}};
    for (int64_t o = 0; o < VLX_MIN(outputs, VLX_LANES); o++) {
      for (int64_t i = 0; i < VLX_MIN(inputs, SQUARE); i++)
        values[i][o] = from[i * view->in_step + o * view->out_step];
    }
    VLX_UNROLLED for (int i = 0; i < SQUARE; i++) square[i] = vlx_vec_load(values[i]);
  }
}

static void pack(const vlx_weight_view *given, const float *from, int32_t channels, float *to) {
  const vlx_weight_view view = *given;
  const int64_t width = vlx_round_up(channels, VLX_LANES);
  for (int64_t input = 0; input < view.in_channels; input += SQUARE) {
    for (int64_t at = 0; at < width; at += VLX_LANES) {
      const int64_t inputs = view.in_channels - input;
      vlx_vec square[SQUARE];
      load_square(&view, from + input * view.in_step + at * view.out_step, inputs, channels - at,
                  square);
      VLX_UNROLLED for (int i = 0; i < SQUARE; i += VLX_PER_WORD) {
        if (i < inputs)
          vlx_vec_store(to + (input + i) / VLX_PER_WORD * width + at, vlx_words_of(&square[i]));
      }
    }
  }
}

// Writes the rows that `work` lists, from packed `sums` or from `work->inputs`.
VLX_ALWAYS_INLINE void finish_rows(const vlx_finish_work *given, float *sums, const int vectors) {
  const vlx_finish_work work = *given;  // Stores could alias the original.
  const vlx_epilogue epilogue = *work.epilogue;
  const vlx_vec zeros = vlx_vec_splat(0);
  const int64_t last_left = work.channels - (int64_t)(vectors - 1) * VLX_LANES;
  for (int64_t row = 0; row < work.count; row++) {
    const float *from = sums ? sums + row * vectors * VLX_LANES : work.inputs[row];
    const float *residual = epilogue.residual.data ? work.residuals[row] : NULL;
    float *to = (float *)work.targets[row];
    VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) {
      const int64_t at = v * VLX_LANES;
      const int64_t left = v < vectors - 1 ? VLX_LANES : last_left;
      const vlx_vec value = sums   ? vlx_vec_load(from + at)
                            : from ? vlx_load_left(from + at, left)
                                   : zeros;
      const vlx_vec added =
          residual ? vlx_load_channels(residual, epilogue.residual.halved, at, left) : zeros;
      vlx_store_channels(to, work.halved,
                         vlx_finish_vector(&epilogue, value, added, work.first_channel + at, left),
                         at, left);
      if (sums) vlx_vec_store(sums + row * vectors * VLX_LANES + at, zeros);
    }
  }
}

__attribute__((nonnull)) static void finish(const vlx_finish_work *work, float *sums) {
  VLX_UNROLLED for (int vectors = 1; vectors <= WIDEST_VECTORS; vectors++) {
    if (vlx_ceil_div(work->channels, VLX_LANES) == vectors) finish_rows(work, sums, vectors);
  }
}

static void transform(const vlx_finish_work *work) {
  finish_rows(work, NULL, (int)vlx_ceil_div(work->channels, VLX_LANES));
}

static void list_rows(const vlx_rows *rows, int64_t first, int64_t count, int32_t channel,
                      const float **list) {
  vlx_list_rows(rows, first, count, channel >> rows->halved, NULL, list);
}

static int32_t list_inputs(const vlx_rows *in, const int32_t *in_rows, const int32_t *out_rows,
                           int32_t count, int32_t end_row, const float **restrict inputs) {
  const vlx_rows rows = *in;
  const uint64_t pitch = (uint32_t)rows.pitch;  // Narrow factors make a faster vector product.
  int64_t listed = 0;
  for (; !rows.order && listed + VLX_LINE_WORDS <= count; listed += VLX_LINE_WORDS) {
    VLX_EACH_LANE(i, VLX_LINE_WORDS)
    inputs[listed + i] = rows.data + (uint32_t)in_rows[listed + i] * pitch;
    if (out_rows[listed + VLX_LINE_WORDS - 1] < end_row) continue;
    int32_t more = 0;
    VLX_EACH_LANE(i, VLX_LINE_WORDS) more += out_rows[listed + i] < end_row;
    return (int32_t)listed + more;
  }
  for (; listed < count && out_rows[listed] < end_row; listed++)
    inputs[listed] =
        rows.data + (rows.order ? rows.order[in_rows[listed]] : in_rows[listed]) * rows.pitch;
  return (int32_t)listed;
}

#endif
