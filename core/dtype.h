// Reads values of any vlx_dtype.
#ifndef VOXLACE_CORE_DTYPE_H
#define VOXLACE_CORE_DTYPE_H

#include <string.h>

#include "core/portable.h"
#include "voxlace/base.h"

VLX_SHARED float vlx_float_from_bits(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

VLX_SHARED float vlx_float_from_half(uint16_t half) {
  const uint32_t sign = (uint32_t)(half & 0x8000U) << 16;
  const uint32_t magnitude = half & 0x7fffU;
  if (magnitude < 0x400U) return (sign ? -0x1p-24F : 0x1p-24F) * (float)magnitude;
  const uint32_t rebias = magnitude >= 0x7c00U ? 255 - 31 : 127 - 15;
  return vlx_float_from_bits(sign | ((magnitude << 13) + (rebias << 23)));
}

// `from` may have any alignment. Exact, but for 64-bit integers past 2^53.
VLX_SHARED double vlx_dtype_read(vlx_dtype type, const void *from) {
  union {
    float f32;
    double f64;
    int16_t i16;
    uint16_t u16;
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
  } value;
#define VLX_READ(member) (memcpy(&value.member, from, sizeof value.member), value.member)
  // clang-format off
  switch (type) {
    case VLX_F32: return VLX_READ(f32);
    case VLX_F64: return VLX_READ(f64);
    case VLX_F16: return vlx_float_from_half(VLX_READ(u16));
    case VLX_BF16: return vlx_float_from_bits((uint32_t)VLX_READ(u16) << 16);
    case VLX_I8: return *(const int8_t *)from;
    case VLX_U8: return *(const uint8_t *)from;
    case VLX_I16: return VLX_READ(i16);
    case VLX_U16: return VLX_READ(u16);
    case VLX_I32: return VLX_READ(i32);
    case VLX_U32: return VLX_READ(u32);
    case VLX_I64: return (double)VLX_READ(i64);
    case VLX_U64: return (double)VLX_READ(u64);
  }
    // clang-format on
#undef VLX_READ
  return 0;
}

// Converts `count` consecutive values. `from` and `to` do not overlap.
void vlx_dtype_to_f32(vlx_dtype type, const void *from, size_t count, float *to);

#endif
