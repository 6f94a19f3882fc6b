// Shared memory. A __shared__ variable is a static one, found by its tag in the symbol table.
// Between blocks, every one of them holds poison.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_SHARED_H
#define VOXLACE_TESTS_EMULATION_DEVICE_SHARED_H

#include <vector>

#include "tests/emulation/device/memory.h"

namespace vlx::emulation {

constexpr size_t kDefaultSharedBytes = 48 << 10;  // Per block, unless a kernel asks for more.

struct Kernel {
  const char *symbol;
  std::vector<Span> variables;  // Its own, and those that its callees have been seen to write.
  size_t static_shared_bytes;
  bool has_run;
};

Kernel &find_kernel(const void *address);

// Adds the variables of __device__ functions that have been written since they were poisoned.
void adopt_written_variables(Kernel &kernel);

void set_dynamic_shared(size_t bytes);
void poison_shared(const Kernel &kernel);
bool is_shared(const void *address, size_t bytes);

}  // namespace vlx::emulation

#endif
