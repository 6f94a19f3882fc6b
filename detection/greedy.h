// The CPU's NMS, of every kind and method.
#ifndef VOXLACE_DETECTION_GREEDY_H
#define VOXLACE_DETECTION_GREEDY_H

#include "voxlace/backend/boxes.h"

vlx_status vlx_greedy_nms(const vlx_queue *queue, const vlx_nms_options *options,
                          vlx_box_rows boxes, const float *scores, const vlx_nms_outputs *out);
size_t vlx_greedy_nms_bytes(int32_t boxes);

#endif
