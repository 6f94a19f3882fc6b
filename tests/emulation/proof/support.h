// Arrays and launches for the emulation's own tests.
#ifndef VOXLACE_TESTS_EMULATION_PROOF_SUPPORT_H
#define VOXLACE_TESTS_EMULATION_PROOF_SUPPORT_H

#include <cuda_runtime.h>
#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "tests/emulation/proof/twins.h"

#define EXPECT_CUDA(call) EXPECT_EQ(call, cudaSuccess)

namespace vlx::proof {

using Ints = std::vector<int>;

template <typename T>
class Array {
 public:
  explicit Array(size_t count) : count_(count) { EXPECT_CUDA(cudaMalloc(&items_, bytes())); }
  explicit Array(const std::vector<T> &items) : Array(items.size()) {
    EXPECT_CUDA(cudaMemcpy(items_, items.data(), bytes(), cudaMemcpyDefault));
    EXPECT_CUDA(cudaDeviceSynchronize());
  }
  Array(const Array &) = delete;
  Array &operator=(const Array &) = delete;
  ~Array() { EXPECT_CUDA(cudaFree(items_)); }

  operator T *() const { return items_; }
  size_t bytes() const { return count_ * sizeof(T); }

  std::vector<T> read() const {
    std::vector<T> items(count_);
    EXPECT_CUDA(cudaMemcpy(items.data(), items_, bytes(), cudaMemcpyDefault));
    return items;
  }

 private:
  size_t count_;
  T *items_ = nullptr;
};

struct Grid {
  dim3 blocks = 1, threads = kThreads;
  size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

template <typename... Parameters, typename... Arguments>
cudaError_t launch(Grid grid, void (*kernel)(Parameters...), const Arguments &...arguments) {
  const cudaLaunchConfig_t config = {grid.blocks, grid.threads, grid.shared_bytes, grid.stream};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <typename Rule>
Ints table(int count, Rule rule) {
  Ints items(count);
  for (int at = 0; at < count; at++) items[at] = rule(at);
  return items;
}

inline Ints indices(int count) {
  return table(count, [](int at) { return at; });
}

}  // namespace vlx::proof

#endif
