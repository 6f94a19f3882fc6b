// The limits on a launch.
#include <algorithm>

#include "tests/emulation/device/fiber.h"
#include "tests/emulation/device/grid.h"
#include "tests/emulation/runtime/stream.h"

namespace vlx::emulation {
namespace {

// By kernel and device: the limit on dynamic shared memory, if one was set.
auto &shared_limits = *new std::map<std::pair<const void *, int>, size_t>;

bool fits(dim3 shape, dim3 limits) {
  return shape.x - 1 < limits.x && shape.y - 1 < limits.y && shape.z - 1 < limits.z;
}

void check_pointers(const KernelCall &call, const Kernel &kernel) {
  for (size_t at = 0; at < call.argument_count; at++) {
    if (!call.pointers[at] || address_space.holds(call.pointers[at])) continue;
    fault("argument %zu of %s points to host memory", at + 1, kernel.symbol);
  }
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t &config, const KernelCall &call) {
  return call_on(config.stream, [&](Stream &stream) {
    if (config.numAttrs != 0) fault("launch attributes are not emulated");
    const dim3 block = config.blockDim;
    if (!fits(config.gridDim, {INT32_MAX, UINT16_MAX, UINT16_MAX}) ||
        !fits(block, {kMaxThreads, kMaxThreads, 64}) || block.x * block.y * block.z > kMaxThreads) {
      return cudaErrorInvalidConfiguration;
    }
    Kernel &kernel = find_kernel(call.kernel);
    const auto raised = shared_limits.find({call.kernel, current_device});
    const bool is_raised = raised != shared_limits.end();
    const size_t limit = is_raised ? machine.max_shared_bytes : kDefaultSharedBytes;
    const size_t dynamic = config.dynamicSmemBytes;
    if (dynamic > (is_raised ? raised->second : limit) ||
        kernel.static_shared_bytes + dynamic > limit) {
      return cudaErrorInvalidValue;
    }
    check_pointers(call, kernel);
    const auto *closure = static_cast<const char *>(call.closure);
    const Launch frozen = {&kernel,
                           config.gridDim,
                           block,
                           dynamic,
                           limit,
                           call.invoke,
                           {closure, closure + call.closure_bytes}};
    return enqueue_launch(stream, [frozen] { run_grid(frozen); });
  });
}

extern "C" {

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
  return call([&] {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
    const size_t total = find_kernel(kernel).static_shared_bytes + value;
    if (value < 0 || total > static_cast<size_t>(machine.max_shared_bytes))
      return cudaErrorInvalidValue;
    shared_limits[{kernel, current_device}] = value;
    return cudaSuccess;
  });
}

// Registers are not counted.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads,
                                                          size_t dynamic_shared_bytes) {
  return call([&] {
    if (threads <= 0) return cudaErrorInvalidValue;
    const size_t bytes = find_kernel(kernel).static_shared_bytes + dynamic_shared_bytes;
    const auto by_memory = static_cast<int>((machine.max_shared_bytes + kReservedSharedBytes) /
                                            (bytes + kReservedSharedBytes));
    *blocks = std::min({16, kThreadsPerMultiprocessor / threads, by_memory});
    return cudaSuccess;
  });
}

}  // extern "C"

}  // namespace vlx::emulation
