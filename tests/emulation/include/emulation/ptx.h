// The functions of gpu/ptx.cuh. This comes first in every emulated .cu file and takes that
// header's include guard, so that the library's source needs no #ifdef.
#ifndef VOXLACE_GPU_PTX_CUH
#define VOXLACE_GPU_PTX_CUH

#include <emulation/intrinsics.h>

namespace vlx::emulation {
void *dynamic_shared();
void wait_group(int pending);
}  // namespace vlx::emulation

namespace vlx::ptx {

template <typename T>
T *dynamic_shared() {
  return static_cast<T *>(emulation::dynamic_shared());
}

void copy_async_16(void *to, const void *from, int source_bytes = 16);
void copy_async_4(void *to, const void *from, int source_bytes = 4);
void commit_group();

template <int kPending>
void wait_group() {
  emulation::wait_group(kPending);
}

inline uint32_t to_tf32(float value) {
  return (isnan(value) ? 0x7fffffff : __float_as_uint(value) + 0x1000) & ~0x1fffU;
}

void load_matrix_x4(uint32_t (&out)[4], const void *row);
void load_matrix_x4_transposed(uint32_t (&out)[4], const void *row);
void mma_tf32(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
void mma_f16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);
void mma_bf16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1);

}  // namespace vlx::ptx

#endif
