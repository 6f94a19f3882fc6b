#ifndef VOXLACE_CORE_BACKEND_BOXES_H
#define VOXLACE_CORE_BACKEND_BOXES_H

#include "core/backend.h"

typedef struct vlx_box_ops {
  int none;
} vlx_box_ops;

#endif
