// Copies and fills, each returning as early as CUDA's may.
#include <cstring>

#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

enum class Place { kInvalid, kPageable, kPinned, kDevice };

struct Copy {
  char *to;
  size_t to_pitch;
  const char *from;
  size_t from_pitch, width, height;

  void run() const {
    for (size_t row = 0; row < height; row++)
      memcpy(to + row * to_pitch, from + row * from_pitch, width);
  }
};

Place place_of(const void *memory, size_t pitch, size_t width, size_t height) {
  if (!address_space.holds(memory)) return memory ? Place::kPageable : Place::kInvalid;
  const Allocation *allocation = find_allocation(memory);
  if (!allocation || !allocation->holds(memory, (height - 1) * pitch + width))
    return Place::kInvalid;
  return allocation->space == Space::kDevice ? Place::kDevice : Place::kPinned;
}

cudaError_t transfer(Stream &stream, Copy copy, cudaMemcpyKind stated, bool is_async) {
  if (copy.width == 0 || copy.height == 0) return cudaSuccess;
  if (copy.width > copy.to_pitch || copy.width > copy.from_pitch) return cudaErrorInvalidPitchValue;
  const Place to = place_of(copy.to, copy.to_pitch, copy.width, copy.height);
  const Place from = place_of(copy.from, copy.from_pitch, copy.width, copy.height);
  const auto kind =
      static_cast<cudaMemcpyKind>(2 * (from == Place::kDevice) + (to == Place::kDevice));
  if (to == Place::kInvalid || from == Place::kInvalid ||
      (stated != cudaMemcpyDefault && stated != kind)) {
    return cudaErrorInvalidValue;
  }
  const bool is_pageable = to == Place::kPageable || from == Place::kPageable;
  if (stream.capture && is_pageable) return refuse_in_capture(stream);
  if (is_pageable && kind != cudaMemcpyHostToHost) totals.pageable_copies++;

  // Pageable memory is read before the call returns, but reaches the device later.
  const bool is_staged = is_pageable && kind == cudaMemcpyHostToDevice;
  std::shared_ptr<char[]> staging;
  if (is_staged) {
    if (const cudaError_t error = is_async ? cudaSuccess : wait_for(stream)) return error;
    staging.reset(new char[copy.width * copy.height]);
    Copy{staging.get(), copy.width, copy.from, copy.from_pitch, copy.width, copy.height}.run();
    copy.from = staging.get();
    copy.from_pitch = copy.width;
  }
  const cudaError_t error = enqueue(stream, [copy, kind, staging] {
    copy.run();
    const auto bytes = static_cast<int64_t>(copy.width * copy.height);
    if (kind == cudaMemcpyHostToDevice) totals.bytes_to_device += bytes;
    if (kind == cudaMemcpyDeviceToHost) totals.bytes_to_host += bytes;
  });
  const bool waits = !is_staged && (is_async ? is_pageable : kind != cudaMemcpyDeviceToDevice);
  return error || !waits ? error : wait_for(stream);
}

}  // namespace

extern "C" {

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  const Copy copy = {
      static_cast<char *>(to), bytes, static_cast<const char *>(from), bytes, bytes, 1};
  return call_on(nullptr, [&](Stream &stream) { return transfer(stream, copy, kind, false); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t handle) {
  const Copy copy = {static_cast<char *>(to),
                     to_pitch,
                     static_cast<const char *>(from),
                     from_pitch,
                     width,
                     height};
  return call_on(handle, [&](Stream &stream) { return transfer(stream, copy, kind, true); });
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t handle) {
  return call_on(handle, [&](Stream &stream) {
    if (width == 0 || height == 0) return cudaSuccess;
    const Place place = place_of(to, pitch, width, height);
    if (width > pitch || place == Place::kInvalid || place == Place::kPageable)
      return cudaErrorInvalidValue;
    return enqueue(stream, [=] {
      for (size_t row = 0; row < height; row++)
        memset(static_cast<char *>(to) + row * pitch, value, width);
    });
  });
}

}  // extern "C"

}  // namespace vlx::emulation
