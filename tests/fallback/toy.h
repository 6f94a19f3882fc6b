// A partial back end, written against the public headers only. It has coords.insert,
// kernel_maps.join, and features.pack, convolve and transform, all as plain loops.
//
// With memory of its own, its addresses fault on the host, and a download arrives only at the next
// wait(). Its `state` pointers fault on both sides, and it fails when given any other.
#ifndef VOXLACE_TESTS_FALLBACK_TOY_H
#define VOXLACE_TESTS_FALLBACK_TOY_H

#include <atomic>
#include <functional>
#include <string>

#include "voxlace/backend/features.h"

namespace vlxtest {

enum class Memory { kOwn, kHosts };

// Change the table and its parts at will before making a context.
struct Toy {
  // Is given a primitive's own name, and its rows or (for "pack") output channels.
  using Filter = std::function<bool(const std::string &name, int32_t size)>;

  explicit Toy(Memory kind, Filter filter = nullptr);
  Toy(const Toy &) = delete;
  Toy &operator=(const Toy &) = delete;

  // Between the address that the library sees and the one that the host can use.
  void *Hide(void *host) const;
  template <typename T>
  T *Reach(T *device) const {
    return static_cast<T *>(Reach(static_cast<const void *>(device)));
  }
  void *Reach(const void *device) const;

  const Memory memory;
  Filter accepts;                        // Empty to accept every call.
  bool uses_contexts_allocator = false;  // For its arenas.
  std::atomic<int> calls{0};             // Those that it accepted.
  std::atomic<int> copies{0};

  vlx_coords_ops coords = {};
  vlx_kernel_map_ops kernel_maps = {};
  vlx_feature_ops features = {};
  vlx_backend table = {};
};

bool OnDevice(const void *address);

// Fills in the primitives.
void AddOperators(Toy &toy);

}  // namespace vlxtest

#endif
