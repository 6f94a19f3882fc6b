// What compiled kernels and their launches call in the emulation.
#ifndef VOXLACE_EMULATION_KERNEL_H
#define VOXLACE_EMULATION_KERNEL_H

#include <cuda_runtime_api.h>
#include <emulation/vectors.h>
#include <stdint.h>
#include <string.h>

struct cudaLaunchAttribute;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute *attrs;
  unsigned numAttrs;
};

#pragma GCC visibility push(hidden)
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
#pragma GCC visibility pop
constexpr int warpSize = 32;

namespace vlx::emulation {

// The kernel's address, and the 4 KiB of parameters that every driver accepts.
constexpr size_t kMaxClosureBytes = sizeof(void *) + 4096;

struct KernelCall {
  const void *kernel;
  void (*invoke)(const void *closure);
  const void *closure;
  size_t closure_bytes;
  const void *const *pointers;  // Per argument: its value if it is a pointer, or else null.
  size_t argument_count;
};

cudaError_t launch(const cudaLaunchConfig_t &config, const KernelCall &call);

// Prints what went wrong, and in which kernel, block and thread; then aborts.
[[noreturn]] void fault(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Comes before an access that a thread may spin on. Other threads may run meanwhile.
void poll();

int lane_index();

// The bytes of `from`, cut short or padded with zeros.
template <typename To, typename From>
To bits_as(const From &from) {
  To to{};
  memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

}  // namespace vlx::emulation

#endif
