// Kernels are compiled with -fsanitize=thread,alignment, which makes them call these functions
// at each access to memory. Neither sanitizer's own library is linked. ASan excludes this.
#ifndef __SANITIZE_ADDRESS__

#include "tests/emulation/device/fiber.h"
#include "tests/emulation/device/grid.h"

// The linker's names for the bounds of this program, which holds constants and shared variables.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

namespace vlx::emulation {
namespace {

inline void trace_read(const void *address) {
  const Span program = {__ehdr_start, static_cast<size_t>(_end - __ehdr_start)};
  if (program.holds(address) || address_space.holds(address) || fiber_stacks.holds(address)) return;
  if (in_kernel) fault("a kernel touched %p, which is host memory or none", address);
}

// A thread that pauses before a store can lose another's update, as on a GPU.
inline void trace_write(const void *address) {
  if (!in_kernel || fiber_stacks.holds(address)) return;
  trace_read(address);
  maybe_yield();
}

inline void trace_volatile(const void *address) {
  trace_read(address);
  if (in_kernel) poll();
}

struct Misalignment {
  const char *file;
  unsigned line, column;
  const void *type;
  unsigned char log_alignment;
};

}  // namespace

#define VLX_TRACE(bytes)                                                       \
  void __tsan_read##bytes(void *address) { trace_read(address); }              \
  void __tsan_write##bytes(void *address) { trace_write(address); }            \
  void __tsan_volatile_read##bytes(void *address) { trace_volatile(address); } \
  void __tsan_volatile_write##bytes(void *address) { trace_write(address); }

extern "C" {

VLX_TRACE(1)
VLX_TRACE(2)
VLX_TRACE(4)
VLX_TRACE(8)
VLX_TRACE(16)

void __tsan_read_range(void *address, long /*bytes*/) { trace_read(address); }
void __tsan_write_range(void *address, long /*bytes*/) { trace_write(address); }
void __tsan_vptr_update(void * /*address*/, void * /*table*/) {}
void __tsan_init() {}

// For the guards of host code's local statics.
char __tsan_atomic8_load(const volatile void *address, int /*order*/) {
  return __atomic_load_n(static_cast<const volatile char *>(address), __ATOMIC_SEQ_CST);
}

void __ubsan_handle_type_mismatch_v1_abort(void *data, void *address) {
  const auto *access = static_cast<const Misalignment *>(data);
  fault("misaligned address %p at %s:%u: it must be a multiple of %d", address, access->file,
        access->line, 1 << access->log_alignment);
}

}  // extern "C"

}  // namespace vlx::emulation

#endif
