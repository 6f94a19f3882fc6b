#include "net/plan.h"

#include <string.h>

#include "core/context.h"
#include "core/error.h"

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

static void fuse_all(vlx_graph *graph, usage *usages) {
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
}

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

// Puts the tensors that heads read in place of boxes, and dense tensors on full grids.
static vlx_status adapt_to_training(vlx_graph *graph) {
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

vlx_status vlx_graph_plan(vlx_graph *graph) {
  usage *usages = vlx_pool_take(&graph->pool, graph->node_count * sizeof *usages);
  if (!usages) return graph->pool.status;
  if (graph->trains) VLX_TRY(adapt_to_training(graph));
  fuse_all(graph, usages);
  for (int32_t i = 0; i < graph->node_count; i++) {
    graph->nodes[i]->owner = i;
    graph->nodes[i]->last_use = INT32_MAX;
  }
  if (graph->trains) return VLX_OK;  // The backward pass reads every tensor again.
  place_in_concatenations(graph);
  find_last_uses(graph);
  add_in_place(graph);
  if (vlx_cpu_halves(graph->context)) choose_halves(graph);
  return VLX_OK;
}
