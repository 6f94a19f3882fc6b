// The public calls on boxes, from vectors to vectors. They throw on failure.
#ifndef VOXLACE_TESTS_DETECTION_CALLS_H
#define VOXLACE_TESTS_DETECTION_CALLS_H

#include "tests/support/harness.h"

namespace vlxtest {

// Boxes have 4 columns if they are 2D, and else 7.
int32_t Columns(vlx_box_kind kind);

Floats Iou(vlx_context *context, const vlx_iou_options &options, const Floats &a, const Floats &b,
           const vlx_workspace *workspace = nullptr);

struct Containment {
  Ints first;
  Ints inside;  // Empty unless asked for.
};
Containment PointsInBoxes(vlx_context *context, const Floats &xyz, const Floats &boxes,
                          bool with_inside, const vlx_workspace *workspace = nullptr);

// With any padding. Soft-NMS has no groups, and sorted boxes have no scores.
struct Kept {
  Ints indices;
  Floats scores;
  Ints group_sizes;
  Ints members;
};
// `scores` and `labels` may be empty.
Kept Nms(vlx_context *context, vlx_nms_options options, const Floats &boxes, const Floats &scores,
         const Ints &labels = {}, const vlx_workspace *workspace = nullptr);

vlx_nms_options NmsOptions(vlx_box_kind kind, vlx_nms_method method, float threshold);
bool IsSoft(const vlx_nms_options &options);

// Boxes in a square of side `field`. Many are copies, touch, nest or are empty; a few are huge, far
// off or not finite.
Floats AwkwardBoxes(Random &random, vlx_box_kind kind, int32_t count, float field);

}  // namespace vlxtest

#endif
