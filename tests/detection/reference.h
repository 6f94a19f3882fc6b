// The definitions, written plainly and sharing nothing with the library.
#ifndef VOXLACE_TESTS_DETECTION_REFERENCE_H
#define VOXLACE_TESTS_DETECTION_REFERENCE_H

#include "tests/detection/calls.h"

namespace vlxtest {

// Clips one polygon by the other's sides, in long double.
double PlainIou(const vlx_iou_options &options, const float *a, const float *b);

Containment PlainPointsInBoxes(const Floats &xyz, const Floats &boxes);

// The quadratic loop, over the matrix `ious` of all pairs, which centres do not need.
Kept PlainNms(const vlx_nms_options &options, const Floats &boxes, const Floats &ious,
              const Floats &scores, const Ints &labels);

}  // namespace vlxtest

#endif
