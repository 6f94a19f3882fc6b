#ifndef VOXLACE_FEATURES_ADAMW_H
#define VOXLACE_FEATURES_ADAMW_H

#include "voxlace/backend.h"
#include "voxlace/optimize.h"

vlx_status vlx_check_adamw(const vlx_adamw *adamw);

// As vlx_adamw_step(), for the gradient times `factor`. On the CPU it cannot fail.
vlx_status vlx_adamw_update(const vlx_queue *queue, const vlx_adamw *adamw, int64_t step,
                            float factor, const vlx_adamw_tensor *tensor);

#endif
