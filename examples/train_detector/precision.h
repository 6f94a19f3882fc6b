// Average precision at a footprint IoU of 0.5.
//
// A car counts if its centre is within 50 m and it gave at least 20 returns. In descending score,
// each box takes the free car that it overlaps most. A box that takes a car which does not count is
// left out, and so is one beyond 50 m that takes none. Any other box without a car is wrong.
#ifndef VOXLACE_EXAMPLES_TRAIN_DETECTOR_PRECISION_H
#define VOXLACE_EXAMPLES_TRAIN_DETECTOR_PRECISION_H

#include <voxlace/voxlace.h>

#include "examples/street/street.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct verdict {
  float score;
  bool right;
} verdict;

// Starts as zeros. Release `verdicts` with free().
typedef struct tally {
  int64_t cars;
  int64_t found;
  int64_t boxes;
  verdict *verdicts;  // [boxes]
} tally;

vlx_status tally_scan(tally *total, vlx_context *context, const street_car *cars, int32_t car_count,
                      const vlx_detections *detections);

// The area under the curve of precision against recall, where each recall has the best precision
// from there on. Sorts the verdicts.
double average_precision(tally *total);

#ifdef __cplusplus
}
#endif

#endif
