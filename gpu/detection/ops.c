#include "gpu/ops.h"

#include "gpu/detection/primitives.h"

// NMS shapes its boxes too, and takes more.
static size_t footprint(const vlx_context *context, int32_t boxes) {
  (void)context;
  return vlx_gpu_nms_bytes(boxes);
}

const vlx_box_ops vlx_gpu_box_ops = {
    .iou = vlx_gpu_iou,
    .points_in_boxes = vlx_gpu_points_in_boxes,
    .nms = vlx_gpu_nms,
    .footprint = footprint,
};

const vlx_head_ops vlx_gpu_head_ops = {
    .decode = vlx_gpu_decode,
    .select = vlx_gpu_select_boxes,
    .merge = vlx_gpu_merge_boxes,
};
