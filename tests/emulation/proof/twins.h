// Kernels that are right, or that have one deliberate fault if `faulty` is set.
#ifndef VOXLACE_TESTS_EMULATION_PROOF_TWINS_H
#define VOXLACE_TESTS_EMULATION_PROOF_TWINS_H

#include <cuda_runtime.h>

namespace vlx::proof {

constexpr int kThreads = 128;  // Of every block.

struct View {
  int *items;
};

// *total += 1 in each thread. Faulty: not atomically.
__global__ void count_threads(int *total, bool faulty);
// *winner = the largest index of a block. Faulty: whichever block stores last.
__global__ void find_last_block(int *winner, bool faulty);
// Reverses each block's items through shared memory. Faulty: without the barrier.
__global__ void reverse(int *items, bool faulty);
// Rotates one block's items by 3, one step at a time. Faulty: no barrier before the next store.
__global__ void rotate(int *items, bool faulty);
// Swaps neighbours through shared memory. Faulty: trusts a warp to run in step.
__global__ void swap_in_warp(int *items, bool faulty);
// Even items gain 1 and odd ones 2. Faulty: each branch has its own barrier.
__global__ void branch(int *items, bool faulty);
// The first 40 items gain 1. Faulty: the other threads return before the barrier.
__global__ void leave_early(int *items, bool faulty);
// The first 16 lanes of a warp take lane 0's item. Faulty: the mask names all 32.
__global__ void broadcast(int *items, bool faulty);
// sums[block] = its number of threads, summed in shared memory. Faulty: only block 0 clears it.
__global__ void tally(int *sums, bool faulty);
// The same, with the variable in a __device__ function.
__global__ void tally_in_callee(int *sums, bool faulty);
// Copies 2 * kThreads int4s in two cp.async groups. Faulty: waits for one group too few.
__global__ void pipeline(const int4 *in, int4 *out, bool faulty);
// out[thread] = in[thread], by cp.async of 4 bytes, but 0 from `count` on.
__global__ void copy_padded(const int *in, int count, int *out);
// items[index] += 1 below `count`. Faulty: also at `count`.
__global__ void increment(int *items, int count, bool faulty);
__global__ void increment_view(View view);
// One thread sums items[first ... first + 3], read as an int4.
__global__ void sum_vector(const int *items, int first, int *sum);
// items[thread] = the last of `count` ints of dynamic shared memory, after filling them with 7.
__global__ void fill_dynamic(int *items, int count);
// Spins until *flag is set, which thread 77 of block `setter` does.
__global__ void wait_for_flag(int *flag, unsigned setter);

}  // namespace vlx::proof

#endif
