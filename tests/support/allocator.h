// An allocator that counts, refuses on demand, and fails its test on a leak.
#ifndef VOXLACE_TESTS_SUPPORT_ALLOCATOR_H
#define VOXLACE_TESTS_SUPPORT_ALLOCATOR_H

#include <pthread.h>

#include <functional>
#include <map>

#include "voxlace/context.h"

namespace vlxtest {

// Hands out dirty memory. For the thread that made it; must outlive its contexts.
class TestAllocator {
 public:
  TestAllocator() = default;
  TestAllocator(const TestAllocator &) = delete;
  TestAllocator &operator=(const TestAllocator &) = delete;
  ~TestAllocator();

  vlx_allocator get();
  // Default options with this allocator.
  vlx_context_options options();

  // Grants `granted` more requests, refuses one, and grants the rest.
  void RefuseAfter(int64_t granted) { refusal_ = requests_ + granted; }
  bool refused() const { return refusal_ >= 0 && refusal_ < requests_; }

  int64_t requests() const { return requests_; }
  size_t live_bytes() const { return live_bytes_; }
  size_t peak_bytes() const { return peak_bytes_; }

 private:
  void *Allocate(size_t bytes);
  void Release(void *memory);

  pthread_t thread_ = pthread_self();
  std::map<void *, size_t> live_;
  int64_t requests_ = 0;
  int64_t refusal_ = -1;
  size_t live_bytes_ = 0;
  size_t peak_bytes_ = 0;
};

// Runs `job` once for each of its allocations, refusing that one. It must then throw
// VLX_ERROR_MEMORY through Check() or get by without, and leak nothing. Returns how many threw.
// An emulator tries the first 16, and then ever fewer.
int FailEachAllocation(const std::function<void(TestAllocator &)> &job);

}  // namespace vlxtest

#endif
