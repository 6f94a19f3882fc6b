// Queues of work. Nothing runs until the host waits, and then only what that wait requires.
#ifndef VOXLACE_TESTS_EMULATION_RUNTIME_STREAM_H
#define VOXLACE_TESTS_EMULATION_RUNTIME_STREAM_H

#include <deque>
#include <optional>
#include <thread>
#include <vector>

#include "tests/emulation/device/red_zones.h"
#include "tests/emulation/runtime/call.h"

namespace vlx::emulation {

struct Stream;

// The moment at which a stream has done its first `count` operations.
struct Mark {
  std::shared_ptr<Stream> stream;
  uint64_t count;
};

struct Operation {
  std::function<void()> work;
  RedZones red_zones;
  std::vector<Mark> after;
};

struct Graph {
  std::vector<Operation> operations;
  std::map<const void *, std::shared_ptr<Allocation>> unfreed;  // Allocated in the capture.
};

struct Capture {
  cudaStreamCaptureMode mode;
  std::thread::id thread;
  bool invalidated;
  Graph graph;
};

struct Stream : std::enable_shared_from_this<Stream> {
  int device = 0;
  bool is_legacy = false;
  bool is_blocking = true;  // Ordered with the legacy stream.
  std::deque<Operation> queue;
  uint64_t done = 0;
  bool queried = false;
  std::optional<Capture> capture;
};

// As call(), for a body that needs the stream behind a handle.
cudaError_t call_on(cudaStream_t handle, const std::function<cudaError_t(Stream &)> &body,
                    Failure failure = Failure::kInstead);

std::shared_ptr<Stream> find_stream(cudaStream_t handle);

// Adds work to the stream, or to its capture.
cudaError_t enqueue(Stream &stream, std::function<void()> work, std::vector<Mark> after = {});

// The same for a kernel, or for what stands in for a library's kernels.
cudaError_t enqueue_launch(Stream &stream, std::function<void()> work);

void run_operation(const Operation &operation);

Mark end_of(Stream &stream);

// These count as waits of the host.
void wait_for(const std::vector<Mark> &marks);
cudaError_t wait_for(Stream &stream);
void wait_for_device();

// A query finds work unfinished once, and finished the next time.
cudaError_t query(const Mark &mark);

// Spoils the stream's capture, and returns the error for it.
cudaError_t refuse_in_capture(Stream &stream);

// For calls such as cudaMalloc, which a capture on any stream may forbid.
cudaError_t refuse_if_capturing();

}  // namespace vlx::emulation

#endif
