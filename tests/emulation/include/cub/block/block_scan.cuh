// Stands in for cub::BlockScan: sums of one item per thread, in a one-dimensional block.
#ifndef VOXLACE_EMULATION_CUB_BLOCK_SCAN_CUH
#define VOXLACE_EMULATION_CUB_BLOCK_SCAN_CUH

#include <cuda_runtime.h>

namespace cub {

template <typename T, int kThreads>
class BlockScan {
 public:
  struct TempStorage {
    T sums[kThreads + 1];
  };

  explicit BlockScan(TempStorage &storage) : sums_(storage.sums) {}

  void ExclusiveSum(T item, T &sum) { sum = scan(item)[threadIdx.x]; }
  void InclusiveSum(T item, T &sum) { sum = scan(item)[threadIdx.x + 1]; }

  void ExclusiveSum(T item, T &sum, T &total) {
    ExclusiveSum(item, sum);
    total = sums_[kThreads];
  }

  void InclusiveSum(T item, T &sum, T &total) {
    InclusiveSum(item, sum);
    total = sums_[kThreads];
  }

 private:
  // As with CUB, the storage may be used again only after a barrier.
  const T *scan(T item) {
    if (blockDim.x != kThreads || blockDim.y * blockDim.z != 1) {
      vlx::emulation::fault("a BlockScan for %d threads in a block of another shape", kThreads);
    }
    sums_[threadIdx.x + 1] = item;
    __syncthreads();
    if (threadIdx.x == 0) {
      sums_[0] = T{};
      for (int at = 0; at < kThreads; at++) sums_[at + 1] = sums_[at] + sums_[at + 1];
    }
    __syncthreads();
    return sums_;
  }

  T *sums_;
};

}  // namespace cub

#endif
