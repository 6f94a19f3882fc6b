// Tensors that stay as the checkpoint has them, in the device's memory: all of a trainer's, and
// those of a model that no layer packs or folds.
#ifndef VOXLACE_NET_PARAMETER_H
#define VOXLACE_NET_PARAMETER_H

#include "voxlace/io.h"

// What a parameter holds for each of its elements.
typedef enum vlx_parameter_part {
  VLX_VALUES,
  VLX_GRADIENT,  // From here on, only if it learns.
  VLX_FIRST_MOMENT,
  VLX_SECOND_MOMENT,
  VLX_PARAMETER_PARTS,
} vlx_parameter_part;

typedef struct vlx_parameter {
  vlx_tensor tensor;  // Without data.
  int64_t count;
  bool learns;
  bool has_gradient;
  void *parts[VLX_PARAMETER_PARTS];
  struct vlx_parameter *next;
  struct vlx_parameter *next_in_bucket;
} vlx_parameter;

// NULL for NULL.
static inline float *vlx_values_of(const vlx_parameter *parameter) {
  return parameter ? (float *)parameter->parts[VLX_VALUES] : NULL;
}

// A node's parameters.
enum { VLX_WEIGHT, VLX_BIAS, VLX_MEAN, VLX_VARIANCE, VLX_NODE_PARAMETERS };

#endif
