#include "net/plan/plan.h"

typedef struct usage {
  int32_t readers;
  int32_t stand_in;  // The node that makes this one's value: itself, unless it was absorbed.
} usage;

static int last_stage(const vlx_finish *finish) {
  if (finish->activation != VLX_IDENTITY) return 3;
  return finish->residual != VLX_NO_NODE ? 2 : finish->norm != NULL;
}

// Moves a pointwise node, which has one stage, into the last pass of the node before it.
static void fuse(vlx_graph *graph, vlx_node *node, usage *usages) {
  if (node->finish.residual > node->inputs[0]) {
    // Addition commutes, and only the later operand can wait for the other.
    const int32_t later = node->finish.residual;
    node->finish.residual = node->inputs[0];
    node->inputs[0] = later;
  }
  vlx_node *host = graph->nodes[node->inputs[0]];
  const int stage = last_stage(&node->finish);
  if (!host->can_finish || usages[host->index].readers > 1 || stage <= last_stage(&host->finish))
    return;
  // A batch norm in training needs all of its input first.
  if (graph->trains && !host->op->is_last_pass) return;
  // Two dense operands are active in different cells, so their sum needs a plane of its own.
  if (node->finish.residual != VLX_NO_NODE && node->kind == VLX_DENSE) return;

  if (node->finish.norm) {
    host->finish.norm = node->finish.norm;
    host->finish.eps = node->finish.eps;
  }
  if (node->finish.residual != VLX_NO_NODE) host->finish.residual = node->finish.residual;
  host->finish.activation = node->finish.activation;
  usages[host->index].readers = usages[node->index].readers;
  usages[node->index].stand_in = host->index;
  node->absorbed = true;
}

vlx_status vlx_plan_fusion(vlx_graph *graph) {
  usage *usages = vlx_pool_take(&graph->pool, graph->node_count * sizeof *usages);
  if (!usages) return graph->pool.status;
  for (int32_t i = 0; i < graph->node_count; i++) {
    vlx_node *node = graph->nodes[i];
    usages[i].stand_in = i;
    for (int32_t k = 0; k < node->input_count; k++) usages[node->inputs[k]].readers++;
    if (node->finish.residual != VLX_NO_NODE) usages[node->finish.residual].readers++;
  }
  for (int32_t i = 0; i < graph->output_count; i++) usages[graph->outputs[i].node].readers++;

  for (int32_t i = 0; i < graph->node_count; i++) {
    vlx_node *node = graph->nodes[i];
    for (int32_t k = 0; k < node->input_count; k++)
      node->inputs[k] = usages[node->inputs[k]].stand_in;
    int32_t *residual = &node->finish.residual;
    if (*residual != VLX_NO_NODE) *residual = usages[*residual].stand_in;
    if (node->op->is_last_pass) fuse(graph, node, usages);
  }
  for (int32_t i = 0; i < graph->output_count; i++) {
    graph->outputs[i].node = usages[graph->outputs[i].node].stand_in;
  }
  return VLX_OK;
}
