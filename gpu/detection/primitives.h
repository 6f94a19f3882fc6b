// The members of the tables for boxes and heads.
#ifndef VOXLACE_GPU_DETECTION_PRIMITIVES_H
#define VOXLACE_GPU_DETECTION_PRIMITIVES_H

#include "gpu/ops.h"

VLX_C_BEGIN

vlx_status vlx_gpu_iou(const vlx_queue *queue, const vlx_iou_options *options, vlx_box_rows a,
                       vlx_box_rows b, float *out);
vlx_status vlx_gpu_points_in_boxes(const vlx_queue *queue, vlx_box_rows points, vlx_box_rows boxes,
                                   int32_t *first, uint8_t *inside);
vlx_status vlx_gpu_nms(const vlx_queue *queue, const vlx_nms_options *options, vlx_box_rows boxes,
                       const float *scores, const vlx_nms_outputs *out);
size_t vlx_gpu_nms_bytes(int32_t boxes);

vlx_status vlx_gpu_decode(const vlx_queue *queue, const vlx_head *head, const vlx_head_cells *cells,
                          vlx_box_list *list);
vlx_status vlx_gpu_select_boxes(const vlx_queue *queue, const vlx_box_list *source,
                                const int32_t *indices, const float *scores, vlx_count count,
                                vlx_box_list *list);
vlx_status vlx_gpu_merge_boxes(const vlx_queue *queue, const vlx_box_list *sources, int32_t count,
                               vlx_box_list *list);

VLX_C_END

#endif
