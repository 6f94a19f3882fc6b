#include "tests/emulation/runtime/stream.h"

#include <algorithm>
#include <cfenv>
#include <utility>

namespace vlx::emulation {
namespace {

Registry<cudaStream_t, Stream> streams;
// With the default streams, and destroyed ones that still have work.
auto &all_streams = *new std::vector<std::shared_ptr<Stream>>;

std::shared_ptr<Stream> create_stream(bool is_blocking) {
  const auto is_gone = [](const auto &stream) {
    return stream.use_count() == 1 && stream->queue.empty();
  };
  all_streams.erase(std::remove_if(all_streams.begin(), all_streams.end(), is_gone),
                    all_streams.end());
  auto stream = all_streams.emplace_back(std::make_shared<Stream>());
  stream->device = current_device;
  stream->is_blocking = is_blocking;
  return stream;
}

bool are_ordered(const Stream &a, const Stream &b) {
  return a.device == b.device && a.is_legacy != b.is_legacy && a.is_blocking && b.is_blocking;
}

// Adds what the stream waits for because it is, or is ordered with, the legacy stream.
cudaError_t add_implicit_marks(const Stream &stream, std::vector<Mark> &marks) {
  for (const auto &other : all_streams) {
    if (!are_ordered(stream, *other)) continue;
    if (other->capture) {
      other->capture->invalidated = true;
      return cudaErrorStreamCaptureImplicit;
    }
    if (!other->queue.empty()) marks.push_back(end_of(*other));
  }
  return cudaSuccess;
}

bool is_reached(const Mark &mark) { return mark.stream->done >= mark.count; }

void run_up_to(const Mark &mark) {
  Stream &stream = *mark.stream;
  while (!is_reached(mark)) {
    for (const Mark &earlier : stream.queue.front().after) run_up_to(earlier);
    run_operation(stream.queue.front());
    stream.queue.pop_front();
    stream.done++;
    stream.queried = false;
  }
}

void run(const std::vector<Mark> &marks) {
  if (std::all_of(marks.begin(), marks.end(), is_reached)) return;
  // A GPU does not share the host thread's rounding and flush-to-zero modes.
  std::fenv_t host_modes;
  std::fegetenv(&host_modes);
  std::fesetenv(FE_DFL_ENV);
  open_device_memory();
  for (const Mark &mark : marks) run_up_to(mark);
  close_device_memory();
  std::fesetenv(&host_modes);
}

}  // namespace

std::shared_ptr<Stream> find_stream(cudaStream_t handle) {
  using ByDevice = std::map<int, std::shared_ptr<Stream>>;
  static auto &legacy = *new ByDevice;
  thread_local ByDevice per_thread;
  const bool is_legacy = !handle || handle == cudaStreamLegacy;
  if (!is_legacy && handle != cudaStreamPerThread) return streams.find(handle);
  auto &stream = (is_legacy ? legacy : per_thread)[current_device];
  if (!stream) stream = create_stream(true);
  stream->is_legacy = is_legacy;
  return stream;
}

cudaError_t call_on(cudaStream_t handle, const std::function<cudaError_t(Stream &)> &body,
                    Failure failure) {
  const auto with_stream = [&] {
    const auto stream = find_stream(handle);
    return stream ? body(*stream) : cudaErrorInvalidResourceHandle;
  };
  return call(with_stream, failure);
}

cudaError_t enqueue(Stream &stream, std::function<void()> work, std::vector<Mark> after) {
  Operation operation = {std::move(work), current_red_zones(), std::move(after)};
  if (stream.capture) {
    if (stream.capture->invalidated) return cudaErrorStreamCaptureInvalidated;
    stream.capture->graph.operations.push_back(std::move(operation));
    return cudaSuccess;
  }
  if (const cudaError_t error = add_implicit_marks(stream, operation.after)) return error;
  stream.queue.push_back(std::move(operation));
  return cudaSuccess;
}

cudaError_t enqueue_launch(Stream &stream, std::function<void()> work) {
  if (stream.device != current_device) return cudaErrorInvalidResourceHandle;
  if (!stream.capture) totals.launches++;
  return enqueue(stream, std::move(work));
}

void run_operation(const Operation &operation) {
  apply_red_zones(operation.red_zones);
  operation.work();
}

Mark end_of(Stream &stream) {
  return {stream.shared_from_this(), stream.done + stream.queue.size()};
}

void wait_for(const std::vector<Mark> &marks) {
  totals.host_waits++;
  run(marks);
}

cudaError_t wait_for(Stream &stream) {
  if (stream.capture) return refuse_in_capture(stream);
  std::vector<Mark> marks = {end_of(stream)};
  if (stream.is_legacy) {
    if (const cudaError_t error = add_implicit_marks(stream, marks)) return error;
  }
  wait_for(marks);
  return cudaSuccess;
}

void wait_for_device() {
  std::vector<Mark> marks;
  // The newest first, since a consumer that forgot to wait is seldom older than its producer.
  for (auto stream = all_streams.rbegin(); stream != all_streams.rend(); ++stream) {
    marks.push_back(end_of(**stream));
  }
  wait_for(marks);
}

cudaError_t query(const Mark &mark) {
  if (!is_reached(mark) && !std::exchange(mark.stream->queried, true)) return cudaErrorNotReady;
  run({mark});
  return cudaSuccess;
}

cudaError_t refuse_in_capture(Stream &stream) {
  stream.capture->invalidated = true;
  return cudaErrorStreamCaptureUnsupported;
}

cudaError_t refuse_if_capturing() {
  for (const auto &stream : all_streams) {
    const auto &capture = stream->capture;
    if (!capture || capture->mode == cudaStreamCaptureModeRelaxed) continue;
    if (capture->mode == cudaStreamCaptureModeGlobal ||
        capture->thread == std::this_thread::get_id()) {
      return refuse_in_capture(*stream);
    }
  }
  return cudaSuccess;
}

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return call([&] {
    *stream = streams.add(create_stream(!(flags & cudaStreamNonBlocking)));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  const auto destroy = [&](Stream &stream) {
    stream.capture.reset();
    return streams.remove(handle);
  };
  return call_on(handle, destroy, Failure::kAfterwards);
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return call_on(
      handle, [](Stream &stream) { return wait_for(stream); }, Failure::kAfterwards);
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return call_on(handle, [](Stream &stream) {
    return stream.capture ? refuse_in_capture(stream) : query(end_of(stream));
  });
}

cudaError_t cudaDeviceSynchronize() {
  const auto wait = [] {
    for (const auto &stream : all_streams) {
      if (stream->capture) return refuse_in_capture(*stream);
    }
    wait_for_device();
    return cudaSuccess;
  };
  return call(wait, Failure::kAfterwards);
}

}  // extern "C"

}  // namespace vlx::emulation
