// Culling, for every device. A box's reach is an interval on each of four axes, chosen so that two
// boxes can matter to each other only if their reaches meet on all four. It never decides a result.
#ifndef VOXLACE_DETECTION_REACH_H
#define VOXLACE_DETECTION_REACH_H

#include <stdalign.h>

#include "detection/suppression.h"

// The third axis is z for volumes and points, and area for flat kinds.
enum { VLX_REACH_X, VLX_REACH_Y, VLX_REACH_THIRD, VLX_REACH_LABEL, VLX_REACH_AXES };

// Rounding keeps the order of the bounds, so intervals that meet still do in float32.
typedef struct vlx_reach {
  alignas(16) float low[VLX_REACH_AXES];  // So that a GPU reads it in one load.
  float high[VLX_REACH_AXES];
} vlx_reach;

// Far more than the rounding of an IoU or a distance.
#define VLX_REACH_MARGIN 1e-4

VLX_SHARED void vlx_reach_set(vlx_reach *reach, int axis, double low, double high) {
  reach->low[axis] = (float)vlx_clamp(low, -FLT_MAX, FLT_MAX);
  reach->high[axis] = (float)vlx_clamp(high, -FLT_MAX, FLT_MAX);
}

// An empty reach meets nothing.
VLX_SHARED bool vlx_reach_is_empty(const vlx_reach *reach) {
  return reach->low[VLX_REACH_X] > reach->high[VLX_REACH_X];
}

VLX_SHARED bool vlx_reaches_meet(const vlx_reach *a, const vlx_reach *b) {
  bool meet = true;
  for (int axis = 0; axis < VLX_REACH_AXES; axis++) {
    meet &= (a->low[axis] <= b->high[axis]) & (a->high[axis] >= b->low[axis]);
  }
  return meet;
}

VLX_SHARED vlx_reach vlx_reach_around(const vlx_shape *shape, double x, double y) {
  vlx_reach reach = {{0}, {0}};
  vlx_reach_set(&reach, VLX_REACH_X, shape->x - x, shape->x + x);
  vlx_reach_set(&reach, VLX_REACH_Y, shape->y - y, shape->y + y);
  return reach;
}

// For pairs that overlap with an IoU of at least `iou`.
//
// What such a pair shares is at least that part of each box. Its centroid therefore lies in both
// boxes even after each is scaled by 1 - iou about its centre, which thins out a heap.
VLX_SHARED vlx_reach vlx_reach_of(vlx_box_kind kind, const vlx_shape *shape, double iou) {
  const double part = iou - VLX_REACH_MARGIN;
  const double cosine = fabs(shape->cosine) * (1 - part);
  const double sine = fabs(shape->sine) * (1 - part);
  vlx_reach reach = vlx_reach_around(shape, cosine * shape->half_x + sine * shape->half_y,
                                     sine * shape->half_x + cosine * shape->half_y);
  const double volume = vlx_shape_volume(shape);
  if (kind == VLX_BOX_VOLUME) {
    const double z = shape->half_z * (1 - part);
    vlx_reach_set(&reach, VLX_REACH_THIRD, shape->z - z, shape->z + z);
  } else {
    vlx_reach_set(&reach, VLX_REACH_THIRD, volume * part, volume);
  }
  if (volume == 0) vlx_reach_set(&reach, VLX_REACH_X, INFINITY, -INFINITY);
  return reach;
}

// For the pairs whose score the method can change.
VLX_SHARED vlx_reach vlx_nms_reach(const vlx_nms_options *options, const vlx_shape *shape,
                                   int32_t label) {
  vlx_reach reach;
  if (options->kind == VLX_BOX_CENTER) {
    const double radius = options->threshold * (0.5 + VLX_REACH_MARGIN) + FLT_MIN;
    reach = vlx_reach_around(shape, radius, radius);
  } else if (!vlx_nms_acts(options, 1)) {
    reach = vlx_reach_around(shape, -INFINITY, -INFINITY);  // Not even equal boxes.
  } else if (vlx_nms_acts(options, 0) && options->method != VLX_NMS_SOFT_LINEAR) {
    reach = vlx_reach_around(shape, INFINITY, INFINITY);  // Even boxes that are apart.
  } else {
    const bool any_overlap = options->method == VLX_NMS_SOFT_GAUSSIAN;
    reach = vlx_reach_of(options->kind, shape, any_overlap ? 0 : options->threshold);
  }
  vlx_reach_set(&reach, VLX_REACH_LABEL, label, label);
  return reach;
}

#endif
