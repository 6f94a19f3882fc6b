#include "core/context.h"
#include "net/plan/plan.h"

// A U-Net's narrow skip would hold the whole of a wide buffer through all the levels below it, to
// save a small copy. In bfloat16 that copy would cost the buffer its halving.
static bool waits_too_long(const vlx_graph *graph, const vlx_node *part, const vlx_node *whole) {
  enum { FEW_LAYERS = 16 };
  return whole->index - part->index > FEW_LAYERS && 2 * part->channels < whole->channels &&
         !vlx_cpu_halves(graph->context);
}

// Lets the inputs of a sparse concatenation write their columns of it. Going backward settles an
// outer concatenation before the ones inside it.
static void place_in_concatenations(vlx_graph *graph) {
  for (int32_t i = graph->node_count - 1; i >= 0; i--) {
    const vlx_node *node = graph->nodes[i];
    if (!node->op->joins_columns || node->kind != VLX_SPARSE) continue;
    for (int32_t k = 0, column = node->column; k < node->input_count; k++) {
      vlx_node *part = graph->nodes[node->inputs[k]];
      if (part->owner == part->index && !waits_too_long(graph, part, node)) {
        part->owner = node->owner;
        part->column = column;
      }
      column += part->channels;
    }
  }
}

static vlx_node *owner_of(const vlx_graph *graph, int32_t node) {
  return graph->nodes[graph->nodes[node]->owner];
}

static void find_last_uses(vlx_graph *graph) {
  for (int32_t i = 0; i < graph->node_count; i++) {
    const vlx_node *node = graph->nodes[i];
    if (node->absorbed) continue;
    owner_of(graph, i)->last_use = i;
    for (int32_t k = 0; k < node->input_count; k++) owner_of(graph, node->inputs[k])->last_use = i;
    if (node->finish.residual != VLX_NO_NODE) owner_of(graph, node->finish.residual)->last_use = i;
  }
  for (int32_t i = 0; i < graph->output_count; i++) {
    owner_of(graph, graph->outputs[i].node)->last_use = INT32_MAX;
  }
}

// Lets a sum overwrite a residual that nothing else will read.
static void add_in_place(vlx_graph *graph) {
  for (int32_t i = 0; i < graph->node_count; i++) {
    vlx_node *node = graph->nodes[i];
    if (node->absorbed || node->kind != VLX_SPARSE || node->owner != i ||
        node->finish.residual == VLX_NO_NODE) {
      continue;
    }
    vlx_node *owner = owner_of(graph, node->finish.residual);
    if (owner->last_use != i || owner->channels != node->channels ||
        owner == owner_of(graph, node->inputs[0])) {
      continue;
    }
    node->owner = owner->index;
    owner->last_use = node->last_use;
  }
}

// Such a concatenation touches no feature.
static bool is_in_place(const vlx_graph *graph, const vlx_node *node) {
  bool in_place = node->op->joins_columns && node->kind == VLX_SPARSE;
  for (int32_t k = 0, column = node->column; in_place && k < node->input_count; k++) {
    const vlx_node *part = graph->nodes[node->inputs[k]];
    in_place = part->owner == node->owner && part->column == column;
    column += part->channels;
  }
  return in_place;
}

// Keeps in bfloat16 the buffers that only convolutions touch.
static void choose_halves(vlx_graph *graph) {
  for (int32_t i = 0; i < graph->node_count; i++) graph->nodes[i]->halved = true;
  for (int32_t i = 0; i < graph->node_count; i++) {
    const vlx_node *node = graph->nodes[i];
    if (node->absorbed) continue;
    const bool can = node->can_halve || is_in_place(graph, node);
    owner_of(graph, i)->halved &= can && node->channels % 2 == 0;
    for (int32_t k = 0; k < node->input_count; k++) owner_of(graph, node->inputs[k])->halved &= can;
    if (node->finish.residual != VLX_NO_NODE) owner_of(graph, node->finish.residual)->halved &= can;
  }
  for (int32_t i = 0; i < graph->output_count; i++)
    owner_of(graph, graph->outputs[i].node)->halved = false;
}

void vlx_plan_buffers(vlx_graph *graph) {
  for (int32_t i = 0; i < graph->node_count; i++) {
    graph->nodes[i]->owner = i;
    graph->nodes[i]->last_use = INT32_MAX;
  }
  if (graph->trains) return;  // The backward pass reads every tensor again.
  place_in_concatenations(graph);
  find_last_uses(graph);
  add_in_place(graph);
  if (vlx_cpu_halves(graph->context)) choose_halves(graph);
}
