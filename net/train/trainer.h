#ifndef VOXLACE_NET_TRAIN_TRAINER_H
#define VOXLACE_NET_TRAIN_TRAINER_H

#include "net/loader.h"
#include "net/model.h"
#include "net/runner.h"
#include "voxlace/train.h"

struct vlx_trainer {
  const vlx_context *context;
  vlx_model *model;  // Its graph `trains`.
  vlx_runner *runner;
  float momentum;
  bool awaits_backward;
  int64_t steps;
  int32_t tensor_count;
  vlx_tensor *tensors;
};

// Gives each parameter that learns its gradient and moments, from a checkpoint if the source is
// one.
vlx_status vlx_optimizer_load(vlx_loader *loader, int64_t *steps);

#endif
