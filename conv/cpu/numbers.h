// What the microkernels multiply. Inputs and packed weights are made of 4-byte words, each of which
// holds one float32 value or, under VLX_HALVES, two bfloat16 ones for a dot-product instruction.
#ifndef VOXLACE_CONV_CPU_NUMBERS_H
#define VOXLACE_CONV_CPU_NUMBERS_H

#include "features/cpu/lanes.h"

#ifndef VLX_HALVES
#define VLX_PER_WORD 1
#define VLX_MICROKERNELS_NAME VLX_ISA_NAME(vlx_microkernels)

VLX_ALWAYS_INLINE vlx_vec vlx_words_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return vlx_vec_fma(a, b, c);
}
// Each lane's word, from that lane of VLX_PER_WORD vectors.
VLX_ALWAYS_INLINE vlx_vec vlx_words_of(const vlx_vec *values) { return values[0]; }
// As vlx_load_left() and vlx_store_left(), from channel `at` of a row that may be halved.
VLX_ALWAYS_INLINE vlx_vec vlx_load_channels(const float *row, bool halved, int64_t at,
                                            int64_t left) {
  (void)halved;
  return vlx_load_left(row + at, left);
}
VLX_ALWAYS_INLINE void vlx_store_channels(float *row, bool halved, vlx_vec value, int64_t at,
                                          int64_t left) {
  (void)halved;
  vlx_store_left(row + at, value, left);
}

#else
#define VLX_PER_WORD 2
#define VLX_MICROKERNELS_NAME vlx_microkernels_halves

// Rounding is to nearest, with ties to even. `count` is even.
#if defined(VLX_TARGET_AVX512)

VLX_ALWAYS_INLINE vlx_vec vlx_words_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return _mm512_dpbf16_ps(c, (__m512bh)a, (__m512bh)b);
}
VLX_ALWAYS_INLINE vlx_vec vlx_words_of(const vlx_vec *values) {
  const __m512i low = _mm512_cvtepu16_epi32((__m256i)_mm512_cvtneps_pbh(values[0]));
  const __m512i high = _mm512_cvtepu16_epi32((__m256i)_mm512_cvtneps_pbh(values[1]));
  return (vlx_vec)(low | _mm512_slli_epi32(high, 16));
}
VLX_ALWAYS_INLINE vlx_vec vlx_load_halves(const float *from, int count) {
  const __m256i halves = _mm256_maskz_loadu_epi16(vlx_lane_mask(count), from);
  return (vlx_vec)_mm512_slli_epi32(_mm512_cvtepu16_epi32(halves), 16);
}
VLX_ALWAYS_INLINE void vlx_store_halves(float *to, vlx_vec value, int count) {
  _mm256_mask_storeu_epi16(to, vlx_lane_mask(count), (__m256i)_mm512_cvtneps_pbh(value));
}

#else

VLX_ALWAYS_INLINE vlx_vec vlx_words_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return vbfdotq_f32(c, vreinterpretq_bf16_f32(a), vreinterpretq_bf16_f32(b));
}
VLX_ALWAYS_INLINE vlx_vec vlx_words_of(const vlx_vec *values) {
  const uint32x4_t low = vmovl_u16(vreinterpret_u16_bf16(vcvt_bf16_f32(values[0])));
  const uint32x4_t high = vshll_n_u16(vreinterpret_u16_bf16(vcvt_bf16_f32(values[1])), 16);
  return vreinterpretq_f32_u32(low | high);
}
VLX_ALWAYS_INLINE vlx_vec vlx_load_halves(const float *from, int count) {
  const float32x2_t words =
      count == VLX_LANES ? vld1_f32(from) : vld1_lane_f32(from, vdup_n_f32(0), 0);
  return vreinterpretq_f32_u32(vshll_n_u16(vreinterpret_u16_f32(words), 16));
}
VLX_ALWAYS_INLINE void vlx_store_halves(float *to, vlx_vec value, int count) {
  const float32x2_t words = vreinterpret_f32_bf16(vcvt_bf16_f32(value));
  if (count == VLX_LANES) {
    vst1_f32(to, words);
  } else {
    vst1_lane_f32(to, words, 0);
  }
}

#endif

VLX_ALWAYS_INLINE vlx_vec vlx_load_channels(const float *row, bool halved, int64_t at,
                                            int64_t left) {
  if (!halved) return vlx_load_left(row + at, left);
  return left >= VLX_LANES ? vlx_load_halves(row + at / 2, VLX_LANES)
                           : vlx_load_halves(row + at / 2, (int)left);
}
// An odd count of halves is padded with the next lane.
VLX_ALWAYS_INLINE void vlx_store_channels(float *row, bool halved, vlx_vec value, int64_t at,
                                          int64_t left) {
  if (!halved) {
    vlx_store_left(row + at, value, left);
  } else if (left >= VLX_LANES) {
    vlx_store_halves(row + at / 2, value, VLX_LANES);
  } else {
    vlx_store_halves(row + at / 2, value, (int)(left + left % 2));
  }
}

#endif

#endif
