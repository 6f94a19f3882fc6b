// Kernels and calls that use the warp's instructions and CUB, for comparison with plain loops.
#ifndef VOXLACE_TESTS_EMULATION_PROOF_FEATURES_H
#define VOXLACE_TESTS_EMULATION_PROOF_FEATURES_H

#include <cuda_runtime.h>
#include <stdint.h>

namespace vlx::proof {

enum class Precision { kTf32, kF16, kBf16 };

// One warp: c[16][16] += a[16][16] * b[16][16], all row-major.
__global__ void multiply(const float *a, const float *b, float *c, Precision precision);

struct Exchanged {
  int third, up, down, flipped, sum, least;
  unsigned odd, same;
  int odd_in_block, any_negative, before;
};

// One block of 64 threads. Shuffles work in segments of 8 lanes, by a distance of 3.
__global__ void exchange(const int *items, Exchanged *results);

// One thread per value.
__global__ void narrow(const float *values, int count, uint16_t *halves, uint16_t *bfloats);

cudaError_t sort_pairs(void *storage, size_t &bytes, const uint64_t *keys, uint64_t *sorted_keys,
                       const int *values, int *sorted_values, int count, int begin_bit,
                       int end_bit);
cudaError_t sort_floats(void *storage, size_t &bytes, const float *keys, float *sorted, int count);
cudaError_t scan(void *storage, size_t &bytes, const int *items, int *sums, int count,
                 bool inclusive);

}  // namespace vlx::proof

#endif
