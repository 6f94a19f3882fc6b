#ifndef VOXLACE_CONV_CONV_H
#define VOXLACE_CONV_CONV_H

#include "conv/groups.h"

struct vlx_conv {
  const vlx_context *context;
  vlx_kernel kernel;  // Its offsets follow `blocks`, as do the tap starts of `groups`.
  int32_t in_channels;
  int32_t out_channels;
  vlx_activation activation;
  float *affine;
  vlx_conv_groups groups;
  void *blocks[];  // [groups]: packed weights or, if depthwise, plain ones.
};

// Convolves, under a call or a layer. `residual` may have no data.
vlx_status vlx_conv_apply(const vlx_conv *conv, vlx_manager *manager, const vlx_pairing *pairing,
                          vlx_rows in, vlx_rows residual, vlx_rows out);

#endif
