#include "tests/emulation/proof/features.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/ptx.cuh"

namespace vlx::proof {
namespace {

__device__ uint16_t narrow_to(Precision precision, float value) {
  return precision == Precision::kF16 ? __half_as_ushort(__float2half_rn(value))
                                      : __bfloat16_as_ushort(__float2bfloat16_rn(value));
}

__device__ void add_tf32(const float *a, const float *b, float (&sums)[2][4]) {
  const unsigned g = threadIdx.x / 4, t = threadIdx.x % 4;
  for (unsigned k = t; k < 16; k += 8) {
    const uint32_t left[4] = {ptx::to_tf32(a[16 * g + k]), ptx::to_tf32(a[16 * (g + 8) + k]),
                              ptx::to_tf32(a[16 * g + k + 4]),
                              ptx::to_tf32(a[16 * (g + 8) + k + 4])};
    for (unsigned side = 0; side < 2; side++) {
      const float *column = b + 8 * side + g;
      ptx::mma_tf32(sums[side], left, ptx::to_tf32(column[16 * k]),
                    ptx::to_tf32(column[16 * (k + 4)]));
    }
  }
}

__device__ void add_narrow(const float *a, const float *b, Precision precision,
                           float (&sums)[2][4]) {
  __shared__ __align__(16) uint16_t tiles[2][256];
  for (unsigned at = threadIdx.x; at < 256; at += warpSize) {
    tiles[0][at] = narrow_to(precision, a[at]);
    tiles[1][at] = narrow_to(precision, b[at]);
  }
  __syncwarp();
  const unsigned row = threadIdx.x % 16 * 16 + threadIdx.x / 16 * 8;
  uint32_t left[4], right[4];
  ptx::load_matrix_x4(left, &tiles[0][row]);
  ptx::load_matrix_x4_transposed(right, &tiles[1][row]);
  for (int side = 0; side < 2; side++) {
    if (precision == Precision::kF16) {
      ptx::mma_f16(sums[side], left, right[2 * side], right[2 * side + 1]);
    } else {
      ptx::mma_bf16(sums[side], left, right[2 * side], right[2 * side + 1]);
    }
  }
}

}  // namespace

__global__ void multiply(const float *a, const float *b, float *c, Precision precision) {
  float *corner = c + threadIdx.x / 4 * 16 + threadIdx.x % 4 * 2;
  const auto offset = [](int at) { return at / 4 * 8 + at / 2 % 2 * 8 * 16 + at % 2; };
  float sums[2][4];
  for (int at = 0; at < 8; at++) sums[at / 4][at % 4] = corner[offset(at)];
  if (precision == Precision::kTf32) {
    add_tf32(a, b, sums);
  } else {
    add_narrow(a, b, precision, sums);
  }
  for (int at = 0; at < 8; at++) corner[offset(at)] = sums[at / 4][at % 4];
}

__global__ void exchange(const int *items, Exchanged *results) {
  using Scan = cub::BlockScan<int, 64>;
  __shared__ Scan::TempStorage storage;
  const int item = items[threadIdx.x];
  Exchanged &result = results[threadIdx.x];
  result.third = __shfl_sync(~0U, item, 3, 8);
  result.up = __shfl_up_sync(~0U, item, 3, 8);
  result.down = __shfl_down_sync(~0U, item, 3, 8);
  result.flipped = __shfl_xor_sync(~0U, item, 3, 8);
  result.odd = __ballot_sync(~0U, item & 1);
  result.same = __match_any_sync(~0U, item);
  result.sum = __reduce_add_sync(result.same, item);
  result.least = __reduce_min_sync(~0U, item);
  result.odd_in_block = __syncthreads_count(item & 1);
  result.any_negative = __syncthreads_or(item < 0) != 0;
  Scan(storage).ExclusiveSum(item, result.before);
}

__global__ void narrow(const float *values, int count, uint16_t *halves, uint16_t *bfloats) {
  const int at = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (at >= count) return;
  halves[at] = narrow_to(Precision::kF16, values[at]);
  bfloats[at] = narrow_to(Precision::kBf16, values[at]);
}

cudaError_t sort_pairs(void *storage, size_t &bytes, const uint64_t *keys, uint64_t *sorted_keys,
                       const int *values, int *sorted_values, int count, int begin_bit,
                       int end_bit) {
  return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, sorted_keys, values, sorted_values,
                                         count, begin_bit, end_bit);
}

cudaError_t sort_floats(void *storage, size_t &bytes, const float *keys, float *sorted, int count) {
  return cub::DeviceRadixSort::SortKeys(storage, bytes, keys, sorted, count);
}

cudaError_t scan(void *storage, size_t &bytes, const int *items, int *sums, int count,
                 bool inclusive) {
  return inclusive ? cub::DeviceScan::InclusiveSum(storage, bytes, items, sums, count)
                   : cub::DeviceScan::ExclusiveSum(storage, bytes, items, sums, count);
}

}  // namespace vlx::proof
