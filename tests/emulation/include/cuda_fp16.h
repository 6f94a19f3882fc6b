// Stands in for CUDA's float16: storage and conversions, but no arithmetic.
#ifndef VOXLACE_EMULATION_CUDA_FP16_H
#define VOXLACE_EMULATION_CUDA_FP16_H

#include <emulation/intrinsics.h>

struct __half {
  unsigned short bits;

  __half() = default;

  __half(float value) {
    const unsigned sign = __float_as_uint(value) >> 16 & 0x8000;
    const unsigned magnitude = __float_as_uint(value) & 0x7fffffff;
    if (magnitude > 0x7f800000) {
      bits = 0x7fff;
    } else if (fabsf(value) < 0x1p-14F) {
      // Floats just above 0.5 are spaced as subnormal halves are, so the sum does the rounding.
      bits = sign | (__float_as_uint(fabsf(value) + 0.5F) & 0x7ff);
    } else {
      const unsigned rounded = (magnitude + 0xfff + (magnitude >> 13 & 1)) >> 13;
      bits = sign | min(rounded - ((127 - 15) << 10), 0x7c00U);
    }
  }

  operator float() const {
    const unsigned magnitude = bits & 0x7fff;
    const unsigned rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
    const float size = magnitude < 0x400 ? 0x1p-24F * static_cast<float>(magnitude)
                                         : __uint_as_float((magnitude << 13) + (rebias << 23));
    return bits & 0x8000 ? -size : size;
  }
};

struct alignas(4) __half2 {
  __half x, y;
};

using half = __half;
using half2 = __half2;

inline __half __float2half(float value) { return value; }
inline __half __float2half_rn(float value) { return value; }
inline float __half2float(__half value) { return value; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline __half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
inline float2 __half22float2(__half2 pair) { return {pair.x, pair.y}; }
inline unsigned short __half_as_ushort(__half value) { return value.bits; }
inline __half __ushort_as_half(unsigned short bits) {
  return vlx::emulation::bits_as<__half>(bits);
}

#endif
