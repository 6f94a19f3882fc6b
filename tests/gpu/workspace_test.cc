#include "tests/support/voxels.h"

namespace vlxtest {
namespace {

TEST(GpuVoxelize, TheWorkspaceGrowsNoFasterThanThePoints) {
  const vlx_voxelizer grid = Grid({0.01F, 0.01F, 0.01F}, {0, 0, 0, 1e4F, 1e4F, 1e4F}, 35);
  const Context context = MakeContext();
  size_t previous = 0;
  for (int64_t points = 0; points <= VLX_MAX_ROWS; points += points / 3 + 1) {
    size_t bytes = 0;
    ASSERT_OK(vlx_voxelize_workspace_size(context, &grid, points, &bytes));
    ASSERT_GE(bytes, previous) << points;
    ASSERT_LE(bytes, static_cast<size_t>(128 * points + (256 << 10))) << points;
    previous = bytes;
  }
}

}  // namespace
}  // namespace vlxtest
