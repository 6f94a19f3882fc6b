#include "gpu/ops.h"

const vlx_plane_ops vlx_gpu_plane_ops = {0};
