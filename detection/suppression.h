// Every decision that NMS makes about one box or one pair, for every device.
#ifndef VOXLACE_DETECTION_SUPPRESSION_H
#define VOXLACE_DETECTION_SUPPRESSION_H

#include "detection/geometry.h"

VLX_SHARED bool vlx_nms_is_soft(const vlx_nms_options *options) {
  return options->method != VLX_NMS_HARD && options->method != VLX_NMS_MATCH;
}

// `count`, or `limit` if that is positive and smaller.
VLX_SHARED int32_t vlx_nms_limited(int32_t count, int32_t limit) {
  return limit > 0 && limit < count ? limit : count;
}

// Whether a box takes part. Boxes that come sorted have no score.
VLX_SHARED bool vlx_nms_admits(const vlx_nms_options *options, const float *row, float score) {
  if (isnan(score) || (options->score_threshold > 0 && score <= options->score_threshold)) {
    return false;
  }
  if (vlx_nms_is_soft(options) && score < options->min_score) return false;
  return vlx_box_is_finite(options->kind, row);
}

// A key that sorts by ascending `value`, which is not NaN, and then by `index`, its lower half.
VLX_SHARED uint64_t vlx_sort_key(float value, int32_t index) {
  value += 0.0F;  // Makes -0 equal to 0.
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits ^= bits >> 31 ? 0xFFFFFFFFU : 0x80000000U;
  return (uint64_t)bits << 32 | (uint32_t)index;
}

VLX_SHARED int32_t vlx_key_index(uint64_t key) { return (int32_t)(key & INT32_MAX); }

// The box with the lowest key is kept first.
VLX_SHARED uint64_t vlx_nms_key(float score, int32_t index) { return vlx_sort_key(-score, index); }

// Whether the method acts on a pair, given its vlx_measure() with the kept box first.
VLX_SHARED bool vlx_nms_acts(const vlx_nms_options *options, float measure) {
  if (options->kind == VLX_BOX_CENTER) return measure <= options->threshold;
  if (options->method == VLX_NMS_HARD) return measure > options->threshold;
  if (options->method == VLX_NMS_SOFT_GAUSSIAN) return measure > 0;
  return measure >= options->threshold;
}

// The score of a box after the method has acted on it: never higher, and NaN if the box is out.
VLX_SHARED float vlx_nms_rescore(const vlx_nms_options *options, float score, float iou) {
  if (!vlx_nms_is_soft(options)) return NAN;
  double weight = 0;
  if (options->method == VLX_NMS_SOFT_LINEAR) weight = 1 - (double)iou;
  if (options->method == VLX_NMS_SOFT_GAUSSIAN) {
    weight = vlx_exp(-((double)iou * iou) / options->sigma);
  }
  const float decayed = weight == 0 && isinf(score) ? 0 : (float)(score * weight);
  return decayed < options->min_score ? NAN : decayed;
}

#endif
