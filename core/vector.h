// The float32 vector of the instruction set being compiled. Each operation gives the same bits in
// every lane on every instruction set. The `_part` functions touch the first `count` lanes only.
#ifndef VOXLACE_CORE_VECTOR_H
#define VOXLACE_CORE_VECTOR_H

#include "core/isa.h"
#include "core/portable.h"

#if defined(VLX_TARGET_AVX512)
#include <immintrin.h>

#define VLX_LANES 16
typedef __m512 vlx_vec;

VLX_ALWAYS_INLINE __mmask16 vlx_lane_mask(int count) { return (__mmask16)((1U << count) - 1); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_splat(float value) { return _mm512_set1_ps(value); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load(const float *from) { return _mm512_loadu_ps(from); }
VLX_ALWAYS_INLINE void vlx_vec_store(float *to, vlx_vec v) { _mm512_storeu_ps(to, v); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load_part(const float *from, int count) {
  return _mm512_maskz_loadu_ps(vlx_lane_mask(count), from);
}
VLX_ALWAYS_INLINE void vlx_vec_store_part(float *to, vlx_vec v, int count) {
  _mm512_mask_storeu_ps(to, vlx_lane_mask(count), v);
}
VLX_ALWAYS_INLINE vlx_vec vlx_vec_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return _mm512_fmadd_ps(a, b, c);
}
// Writes two vectors: a[0], b[0], a[1], b[1] ...
VLX_ALWAYS_INLINE void vlx_vec_zip(vlx_vec a, vlx_vec b, vlx_vec *zipped) {
  const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
  zipped[0] = _mm512_permutex2var_ps(a, low, b);
  zipped[1] = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8)), b);
}
// v < 0 ? 0 : v, so NaN and -0 pass.
VLX_ALWAYS_INLINE vlx_vec vlx_vec_relu(vlx_vec v) { return _mm512_max_ps(_mm512_setzero_ps(), v); }

#elif defined(VLX_TARGET_AVX2)
#include <immintrin.h>

#define VLX_LANES 8
typedef __m256 vlx_vec;

VLX_ALWAYS_INLINE vlx_vec vlx_vec_splat(float value) { return _mm256_set1_ps(value); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load(const float *from) { return _mm256_loadu_ps(from); }
VLX_ALWAYS_INLINE void vlx_vec_store(float *to, vlx_vec v) { _mm256_storeu_ps(to, v); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return _mm256_fmadd_ps(a, b, c);
}
VLX_ALWAYS_INLINE vlx_vec vlx_vec_relu(vlx_vec v) { return _mm256_max_ps(_mm256_setzero_ps(), v); }
VLX_ALWAYS_INLINE void vlx_vec_zip(vlx_vec a, vlx_vec b, vlx_vec *zipped) {
  zipped[0] = _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
  zipped[1] = _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}
VLX_ALWAYS_INLINE __m256i vlx_lane_mask(int count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load_part(const float *from, int count) {
  return _mm256_maskload_ps(from, vlx_lane_mask(count));
}
VLX_ALWAYS_INLINE void vlx_vec_store_part(float *to, vlx_vec v, int count) {
  _mm256_maskstore_ps(to, vlx_lane_mask(count), v);
}

#else
#if defined(VLX_TARGET_NEON)
#include <arm_neon.h>

#define VLX_LANES 4
typedef float32x4_t vlx_vec;

VLX_ALWAYS_INLINE vlx_vec vlx_vec_splat(float value) { return vdupq_n_f32(value); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load(const float *from) { return vld1q_f32(from); }
VLX_ALWAYS_INLINE void vlx_vec_store(float *to, vlx_vec v) { vst1q_f32(to, v); }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_fma(vlx_vec a, vlx_vec b, vlx_vec c) {
  return vfmaq_f32(c, a, b);
}
VLX_ALWAYS_INLINE void vlx_vec_zip(vlx_vec a, vlx_vec b, vlx_vec *zipped) {
  zipped[0] = vzip1q_f32(a, b);
  zipped[1] = vzip2q_f32(a, b);
}
// vmaxq_f32 would turn -0 into +0, which x86 does not.
VLX_ALWAYS_INLINE vlx_vec vlx_vec_relu(vlx_vec v) {
  return vbslq_f32(vcltzq_f32(v), vdupq_n_f32(0), v);
}

#else
#include <math.h>

#define VLX_LANES 1
typedef float vlx_vec;

VLX_ALWAYS_INLINE vlx_vec vlx_vec_splat(float value) { return value; }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_load(const float *from) { return *from; }
VLX_ALWAYS_INLINE void vlx_vec_store(float *to, vlx_vec v) { *to = v; }
VLX_ALWAYS_INLINE vlx_vec vlx_vec_fma(vlx_vec a, vlx_vec b, vlx_vec c) { return fmaf(a, b, c); }
VLX_ALWAYS_INLINE void vlx_vec_zip(vlx_vec a, vlx_vec b, vlx_vec *zipped) {
  zipped[0] = a;
  zipped[1] = b;
}
VLX_ALWAYS_INLINE vlx_vec vlx_vec_relu(vlx_vec v) { return v < 0 ? 0 : v; }

#endif

VLX_ALWAYS_INLINE vlx_vec vlx_vec_load_part(const float *from, int count) {
  float lanes[VLX_LANES] = {0};
  for (int i = 0; i < VLX_LANES; i++) {
    if (i < count) lanes[i] = from[i];
  }
  return vlx_vec_load(lanes);
}
VLX_ALWAYS_INLINE void vlx_vec_store_part(float *to, vlx_vec v, int count) {
  float lanes[VLX_LANES];
  vlx_vec_store(lanes, v);
  for (int i = 0; i < VLX_LANES; i++) {
    if (i < count) to[i] = lanes[i];
  }
}

#endif

#endif
