#include "gpu/ops.h"

#include "gpu/detection/primitives.h"

const vlx_box_ops vlx_gpu_box_ops = {
    .iou = vlx_gpu_iou,
    .points_in_boxes = vlx_gpu_points_in_boxes,
    .nms = vlx_gpu_nms,
    .scratch_bytes = vlx_gpu_nms_bytes,  // NMS shapes its boxes too, and takes more.
};

const vlx_head_ops vlx_gpu_head_ops = {
    .decode = vlx_gpu_decode,
    .select = vlx_gpu_select_boxes,
    .merge = vlx_gpu_merge_boxes,
};
