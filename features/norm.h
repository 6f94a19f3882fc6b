// vlx_normalize() and its gradient, on rows that are checked.
#ifndef VOXLACE_FEATURES_NORM_H
#define VOXLACE_FEATURES_NORM_H

#include "coords/manager.h"
#include "voxlace/backend/features.h"
#include "voxlace/norm.h"

typedef struct vlx_normalizing {
  vlx_manager *manager;
  vlx_norm norm;
  const vlx_map *map;    // Needed by an instance norm.
  const int32_t *order;  // In which sums take the rows. May be NULL.
  vlx_count rows;
  vlx_rows in;
} vlx_normalizing;

vlx_status vlx_check_eps(double eps);

// Writes `mean` and `variance` [channels].
vlx_status vlx_moments_of_rows(const vlx_queue *queue, vlx_count rows, vlx_rows in, float *mean,
                               float *variance);

// For a batch norm: writes the `scale` and `shift` [channels] of the epilogue that applies it.
vlx_status vlx_norm_as_epilogue(const vlx_normalizing *self, float *scale, float *shift);

vlx_status vlx_normalize_rows(const vlx_normalizing *self, vlx_rows out);
// `in_gradient` stands for `gradients->in`, and may have no channels.
vlx_status vlx_normalize_rows_backward(const vlx_normalizing *self, vlx_rows out_gradient,
                                       vlx_rows in_gradient, const vlx_norm_gradients *gradients);

#endif
