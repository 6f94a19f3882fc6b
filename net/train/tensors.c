// A trainer's tensors: for its caller, and in files.
#include <stdio.h>
#include <string.h>

#include "features/call.h"
#include "net/train/trainer.h"

#define OPTIMIZER "optimizer."
#define STEPS_NAME OPTIMIZER "steps"
#define VERSION_KEY "voxlace_checkpoint_version"
#define VERSION "1"

// In a checkpoint, what goes before a parameter's name.
static const char *const layers[VLX_PARAMETER_PARTS] = {
    [VLX_FIRST_MOMENT] = OPTIMIZER "first_moment", [VLX_SECOND_MOMENT] = OPTIMIZER "second_moment"};

static vlx_status read_steps(const vlx_loader *loader, int64_t *steps) {
  const vlx_tensor *tensor = vlx_loader_find(loader, STEPS_NAME);
  if (!tensor) return VLX_OK;
  const char *version = loader->file ? vlx_tensor_file_metadata(loader->file, VERSION_KEY) : NULL;
  if (version && strcmp(version, VERSION) != 0) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "the checkpoint's version is %s, but voxlace %s reads version " VERSION,
                    version, VLX_VERSION);
  }
  *steps = -1;
  if (tensor->type == VLX_I64 && vlx_tensor_elements(tensor) == 1) {
    if (loader->file) VLX_TRY(vlx_tensor_file_read(loader->file, STEPS_NAME, VLX_I64, steps));
    if (tensor->data) memcpy(steps, tensor->data, sizeof *steps);
  }
  if (*steps >= 0 && *steps < INT64_MAX / 2) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_FORMAT, "\"" STEPS_NAME "\" is not one 64-bit count");
}

static vlx_status load_parts(vlx_loader *loader, vlx_parameter *parameter, bool resumes) {
  const vlx_context *context = loader->graph->context;
  const size_t bytes = parameter->count * sizeof(float);
  float *zeros = VLX_SCRATCH(&loader->arena, float, parameter->count);
  VLX_TRY(loader->arena.status);
  memset(zeros, 0, bytes);
  for (int part = VLX_GRADIENT; part < VLX_PARAMETER_PARTS; part++) {
    const float *values = zeros;
    const vlx_tensor_request request = {.layer = layers[part],
                                        .suffix = parameter->tensor.name,
                                        .rank = parameter->tensor.rank,
                                        .shape = parameter->tensor.shape};
    if (resumes && layers[part]) VLX_TRY(vlx_loader_read(loader, &request, &values));
    VLX_TRY(context->backend.upload(context, values, bytes, &parameter->parts[part]));
  }
  return VLX_OK;
}

static bool reads_a_part(const vlx_loader *loader) {
  bool part = *loader->source.prefix;
  for (int32_t i = 0; loader->graph->allows_unread && i < loader->source.tensor_count; i++) {
    part |= !loader->was_read[i] &&
            strncmp(loader->source.tensors[i].name, OPTIMIZER, strlen(OPTIMIZER)) != 0;
  }
  return part;
}

vlx_status vlx_optimizer_load(vlx_loader *loader, int64_t *steps) {
  // A part of a checkpoint starts a training of its own.
  if (!reads_a_part(loader)) VLX_TRY(read_steps(loader, steps));
  for (vlx_parameter *each = loader->graph->parameters; each; each = each->next) {
    if (!each->learns) continue;
    const vlx_scope scope = vlx_arena_open(&loader->arena);
    VLX_TRY(vlx_arena_close(&loader->arena, scope, load_parts(loader, each, *steps > 0)));
  }
  return VLX_OK;
}

const vlx_tensor *vlx_trainer_tensors(const vlx_trainer *trainer, int32_t *count) {
  if (count) *count = trainer ? trainer->tensor_count : 0;
  return trainer ? trainer->tensors : NULL;
}

static vlx_status find(const vlx_trainer *self, const char *name, const float *values,
                       vlx_parameter **parameter) {
  VLX_REQUIRE(self && name && values, "the trainer, the tensor's name or its values are NULL");
  *parameter = vlx_graph_find_parameter(&self->model->graph, name);
  return *parameter ? VLX_OK
                    : VLX_FAIL(VLX_ERROR_NOT_FOUND, "the trainer has no tensor \"%s\"", name);
}

static vlx_status copy(const vlx_trainer *self, void *to, const void *from, int64_t count) {
  const vlx_queue *queue = self->runner->frame.queue;
  VLX_TRY(queue->backend->copy(queue, to, from, count * sizeof(float)));
  return queue->backend->wait(queue);
}

vlx_status vlx_trainer_read(vlx_trainer *trainer, const char *name, float *values) {
  vlx_parameter *parameter = NULL;
  VLX_TRY(find(trainer, name, values, &parameter));
  return copy(trainer, values, parameter->parts[VLX_VALUES], parameter->count);
}

vlx_status vlx_trainer_read_gradient(vlx_trainer *trainer, const char *name, float *values) {
  vlx_parameter *parameter = NULL;
  VLX_TRY(find(trainer, name, values, &parameter));
  if (parameter->has_gradient)
    return copy(trainer, values, parameter->parts[VLX_GRADIENT], parameter->count);
  memset(values, 0, parameter->count * sizeof *values);
  return VLX_OK;
}

vlx_status vlx_trainer_write(vlx_trainer *trainer, const char *name, const float *values) {
  vlx_parameter *parameter = NULL;
  VLX_TRY(find(trainer, name, values, &parameter));
  VLX_TRY(vlx_check_finite(name, values, parameter->count));
  trainer->awaits_backward = false;  // That pass had other weights.
  return copy(trainer, parameter->parts[VLX_VALUES], values, parameter->count);
}

static vlx_status list_part(const vlx_queue *queue, const vlx_parameter *parameter, int part,
                            vlx_tensor *tensor) {
  *tensor = parameter->tensor;
  if (layers[part]) {
    const size_t bytes = strlen(layers[part]) + strlen(tensor->name) + sizeof ".";
    char *name = VLX_HOST_SCRATCH(queue->arena, char, bytes);
    VLX_TRY(queue->arena->status);
    snprintf(name, bytes, "%s.%s", layers[part], tensor->name);
    tensor->name = name;
  }
  VLX_TRY(vlx_queue_fetch(queue, parameter->parts[part], parameter->count * sizeof(float),
                          &tensor->data));
  // Such a file would not load, and must not replace one that does.
  return vlx_check_finite(tensor->name, tensor->data, parameter->count);
}

static vlx_status write_file(const vlx_trainer *self, const char *path, bool with_optimizer) {
  const vlx_queue *queue = self->runner->frame.queue;
  vlx_tensor *tensors =
      VLX_HOST_SCRATCH(queue->arena, vlx_tensor, (size_t)3 * self->tensor_count + 1);
  VLX_TRY(queue->arena->status);
  int32_t count = 0;
  for (const vlx_parameter *each = self->model->graph.parameters; each; each = each->next) {
    VLX_TRY(list_part(queue, each, VLX_VALUES, &tensors[count++]));
    if (!with_optimizer || !each->learns) continue;
    VLX_REQUIRE(!each->has_gradient, "a checkpoint holds no gradients; take the step first");
    VLX_TRY(list_part(queue, each, VLX_FIRST_MOMENT, &tensors[count++]));
    VLX_TRY(list_part(queue, each, VLX_SECOND_MOMENT, &tensors[count++]));
  }
  if (with_optimizer)
    tensors[count++] = (vlx_tensor){.name = STEPS_NAME, .type = VLX_I64, .data = &self->steps};
  return vlx_tensor_file_write(path, tensors, count, &(vlx_metadata){VERSION_KEY, VERSION},
                               with_optimizer);
}

static vlx_status save(vlx_trainer *trainer, const char *path, bool with_optimizer) {
  VLX_REQUIRE(trainer && path, "the trainer or the path is NULL");
  const vlx_call call = vlx_call_begin(trainer->runner->frame.manager);
  return vlx_call_end(&call, write_file(trainer, path, with_optimizer));
}

vlx_status vlx_trainer_save_weights(vlx_trainer *trainer, const char *path) {
  return save(trainer, path, false);
}

vlx_status vlx_trainer_save_checkpoint(vlx_trainer *trainer, const char *path) {
  return save(trainer, path, true);
}
