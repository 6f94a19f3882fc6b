// Errors, devices and the tests' hooks.
#include "tests/emulation/runtime/call.h"

#include <utility>

#include "tests/emulation/device/fiber.h"
#include "tests/emulation/device/grid.h"

namespace vlx::emulation {

std::mutex runtime_mutex;
Machine machine;
Counters totals;
thread_local int current_device;

namespace {

thread_local cudaError_t last_error;
int64_t failing_call;

cudaError_t attempt(const std::function<cudaError_t()> &body, Failure failure) {
  const bool fails = ++totals.calls == failing_call;
  if (!machine.has_driver) return cudaErrorInsufficientDriver;
  if (machine.device_count == 0) return cudaErrorNoDevice;
  if (!fails) return body();
  if (failure == Failure::kAfterwards) body();
  return failure == Failure::kOutOfMemory ? cudaErrorMemoryAllocation : cudaErrorUnknown;
}

int attribute_value(cudaDeviceAttr attribute) {
  // clang-format off
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: return kMaxThreads;
    case cudaDevAttrMaxGridDimX: return INT32_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return UINT16_MAX;
    case cudaDevAttrMaxSharedMemoryPerBlock: return kDefaultSharedBytes;
    case cudaDevAttrWarpSize: return warpSize;
    case cudaDevAttrMultiProcessorCount: return machine.multiprocessors;
    case cudaDevAttrL2CacheSize: return 4 << 20;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return kThreadsPerMultiprocessor;
    case cudaDevAttrComputeCapabilityMajor: return machine.major;
    case cudaDevAttrComputeCapabilityMinor: return machine.minor;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return machine.max_shared_bytes + kReservedSharedBytes;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return machine.max_shared_bytes;
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrMemoryPoolsSupported: return 1;
  }
  // clang-format on
  fault("device attribute %d is not emulated", attribute);
}

}  // namespace

cudaError_t call(const std::function<cudaError_t()> &body, Failure failure) {
  if (in_kernel) fault("a kernel called the runtime");
  const std::lock_guard lock(runtime_mutex);
  const cudaError_t error = attempt(body, failure);
  if (error != cudaSuccess && error != cudaErrorNotReady) last_error = error;
  return error;
}

Counters counters() {
  const std::lock_guard lock(runtime_mutex);
  return totals;
}

void set_seed(uint64_t seed) {
  const std::lock_guard lock(runtime_mutex);
  seed_order(seed);
}

void set_machine(const Machine &replacement) {
  const std::lock_guard lock(runtime_mutex);
  machine = replacement;
  if (!is_device(current_device)) current_device = 0;
}

void fail_call(int64_t n) {
  const std::lock_guard lock(runtime_mutex);
  failing_call = totals.calls + n;
}

extern "C" {

const char *cudaGetErrorName(cudaError_t error) {
#define VLX_NAME(name, value, text) \
  if (error == (name)) return #name;
  VLX_CUDA_ERRORS(VLX_NAME)
  return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
#define VLX_TEXT(name, value, text) \
  if (error == (name)) return text;
  VLX_CUDA_ERRORS(VLX_TEXT)
  return "unrecognized error code";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaDriverGetVersion(int *version) {
  const std::lock_guard lock(runtime_mutex);
  *version = machine.has_driver ? CUDART_VERSION : 0;
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  return call([&] {
    *count = machine.device_count;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int *device) {
  return call([&] {
    *device = current_device;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    current_device = device;
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  return call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    *value = attribute_value(attribute);
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  return call([&] {
    if (!is_device(device)) return cudaErrorInvalidDevice;
    *properties = {"Emulated GPU",         machine.memory_bytes,
                   kDefaultSharedBytes,    static_cast<size_t>(machine.max_shared_bytes),
                   machine.major,          machine.minor,
                   machine.multiprocessors};
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace vlx::emulation
