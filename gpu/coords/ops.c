#include "gpu/ops.h"

const vlx_coords_ops vlx_gpu_coords_ops = {0};
