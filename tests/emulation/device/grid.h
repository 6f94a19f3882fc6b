// Runs a kernel: its blocks one at a time, and their threads in turns, both in a seeded order.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_GRID_H
#define VOXLACE_TESTS_EMULATION_DEVICE_GRID_H

#include <emulation/kernel.h>

#include "tests/emulation/device/shared.h"

namespace vlx::emulation {

struct Launch {
  Kernel *kernel;
  dim3 grid, block;
  size_t dynamic_shared_bytes;
  size_t max_shared_bytes;  // Static and dynamic together.
  void (*invoke)(const void *closure);
  std::vector<char> closure;
};

void run_grid(const Launch &launch);

void seed_order(uint64_t value);
uint64_t order_seed();

extern __thread bool in_kernel __attribute__((tls_model("initial-exec")));

// The rest is for the thread that is running.

const Kernel &running_kernel();
int thread_index();  // Within the block.

// Now and then lets other threads run first.
void maybe_yield();

// Gets the operands of each lane that takes part, and null for the others.
using Combine = void (*)(void *const *lanes);

// Waits until every live lane of `mask` has come with the same mask and the same `combine`, which
// then runs once for all.
void meet(const char *name, unsigned mask, Combine combine, void *operands);

}  // namespace vlx::emulation

#endif
