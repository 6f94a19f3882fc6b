#include "tests/emulation/proof/twins.h"

#include "gpu/ptx.cuh"

namespace vlx::proof {
namespace {

__device__ void tally_in(int &sum, int *sums, bool faulty) {
  if (threadIdx.x == 0 && (!faulty || blockIdx.x == 0)) sum = 0;
  __syncthreads();
  atomicAdd(&sum, 1);
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

template <typename T>
__device__ T &shared_variable() {
  __shared__ T variable;
  return variable;
}

}  // namespace

__global__ void count_threads(int *total, bool faulty) {
  if (faulty) {
    *total += 1;
  } else {
    atomicAdd(total, 1);
  }
}

__global__ void find_last_block(int *winner, bool faulty) {
  if (faulty) {
    *winner = static_cast<int>(blockIdx.x);
  } else {
    atomicMax(winner, static_cast<int>(blockIdx.x));
  }
}

__global__ void reverse(int *items, bool faulty) {
  __shared__ int tile[kThreads];
  const unsigned at = blockIdx.x * kThreads + threadIdx.x;
  tile[threadIdx.x] = items[at];
  if (!faulty) __syncthreads();
  items[at] = tile[kThreads - 1 - threadIdx.x];
}

__global__ void rotate(int *items, bool faulty) {
  __shared__ int tile[kThreads];
  int item = items[threadIdx.x];
  for (int step = 0; step < 3; step++) {
    tile[threadIdx.x] = item;
    __syncthreads();
    item = tile[(threadIdx.x + 1) % kThreads];
    if (!faulty) __syncthreads();
  }
  items[threadIdx.x] = item;
}

__global__ void swap_in_warp(int *items, bool faulty) {
  __shared__ int tile[kThreads];
  tile[threadIdx.x] = items[threadIdx.x];
  if (!faulty) __syncwarp();
  items[threadIdx.x] = tile[threadIdx.x ^ 1];
}

__global__ void branch(int *items, bool faulty) {
  if (threadIdx.x % 2 == 0) {
    if (faulty) __syncthreads();
    items[threadIdx.x] += 1;
  } else {
    if (faulty) __syncthreads();
    items[threadIdx.x] += 2;
  }
}

__global__ void leave_early(int *items, bool faulty) {
  if (faulty && threadIdx.x >= 40) return;
  __syncthreads();
  if (threadIdx.x < 40) items[threadIdx.x] += 1;
}

__global__ void broadcast(int *items, bool faulty) {
  if (threadIdx.x % warpSize < 16) {
    items[threadIdx.x] = __shfl_sync(faulty ? ~0U : 0xffff, items[threadIdx.x], 0);
  }
  __syncthreads();
}

__global__ void tally(int *sums, bool faulty) {
  __shared__ int sum;
  tally_in(sum, sums, faulty);
}

__global__ void tally_in_callee(int *sums, bool faulty) {
  tally_in(shared_variable<int>(), sums, faulty);
}

__global__ void pipeline(const int4 *in, int4 *out, bool faulty) {
  __shared__ int4 stages[2][kThreads];
  for (int stage = 0; stage < 2; stage++) {
    ptx::copy_async_16(&stages[stage][threadIdx.x], &in[stage * kThreads + threadIdx.x]);
    ptx::commit_group();
  }
  ptx::wait_group<1>();
  out[threadIdx.x] = stages[0][threadIdx.x];
  if (!faulty) ptx::wait_group<0>();
  out[kThreads + threadIdx.x] = stages[1][threadIdx.x];
}

__global__ void copy_padded(const int *in, int count, int *out) {
  __shared__ int tile[kThreads];
  const int at = static_cast<int>(threadIdx.x);
  ptx::copy_async_4(&tile[at], &in[min(at, count - 1)], at < count ? 4 : 0);
  ptx::commit_group();
  ptx::wait_group<0>();
  out[at] = tile[at];
}

__global__ void increment(int *items, int count, bool faulty) {
  const int at = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (at < count + faulty) items[at] += 1;
}

__global__ void increment_view(View view) { view.items[threadIdx.x] += 1; }

__global__ void sum_vector(const int *items, int first, int *sum) {
  const int4 four = *reinterpret_cast<const int4 *>(items + first);
  if (threadIdx.x == 0) *sum = four.x + four.y + four.z + four.w;
}

__global__ void fill_dynamic(int *items, int count) {
  __shared__ int value[256];
  value[threadIdx.x] = 7;
  int *tile = ptx::dynamic_shared<int>();
  __syncthreads();
  for (int at = static_cast<int>(threadIdx.x); at < count; at += kThreads)
    tile[at] = value[at % 100];
  __syncthreads();
  items[threadIdx.x] = tile[count - 1];
}

__global__ void wait_for_flag(int *flag, unsigned setter) {
  if (blockIdx.x == setter && threadIdx.x == 77) atomicExch(flag, 1);
  while (threadIdx.x == 0 && *static_cast<volatile int *>(flag) == 0) {
  }
}

}  // namespace vlx::proof
