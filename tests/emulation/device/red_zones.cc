#include "tests/emulation/device/red_zones.h"

#ifdef __SANITIZE_ADDRESS__

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <mutex>

extern "C" void __real___asan_poison_memory_region(const void *memory, size_t bytes);
extern "C" void __real___asan_unpoison_memory_region(const void *memory, size_t bytes);

namespace vlx::emulation {
namespace {

using Edges = std::vector<const char *>;

std::mutex mutex;  // Arenas call from any thread, and outside the runtime's lock.
RedZones &current = *new RedZones(std::make_shared<Edges>());
RedZones &applied = *new RedZones(current);

void set_now(const void *memory, size_t bytes, bool red) {
  (red ? __real___asan_poison_memory_region : __real___asan_unpoison_memory_region)(memory, bytes);
}

void set_for_later_work(const char *begin, const char *end, bool red) {
  if (begin == end) return;
  const std::lock_guard lock(mutex);
  const auto first = std::lower_bound(current->begin(), current->end(), begin);
  const auto last = std::upper_bound(first, current->end(), end);
  const auto edges = std::make_shared<Edges>(current->begin(), first);
  if ((first - current->begin()) % 2 != red) edges->push_back(begin);
  if ((last - current->begin()) % 2 != red) edges->push_back(end);
  edges->insert(edges->end(), last, current->end());
  current = edges;
}

void set(const void *memory, size_t bytes, bool red) {
  if (!address_space.holds(memory)) return set_now(memory, bytes, red);
  const char *begin = static_cast<const char *>(memory);
  set_for_later_work(begin, begin + bytes, red);
}

}  // namespace

RedZones current_red_zones() {
  const std::lock_guard lock(mutex);
  return current;
}

void apply_red_zones(const RedZones &zones) {
  if (zones == applied) return;
  Edges edges;
  std::set_union(applied->begin(), applied->end(), zones->begin(), zones->end(),
                 std::back_inserter(edges));
  const auto is_red = [](const Edges &in, const char *address) {
    return (std::upper_bound(in.begin(), in.end(), address) - in.begin()) % 2 == 1;
  };
  // From the top down, since a byte can be poisoned only if the rest of its 8-byte word is.
  for (size_t at = edges.size(); at-- > 1;) {
    const char *begin = edges[at - 1];
    const bool red = is_red(*zones, begin);
    if (red != is_red(*applied, begin) && find_allocation(begin))
      set_now(begin, edges[at] - begin, red);
  }
  applied = zones;
}

void add_red_zones(const Allocation &allocation) {
  set_now(allocation.pages.begin, allocation.begin - allocation.pages.begin, true);
  set_now(allocation.end(), allocation.pages.end() - allocation.end(), true);
}

// The addresses are never used again, so their shadow need not take up memory.
void remove_red_zones(const Allocation &allocation) {
  set_for_later_work(allocation.begin, allocation.end(), false);
  size_t scale = 0, offset = 0;
  __asan_get_shadow_mapping(&scale, &offset);
  const auto shadow = [&](const char *address) {
    return (reinterpret_cast<uintptr_t>(address) >> scale) + offset;
  };
  const uintptr_t begin = shadow(allocation.pages.begin) & -getpagesize();
  madvise(reinterpret_cast<void *>(begin), shadow(allocation.pages.end()) - begin, MADV_DONTNEED);
}

Span without_red_zone(Span variable) {
  const char *red = static_cast<char *>(__asan_region_is_poisoned(variable.begin, variable.bytes));
  if (red) variable.bytes = red - variable.begin;
  return variable;
}

}  // namespace vlx::emulation

extern "C" void __wrap___asan_poison_memory_region(const void *memory, size_t bytes) {
  vlx::emulation::set(memory, bytes, true);
}

extern "C" void __wrap___asan_unpoison_memory_region(const void *memory, size_t bytes) {
  vlx::emulation::set(memory, bytes, false);
}

#else

namespace vlx::emulation {

RedZones current_red_zones() { return nullptr; }
void apply_red_zones(const RedZones & /*zones*/) {}
void add_red_zones(const Allocation & /*allocation*/) {}
void remove_red_zones(const Allocation & /*allocation*/) {}
Span without_red_zone(Span variable) { return variable; }

}  // namespace vlx::emulation

#endif
