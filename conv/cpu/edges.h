// The part of microkernel.c that brings weights into a convolution, and sums out of it.
#ifndef VOXLACE_CONV_CPU_EDGES_H
#define VOXLACE_CONV_CPU_EDGES_H

#include "conv/cpu/microkernel.h"
#include "conv/cpu/numbers.h"

enum { SQUARE = VLX_MAX(VLX_LANES, VLX_PER_WORD) };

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

// Reads either `sums` or `in`.
VLX_ALWAYS_INLINE void finish_rows(const vlx_finish_work *job, float *sums, const vlx_rows *in) {
  const vlx_finish_work work = *job;
  const vlx_epilogue epilogue = *work.epilogue;
  const vlx_rows out = *work.out;
  const vlx_vec zeros = vlx_vec_splat(0);
  const int64_t end = work.first_channel + work.channels;
  for (int64_t row = work.begin; row < work.end; row++) {
    const float *from = in ? vlx_row_at(in, row) : NULL;
    const float *residual = epilogue.residual.data ? vlx_row_at(&epilogue.residual, row) : NULL;
    float *to = vlx_row_at(&out, row);
    for (int64_t at = work.first_channel; at < end; at += VLX_LANES) {
      const int64_t left = end - at;
      const vlx_vec value = !in    ? vlx_vec_load(sums)
                            : from ? vlx_load_left(from + at, left)
                                   : zeros;
      const vlx_vec added =
          residual ? vlx_load_channels(residual, epilogue.residual.halved, at, left) : zeros;
      vlx_store_channels(to, out.halved, vlx_finish_vector(&epilogue, value, added, at, left), at,
                         left);
      if (in) continue;
      vlx_vec_store(sums, zeros);
      sums += VLX_LANES;
    }
  }
}

static void finish(const vlx_finish_work *work, float *sums) { finish_rows(work, sums, NULL); }

static void transform(const vlx_finish_work *work, const vlx_rows *in) {
  const vlx_rows rows = *in;
  finish_rows(work, NULL, &rows);
}

#endif
