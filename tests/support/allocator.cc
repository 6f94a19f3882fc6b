#include "tests/support/allocator.h"

#include <cstdlib>
#include <cstring>

#include "tests/support/harness.h"

namespace vlxtest {

TestAllocator::~TestAllocator() {
  EXPECT_TRUE(live_.empty()) << live_.size() << " blocks leaked, " << live_bytes_ << " bytes";
}

vlx_allocator TestAllocator::get() {
  return {
      [](void *self, size_t bytes) { return static_cast<TestAllocator *>(self)->Allocate(bytes); },
      [](void *self, void *memory) { static_cast<TestAllocator *>(self)->Release(memory); }, this};
}

vlx_context_options TestAllocator::options() {
  vlx_context_options result = {};
  result.allocator = get();
  return result;
}

void *TestAllocator::Allocate(size_t bytes) {
  EXPECT_TRUE(pthread_equal(thread_, pthread_self())) << "a worker allocated";
  void *memory = nullptr;
  if (requests_++ == refusal_ || posix_memalign(&memory, 64, bytes) != 0) return nullptr;
  std::memset(memory, 0xa5, bytes);
  live_[memory] = bytes;
  live_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  return memory;
}

void TestAllocator::Release(void *memory) {
  EXPECT_TRUE(pthread_equal(thread_, pthread_self())) << "a worker released memory";
  const auto block = live_.find(memory);
  ASSERT_TRUE(block != live_.end()) << "released a block that is not allocated";
  live_bytes_ -= block->second;
  live_.erase(block);
  std::free(memory);
}

int FailEachAllocation(const std::function<void(TestAllocator &)> &job) {
  int failures = 0;
  for (int granted = 0; !testing::Test::HasFailure(); granted += Scaled(1, 1 + granted / 16)) {
    SCOPED_TRACE("allocation " + std::to_string(granted) + " refused");
    TestAllocator allocator;
    allocator.RefuseAfter(granted);
    const vlx_status status = STATUS_OF(job(allocator));
    if (!allocator.refused()) {
      EXPECT_OK(status);
      break;
    }
    if (status == VLX_OK) continue;
    EXPECT_FAILS(status, VLX_ERROR_MEMORY, "memory|alloc");
    failures++;
  }
  return failures;
}

}  // namespace vlxtest
