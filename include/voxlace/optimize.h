// Losses, and the optimizer. Each call borrows its manager's arena and stream.
#ifndef VOXLACE_OPTIMIZE_H
#define VOXLACE_OPTIMIZE_H

#include "voxlace/coords.h"

typedef enum vlx_loss_kind {
  // Per row, -log(softmax(in)[label]).
  VLX_LOSS_CROSS_ENTROPY = 0,
  // Per element, with p = sigmoid(in): -(1 - p)^gamma log(p) where the target is 1, and elsewhere
  // -(1 - target)^beta p^gamma log(1 - p). RetinaNet has gamma 2; CenterNet has beta 4 as well.
  VLX_LOSS_FOCAL,
  // Per element, |in - target|.
  VLX_LOSS_L1,
} vlx_loss_kind;

typedef struct vlx_loss {
  vlx_loss_kind kind;
  const int32_t *labels;  // Cross-entropy: [rows]. A row with a negative label is left out.
  vlx_matrix targets;     // The others: shaped like the input. A NaN target is left out.
  vlx_matrix weights;     // The others, optional: multiplies each element's term.
  float gamma;
  float beta;
  float scale;  // The loss is this times the sum of the terms. 0 for their mean.
} vlx_loss;

// Writes `value`, which is in the host's memory, and unless NULL `in_gradient`.
VLX_API vlx_status vlx_loss_run(vlx_manager *manager, const vlx_loss *loss, const vlx_matrix *in,
                                const vlx_matrix *in_gradient, float *value);

// As PyTorch's AdamW.
typedef struct vlx_adamw {
  float learning_rate;
  float beta1;
  float beta2;
  float eps;
  float weight_decay;
} vlx_adamw;

// Betas 0.9 and 0.999, eps 1e-8, and a weight decay of 0.01.
VLX_API vlx_adamw vlx_adamw_defaults(float learning_rate);

// Each array is [count]. The moments start as zeros.
typedef struct vlx_adamw_tensor {
  int64_t count;
  float *values;
  const float *gradient;
  float *first_moment;
  float *second_moment;
} vlx_adamw_tensor;

// `step` counts from 1.
VLX_API vlx_status vlx_adamw_step(vlx_manager *manager, const vlx_adamw *adamw, int64_t step,
                                  const vlx_adamw_tensor *tensor);

#endif
