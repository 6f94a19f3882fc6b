// Soft-NMS. Each kept box changes which is next, so one block takes them in turn. A thread owns
// every blockDim.x-th candidate: it alone decays those, and finds their best in the same pass.
#include "gpu/detection/selection.cuh"

enum { THREADS = 512, WARPS = THREADS / 32 };

#define OUT UINT64_MAX  // The key of a candidate that is kept or dropped.

struct contender {
  uint64_t key;
  int32_t rank;
};

// The lowest of the block's keys. `warps` must not be the array of the call before.
static __device__ contender best_of_block(contender own, contender *warps) {
  const uint32_t high = __reduce_min_sync(UINT32_MAX, (uint32_t)(own.key >> 32));
  const uint32_t low =
      __reduce_min_sync(UINT32_MAX, own.key >> 32 == high ? (uint32_t)own.key : UINT32_MAX);
  const uint64_t lowest = (uint64_t)high << 32 | low;
  if (lowest == OUT ? threadIdx.x % 32 == 0 : own.key == lowest) warps[threadIdx.x / 32] = own;
  __syncthreads();
  contender best = warps[0];
  for (uint32_t warp = 1; warp < blockDim.x / 32; warp++) {
    if (warps[warp].key < best.key) best = warps[warp];
  }
  return best;
}

// Returns the new key of a candidate that is near `best`.
static __device__ uint64_t decay(const vlx_gpu_selection &self, int32_t best, int32_t rank,
                                 uint64_t key) {
  const float iou =
      (float)vlx_measure(self.options.kind, false, &self.shapes[best], &self.shapes[rank]);
  if (!vlx_selection_acts(self, best, rank, iou)) return key;
  const float score = self.scores[rank] = vlx_nms_rescore(&self.options, self.scores[rank], iou);
  return isnan(score) ? OUT : vlx_nms_key(score, vlx_key_index(key));
}

static __global__ void __launch_bounds__(THREADS)
    decay_all(const __grid_constant__ vlx_gpu_selection self, uint64_t *keys) {
  __shared__ contender warps[2][WARPS];
  const int32_t count = self.counts->candidates;
  for (int32_t rank = threadIdx.x; rank < count; rank += blockDim.x) keys[rank] = self.keys[rank];
  contender best = {count > 0 ? self.keys[0] : OUT, 0};
  int32_t kept = 0;
  for (; kept < self.most_kept && best.key != OUT; kept++) {
    if (best.rank % blockDim.x == threadIdx.x) {
      self.kept[kept] = best.rank;
      keys[best.rank] = OUT;
    }
    const vlx_reach reach = self.reaches[best.rank];
    contender own = {OUT, 0};
    for (int32_t rank = threadIdx.x; rank < count; rank += blockDim.x) {
      uint64_t key = keys[rank];
      if (key == OUT) continue;
      const vlx_reach other = self.reaches[rank];
      if (vlx_reaches_meet(&reach, &other)) key = keys[rank] = decay(self, best.rank, rank, key);
      if (key < own.key) own = {key, rank};
    }
    best = best_of_block(own, warps[kept % 2]);
  }
  if (threadIdx.x == 0) self.counts->kept = kept;
}

vlx_status vlx_gpu_decay(const vlx_queue *queue, const vlx_gpu_selection &self,
                         uint64_t *spare_keys) {
  if (self.capacity == 0) return VLX_OK;
  const dim3 block((unsigned)VLX_MIN(vlx_round_up(self.capacity, 32), (int64_t)THREADS));
  return vlx_gpu_launch(queue, decay_all, {dim3(1), block, 0}, self, spare_keys);
}
