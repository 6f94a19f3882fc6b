// Kernels that are compiled once per instruction set, by vlx_isa_library() in bazel/defs.bzl.
//
//   header:  VLX_ISA_DECLARE(vlx_foo_kernels, vlx_foo);
//   kernels: const vlx_foo_kernels VLX_ISA_NAME(vlx_foo) = {...};
//   caller:  const vlx_foo_kernels *kernels = VLX_ISA_SELECT(vlx_foo, context->isa);
#ifndef VOXLACE_CORE_ISA_H
#define VOXLACE_CORE_ISA_H

#include "voxlace/context.h"

#define VLX_ISA_DECLARE(type, name) \
  extern const type name##_portable, name##_avx2, name##_avx512, name##_neon

#if defined(VLX_TARGET_AVX512)
#define VLX_ISA_NAME(name) name##_avx512
#elif defined(VLX_TARGET_AVX2)
#define VLX_ISA_NAME(name) name##_avx2
#elif defined(VLX_TARGET_NEON)
#define VLX_ISA_NAME(name) name##_neon
#else
#define VLX_ISA_NAME(name) name##_portable
#endif

#if defined(__x86_64__)
#define VLX_ISA_SELECT(name, isa)           \
  ((isa) == VLX_ISA_AVX512 ? &name##_avx512 \
   : (isa) == VLX_ISA_AVX2 ? &name##_avx2   \
                           : &name##_portable)
#elif defined(__aarch64__)
#define VLX_ISA_SELECT(name, isa) ((isa) == VLX_ISA_NEON ? &name##_neon : &name##_portable)
#else
#define VLX_ISA_SELECT(name, isa) ((void)(isa), &name##_portable)
#endif

vlx_isa vlx_isa_best(void);
// Whether this processor adds bfloat16 dot products to an instruction set that it supports.
bool vlx_isa_has_halves(vlx_isa isa);

#endif
