#include "examples/train_detector/precision.h"

#include <math.h>
#include <stdlib.h>

static const float least_iou = 0.5F;
static const float max_distance = 50;
static const int32_t least_points = 20;

static bool in_range(const float *box) { return hypotf(box[0], box[1]) <= max_distance; }

static bool counts(const street_car *car) {
  return car->points >= least_points && in_range(car->box);
}

vlx_status tally_scan(tally *total, vlx_context *context, const street_car *cars, int32_t car_count,
                      const vlx_detections *detections) {
  verdict *verdicts =
      realloc(total->verdicts, (total->boxes + detections->count + 1) * sizeof *verdicts);
  if (!verdicts) return VLX_ERROR_MEMORY;
  total->verdicts = verdicts;
  for (int32_t i = 0; i < car_count; i++) total->cars += counts(&cars[i]);

  const vlx_matrix truth = {(float *)cars, car_count, 7, sizeof *cars / sizeof(float)};
  bool taken[STREET_MAX_CARS] = {false};
  for (int32_t i = 0; i < detections->count; i++) {
    const vlx_matrix box = {(float *)&detections->boxes[7 * i], 1, 7, 0};
    float ious[STREET_MAX_CARS];
    const vlx_status status = vlx_box_iou(context, NULL, &box, &truth, NULL, ious);
    if (status != VLX_OK) return status;
    int32_t best = -1;
    for (int32_t car = 0; car < car_count; car++) {
      if (!taken[car] && ious[car] >= (best < 0 ? least_iou : ious[best])) best = car;
    }
    const bool right = best >= 0;
    if (right) taken[best] = true;
    if (right ? counts(&cars[best]) : in_range(box.data)) {
      verdicts[total->boxes++] = (verdict){detections->scores[i], right};
      total->found += right;
    }
  }
  return VLX_OK;
}

// Among equal scores, the wrong boxes come first.
static int by_descending_score(const void *left, const void *right) {
  const verdict *a = left;
  const verdict *b = right;
  return a->score == b->score ? a->right - b->right : a->score < b->score ? 1 : -1;
}

double average_precision(tally *total) {
  if (total->found == 0) return 0;
  qsort(total->verdicts, total->boxes, sizeof *total->verdicts, by_descending_score);
  double sum = 0;
  double best = 0;
  int64_t found = total->found;
  for (int64_t boxes = total->boxes; boxes > 0; boxes--) {
    if (!total->verdicts[boxes - 1].right) continue;
    best = fmax(best, (double)found-- / (double)boxes);
    sum += best;
  }
  return sum / (double)total->cars;
}
