// Trains a network. One step:
//
//   vlx_trainer_forward(trainer, scans, count, &result);
//   vlx_trainer_add_loss(trainer, "logits", &loss, &value);
//   vlx_trainer_backward(trainer);
//   vlx_trainer_step(trainer, &adamw, 0);
//
// Every array here is in the host's memory. In float32, no thread count, instruction set or device
// changes a bit of the weights.
#ifndef VOXLACE_TRAIN_H
#define VOXLACE_TRAIN_H

#include "voxlace/model.h"
#include "voxlace/optimize.h"

// Zero selects the default of every field.
typedef struct vlx_trainer_options {
  vlx_arena_options arena;
  float momentum;     // Of the batch norms' running statistics. Default: 0.1.
  bool freeze_norms;  // Batch norms use their running statistics, and leave them as they are.
} vlx_trainer_options;

// Owns weights, their gradients and the optimizer's state. For one thread at a time.
typedef struct vlx_trainer vlx_trainer;

// Random weights start norms at the identity. Weights from vlx_trainer_save_checkpoint() bring
// their optimizer and step count, except under a prefix or to a partial network that leaves some of
// them out. In place of an output of boxes, a trainer has the tensors that the heads read, each
// under the name of its layer. `options` may be NULL.
VLX_API vlx_status vlx_trainer_create(const vlx_builder *builder, const vlx_weights *weights,
                                      const vlx_trainer_options *options, vlx_trainer **trainer);
VLX_API void vlx_trainer_destroy(vlx_trainer *trainer);
VLX_API vlx_arena_usage vlx_trainer_memory(const vlx_trainer *trainer);

// As vlx_runner_run_batch() and vlx_runner_run_voxels(). `result` is valid until the next of them.
VLX_API vlx_status vlx_trainer_forward(vlx_trainer *trainer, const vlx_points *scans, int32_t count,
                                       vlx_result *result);
VLX_API vlx_status vlx_trainer_forward_voxels(vlx_trainer *trainer, const int32_t *coords,
                                              const vlx_matrix *features, vlx_result *result);

// Each adds to the gradient of one output of the last forward pass, in that output's row order.
// `value` may be NULL.
VLX_API vlx_status vlx_trainer_add_loss(vlx_trainer *trainer, const char *output,
                                        const vlx_loss *loss, float *value);
VLX_API vlx_status vlx_trainer_add_gradient(vlx_trainer *trainer, const char *output,
                                            const vlx_matrix *gradient);

// Adds the last forward pass's share to the weights' gradients, and moves the running statistics.
// Once for each forward pass. After a failure, the gradients since the last step are dropped.
VLX_API vlx_status vlx_trainer_backward(vlx_trainer *trainer);

// Updates the weights that have a gradient, and drops the gradients. With a positive `max_norm`,
// first scales them down to that Euclidean length. If one is not finite, the call drops them,
// changes no weight, and gives VLX_ERROR_RANGE.
VLX_API vlx_status vlx_trainer_step(vlx_trainer *trainer, const vlx_adamw *adamw, float max_norm);
VLX_API int64_t vlx_trainer_steps(const vlx_trainer *trainer);

// The weights and running statistics, in the order of the layers, with `data` NULL.
VLX_API const vlx_tensor *vlx_trainer_tensors(const vlx_trainer *trainer, int32_t *count);
// `values` has the tensor's elements. A tensor without a gradient gives zeros.
VLX_API vlx_status vlx_trainer_read(vlx_trainer *trainer, const char *name, float *values);
VLX_API vlx_status vlx_trainer_read_gradient(vlx_trainer *trainer, const char *name, float *values);
VLX_API vlx_status vlx_trainer_write(vlx_trainer *trainer, const char *name, const float *values);

// Each writes a safetensors file that vlx_model_load() reads, as vlx_file_write() does. A
// checkpoint also holds the optimizer, so that training resumes to the same bits; it is refused
// between a backward pass and its step.
VLX_API vlx_status vlx_trainer_save_weights(vlx_trainer *trainer, const char *path);
VLX_API vlx_status vlx_trainer_save_checkpoint(vlx_trainer *trainer, const char *path);

#endif
