// One thread's intrinsics. The approximate ones are left out, since their bits cannot be matched.
#ifndef VOXLACE_EMULATION_INTRINSICS_H
#define VOXLACE_EMULATION_INTRINSICS_H

#include <emulation/kernel.h>
#include <math.h>
#include <stdlib.h>

#include <limits>
#include <type_traits>

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __clzll(long long bits) { return bits ? __builtin_clzll(bits) : 64; }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }

inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed |= (bits >> bit & 1) << (63 - bit);
  return reversed;
}

inline unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << (shift & 31) >> 32;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) >> (shift & 31);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  unsigned result = 0;
  for (int byte = 0; byte < 4; byte++) {
    const unsigned source = selectors >> 4 * byte & 7;
    result |= ((uint64_t{high} << 32 | low) >> 8 * source & 0xff) << 8 * byte;
  }
  return result;
}

inline int __float_as_int(float value) { return vlx::emulation::bits_as<int>(value); }
inline unsigned __float_as_uint(float value) { return vlx::emulation::bits_as<unsigned>(value); }
inline float __int_as_float(int bits) { return vlx::emulation::bits_as<float>(bits); }
inline float __uint_as_float(unsigned bits) { return vlx::emulation::bits_as<float>(bits); }
inline long long __double_as_longlong(double value) {
  return vlx::emulation::bits_as<long long>(value);
}
inline double __longlong_as_double(long long bits) { return vlx::emulation::bits_as<double>(bits); }

inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fsub_rn(float a, float b) { return a - b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fdiv_rn(float a, float b) { return a / b; }
inline float __fsqrt_rn(float a) { return sqrtf(a); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __dadd_rn(double a, double b) { return a + b; }
inline double __dsub_rn(double a, double b) { return a - b; }
inline double __dmul_rn(double a, double b) { return a * b; }
inline double __ddiv_rn(double a, double b) { return a / b; }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
inline float __int2float_rn(int value) { return static_cast<float>(value); }
inline float __double2float_rn(double value) { return static_cast<float>(value); }

namespace vlx::emulation {
inline int saturate(float whole) {
  if (whole >= 0x1p31F) return std::numeric_limits<int>::max();
  return isnan(whole) ? 0 : static_cast<int>(fmaxf(whole, -0x1p31F));
}
}  // namespace vlx::emulation

inline int __float2int_rn(float value) { return vlx::emulation::saturate(nearbyintf(value)); }
inline int __float2int_rz(float value) { return vlx::emulation::saturate(truncf(value)); }
inline int __float2int_rd(float value) { return vlx::emulation::saturate(floorf(value)); }
inline int __float2int_ru(float value) { return vlx::emulation::saturate(ceilf(value)); }

// Of floats, as of fmin and fmax, a NaN loses.
template <typename A, typename B, typename T = decltype(A{} + B{})>
std::enable_if_t<std::is_arithmetic_v<T>, T> min(A a, B b) {
  return T(b) < T(a) || a != a ? T(b) : T(a);
}

template <typename A, typename B, typename T = decltype(A{} + B{})>
std::enable_if_t<std::is_arithmetic_v<T>, T> max(A a, B b) {
  return T(b) > T(a) || a != a ? T(b) : T(a);
}

template <typename T>
T __ldg(const T *address) {
  return *address;
}

template <typename T>
T __ldcs(const T *address) {
  return *address;
}

template <typename T>
T __ldcg(const T *address) {
  vlx::emulation::poll();
  return *address;
}

template <typename T>
void __stcs(T *address, T value) {
  *address = value;
}

template <typename T>
void __stcg(T *address, T value) {
  *address = value;
}

[[noreturn]] inline void __trap() { vlx::emulation::fault("__trap()"); }

#endif
