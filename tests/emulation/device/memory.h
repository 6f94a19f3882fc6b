// The memory that kernels can reach. Each allocation lies before a guard, and no address is used
// twice. Device memory is inaccessible except while the device works.
#ifndef VOXLACE_TESTS_EMULATION_DEVICE_MEMORY_H
#define VOXLACE_TESTS_EMULATION_DEVICE_MEMORY_H

#include <cstddef>
#include <cstdint>

namespace vlx::emulation {

// A NaN as a double, a float, a float16 and a bfloat16; a huge index as an integer.
constexpr uint64_t kPoison = 0x7ff57ff57ff57ff5;

constexpr size_t kGuardBytes = 64 << 10;  // A multiple of any page size.

struct Span {
  char *begin;
  size_t bytes;

  char *end() const { return begin + bytes; }
  bool holds(const void *address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(begin) < bytes;
  }
  bool holds(const void *address, size_t length) const {
    return holds(address) &&
           length <= static_cast<size_t>(end() - static_cast<const char *>(address));
  }
};

enum class Space { kDevice, kPinned, kShared };

struct Allocation : Span {
  Space space;
  int device;
  Span pages;
  bool freed;  // The host has freed it, in a stream that has not come that far.
};

extern Span address_space;  // Holds every allocation, past and future.

Span reserve_addresses(size_t bytes);  // Inaccessible ones; fewer, if there are not so many.

void poison(void *memory, size_t bytes);
bool is_poison(const void *memory, size_t bytes);

// Poisoned and aligned to 256 bytes. Null if there is no room.
Allocation *allocate(Space space, size_t bytes, int device);
void release(const Allocation *allocation);
Allocation *find_allocation(const void *address);  // Null for pageable memory.
size_t allocated_bytes();

// Opens device memory for the time that work runs. Closing checks for writes past the ends.
void open_device_memory();
void close_device_memory();

}  // namespace vlx::emulation

#endif
