#include "core/isa.h"

#if defined(__aarch64__)
#include <sys/auxv.h>
#endif

const char *vlx_isa_name(vlx_isa isa) {
  static const char *const names[] = {"auto", "portable", "avx2", "avx512", "neon"};
  return (unsigned)isa <= VLX_ISA_NEON ? names[isa] : NULL;
}

// Each instruction set needs all that bazel/defs.bzl lets the compiler use for it.
bool vlx_isa_supported(vlx_isa isa) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
  if (isa == VLX_ISA_AVX2) return avx2;
  if (isa == VLX_ISA_AVX512) {
    return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  }
#elif defined(__aarch64__)
  if (isa == VLX_ISA_NEON) return true;
#endif
  return isa == VLX_ISA_AUTO || isa == VLX_ISA_PORTABLE;
}

vlx_isa vlx_isa_best(void) {
  if (vlx_isa_supported(VLX_ISA_AVX512)) return VLX_ISA_AVX512;
  if (vlx_isa_supported(VLX_ISA_AVX2)) return VLX_ISA_AVX2;
  return vlx_isa_supported(VLX_ISA_NEON) ? VLX_ISA_NEON : VLX_ISA_PORTABLE;
}

bool vlx_isa_has_halves(vlx_isa isa) {
#if defined(__x86_64__)
  return isa == VLX_ISA_AVX512 && __builtin_cpu_supports("avx512bf16");
#elif defined(__aarch64__)
  return isa == VLX_ISA_NEON && (getauxval(AT_HWCAP2) & HWCAP2_BF16);
#else
  (void)isa;
  return false;
#endif
}
