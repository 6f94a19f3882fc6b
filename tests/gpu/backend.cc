// The CUDA device, real or emulated, as the back end.
#include "tests/support/backend.h"

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <stdexcept>

namespace vlxtest {
namespace {

void CheckCuda(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Takes a token from a case's host allocator for each block of the device's, so that the case
// counts, refuses and tracks those too.
class Mirror {
 public:
  static vlx_device_allocator Of(const vlx_allocator &host) {
    static std::map<void *, Mirror> mirrors;
    Mirror &mirror = mirrors[host.user];
    mirror.host_ = host;
    return {Allocate, Release, &mirror};
  }

 private:
  static void *Allocate(void *user, size_t bytes, void *stream) {
    auto &self = *static_cast<Mirror *>(user);
    void *token = self.host_.allocate(self.host_.user, 1);
    if (!token) return nullptr;
    void *memory = nullptr;
    if (cudaMallocAsync(&memory, bytes, static_cast<cudaStream_t>(stream)) == cudaSuccess) {
      self.tokens_[memory] = token;
      return memory;
    }
    cudaGetLastError();
    self.host_.release(self.host_.user, token);
    return nullptr;
  }

  static void Release(void *user, void *memory, void *stream) {
    auto &self = *static_cast<Mirror *>(user);
    const auto block = self.tokens_.extract(memory);
    ASSERT_FALSE(block.empty()) << "released a block that is not allocated";
    self.host_.release(self.host_.user, block.mapped());
    EXPECT_EQ(cudaFreeAsync(memory, static_cast<cudaStream_t>(stream)), cudaSuccess);
  }

  vlx_allocator host_ = {};
  std::map<void *, void *> tokens_;
};

// Waits only for the default stream, which is the suites' own: a wait for the whole device would
// be refused while another thread records a graph.
void Copy(void *to, const void *from, size_t bytes) {
  if (bytes > 0) CheckCuda(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
  CheckCuda(cudaStreamSynchronize(nullptr));
}

}  // namespace

vlx_status CreateContext(const vlx_context_options *options, vlx_context **context) {
  vlx_context_options on_gpu = options ? *options : vlx_context_options{};
  on_gpu.device = VLX_DEVICE_CUDA;
  if (on_gpu.allocator.allocate && !on_gpu.device_allocator.allocate) {
    on_gpu.device_allocator = Mirror::Of(on_gpu.allocator);
  }
  return vlx_context_create(&on_gpu, context);
}

// Not from a pool, so that compute-sanitizer knows each array's ends.
void *DeviceAllocate(size_t bytes) {
  void *memory = nullptr;
  CheckCuda(cudaMalloc(&memory, std::max<size_t>(bytes, 1)));
  return memory;
}

void DeviceRelease(void *memory, size_t /*bytes*/) { EXPECT_EQ(cudaFree(memory), cudaSuccess); }

void CopyToDevice(void *to, const void *from, size_t bytes) { Copy(to, from, bytes); }

void CopyToHost(void *to, const void *from, size_t bytes) { Copy(to, from, bytes); }

}  // namespace vlxtest
