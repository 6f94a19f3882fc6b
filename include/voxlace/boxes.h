// Overlap, IoU and non-maximum suppression of boxes, and the points inside them.
//
// A box is the first columns of a row of a vlx_matrix; further columns are not read. One with a
// size of zero or less (dz counts only for volumes and points) is empty: it overlaps nothing and
// holds no point. So is one with a value that is not finite, which NMS also drops. Every
// `workspace` may be NULL, and a failed call writes nothing.
#ifndef VOXLACE_BOXES_H
#define VOXLACE_BOXES_H

#include "voxlace/context.h"

// What a row holds, and how two rows are compared. The first three read (x, y, z, dx, dy, dz, yaw):
// the middle of the box, its sizes, and the radians by which it turns +x toward +y.
typedef enum vlx_box_kind {
  VLX_BOX_FOOTPRINT = 0,  // Rotated rectangles, seen from above.
  VLX_BOX_VOLUME,         // Rotated boxes.
  VLX_BOX_IGNORING_YAW,   // Rectangles seen from above, as if each yaw were 0.
  VLX_BOX_2D,             // Reads (x1, y1, x2, y2).
  VLX_BOX_CENTER,         // Reads (x, y), and compares by distance: circle NMS. Not for IoU.
} vlx_box_kind;

// Zero selects the default of every field.
typedef struct vlx_iou_options {
  vlx_box_kind kind;
  bool aligned;       // Compare row i of `a` with row i of `b` only.
  bool intersection;  // Give the shared area or volume, not divided by the union.
  int32_t offset;     // 0 or 1, added to the widths and heights of 2D boxes.
} vlx_iou_options;

// Writes `out` [a->rows, b->rows], or [a->rows] if aligned. An IoU is within 1e-5 of exact and
// always in [0, 1]. `options` may be NULL.
VLX_API vlx_status vlx_box_iou(vlx_context *context, const vlx_iou_options *options,
                               const vlx_matrix *a, const vlx_matrix *b,
                               const vlx_workspace *workspace, float *out);

// For each row (x, y, z) of `points`, writes to `first` [points] the lowest index of a 3D box that
// holds it, or -1, and to `inside` [points, boxes] a 1 or 0 for every box. Either may be NULL. A
// box's surface is inside it.
VLX_API vlx_status vlx_points_in_boxes(vlx_context *context, const vlx_matrix *points,
                                       const vlx_matrix *boxes, const vlx_workspace *workspace,
                                       int32_t *first, uint8_t *inside);

// What a kept box does to each box that remains.
typedef enum vlx_nms_method {
  VLX_NMS_HARD = 0,       // Suppresses it at IoU > threshold.
  VLX_NMS_MATCH,          // Suppresses it at IoU >= threshold, as mmcv's nms_match does.
  VLX_NMS_SOFT_NAIVE,     // Multiplies its score by 0 at IoU >= threshold.
  VLX_NMS_SOFT_LINEAR,    // Multiplies its score by 1 - IoU at IoU >= threshold.
  VLX_NMS_SOFT_GAUSSIAN,  // Multiplies its score by exp(-IoU^2 / sigma).
} vlx_nms_method;

// Start from vlx_nms_defaults(). The limits count the boxes of all labels together.
typedef struct vlx_nms_options {
  vlx_box_kind kind;
  vlx_nms_method method;
  // An IoU from 0 to 1. For VLX_BOX_CENTER, the distance (not squared) up to which a box
  // suppresses.
  float threshold;
  float score_threshold;   // If positive, only scores above it take part.
  int32_t max_candidates;  // If positive, only so many of the best boxes take part.
  int32_t max_kept;        // If positive, the most boxes to keep.
  bool pad;                // Fill the results up to `max_kept`: indices with -1, the others with 0.
  const int32_t *labels;   // [boxes] or NULL. Boxes with different labels leave each other alone.
  int32_t offset;          // 0 or 1, added to the widths and heights of 2D boxes.
  float sigma;             // Gaussian soft-NMS. Default: 0.5.
  float min_score;         // Soft-NMS drops a box whose score is or falls under it. Default: 0.001.
} vlx_nms_options;

// Hard NMS with no limits.
VLX_API vlx_nms_options vlx_nms_defaults(vlx_box_kind kind, float threshold);

// The caller's buffers, any of which may be NULL. Kept boxes come in descending score, and the
// lower index wins a tie.
typedef struct vlx_kept_boxes {
  // At least the smallest of the number of boxes and the limits; with `pad`, at least `max_kept`.
  int32_t capacity;
  int32_t *indices;  // [capacity]: rows of the caller's boxes.
  float *scores;     // [capacity]: as soft-NMS left them.

  // Not for soft-NMS. A group is a kept box and then those that it suppressed, in descending score.
  int32_t *group_sizes;  // [capacity]
  int32_t *members;      // [boxes]: one group after another.

  int32_t count;  // Out.
} vlx_kept_boxes;

// Keeps the box with the highest score, applies the method to the rest, and repeats. A box whose
// score is NaN is dropped. `scores` is [boxes], or NULL if the boxes are sorted with the best
// first.
VLX_API vlx_status vlx_nms(vlx_context *context, const vlx_nms_options *options,
                           const vlx_matrix *boxes, const float *scores,
                           const vlx_workspace *workspace, vlx_kept_boxes *kept);

// A workspace of this size serves each call above for up to `boxes` boxes (in `b`, for an IoU) and
// any number of points.
VLX_API vlx_status vlx_boxes_workspace_size(const vlx_context *context, int32_t boxes,
                                            size_t *bytes);

#endif
