// Heads and NMS by the formulas of docs/model-format.md, in double and with libm.
#ifndef VOXLACE_TESTS_DETECTORS_PLAIN_BOXES_H
#define VOXLACE_TESTS_DETECTORS_PLAIN_BOXES_H

#include "tests/detectors/plain_layers.h"

namespace vlxtest {

struct Box {
  int32_t scan;
  float score;
  int32_t label;
  Floats values;  // x, y, z, dx, dy, dz, yaw, and then a velocity if there is one.
};

using Boxes = std::vector<Box>;

// `tensors` come in the order of the head's values, which are not read.
Boxes PlainAnchorHead(const std::vector<Tensor> &tensors, const vlx_anchor_head &head,
                      const vlx_voxelizer &grid);
Boxes PlainCenterHead(const std::vector<Tensor> &tensors, const vlx_center_head &head,
                      const vlx_voxelizer &grid, int32_t tensor_stride);

// Hard NMS by the quadratic loop. It takes its IoUs from vlx_box_iou(), which has its own tests.
Boxes PlainSuppress(const Boxes &boxes, const vlx_nms_options &options, bool by_class);
Boxes PlainMerge(Boxes a, const Boxes &b);

// The same scans and labels in the same order, and each number within `tolerance` times the larger
// of itself and 1.
testing::AssertionResult SameBoxes(const Boxes &actual, const Boxes &expected,
                                   double tolerance = 0);

}  // namespace vlxtest

#endif
