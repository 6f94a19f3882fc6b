#include <emulation/kernel.h>

#include <chrono>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

using Clock = std::chrono::steady_clock;

struct Event {
  bool is_timed = true;
  bool is_captured = false;
  std::optional<Mark> mark;
  Clock::time_point time;
};

Registry<cudaEvent_t, Event> events;

cudaError_t call_on_mark(cudaEvent_t handle, const std::function<cudaError_t(const Mark &)> &body,
                         Failure failure) {
  const auto with_mark = [&] {
    const auto event = events.find(handle);
    if (!event) return cudaErrorInvalidResourceHandle;
    if (event->is_captured) return cudaErrorCapturedEvent;
    return event->mark ? body(*event->mark) : cudaSuccess;
  };
  return call(with_mark, failure);
}

}  // namespace

extern "C" {

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return call([&] {
    *event = events.add(std::make_shared<Event>(Event{!(flags & cudaEventDisableTiming)}));
    return cudaSuccess;
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call([&] { return events.remove(event); }, Failure::kAfterwards);
}

cudaError_t cudaEventRecord(cudaEvent_t handle, cudaStream_t stream_handle) {
  return call_on(stream_handle, [&](Stream &stream) {
    const auto event = events.find(handle);
    if (!event) return cudaErrorInvalidResourceHandle;
    event->is_captured = stream.capture.has_value();
    if (event->is_captured) return cudaSuccess;
    const cudaError_t error = enqueue(stream, [event] { event->time = Clock::now(); });
    event->mark = end_of(stream);
    return error;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream_handle, cudaEvent_t handle,
                                unsigned /*flags*/) {
  return call_on(stream_handle, [&](Stream &stream) {
    const auto event = events.find(handle);
    if (!event) return cudaErrorInvalidResourceHandle;
    if (event->is_captured) fault("a capture that spans streams is not emulated");
    if (!event->mark) return cudaSuccess;
    return stream.capture ? refuse_in_capture(stream) : enqueue(stream, [] {}, {*event->mark});
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const auto wait = [](const Mark &mark) {
    if (const cudaError_t error = refuse_if_capturing()) return error;
    wait_for({mark});
    return cudaSuccess;
  };
  return call_on_mark(event, wait, Failure::kAfterwards);
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call_on_mark(event, query, Failure::kInstead);
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call([&] {
    for (const auto &event : {events.find(start), events.find(end)}) {
      if (!event || !event->is_timed || event->is_captured || !event->mark)
        return cudaErrorInvalidResourceHandle;
      if (event->mark->stream->done < event->mark->count) return cudaErrorNotReady;
    }
    const auto elapsed = events.find(end)->time - events.find(start)->time;
    *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace vlx::emulation
