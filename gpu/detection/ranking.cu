#include "gpu/detection/ranking.cuh"
#include "gpu/sort.h"

// Up to here, comparing all pairs takes one short launch, where a radix sort takes several.
enum { MOST_COUNTED = 8192, WARPS = VLX_GPU_BLOCK / 32 };

// A key's place is the number of lower keys. A block places 32, and its warps share the counting.
static __global__ void place_keys(const uint64_t *__restrict__ keys, vlx_count count,
                                  uint64_t *__restrict__ sorted) {
  __shared__ int32_t shares[WARPS][32];
  const int32_t total = vlx_gpu_rows(count);
  const int32_t lane = threadIdx.x % 32;
  const int32_t warp = threadIdx.x / 32;
  const int32_t first = blockIdx.x * 32;
  if (first >= total) return;
  const uint64_t key = keys[VLX_MIN(first + lane, total - 1)];
  int32_t lower = 0;
#pragma unroll 8
  for (int32_t other = warp; other < total; other += WARPS) lower += keys[other] < key;
  shares[warp][lane] = lower;
  __syncthreads();
  if (warp > 0 || first + lane >= total) return;
  for (int32_t other = 1; other < WARPS; other++) lower += shares[other][lane];
  sorted[lower] = key;
}

static __global__ void pad_keys(uint64_t *keys, vlx_count count) {
  const int64_t at = vlx_gpu_thread();
  if (at >= *count.actual && at < count.capacity) keys[at] = UINT64_MAX;
}

vlx_status vlx_gpu_rank(const vlx_queue *queue, uint64_t *keys, vlx_count count, bool in_order,
                        uint64_t *sorted) {
  if (count.capacity <= MOST_COUNTED) {
    const vlx_gpu_shape shape = {dim3((count.capacity + 31) / 32), dim3(VLX_GPU_BLOCK), 0};
    return vlx_gpu_launch(queue, place_keys, shape, keys, count, sorted);
  }
  if (count.actual) {
    VLX_TRY(vlx_gpu_launch(queue, pad_keys, vlx_gpu_threads(count.capacity), keys, count));
  }
  return vlx_gpu_sort(queue, keys, sorted, count.capacity, in_order ? 32 : 0, 64);
}
