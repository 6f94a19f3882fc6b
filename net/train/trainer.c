// A trainer's life, and its steps.
#include "net/train/trainer.h"

#include <string.h>

#include "features/adamw.h"
#include "features/call.h"
#include "features/matrices.h"
#include "net/backward.h"
#include "net/builder.h"

static vlx_status load_optimizer(void *self, vlx_loader *loader) {
  return vlx_optimizer_load(loader, &((vlx_trainer *)self)->steps);
}

static vlx_status equip(vlx_trainer *self, const vlx_builder *builder, const vlx_weights *weights,
                        const vlx_trainer_options *options) {
  VLX_REQUIRE(options->momentum >= 0 && options->momentum <= 1,
              "the momentum is %g; it must be in [0, 1]", options->momentum);
  self->momentum = options->momentum > 0 ? options->momentum : 0.1F;
  VLX_TRY(
      vlx_model_create_with(builder, weights, &(vlx_training){load_optimizer, self}, &self->model));
  vlx_graph *graph = &self->model->graph;
  for (const vlx_parameter *each = graph->parameters; each; each = each->next) self->tensor_count++;
  self->tensors = vlx_pool_take(&graph->pool, self->tensor_count * sizeof *self->tensors);
  VLX_TRY(graph->pool.status);
  vlx_tensor *tensor = self->tensors;
  for (const vlx_parameter *each = graph->parameters; each; each = each->next)
    *tensor++ = each->tensor;
  VLX_TRY(vlx_runner_create(self->model, &(vlx_runner_options){.arena = options->arena},
                            &self->runner));
  self->runner->frame.freezes_norms = options->freeze_norms;
  return VLX_OK;
}

vlx_status vlx_trainer_create(const vlx_builder *builder, const vlx_weights *weights,
                              const vlx_trainer_options *options, vlx_trainer **trainer) {
  VLX_REQUIRE_POINTER(trainer);
  *trainer = NULL;
  VLX_TRY(vlx_builder_status(builder));
  vlx_trainer *self = vlx_allocate_zeroed(&builder->graph.context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  self->context = builder->graph.context;
  const vlx_status status =
      equip(self, builder, weights, options ? options : &(vlx_trainer_options){0});
  if (status == VLX_OK) {
    *trainer = self;
  } else {
    vlx_trainer_destroy(self);
  }
  return status;
}

void vlx_trainer_destroy(vlx_trainer *trainer) {
  if (!trainer) return;
  vlx_runner_destroy(trainer->runner);
  vlx_model_destroy(trainer->model);
  vlx_release(&trainer->context->allocator, trainer);
}

vlx_arena_usage vlx_trainer_memory(const vlx_trainer *trainer) {
  return vlx_runner_memory(trainer ? trainer->runner : NULL);
}

int64_t vlx_trainer_steps(const vlx_trainer *trainer) { return trainer ? trainer->steps : 0; }

vlx_status vlx_trainer_forward(vlx_trainer *trainer, const vlx_points *scans, int32_t count,
                               vlx_result *result) {
  VLX_REQUIRE_POINTER(trainer);
  const vlx_status status = vlx_runner_run_batch(trainer->runner, scans, count, result);
  trainer->awaits_backward = status == VLX_OK;
  return status;
}

vlx_status vlx_trainer_forward_voxels(vlx_trainer *trainer, const int32_t *coords,
                                      const vlx_matrix *features, vlx_result *result) {
  VLX_REQUIRE_POINTER(trainer);
  const vlx_status status = vlx_runner_run_voxels(trainer->runner, coords, features, result);
  trainer->awaits_backward = status == VLX_OK;
  return status;
}

static vlx_status expect_forward(const vlx_trainer *self) {
  VLX_REQUIRE(self, "the trainer is NULL");
  VLX_REQUIRE(self->awaits_backward, "there has been no forward pass since the last backward one");
  return VLX_OK;
}

static vlx_status find_output(const vlx_trainer *self, const char *name, int32_t *node) {
  VLX_TRY(expect_forward(self));
  VLX_REQUIRE(name, "the output's name is NULL");
  const vlx_graph *graph = &self->model->graph;
  for (int32_t i = 0; i < graph->output_count; i++) {
    *node = graph->outputs[i].node;
    if (strcmp(graph->outputs[i].name, name) == 0) return VLX_OK;
  }
  return VLX_FAIL(VLX_ERROR_NOT_FOUND, "there is no output \"%s\"; the first is \"%s\"", name,
                  graph->outputs[0].name);
}

// Checks a matrix of the host's against an output, and moves it to the device.
static vlx_status upload(const vlx_frame *frame, const vlx_slot *slot, const char *name,
                         vlx_matrix *matrix) {
  vlx_rows view;
  VLX_TRY(vlx_matrix_view(matrix, name, slot->rows.capacity, slot->features.channels, &view));
  VLX_TRY(vlx_upload_rows(frame->queue, matrix->rows, &view));
  *matrix = (vlx_matrix){view.data, matrix->rows, view.channels, view.pitch};
  return VLX_OK;
}

static vlx_status add_in_callers_order(vlx_frame *frame, int32_t node, vlx_matrix gradient) {
  const vlx_rows share = {gradient.data, gradient.channels, gradient.pitch,
                          .order = frame->slots[node].map->set.caller_rows};
  return vlx_gradient_add(frame, node, share);
}

static vlx_status add_loss(vlx_frame *frame, int32_t node, vlx_loss loss, float *value) {
  const vlx_slot *slot = &frame->slots[node];
  const vlx_rows copy = vlx_scratch_rows(frame->queue, slot->rows, slot->features.channels);
  vlx_status status = frame->queue->arena->status;
  if (loss.labels) {
    loss.labels =
        vlx_queue_upload(frame->queue, loss.labels, slot->rows.capacity * sizeof(int32_t), &status);
  }
  VLX_TRY(status);
  if (loss.targets.data) VLX_TRY(upload(frame, slot, "target matrix", &loss.targets));
  if (loss.weights.data) VLX_TRY(upload(frame, slot, "weight matrix", &loss.weights));
  VLX_TRY(vlx_copy_rows(frame->queue, slot->rows, slot->features,
                        vlx_in_order(copy, slot->map->set.caller_rows)));
  const vlx_matrix both = {copy.data, slot->rows.capacity, copy.channels, copy.pitch};
  VLX_TRY(vlx_loss_run(frame->manager, &loss, &both, &both, value));
  return add_in_callers_order(frame, node, both);
}

vlx_status vlx_trainer_add_loss(vlx_trainer *trainer, const char *output, const vlx_loss *loss,
                                float *value) {
  int32_t node = 0;
  VLX_TRY(find_output(trainer, output, &node));
  VLX_REQUIRE_POINTER(loss);
  vlx_frame *frame = &trainer->runner->frame;
  const vlx_call call = vlx_call_begin(frame->manager);
  return vlx_call_end(&call, add_loss(frame, node, *loss, value ? value : &(float){0}));
}

vlx_status vlx_trainer_add_gradient(vlx_trainer *trainer, const char *output,
                                    const vlx_matrix *gradient) {
  int32_t node = 0;
  VLX_TRY(find_output(trainer, output, &node));
  VLX_REQUIRE_POINTER(gradient);
  vlx_frame *frame = &trainer->runner->frame;
  vlx_matrix uploaded = *gradient;
  const vlx_call call = vlx_call_begin(frame->manager);
  vlx_status status = upload(frame, &frame->slots[node], "gradient", &uploaded);
  if (status == VLX_OK) status = add_in_callers_order(frame, node, uploaded);
  return vlx_call_end(&call, status);
}

static void drop_gradients(vlx_trainer *self) {
  for (vlx_parameter *each = self->model->graph.parameters; each; each = each->next)
    each->has_gradient = false;
}

// One bad scan would spoil the running statistics for good.
static vlx_status drop_bad_moments(const vlx_queue *queue, const vlx_node *node, vlx_slot *slot) {
  if (!slot->moments) return VLX_OK;
  double sum = 0;
  VLX_TRY(vlx_sum_elements(queue, vlx_exactly(2), vlx_packed_rows(slot->moments, node->channels),
                           false, &sum));
  if (slot->rows.capacity < 2 || !isfinite(sum)) slot->moments = NULL;
  return VLX_OK;
}

static vlx_status move_statistics(const vlx_trainer *self, const vlx_node *node) {
  const vlx_frame *frame = &self->runner->frame;
  const vlx_slot *slot = &frame->slots[node->index];
  const int32_t rows = slot->rows.capacity;
  for (int i = 0; i < 2 && slot->moments; i++) {
    const double unbiased = i == 0 ? 1 : (double)rows / (rows - 1);
    const vlx_rows running =
        vlx_packed_rows(vlx_values_of(node->parameters[VLX_MEAN + i]), node->channels);
    const vlx_element_job job = {
        VLX_ELEMENT_BLEND,
        vlx_exactly(1),
        {1 - self->momentum, (float)(self->momentum * unbiased)},
        {{.rows = running},
         {.rows = vlx_packed_rows(slot->moments + (size_t)i * node->channels, node->channels)}},
        running};
    VLX_TRY(frame->queue->backend->pointwise->by_element(frame->queue, &job));
  }
  return VLX_OK;
}

static vlx_status run_backward(vlx_trainer *self) {
  vlx_frame *frame = &self->runner->frame;
  VLX_TRY(vlx_frame_backward(frame));
  // All that needs memory comes first, so that a failure moves no statistic.
  for (int32_t i = 0; i < frame->graph->node_count; i++)
    VLX_TRY(drop_bad_moments(frame->queue, frame->graph->nodes[i], &frame->slots[i]));
  for (int32_t i = 0; i < frame->graph->node_count; i++)
    VLX_TRY(move_statistics(self, frame->graph->nodes[i]));
  return frame->queue->backend->wait(frame->queue);
}

vlx_status vlx_trainer_backward(vlx_trainer *trainer) {
  VLX_TRY(expect_forward(trainer));
  vlx_frame *frame = &trainer->runner->frame;
  bool any = false;
  for (int32_t i = 0; i < frame->graph->output_count; i++)
    any |= frame->slots[frame->graph->outputs[i].node].gradient.data != NULL;
  VLX_REQUIRE(any, "no output has a gradient; add a loss first");
  trainer->awaits_backward = false;
  const vlx_call call = vlx_call_begin(frame->manager);
  const vlx_status status = run_backward(trainer);
  if (status != VLX_OK) drop_gradients(trainer);
  return vlx_call_end(&call, status);
}

static vlx_status measure_gradients(const vlx_trainer *self, double *length) {
  const vlx_queue *queue = self->runner->frame.queue;
  double total = 0;
  bool any = false;
  for (const vlx_parameter *each = self->model->graph.parameters; each; each = each->next) {
    if (!each->has_gradient) continue;
    vlx_count rows;
    int32_t channels = 0;
    vlx_array_as_rows(each->count, &rows, &channels);
    double sum = 0;
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(vlx_arena_close(
        queue->arena, scope,
        vlx_sum_elements(queue, rows, vlx_packed_rows(each->parts[VLX_GRADIENT], channels), true,
                         &sum)));
    if (!isfinite(sum)) {
      return VLX_FAIL(VLX_ERROR_RANGE, "the gradient of \"%s\" is not finite, or its square is not",
                      each->tensor.name);
    }
    total += sum;
    any = true;
  }
  VLX_REQUIRE(any, "no weight has a gradient; a step follows vlx_trainer_backward()");
  *length = sqrt(total);
  return VLX_OK;
}

static vlx_status update(vlx_trainer *self, const vlx_adamw *adamw, float max_norm) {
  const vlx_queue *queue = self->runner->frame.queue;
  double length = 0;
  VLX_TRY(measure_gradients(self, &length));
  const float factor = max_norm > 0 && length > max_norm ? (float)(max_norm / length) : 1;
  self->steps++;
  for (const vlx_parameter *each = self->model->graph.parameters; each; each = each->next) {
    const vlx_adamw_tensor tensor = {each->count, each->parts[VLX_VALUES],
                                     each->parts[VLX_GRADIENT], each->parts[VLX_FIRST_MOMENT],
                                     each->parts[VLX_SECOND_MOMENT]};
    if (each->has_gradient) VLX_TRY(vlx_adamw_update(queue, adamw, self->steps, factor, &tensor));
  }
  return queue->backend->wait(queue);
}

vlx_status vlx_trainer_step(vlx_trainer *trainer, const vlx_adamw *adamw, float max_norm) {
  VLX_REQUIRE_POINTER(trainer);
  VLX_TRY(vlx_check_adamw(adamw));
  VLX_REQUIRE(max_norm >= 0, "max_norm is %g; it must not be negative", max_norm);
  const int64_t steps = trainer->steps;
  const vlx_call call = vlx_call_begin(trainer->runner->frame.manager);
  const vlx_status status = update(trainer, adamw, max_norm);
  if (trainer->steps != steps) trainer->awaits_backward = false;  // That pass had other weights.
  if (trainer->steps != steps || status == VLX_ERROR_RANGE) drop_gradients(trainer);
  return vlx_call_end(&call, status);
}
