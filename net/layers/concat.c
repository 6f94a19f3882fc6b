// Joins the channels of tensors, or merges lists of boxes.
#include "core/error.h"
#include "features/matrices.h"
#include "net/backward.h"
#include "net/dense.h"
#include "net/reach.h"

static vlx_status merge_boxes(const vlx_node *node, vlx_frame *frame) {
  VLX_TRY(vlx_frame_make_boxes(frame, node));
  for (int32_t scan = 0; scan < frame->batch; scan++) {
    vlx_box_list sources[VLX_MAX_INPUTS];
    for (int32_t i = 0; i < node->input_count; i++)
      sources[i] = vlx_frame_in(frame, node, i)->lists[scan];
    VLX_TRY(frame->queue->backend->heads->merge(frame->queue, sources, node->input_count,
                                                &frame->slots[node->index].lists[scan]));
  }
  return VLX_OK;
}

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  if (node->kind == VLX_BOXES) return merge_boxes(node, frame);
  vlx_rows parts[VLX_MAX_INPUTS];
  if (node->kind == VLX_DENSE) {
    VLX_TRY(vlx_dense_align(frame, node, node->inputs, node->input_count, parts));
  } else {
    VLX_TRY(vlx_frame_make_sparse(frame, node, vlx_frame_in(frame, node, 0)->map));
    for (int32_t i = 0; i < node->input_count; i++)
      parts[i] = vlx_frame_in(frame, node, i)->features;
  }
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_rows columns = slot->features;
  for (int32_t i = 0; i < node->input_count && slot->rows.capacity > 0; i++) {
    columns.channels = parts[i].channels;
    // The plan has had most parts written in place.
    if (parts[i].data != columns.data)
      VLX_TRY(vlx_copy_rows(frame->queue, slot->rows, parts[i], columns));
    columns.data += columns.channels >> columns.halved;
  }
  return VLX_OK;
}

static vlx_status backward(const vlx_node *node, vlx_frame *frame) {
  for (int32_t i = 0, first = 0; i < node->input_count; i++) {
    const int32_t channels = vlx_frame_in(frame, node, i)->features.channels;
    const vlx_rows share = vlx_columns_of(frame->slots[node->index].gradient, first, channels);
    if (vlx_wants_gradient(frame, node->inputs[i]))
      VLX_TRY(vlx_gradient_add(frame, node->inputs[i], share));
    first += channels;
  }
  return VLX_OK;
}

static const vlx_op op = {.name = "concat",
                          .joins_columns = true,
                          .run = run,
                          .backward = backward,
                          .reach = vlx_reach_in_place};

static vlx_status describe(vlx_draft *draft, const void *options) {
  (void)options;
  vlx_node *node = &draft->node;
  VLX_TRY(node->kind == VLX_BOXES ? vlx_draft_expect(draft, VLX_BOXES)
                                  : vlx_draft_expect_aligned(draft));
  for (int32_t i = 1; i < node->input_count; i++) {
    if (node->kind != VLX_BOXES) node->channels += draft->in[i]->channels;
    VLX_REQUIRE(node->kind != VLX_BOXES || draft->in[i]->channels == node->channels,
                "some of its boxes have a velocity, and some have none");
  }
  return node->kind == VLX_DENSE ? vlx_dense_combine(draft) : VLX_OK;
}

vlx_value vlx_layer_concat(vlx_builder *builder, const vlx_value *values, int32_t count) {
  return vlx_builder_add(builder, &op, NULL, values, count, describe, NULL);
}
