#include "net/builder.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "conv/layout.h"
#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"

vlx_status vlx_builder_create(const vlx_context *context, vlx_layout layout,
                              vlx_builder **builder) {
  VLX_REQUIRE_POINTER(builder);
  *builder = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_TRY(vlx_check_layout(layout));
  vlx_builder *self = vlx_allocate_zeroed(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  vlx_graph *graph = &self->graph;
  graph->context = context;
  graph->pool.allocator = &context->allocator;
  graph->layout = layout;
  graph->nodes = vlx_pool_take(&graph->pool, VLX_MAX_LAYERS * sizeof(vlx_node *));
  const vlx_status status =
      graph->nodes ? vlx_manager_create(context->host, NULL, &self->manager) : VLX_ERROR_MEMORY;
  if (status == VLX_OK) {
    *builder = self;
  } else {
    vlx_builder_destroy(self);
  }
  return status;
}

void vlx_builder_destroy(vlx_builder *builder) {
  if (!builder) return;
  vlx_manager_destroy(builder->manager);
  vlx_pool_destroy(&builder->graph.pool);
  vlx_release(&builder->graph.context->allocator, builder);
}

void vlx_builder_record(vlx_builder *builder, vlx_status status) {
  builder->status = status;
  if (status != VLX_OK) snprintf(builder->message, sizeof builder->message, "%s", vlx_last_error());
}

vlx_status vlx_builder_status(const vlx_builder *builder) {
  VLX_REQUIRE(builder, "the builder is NULL");
  return builder->status == VLX_OK ? VLX_OK : VLX_FAIL(builder->status, "%s", builder->message);
}

const vlx_input *vlx_builder_input(const vlx_builder *builder) {
  return builder && builder->graph.node_count > 0 ? &builder->graph.input : NULL;
}

static vlx_status refuse_name(void) {
  return VLX_FAIL(VLX_ERROR_RANGE, "a layer's name passes the limit of %d bytes",
                  VLX_NAME_BYTES - 1);
}

__attribute__((format(printf, 2, 0))) static vlx_status enter(vlx_builder *builder,
                                                              const char *format,
                                                              va_list arguments) {
  VLX_REQUIRE(format, "vlx_builder_enter: format is NULL");
  if (builder->depth == VLX_MAX_NESTING) {
    return VLX_FAIL(VLX_ERROR_RANGE, "names nest deeper than the limit of %d", VLX_MAX_NESTING);
  }
  const size_t start = builder->prefix_lengths[builder->depth++] = strlen(builder->prefix);
  const size_t room = sizeof builder->prefix - start;
  const int length = vsnprintf(builder->prefix + start, room, format, arguments);
  if (length < 0 || (size_t)length + 1 >= room) return refuse_name();
  if (length > 0) memcpy(builder->prefix + start + length, ".", sizeof ".");
  return VLX_OK;
}

void vlx_builder_enter(vlx_builder *builder, const char *format, ...) {
  if (!vlx_builder_is_usable(builder)) return;
  va_list arguments;
  va_start(arguments, format);
  vlx_builder_record(builder, enter(builder, format, arguments));
  va_end(arguments);
}

void vlx_builder_leave(vlx_builder *builder) {
  if (!vlx_builder_is_usable(builder)) return;
  if (builder->depth == 0) {
    vlx_builder_record(builder,
                       VLX_FAIL(VLX_ERROR_ARGUMENT, "vlx_builder_leave: nothing was entered"));
  } else {
    builder->prefix[builder->prefix_lengths[--builder->depth]] = '\0';
  }
}

void vlx_builder_allow_unread(vlx_builder *builder) {
  if (builder) builder->graph.allows_unread = true;
}

static vlx_status find_node(const vlx_builder *builder, vlx_value value, const vlx_node **node) {
  VLX_REQUIRE(value.id >= 1 && value.id <= builder->graph.node_count,
              "%d is not a value of this builder", value.id);
  *node = builder->graph.nodes[value.id - 1];
  return VLX_OK;
}

const vlx_node *vlx_builder_node(const vlx_builder *builder, vlx_value value) {
  const vlx_node *node = NULL;
  return vlx_builder_is_usable(builder) && find_node(builder, value, &node) == VLX_OK ? node : NULL;
}

int32_t vlx_builder_channels(const vlx_builder *builder, vlx_value value) {
  const vlx_node *node = vlx_builder_node(builder, value);
  return node ? node->channels : 0;
}

const vlx_map *vlx_builder_map(const vlx_builder *builder, vlx_value value) {
  const vlx_node *node = vlx_builder_node(builder, value);
  return node && node->kind == VLX_SPARSE ? node->map : NULL;
}

vlx_status vlx_builder_points(vlx_builder *builder, const vlx_point_set **points) {
  *points = &builder->points;
  if (builder->points.kept) return VLX_OK;
  return vlx_point_set_make(builder->manager, &(vlx_point_sink){0}, 1, 1, &builder->points);
}

static vlx_status start_draft(vlx_draft *draft, const char *name, const vlx_value *values,
                              int32_t count) {
  const vlx_builder *builder = draft->builder;
  const int length =
      snprintf(draft->name, sizeof draft->name, "%s%s", builder->prefix, name ? name : "");
  if (length >= VLX_NAME_BYTES) return refuse_name();
  if (length > 0 && draft->name[length - 1] == '.') draft->name[length - 1] = '\0';
  if (builder->graph.node_count == VLX_MAX_LAYERS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the network passes the limit of %d layers", VLX_MAX_LAYERS);
  }
  if (builder->graph.node_count == 0 && !values) return VLX_OK;
  VLX_REQUIRE(builder->graph.node_count > 0, "the first layer must be the input");
  VLX_REQUIRE(values && count >= 1 && count <= VLX_MAX_INPUTS,
              "every layer but the first takes 1 to %d values", VLX_MAX_INPUTS);
  for (int32_t i = 0; i < count; i++) {
    VLX_TRY(find_node(builder, values[i], &draft->in[i]));
    draft->inputs[i] = draft->in[i]->index;
    draft->node.stride_is_rounded |= draft->in[i]->stride_is_rounded;
  }
  draft->node.input_count = count;
  draft->node.kind = draft->in[0]->kind;
  draft->node.channels = draft->in[0]->channels;
  draft->node.map = draft->in[0]->map;
  draft->node.dense = draft->in[0]->dense;
  return VLX_OK;
}

vlx_value vlx_builder_add(vlx_builder *builder, const vlx_op *op, const char *name,
                          const vlx_value *values, int32_t count,
                          vlx_status (*describe)(vlx_draft *draft, const void *options),
                          const void *options) {
  if (!vlx_builder_is_usable(builder)) return (vlx_value){0};
  vlx_draft draft = {.builder = builder, .node = {.op = op, .finish.residual = VLX_NO_NODE}};
  draft.node.name = draft.name;
  draft.node.inputs = draft.inputs;
  vlx_arena *arena = &builder->manager->arena;
  const vlx_scope scope = vlx_arena_open(arena);
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = start_draft(&draft, name, values, count);
  if (status == VLX_OK) status = describe(&draft, options);
  if (status == VLX_OK) status = vlx_check_channels(draft.node.channels);
  draft.node.on_points =
      draft.node.map && builder->points.kept &&
      (draft.node.map == builder->points.kept || draft.node.map == builder->points.all);
  if (status == VLX_OK && !vlx_graph_append(&builder->graph, &draft.node))
    status = VLX_ERROR_MEMORY;
  vlx_float_mode_leave(callers);
  vlx_arena_close(arena, scope, VLX_OK);
  vlx_builder_record(builder, vlx_node_blame(&draft.node, status));
  return (vlx_value){status == VLX_OK ? builder->graph.node_count : 0};
}

static vlx_status set_classes(vlx_graph *graph, const char *const *names, int32_t count) {
  VLX_REQUIRE(graph->class_count == 0, "the classes are named twice");
  VLX_REQUIRE(names && count >= 1 && count <= VLX_MAX_CHANNELS, "there must be 1 to %d class names",
              VLX_MAX_CHANNELS);
  for (int32_t i = 0; i < count; i++) VLX_REQUIRE(names[i], "the name of class %d is NULL", i);
  for (int32_t i = 0; i < graph->node_count; i++) {
    VLX_REQUIRE(graph->nodes[i]->kind != VLX_BOXES, "the classes must be named before any head");
  }
  vlx_graph_set_classes(graph, names, count);
  return graph->pool.status;
}

void vlx_builder_classes(vlx_builder *builder, const char *const *names, int32_t count) {
  if (vlx_builder_is_usable(builder))
    vlx_builder_record(builder, set_classes(&builder->graph, names, count));
}

static vlx_status add_output(vlx_builder *builder, const char *name, vlx_value value) {
  vlx_graph *graph = &builder->graph;
  const vlx_node *node = NULL;
  VLX_REQUIRE(name && *name, "an output needs a name");
  VLX_TRY(find_node(builder, value, &node));
  if (graph->output_count == VLX_MAX_OUTPUTS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "the network passes the limit of %d outputs", VLX_MAX_OUTPUTS);
  }
  for (int32_t i = 0; i < graph->output_count; i++) {
    VLX_REQUIRE(strcmp(graph->outputs[i].name, name) != 0, "two outputs are named \"%s\"", name);
    VLX_REQUIRE(node->kind != VLX_BOXES || graph->nodes[graph->outputs[i].node]->kind != VLX_BOXES,
                "the output \"%s\" is a second list of boxes; concatenate them", name);
  }
  if (node->on_points) {
    value = vlx_layer_all_points(builder, value);
    VLX_TRY(vlx_builder_status(builder));
  }
  graph->outputs[graph->output_count++] =
      (vlx_graph_output){vlx_pool_string(&graph->pool, name), value.id - 1};
  return graph->pool.status;
}

void vlx_builder_output(vlx_builder *builder, const char *name, vlx_value value) {
  if (vlx_builder_is_usable(builder)) vlx_builder_record(builder, add_output(builder, name, value));
}
