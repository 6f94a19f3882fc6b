#include "net/graph.h"

#include <string.h>

#include "core/error.h"

void vlx_graph_set_input(vlx_graph *graph, const vlx_input *input) {
  graph->input = *input;
  for (int32_t i = 0; i < VLX_MAX_FIELDS; i++) {
    graph->input.fields[i] = vlx_pool_string(&graph->pool, input->fields[i]);
    graph->input.features[i] = vlx_pool_string(&graph->pool, input->features[i]);
  }
}

void vlx_graph_set_classes(vlx_graph *graph, const char *const *names, int32_t count) {
  graph->class_names = vlx_pool_take(&graph->pool, count * sizeof *names);
  if (!graph->class_names) return;
  for (int32_t i = 0; i < count; i++)
    graph->class_names[i] = vlx_pool_string(&graph->pool, names[i]);
  graph->class_count = count;
}

vlx_node *vlx_graph_append(vlx_graph *graph, const vlx_node *node) {
  vlx_pool *pool = &graph->pool;
  vlx_node copy = *node;
  copy.index = graph->node_count;
  copy.name = vlx_pool_string(pool, node->name);
  copy.finish.norm = vlx_pool_string(pool, node->finish.norm);
  copy.inputs = vlx_pool_copy(pool, node->inputs, node->input_count * sizeof *node->inputs);
  copy.params = vlx_pool_copy(pool, node->params, node->param_bytes);
  for (int32_t i = 0; i < 2; i++) {
    vlx_plane_axis *axis = &copy.dense.axes[i];
    if (axis->classes == 0) continue;
    axis->class_of = vlx_pool_copy(pool, axis->class_of, axis->size * sizeof(int32_t));
    axis->example = vlx_pool_copy(pool, axis->example, axis->classes * sizeof(int32_t));
  }
  vlx_node *kept = vlx_pool_copy(pool, &copy, sizeof copy);
  if (kept) graph->nodes[graph->node_count++] = kept;
  return kept;
}

static size_t bucket_of(const char *name) {
  uint32_t hash = 2166136261U;  // FNV-1a.
  for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 16777619U;
  return hash % VLX_PARAMETER_BUCKETS;
}

void vlx_graph_add_parameter(vlx_graph *graph, vlx_parameter *parameter) {
  vlx_parameter **bucket = &graph->parameters_by_name[bucket_of(parameter->tensor.name)];
  parameter->next_in_bucket = *bucket;
  *bucket = parameter;
  *(graph->parameters ? &graph->last_parameter->next : &graph->parameters) = parameter;
  graph->last_parameter = parameter;
}

vlx_parameter *vlx_graph_find_parameter(const vlx_graph *graph, const char *name) {
  vlx_parameter *each = graph->parameters_by_name[bucket_of(name)];
  while (each && strcmp(each->tensor.name, name) != 0) each = each->next_in_bucket;
  return each;
}

vlx_status vlx_graph_copy(const vlx_graph *graph, vlx_graph *copy) {
  *copy = *graph;
  copy->pool = (vlx_pool){.allocator = graph->pool.allocator};
  copy->node_count = 0;
  vlx_graph_set_input(copy, &graph->input);
  vlx_graph_set_classes(copy, graph->class_names, graph->class_count);
  for (int32_t i = 0; i < graph->output_count; i++) {
    copy->outputs[i].name = vlx_pool_string(&copy->pool, graph->outputs[i].name);
  }
  copy->nodes = vlx_pool_take(&copy->pool, graph->node_count * sizeof(vlx_node *));
  for (int32_t i = 0; i < graph->node_count; i++) {
    vlx_node *node = vlx_graph_append(copy, graph->nodes[i]);
    if (node) node->map = NULL;
  }
  return copy->pool.status;
}

vlx_status vlx_node_blame(const vlx_node *node, vlx_status status) {
  if (status == VLX_OK) return status;
  if (!*node->name) return VLX_FAIL_IN(status, "%s layer", node->op->name);
  return VLX_FAIL_IN(status, "%s layer \"%s\"", node->op->name, node->name);
}
