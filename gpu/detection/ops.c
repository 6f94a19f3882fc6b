#include "gpu/ops.h"

const vlx_box_ops vlx_gpu_box_ops = {0};
const vlx_head_ops vlx_gpu_head_ops = {0};
