#ifndef VOXLACE_BOXES_H
#define VOXLACE_BOXES_H

#include "voxlace/context.h"

#endif
