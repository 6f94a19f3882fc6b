// Marks for code that more than one compiler or instruction set builds.
#ifndef VOXLACE_CORE_PORTABLE_H
#define VOXLACE_CORE_PORTABLE_H

#include "voxlace/backend.h"  // VLX_SHARED

// For a body whose constant arguments must be folded into each caller.
#define VLX_ALWAYS_INLINE static inline __attribute__((always_inline))

// Before a loop of a known count.
#ifdef __CUDA_ARCH__
#define VLX_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__)  // The pass for the host knows neither pragma.
#define VLX_UNROLLED
#elif defined(__clang__)  // Given a factor, it unrolls before inlining reveals the count.
#define VLX_UNROLLED _Pragma("clang loop unroll(full)")
#pragma clang diagnostic ignored "-Wpass-failed"  // Some callers have no constant count.
#else
#define VLX_UNROLLED _Pragma("GCC unroll 24")
#endif

#endif
