// The CPU's primitives on boxes.
#ifndef VOXLACE_DETECTION_CPU_H
#define VOXLACE_DETECTION_CPU_H

#include "voxlace/backend/boxes.h"

extern const vlx_box_ops vlx_cpu_box_ops;

#endif
