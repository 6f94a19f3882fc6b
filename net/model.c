#include "net/model.h"

#include <stdio.h>

#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "net/builder.h"
#include "net/dense.h"
#include "net/json/description.h"
#include "net/loader.h"
#include "net/plan/plan.h"

static vlx_status load_node(vlx_node *node, vlx_loader *loader) {
  if (node->kind == VLX_DENSE) VLX_TRY(vlx_dense_upload(loader->graph->context, node));
  if (!node->op->load) return VLX_OK;
  const vlx_scope scope = vlx_arena_open(&loader->arena);
  return vlx_arena_close(&loader->arena, scope, node->op->load(node, loader));
}

static bool learns(const vlx_graph *graph, const vlx_node *node) {
  bool any = node->parameters[VLX_WEIGHT] != NULL;
  for (int32_t i = 0; i < (node->op->only_first_learns ? 1 : node->input_count); i++)
    any |= graph->nodes[node->inputs[i]]->learns;
  return any ||
         (node->finish.residual != VLX_NO_NODE && graph->nodes[node->finish.residual]->learns);
}

static vlx_status load(vlx_model *model, const vlx_weights *weights, const vlx_training *training) {
  vlx_graph *graph = &model->graph;
  vlx_loader loader;
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = vlx_loader_open(graph, weights, &loader);
  for (int32_t i = 0; i < graph->node_count && status == VLX_OK; i++) {
    vlx_node *node = graph->nodes[i];
    if (!node->absorbed) status = vlx_node_blame(node, load_node(node, &loader));
    node->learns = node->op->backward && learns(graph, node);
  }
  if (status == VLX_OK && !graph->allows_unread) status = vlx_loader_check_unread(&loader);
  model->info.parameters = loader.parameters;
  if (status == VLX_OK && training) status = training->load(training->user, &loader);
  vlx_loader_close(&loader);
  vlx_float_mode_leave(callers);
  return status;
}

static vlx_status build(vlx_model *model, const vlx_builder *builder, const vlx_weights *weights,
                        const vlx_training *training) {
  vlx_graph *graph = &model->graph;
  VLX_TRY(vlx_graph_copy(&builder->graph, graph));
  graph->trains = training != NULL;
  if (graph->trains) VLX_TRY(vlx_plan_training(graph));
  VLX_TRY(vlx_plan_fusion(graph));
  vlx_plan_buffers(graph);
  VLX_TRY(vlx_locality_find(&builder->graph, &model->locality));
  vlx_model_info *info = &model->info;
  info->input = &graph->input;
  while (info->field_count < VLX_MAX_FIELDS && graph->input.fields[info->field_count])
    info->field_count++;
  info->class_count = graph->class_count;
  info->class_names = graph->class_names;
  for (int32_t i = 0; i < graph->output_count; i++) {
    info->detects |= graph->nodes[graph->outputs[i].node]->kind == VLX_BOXES;
  }
  return load(model, weights, training);
}

vlx_status vlx_model_create_with(const vlx_builder *builder, const vlx_weights *weights,
                                 const vlx_training *training, vlx_model **model) {
  VLX_TRY(vlx_builder_status(builder));
  VLX_REQUIRE(builder->graph.output_count > 0, "the network has no output");
  vlx_model *self = vlx_allocate_zeroed(&builder->graph.context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  const vlx_status status = build(self, builder, weights, training);
  if (status == VLX_OK) {
    *model = self;
  } else {
    vlx_model_destroy(self);
  }
  return status;
}

vlx_status vlx_model_create(const vlx_builder *builder, const vlx_weights *weights,
                            vlx_model **model) {
  VLX_REQUIRE_POINTER(model);
  *model = NULL;
  return vlx_model_create_with(builder, weights, NULL, model);
}

static vlx_status load_with(const vlx_context *context, const char *description_path,
                            const char *weights_path, vlx_field_choice *choice, vlx_model **model) {
  vlx_builder *builder = NULL;
  VLX_TRY(vlx_description_load(context, description_path, choice, &builder));
  const vlx_status status = vlx_model_create(builder, &(vlx_weights){.path = weights_path}, model);
  vlx_builder_destroy(builder);
  return status;
}

vlx_status vlx_model_load(const vlx_context *context, const char *description_path,
                          const char *weights_path, vlx_model **model) {
  VLX_REQUIRE_POINTER(model);
  *model = NULL;
  VLX_REQUIRE_POINTER(weights_path);
  vlx_field_choice choice = {0};
  const vlx_status status = load_with(context, description_path, weights_path, &choice, model);
  if (status != VLX_ERROR_FORMAT || choice.list_count < 2) return status;
  char first_message[VLX_MESSAGE_BYTES];
  snprintf(first_message, sizeof first_message, "%s", vlx_last_error());
  while (++choice.fallback < choice.list_count) {
    const vlx_status other = load_with(context, description_path, weights_path, &choice, model);
    if (other != VLX_ERROR_FORMAT) return other;
  }
  return VLX_FAIL(status, "%s", first_message);
}

void vlx_model_destroy(vlx_model *model) {
  if (!model) return;
  const vlx_context *context = model->graph.context;
  for (int32_t i = 0; i < model->graph.node_count; i++) {
    const vlx_node *node = model->graph.nodes[i];
    vlx_conv_destroy(node->conv);
    context->backend.release(context, node->affine);
    for (int32_t k = 0; k < 4; k++) context->backend.release(context, node->classes[k / 2][k % 2]);
  }
  for (const vlx_parameter *each = model->graph.parameters; each; each = each->next) {
    for (int part = 0; part < VLX_PARAMETER_PARTS; part++)
      context->backend.release(context, each->parts[part]);
  }
  vlx_pool_destroy(&model->graph.pool);
  vlx_release(&context->allocator, model);
}

const vlx_model_info *vlx_model_describe(const vlx_model *model) {
  return model ? &model->info : NULL;
}
