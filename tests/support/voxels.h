// Voxelization from vectors to vectors, on any back end. A failed call throws a Failure.
#ifndef VOXLACE_TESTS_SUPPORT_VOXELS_H
#define VOXLACE_TESTS_SUPPORT_VOXELS_H

#include "tests/support/harness.h"
#include "tests/support/operands.h"

namespace vlxtest {

// `size` and `range` as for vlx_voxelizer_grid().
vlx_voxelizer Grid(const Floats &size, const Floats &range, int32_t max_points = VLX_NO_LIMIT,
                   int32_t max_voxels = VLX_NO_LIMIT);

// Points on the device.
class DevicePoints {
 public:
  explicit DevicePoints(const Points &points);
  const vlx_points &view() const { return view_; }

 private:
  DeviceArray<unsigned char> bytes_;
  std::vector<vlx_field> fields_;
  vlx_points view_;
};

struct VoxelRequest {
  Ints point_labels;
  int32_t ignore_label = 0;
  int32_t capacity = -1;  // Default: min(points, max_voxels).
  size_t workspace_bytes = 0;
  unsigned omitted = 0;  // Bit i passes NULL for array i of Voxels, which then stays empty.
};

// Also checks that no row past the count is written, and none at all by a failed call.
Voxels Voxelize(vlx_context *context, const vlx_voxelizer &voxelizer, const Points &points,
                const VoxelRequest &request = {});
Ints VoxelizeDynamic(const vlx_context *context, const vlx_voxelizer &voxelizer,
                     const Points &points, int32_t *dropped = nullptr);

testing::AssertionResult Same(const Voxels &actual, const Voxels &expected, unsigned omitted = 0);

}  // namespace vlxtest

#endif
