// Stands in for CUDA's bfloat16: storage and conversions, but no arithmetic.
#ifndef VOXLACE_EMULATION_CUDA_BF16_H
#define VOXLACE_EMULATION_CUDA_BF16_H

#include <emulation/intrinsics.h>

struct __nv_bfloat16 {
  unsigned short bits;

  __nv_bfloat16() = default;

  __nv_bfloat16(float value) {
    const unsigned wide = __float_as_uint(value);
    bits = isnan(value) ? 0x7fff : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }

  operator float() const { return __uint_as_float(unsigned{bits} << 16); }
};

struct alignas(4) __nv_bfloat162 {
  __nv_bfloat16 x, y;
};

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

inline __nv_bfloat16 __float2bfloat16(float value) { return value; }
inline __nv_bfloat16 __float2bfloat16_rn(float value) { return value; }
inline float __bfloat162float(__nv_bfloat16 value) { return value; }
inline __nv_bfloat162 __floats2bfloat162_rn(float low, float high) { return {low, high}; }
inline __nv_bfloat162 __float22bfloat162_rn(float2 pair) { return {pair.x, pair.y}; }
inline __nv_bfloat162 __halves2bfloat162(__nv_bfloat16 low, __nv_bfloat16 high) {
  return {low, high};
}
inline float2 __bfloat1622float2(__nv_bfloat162 pair) { return {pair.x, pair.y}; }
inline unsigned short __bfloat16_as_ushort(__nv_bfloat16 value) { return value.bits; }
inline __nv_bfloat16 __ushort_as_bfloat16(unsigned short bits) {
  return vlx::emulation::bits_as<__nv_bfloat16>(bits);
}

#endif
