// The whole public interface.
#ifndef VOXLACE_VOXLACE_H
#define VOXLACE_VOXLACE_H

#include "voxlace/base.h"
#include "voxlace/boxes.h"
#include "voxlace/builder.h"
#include "voxlace/context.h"
#include "voxlace/conv.h"
#include "voxlace/coords.h"
#include "voxlace/io.h"
#include "voxlace/kernel_map.h"
#include "voxlace/model.h"
#include "voxlace/norm.h"
#include "voxlace/optimize.h"
#include "voxlace/pointwise.h"
#include "voxlace/route.h"
#include "voxlace/tiling.h"
#include "voxlace/train.h"
#include "voxlace/voxelize.h"

#endif
