// All of the library's inline PTX, for sm_80 and later.
// tests/emulation/include/emulation/ptx.h gives the same functions to a host compiler.
#ifndef VOXLACE_GPU_PTX_CUH
#define VOXLACE_GPU_PTX_CUH

#include <stdint.h>

namespace vlx::ptx {

// The block's dynamic shared memory, aligned to 128 bytes.
template <typename T>
__device__ __forceinline__ T *dynamic_shared() {
  extern __shared__ __align__(128) unsigned char dynamic_shared_bytes[];
  return reinterpret_cast<T *>(dynamic_shared_bytes);
}

namespace detail {
__device__ __forceinline__ uint32_t shared_address(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}
}  // namespace detail

// Starts a copy from global to shared memory, both aligned to its size. Only the first
// `source_bytes` are read, and the rest become zero. The 16-byte form bypasses L1.
__device__ __forceinline__ void copy_async_16(void *to, const void *from, int source_bytes = 16) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(detail::shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "r"(source_bytes)
               : "memory");
}

__device__ __forceinline__ void copy_async_4(void *to, const void *from, int source_bytes = 4) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(detail::shared_address(to)),
               "l"(__cvta_generic_to_global(from)), "r"(source_bytes)
               : "memory");
}

// Makes a group, possibly empty, of this thread's copies since its last commit.
__device__ __forceinline__ void commit_group() {
  asm volatile("cp.async.commit_group;" ::: "memory");
}

// Waits for all but this thread's newest kPending groups. Other threads also need a barrier.
template <int kPending>
__device__ __forceinline__ void wait_group() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// Rounds to 10 bits of fraction, ties away from zero.
__device__ __forceinline__ uint32_t to_tf32(float value) {
  uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

// All 32 lanes of a warp call the rest together. Below, g = lane / 4 and t = lane % 4.

// Loads four 8x8 matrices of 16-bit values. Lane 8 * i + r names row r of matrix i: 16 aligned
// bytes of shared memory. out[i] gets M_i[g][2t] in its low half and M_i[g][2t + 1] in its high.
__device__ __forceinline__ void load_matrix_x4(uint32_t (&out)[4], const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(detail::shared_address(row))
               : "memory");
}

// The same, but out[i] gets M_i[2t][g] and M_i[2t + 1][g].
__device__ __forceinline__ void load_matrix_x4_transposed(uint32_t (&out)[4], const void *row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(out[0]), "=r"(out[1]), "=r"(out[2]), "=r"(out[3])
               : "r"(detail::shared_address(row))
               : "memory");
}

// C[16][8] += A[16][K] * B[K][8], with c = {C[g][2t], C[g][2t+1], C[g+8][2t], C[g+8][2t+1]}.
#define VLX_MMA(instruction)                                                                  \
  asm volatile(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                               \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

// K = 8. a = {A[g][t], A[g+8][t], A[g][t+4], A[g+8][t+4]}, b0 = B[t][g] and b1 = B[t+4][g].
__device__ __forceinline__ void mma_tf32(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                         uint32_t b1) {
  VLX_MMA("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32");
}

// K = 16. Each register holds the values at k (low half) and k + 1:
// a = {A[g][2t], A[g+8][2t], A[g][2t+8], A[g+8][2t+8]}, b0 = B[2t][g] and b1 = B[2t+8][g].
__device__ __forceinline__ void mma_f16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                        uint32_t b1) {
  VLX_MMA("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32");
}

__device__ __forceinline__ void mma_bf16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0,
                                         uint32_t b1) {
  VLX_MMA("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32");
}

#undef VLX_MMA

}  // namespace vlx::ptx

#endif
