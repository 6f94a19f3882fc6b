#include "gpu/ops.h"

const vlx_voxelize_ops vlx_gpu_voxelize_ops = {0};
