#include "tests/emulation/device/fiber.h"

#include <emulation/kernel.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

// Pushes the callee-saved registers, stores the stack pointer in *save, and pops from `restore`.
// swapcontext would make a system call each time.
extern "C" void vlx_switch_stack(void **save, void *restore);

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .type vlx_switch_stack, @function
vlx_switch_stack:
  .irp name, rbp, rbx, r12, r13, r14, r15
  push %\name
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp name, r15, r14, r13, r12, rbx, rbp
  pop %\name
  .endr
  ret
  .popsection
)");
constexpr int kFrameWords = 8, kReturnWord = 6;
#elif defined(__aarch64__)
asm(R"(
  .pushsection .text
  .balign 4
  .macro each_pair operation
  \operation x19, x20, [sp, 0];   \operation x21, x22, [sp, 16]
  \operation x23, x24, [sp, 32];  \operation x25, x26, [sp, 48]
  \operation x27, x28, [sp, 64];  \operation x29, x30, [sp, 80]
  \operation d8, d9, [sp, 96];    \operation d10, d11, [sp, 112]
  \operation d12, d13, [sp, 128]; \operation d14, d15, [sp, 144]
  .endm
  .type vlx_switch_stack, %function
vlx_switch_stack:
  sub sp, sp, 160
  each_pair stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  each_pair ldp
  add sp, sp, 160
  ret
  .popsection
)");
constexpr int kFrameWords = 20, kReturnWord = 11;
#else
#error "the emulation has no fiber switch for this processor"
#endif

namespace vlx::emulation {

Fiber host_fiber;
Span fiber_stacks;

namespace {

constexpr size_t kStackBytes = 256 << 10;

Fiber fibers[kMaxThreads];
size_t fiber_count;
void (*fiber_body)();

#ifdef __SANITIZE_ADDRESS__
Fiber *left_fiber;

void depart(Fiber *from, const Fiber *to, void **frames) {
  left_fiber = from;
  __sanitizer_start_switch_fiber(frames, to->stack, to->stack_bytes);
}

// This is also how the bounds of the host's stack become known.
void arrive(void *frames) {
  __sanitizer_finish_switch_fiber(frames, &left_fiber->stack, &left_fiber->stack_bytes);
}
#else
void depart(Fiber * /*from*/, const Fiber * /*to*/, void ** /*frames*/) {}
void arrive(void * /*frames*/) {}
#endif

void start() {
  arrive(nullptr);
  fiber_body();
}

}  // namespace

Fiber *create_fiber(void (*body)()) {
  constexpr size_t kPitch = kGuardBytes + kStackBytes;
  if (!fiber_stacks.begin) fiber_stacks = reserve_addresses(kMaxThreads * kPitch);
  char *stack = fiber_stacks.begin + fiber_count * kPitch + kGuardBytes;
  if (mprotect(stack, kStackBytes, PROT_READ | PROT_WRITE) != 0) fault("no memory for a stack");
  // Stacks that all began at one offset in a page would compete for a few sets of the cache.
  const size_t stagger = fiber_count * 576 % (32 << 10);
  void **frame = reinterpret_cast<void **>(stack + kStackBytes - stagger) - kFrameWords;
  frame[kReturnWord] = reinterpret_cast<void *>(start);
  fiber_body = body;
  fibers[fiber_count] = {frame, stack, kStackBytes};
  return &fibers[fiber_count++];
}

void switch_fiber(Fiber *from, Fiber *to) {
  void *frames = nullptr;
  depart(from, to, &frames);
  vlx_switch_stack(&from->stack_pointer, to->stack_pointer);
  arrive(frames);
}

}  // namespace vlx::emulation
