// The library beside a program's own use of the CUDA runtime.
#include <cuda_runtime_api.h>

#include "tests/support/frame.h"

namespace vlxtest {
namespace {

TEST(GpuRuntime, AnErrorThatTheCallerHasDealtWithFailsNoSort) {
  const Frame frame;
  ASSERT_EQ(cudaSetDevice(-1), cudaErrorInvalidDevice);
  const vlx_key key = frame.Insert(Coords{1, {0, 5, 0, 3, 0, 5}});
  EXPECT_EQ(frame.Describe(key).rows, 2);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);  // Or else CUB would have seen it.
}

}  // namespace
}  // namespace vlxtest
