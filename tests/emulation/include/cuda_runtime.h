// Stands in for the CUDA runtime's C++ interface and for the language's extensions.
#ifndef VOXLACE_EMULATION_CUDA_RUNTIME_H
#define VOXLACE_EMULATION_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus

#include <emulation/atomics.h>
#include <emulation/collectives.h>
#include <emulation/intrinsics.h>
#include <emulation/kernel.h>

#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so one copy serves all. The tag marks it in the symbol table.
#define __shared__ static __attribute__((used, abi_tag("shared")))

namespace vlx::emulation {

template <typename T>
const void *pointer_in(const T &argument) {
  if constexpr (std::is_pointer_v<T>) return (const void *)argument;
  return nullptr;
}

template <typename... Parameters>
cudaError_t launch_with(const cudaLaunchConfig_t &config, void (*kernel)(Parameters...),
                        Parameters... arguments) {
  const auto closure = [kernel, arguments...] { kernel(arguments...); };
  using Closure = decltype(closure);
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "arguments are copied as bytes");
  static_assert(sizeof closure <= kMaxClosureBytes, "a kernel's parameters are too large");
  const void *const pointers[] = {pointer_in(arguments)..., nullptr};
  const auto invoke = [](const void *bytes) { (*static_cast<Closure *>(bytes))(); };
  return launch(config, {(const void *)kernel, invoke, &closure, sizeof closure, pointers,
                         sizeof...(arguments)});
}

}  // namespace vlx::emulation

template <typename... Parameters, typename... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments &&...arguments) {
  return vlx::emulation::launch_with<Parameters...>(*config, kernel, arguments...);
}

template <typename... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute,
                                 int value) {
  return cudaFuncSetAttribute((const void *)kernel, attribute, value);
}

template <typename... Parameters>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks,
                                                          void (*kernel)(Parameters...),
                                                          int threads, size_t bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, threads,
                                                       bytes);
}

template <typename T>
cudaError_t cudaMalloc(T **memory, size_t bytes) {
  return cudaMalloc((void **)memory, bytes);
}

template <typename T>
cudaError_t cudaMallocHost(T **memory, size_t bytes) {
  return cudaMallocHost((void **)memory, bytes);
}

template <typename T>
cudaError_t cudaMallocAsync(T **memory, size_t bytes, cudaStream_t stream) {
  return cudaMallocAsync((void **)memory, bytes, stream);
}

#endif

#endif
