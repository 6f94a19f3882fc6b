#include "tests/emulation/device/memory.h"

#include <emulation/kernel.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "tests/emulation/device/fault.h"
#include "tests/emulation/device/red_zones.h"

namespace vlx::emulation {

Span address_space;

namespace {

constexpr int kMapFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

auto &allocations = *new std::map<const void *, Allocation>;
size_t used_addresses, live_bytes;
bool is_open;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

void protect(Span pages, bool accessible) {
  if (mprotect(pages.begin, pages.bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    fault("cannot change the protection of %zu bytes", pages.bytes);
  }
}

__attribute__((always_inline)) inline char poison_at(const char *address) {
  return static_cast<char>(kPoison >> (reinterpret_cast<uintptr_t>(address) % 2 * 8));
}

// Alignment leaves a few bytes between an allocation and its guard.
void check_slack(const Allocation &allocation) {
  if (!is_poison(allocation.end(), allocation.pages.end() - allocation.end())) {
    fault("out of bounds: a write past the end of an allocation of %zu bytes", allocation.bytes);
  }
}

}  // namespace

Span reserve_addresses(size_t bytes) {
  for (; bytes > 0; bytes /= 2) {
    void *begin = mmap(nullptr, bytes, PROT_NONE, kMapFlags, -1, 0);
    if (begin != MAP_FAILED) return {static_cast<char *>(begin), bytes};
  }
  fault("cannot reserve addresses");
}

void poison(void *memory, size_t bytes) {
  char *at = static_cast<char *>(memory);
  char *end = at + bytes;
  for (; at < end && reinterpret_cast<uintptr_t>(at) % 8 != 0; at++) *at = poison_at(at);
  for (; end - at >= 8; at += 8) memcpy(at, &kPoison, 8);
  for (; at < end; at++) *at = poison_at(at);
}

__attribute__((no_sanitize_address)) bool is_poison(const void *memory, size_t bytes) {
  using Word = uint64_t __attribute__((may_alias));
  const char *at = static_cast<const char *>(memory);
  const char *end = at + bytes;
  uint64_t changed = 0;
  for (; at < end && reinterpret_cast<uintptr_t>(at) % 8 != 0; at++) changed |= *at ^ poison_at(at);
  for (; end - at >= 8; at += 8) changed |= *reinterpret_cast<const Word *>(at) ^ kPoison;
  for (; at < end; at++) changed |= *at ^ poison_at(at);
  return changed == 0;
}

Allocation *allocate(Space space, size_t bytes, int device) {
  if (!address_space.begin) {
    address_space = reserve_addresses(size_t{1} << 43);
    report_bad_accesses();
  }
  const size_t padded = round_up(bytes, 256);
  const Span pages = {address_space.begin + used_addresses + kGuardBytes,
                      round_up(padded, getpagesize())};
  if (!address_space.holds(pages.begin, pages.bytes + kGuardBytes)) return nullptr;
  used_addresses += kGuardBytes + pages.bytes;
  live_bytes += bytes;

  madvise(pages.begin, pages.bytes, MADV_HUGEPAGE);  // Protection costs time for each page.
  protect(pages, true);
  // A test of 64-bit offsets spans gibibytes, of which it touches a few pages.
  const size_t poisoned = std::min(pages.bytes, size_t{256} << 20);
  poison(pages.end() - poisoned, poisoned);
  const Allocation allocation = {{pages.end() - padded, bytes}, space, device, pages, false};
  add_red_zones(allocation);
  if (space == Space::kDevice && !is_open) protect(pages, false);
  return &(allocations[allocation.begin] = allocation);
}

void release(const Allocation *allocation) {
  const Span pages = allocation->pages;
  if (is_open || allocation->space != Space::kDevice) check_slack(*allocation);
  remove_red_zones(*allocation);
  if (mmap(pages.begin, pages.bytes, PROT_NONE, kMapFlags | MAP_FIXED, -1, 0) == MAP_FAILED) {
    fault("cannot release %zu bytes", pages.bytes);
  }
  live_bytes -= allocation->bytes;
  allocations.erase(allocation->begin);
}

Allocation *find_allocation(const void *address) {
  auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  Allocation &allocation = (--next)->second;
  return allocation.holds(address) ? &allocation : nullptr;
}

size_t allocated_bytes() { return live_bytes; }

void open_device_memory() {
  is_open = true;
  for (const auto &[begin, allocation] : allocations) {
    if (allocation.space == Space::kDevice) protect(allocation.pages, true);
  }
}

void close_device_memory() {
  is_open = false;
  for (const auto &[begin, allocation] : allocations) {
    check_slack(allocation);
    if (allocation.space == Space::kDevice) protect(allocation.pages, false);
  }
}

}  // namespace vlx::emulation
