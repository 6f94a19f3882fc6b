// vlx_activate() and its gradient, on rows that are checked.
#ifndef VOXLACE_FEATURES_ACTIVATION_H
#define VOXLACE_FEATURES_ACTIVATION_H

#include "voxlace/backend/features.h"

vlx_status vlx_check_activation(vlx_activation activation, float alpha);

vlx_status vlx_activate_rows(const vlx_queue *queue, vlx_activation activation, float alpha,
                             vlx_count rows, vlx_rows in, vlx_rows out);
vlx_status vlx_activate_rows_backward(const vlx_queue *queue, vlx_activation activation,
                                      float alpha, vlx_count rows, vlx_rows in,
                                      vlx_rows out_gradient, vlx_rows in_gradient);

#endif
