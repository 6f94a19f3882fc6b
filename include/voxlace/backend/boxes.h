// The primitives on boxes. include/voxlace/boxes.h defines their results, and detection/geometry.h
// and detection/suppression.h hold the arithmetic that every device must use to reach them.
#ifndef VOXLACE_BACKEND_BOXES_H
#define VOXLACE_BACKEND_BOXES_H

#include "voxlace/backend.h"
#include "voxlace/boxes.h"

// Boxes or points: the first columns of each row.
typedef struct vlx_box_rows {
  const float *data;
  int64_t pitch;  // Floats from one row to the next; never 0.
  vlx_count count;
} vlx_box_rows;

// The arrays of a vlx_kept_boxes, any of which may be NULL. The first three hold as many values as
// the options can keep of `boxes.count.capacity` boxes.
typedef struct vlx_nms_outputs {
  int32_t *indices;
  float *scores;
  int32_t *group_sizes;
  int32_t *members;
  int32_t *count;  // In the device's memory, and never NULL.
} vlx_nms_outputs;

typedef struct vlx_box_ops {
  // Unless aligned, the rows of `out` are `b.count.capacity` floats apart.
  vlx_status (*iou)(const vlx_queue *queue, const vlx_iou_options *options, vlx_box_rows a,
                    vlx_box_rows b, float *out);

  // The rows of `inside` are `boxes.count.capacity` bytes apart.
  vlx_status (*points_in_boxes)(const vlx_queue *queue, vlx_box_rows points, vlx_box_rows boxes,
                                int32_t *first, uint8_t *inside);

  // `options->labels` is in the device's memory.
  vlx_status (*nms)(const vlx_queue *queue, const vlx_nms_options *options, vlx_box_rows boxes,
                    const float *scores, const vlx_nms_outputs *out);

  // The most that any of the above takes from the arena, as a sum of footprints.
  size_t (*footprint)(const vlx_context *context, int32_t boxes);
} vlx_box_ops;

#endif
