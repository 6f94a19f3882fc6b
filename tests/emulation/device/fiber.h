// Stacks for the threads of a block, and the switch between them.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_FIBER_H
#define VOXLACE_TESTS_EMULATION_DEVICE_FIBER_H

#include "tests/emulation/device/memory.h"

namespace vlx::emulation {

constexpr int kMaxThreads = 1024;

struct Fiber {
  void *stack_pointer;
  const void *stack;
  size_t stack_bytes;
};

extern Fiber host_fiber;   // The host thread that waits for the kernel.
extern Span fiber_stacks;  // All of the others' stacks.

// There can be kMaxThreads, and they last. `body` never returns.
Fiber *create_fiber(void (*body)());

void switch_fiber(Fiber *from, Fiber *to);

}  // namespace vlx::emulation

#endif
