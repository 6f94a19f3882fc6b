#include <string.h>

#include "core/error.h"
#include "net/plan/plan.h"

static vlx_status add_head_input(vlx_graph *graph, const vlx_node *node) {
  for (int32_t i = 0; i < graph->output_count; i++) {
    if (strcmp(graph->outputs[i].name, node->name) != 0) continue;
    VLX_REQUIRE(graph->outputs[i].node == node->index,
                "two tensors that a trainer gives as outputs are named \"%s\"", node->name);
    return VLX_OK;
  }
  VLX_REQUIRE(*node->name, "a %s layer that a head reads needs a name, to be trained",
              node->op->name);
  VLX_REQUIRE(graph->output_count < VLX_MAX_OUTPUTS, "the heads read more than %d tensors",
              VLX_MAX_OUTPUTS);
  graph->outputs[graph->output_count++] = (vlx_graph_output){node->name, node->index};
  return VLX_OK;
}

vlx_status vlx_plan_training(vlx_graph *graph) {
  const int32_t declared = graph->output_count;
  graph->output_count = 0;
  for (int32_t i = 0; i < declared; i++) {
    if (graph->nodes[graph->outputs[i].node]->kind != VLX_BOXES)
      graph->outputs[graph->output_count++] = graph->outputs[i];
  }
  for (int32_t i = 0; i < graph->node_count; i++) {
    vlx_node *node = graph->nodes[i];
    node->was_dense = node->kind == VLX_DENSE;
    if (node->was_dense) node->kind = VLX_SPARSE;
    node->absorbed = node->kind == VLX_BOXES;
    for (int32_t k = 0; node->absorbed && k < node->input_count; k++) {
      const vlx_node *in = graph->nodes[node->inputs[k]];
      if (in->kind != VLX_BOXES) VLX_TRY(add_head_input(graph, in));
    }
  }
  return VLX_OK;
}
