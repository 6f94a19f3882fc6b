// Normalisation. Each call borrows its manager's arena and stream.
//
// `key` names the map whose rows the matrices have. Sums over rows then follow the coordinates, so
// that the numbering of the rows changes no bit. It may be NULL, but for an instance norm.
#ifndef VOXLACE_NORM_H
#define VOXLACE_NORM_H

#include "voxlace/coords.h"

// All but L2 give (in - mean) / sqrt(variance + eps) * weight + bias, with the biased variance.
typedef enum vlx_norm_kind {
  VLX_NORM_BATCH = 0,  // Per channel, by `mean` and `variance`.
  VLX_NORM_INSTANCE,   // Per channel and batch index.
  VLX_NORM_LAYER,      // Per row.
  VLX_NORM_L2,         // in / max(the row's length, eps), without weight or bias.
} vlx_norm_kind;

// Each array is [channels].
typedef struct vlx_norm {
  vlx_norm_kind kind;
  float eps;            // In [0, 1).
  const float *weight;  // NULL for ones.
  const float *bias;    // NULL for zeros.

  // A batch norm's statistics: running ones or, in training, those from vlx_moments().
  const float *mean;
  const float *variance;
  bool training;  // The statistics depend on the input, so its gradient passes through them too.
} vlx_norm;

// Writes the `mean` and the biased `variance` [channels] of the rows; zeros if there are none.
VLX_API vlx_status vlx_moments(vlx_manager *manager, const vlx_key *key, const vlx_matrix *in,
                               float *mean, float *variance);

// `out` may be `in`.
VLX_API vlx_status vlx_normalize(vlx_manager *manager, const vlx_key *key, const vlx_norm *norm,
                                 const vlx_matrix *in, const vlx_matrix *out);

// Each result may be NULL.
typedef struct vlx_norm_gradients {
  const vlx_matrix *in;  // May be the output's gradient.
  float *weight;         // [channels], as is `bias`.
  float *bias;

  // For a batch norm whose statistics span several processes. Call once for `weight` and `bias`,
  // add those up across the processes, and call again for `in` with the totals.
  const float *total_weight;
  const float *total_bias;
  int64_t total_rows;
} vlx_norm_gradients;

VLX_API vlx_status vlx_normalize_backward(vlx_manager *manager, const vlx_key *key,
                                          const vlx_norm *norm, const vlx_matrix *in,
                                          const vlx_matrix *out_gradient,
                                          const vlx_norm_gradients *gradients);

#endif
