#ifndef VOXLACE_DETECTION_CPU_HEADS_H
#define VOXLACE_DETECTION_CPU_HEADS_H

#include "voxlace/backend/heads.h"

extern const vlx_head_ops vlx_cpu_head_ops;

#endif
