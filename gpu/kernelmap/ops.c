#include "gpu/ops.h"

const vlx_kernel_map_ops vlx_gpu_kernel_map_ops = {0};
