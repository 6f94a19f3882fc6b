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

TEST(GpuRuntime, AnArrayInTheHostsMemoryIsNamedAndSpoilsNothing) {
  const Frame frame;
  const Ints coords = {0, 5};
  vlx_key key = MakeKey(1);
  EXPECT_FAILS(vlx_insert_and_map(frame.manager(), &key, coords.data(), 1, nullptr),
               VLX_ERROR_ARGUMENT, "`coords`", "host");
  Floats box = {0, 0, 0, 1, 1, 1, 0};
  const vlx_matrix view = {box.data(), 1, 7};
  float iou = 0;
  EXPECT_FAILS(vlx_box_iou(frame.context(), nullptr, &view, &view, nullptr, &iou),
               VLX_ERROR_ARGUMENT, "`a->data`");
  EXPECT_EQ(frame.Describe(frame.Insert(Coords{1, coords})).rows, 1);
}

}  // namespace
}  // namespace vlxtest
