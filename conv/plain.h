// Convolution by weights that change, and its gradients, under a call or a layer.
#ifndef VOXLACE_CONV_PLAIN_H
#define VOXLACE_CONV_PLAIN_H

#include "conv/groups.h"

typedef struct vlx_plain_conv {
  const vlx_kernel_map *map;
  vlx_conv_groups groups;
  const float *bias;
} vlx_plain_conv;

// Lasts as long as the scope. `options` has been resolved to `kernel`.
vlx_status vlx_plain_conv_make(const vlx_conv_options *options, const vlx_kernel *kernel,
                               const vlx_kernel_map *map, vlx_plain_conv *conv);

vlx_status vlx_plain_conv_apply(const vlx_plain_conv *conv, vlx_rows in, vlx_rows out);

// in_gradient = the gradient + `added`, which may have no data, or be `in_gradient` itself.
vlx_status vlx_plain_conv_input_gradient(const vlx_plain_conv *conv, vlx_rows out_gradient,
                                         vlx_rows added, vlx_rows in_gradient);
vlx_status vlx_plain_conv_kernel_gradient(const vlx_plain_conv *conv, vlx_rows in,
                                          vlx_rows out_gradient, float *gradient);

#endif
