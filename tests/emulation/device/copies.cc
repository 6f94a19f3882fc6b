#include "tests/emulation/device/copies.h"

#include <emulation/ptx.h>

#include <vector>

#include "tests/emulation/device/fiber.h"
#include "tests/emulation/device/grid.h"

namespace vlx::emulation {
namespace {

struct Copy {
  void *to;
  int bytes, group;
  char data[16];
};

struct Queue {
  std::vector<Copy> copies;
  int open_group;
};

Queue *const queues = new Queue[kMaxThreads]();
bool any_started;

// A real copy lands at any time up to its wait, so until then its target holds poison.
template <int kBytes>
void start_copy(void *to, const void *from, int source_bytes) {
  if (source_bytes < 0 || source_bytes > kBytes)
    fault("cp.async of %d bytes reads %d", kBytes, source_bytes);
  if ((reinterpret_cast<uintptr_t>(to) | reinterpret_cast<uintptr_t>(from)) % kBytes != 0) {
    fault("misaligned cp.async of %d bytes from %p to %p", kBytes, from, to);
  }
  if (!is_shared(to, kBytes)) fault("out of bounds: cp.async to %p, outside shared memory", to);
  if (source_bytes > 0 && (!address_space.holds(from) || is_shared(from, 1))) {
    fault("cp.async from %p, outside global memory", from);
  }
  Queue &queue = queues[thread_index()];
  Copy &copy = queue.copies.emplace_back(Copy{to, kBytes, queue.open_group, {}});
  if (source_bytes > 0) memcpy(copy.data, from, source_bytes);
  poison(to, kBytes);
  any_started = true;
}

}  // namespace

void wait_group(int pending) {
  Queue &queue = queues[thread_index()];
  auto copy = queue.copies.begin();
  for (; copy != queue.copies.end() && copy->group < queue.open_group - pending; ++copy) {
    memcpy(copy->to, copy->data, copy->bytes);
  }
  queue.copies.erase(queue.copies.begin(), copy);
}

void drop_unfinished_copies() {
  if (!any_started) return;
  any_started = false;
  for (unsigned at = 0; at < blockDim.x * blockDim.y * blockDim.z; at++) {
    queues[at].copies.clear();
    queues[at].open_group = 0;
  }
}

}  // namespace vlx::emulation

namespace vlx::ptx {

void copy_async_16(void *to, const void *from, int source_bytes) {
  emulation::start_copy<16>(to, from, source_bytes);
}
void copy_async_4(void *to, const void *from, int source_bytes) {
  emulation::start_copy<4>(to, from, source_bytes);
}
void commit_group() { emulation::queues[emulation::thread_index()].open_group++; }

}  // namespace vlx::ptx
