#include "gpu/ops.h"

const vlx_feature_ops vlx_gpu_feature_ops = {0};
