// What every entry into the runtime has in common.
#ifndef VOXLACE_TESTS_EMULATION_RUNTIME_CALL_H
#define VOXLACE_TESTS_EMULATION_RUNTIME_CALL_H

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "tests/emulation/hooks.h"

namespace vlx::emulation {

constexpr int kThreadsPerMultiprocessor = 1536;
constexpr int kReservedSharedBytes = 1024;  // By the driver, for each block.

// One lock guards all state, the device's too.
extern std::mutex runtime_mutex;
extern Machine machine;
extern Counters totals;
extern thread_local int current_device;

// What an injected failure does to a call.
enum class Failure { kInstead, kOutOfMemory, kAfterwards };

// Runs `body` under the lock, unless there is no device or a failure is due; records its error.
cudaError_t call(const std::function<cudaError_t()> &body, Failure failure = Failure::kInstead);

inline bool is_device(int device) { return device >= 0 && device < machine.device_count; }

// Objects behind opaque handles. A handle is never used twice, so a stale one is refused.
template <typename Handle, typename Object>
class Registry {
 public:
  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(last_ += 256);  // NOLINT(*-int-to-ptr)
    objects_[handle] = std::move(object);
    totals.live_handles++;
    return handle;
  }

  std::shared_ptr<Object> find(Handle handle) const {
    const auto found = objects_.find(handle);
    return found == objects_.end() ? nullptr : found->second;
  }

  cudaError_t remove(Handle handle) {
    if (objects_.erase(handle) == 0) return cudaErrorInvalidResourceHandle;
    totals.live_handles--;
    return cudaSuccess;
  }

 private:
  std::map<Handle, std::shared_ptr<Object>> &objects_ =
      *new std::map<Handle, std::shared_ptr<Object>>;
  uintptr_t last_ = 0;
};

}  // namespace vlx::emulation

#endif
