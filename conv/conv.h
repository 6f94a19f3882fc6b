#ifndef VOXLACE_CONV_CONV_H
#define VOXLACE_CONV_CONV_H

#include "kernelmap/kernel.h"
#include "voxlace/backend/features.h"

struct vlx_conv {
  const vlx_context *context;
  vlx_kernel kernel;  // Its offsets are `offsets`.
  int32_t in_channels;
  int32_t out_channels;
  vlx_activation activation;
  void *packed;
  float *affine;
  int32_t offsets[];
};

vlx_status vlx_check_channels(int32_t channels);
vlx_status vlx_check_activation(vlx_activation activation);

// Checks a caller's matrix, and gives its view. `name` is for the message.
vlx_status vlx_matrix_view(const vlx_matrix *matrix, const char *name, int32_t rows,
                           int32_t channels, vlx_rows *view);

// Convolves, in an arena scope of its own. `residual` may have no data.
vlx_status vlx_conv_apply(const vlx_conv *conv, const vlx_queue *queue, const vlx_pairing *pairing,
                          vlx_rows in, vlx_rows residual, vlx_rows out);

#endif
