// What a room that calls the back end directly must check first.
#ifndef VOXLACE_DETECTION_BOXES_H
#define VOXLACE_DETECTION_BOXES_H

#include "voxlace/boxes.h"

vlx_status vlx_nms_check_options(const vlx_nms_options *options);

#endif
