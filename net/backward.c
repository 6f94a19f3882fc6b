#include "net/backward.h"

#include "core/error.h"
#include "features/matrices.h"
#include "features/norm.h"

vlx_status vlx_gradient_take(vlx_frame *frame, int32_t node, vlx_rows *share) {
  const int32_t channels = frame->graph->nodes[node]->channels;
  const size_t count = (size_t)frame->slots[node].rows.capacity * channels;
  *share = vlx_packed_rows(VLX_KEEP(frame->queue->arena, float, count), channels);
  return frame->queue->arena->status;
}

vlx_status vlx_gradient_add(vlx_frame *frame, int32_t node, vlx_rows share) {
  vlx_slot *slot = &frame->slots[node];
  const vlx_epilogue epilogue = {.residual = slot->gradient};
  if (!slot->gradient.data) VLX_TRY(vlx_gradient_take(frame, node, &slot->gradient));
  return frame->queue->backend->features->transform(frame->queue, slot->rows, &share, &epilogue,
                                                    &slot->gradient);
}

vlx_status vlx_gradient_give(vlx_frame *frame, int32_t node, vlx_rows share) {
  if (!frame->slots[node].gradient.data) {
    frame->slots[node].gradient = share;
    return VLX_OK;
  }
  VLX_TRY(vlx_gradient_add(frame, node, share));
  vlx_arena_give(frame->queue->arena, share.data);
  return VLX_OK;
}

vlx_status vlx_gradient_pass(vlx_frame *frame, const vlx_node *from, int32_t to) {
  const vlx_rows share = frame->slots[from->index].gradient;
  frame->slots[from->index].gradient = (vlx_rows){0};
  return vlx_gradient_give(frame, to, share);
}

vlx_status vlx_parameter_open(vlx_frame *frame, const vlx_parameter *parameter, float **share) {
  *share = !parameter                ? NULL
           : parameter->has_gradient ? VLX_SCRATCH(frame->queue->arena, float, parameter->count)
                                     : parameter->parts[VLX_GRADIENT];
  return frame->queue->arena->status;
}

vlx_status vlx_parameter_close(vlx_frame *frame, vlx_parameter *parameter, const float *share) {
  if (!parameter) return VLX_OK;
  parameter->has_gradient = true;
  if (share == parameter->parts[VLX_GRADIENT]) return VLX_OK;
  vlx_count rows;
  int32_t channels = 0;
  vlx_array_as_rows(parameter->count, &rows, &channels);
  const vlx_rows sum = vlx_packed_rows(parameter->parts[VLX_GRADIENT], channels);
  return vlx_map_elements(frame->queue, VLX_ELEMENT_ADD, 0, rows, sum,
                          vlx_packed_rows(share, channels), sum);
}

vlx_status vlx_norm_backward(const vlx_node *node, vlx_frame *frame, vlx_norm norm) {
  const vlx_normalizing normalizing = vlx_frame_normalizing(frame, node, norm);
  vlx_norm_gradients shares = {0};
  vlx_rows in_share = {0};
  VLX_TRY(vlx_parameter_open(frame, node->parameters[VLX_WEIGHT], &shares.weight));
  VLX_TRY(vlx_parameter_open(frame, node->parameters[VLX_BIAS], &shares.bias));
  const bool passes_on = vlx_wants_gradient(frame, node->inputs[0]);
  if (passes_on) VLX_TRY(vlx_gradient_take(frame, node->inputs[0], &in_share));
  VLX_TRY(vlx_normalize_rows_backward(&normalizing, frame->slots[node->index].gradient, in_share,
                                      &shares));
  VLX_TRY(vlx_parameter_close(frame, node->parameters[VLX_WEIGHT], shares.weight));
  VLX_TRY(vlx_parameter_close(frame, node->parameters[VLX_BIAS], shares.bias));
  return passes_on ? vlx_gradient_give(frame, node->inputs[0], in_share) : VLX_OK;
}

vlx_status vlx_frame_backward(vlx_frame *frame) {
  vlx_arena *arena = frame->queue->arena;
  for (int32_t i = frame->graph->node_count - 1; i >= 0; i--) {
    const vlx_node *node = frame->graph->nodes[i];
    vlx_slot *slot = &frame->slots[i];
    if (!slot->gradient.data || !node->learns) continue;
    const vlx_scope scope = vlx_arena_open(arena);
    const vlx_status status = node->op->backward(node, frame);
    vlx_arena_close(arena, scope, VLX_OK);  // What the manager lists must stay.
    VLX_TRY(vlx_node_blame(node, status));
    vlx_arena_give(arena, slot->gradient.data);
    slot->gradient = (vlx_rows){0};
  }
  return VLX_OK;
}
