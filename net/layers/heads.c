// Anchor heads and centre heads.
#include <math.h>

#include "core/error.h"
#include "net/builder.h"
#include "net/frame.h"

static vlx_status run(const vlx_node *node, vlx_frame *frame) {
  const vlx_slot *first = vlx_frame_in(frame, node, 0);
  vlx_head_cells cells = {.set = first->map ? &first->map->set : NULL,
                          .height = node->dense.axes[0].size,
                          .width = node->dense.axes[1].size};
  for (int32_t i = 0; i < node->input_count; i++) {
    const vlx_slot *in = vlx_frame_in(frame, node, i);
    cells.tensors[i] = in->features;
    if (in->plane) cells.tensors[i].order = in->plane->row_of_cell;
  }
  VLX_TRY(vlx_frame_make_boxes(frame, node));
  const vlx_queue *queue = frame->queue;
  for (; cells.batch < frame->batch; cells.batch++) {
    vlx_box_list *list = &frame->slots[node->index].lists[cells.batch];
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(vlx_arena_close(queue->arena, scope,
                            queue->backend->heads->decode(queue, node->params, &cells, list)));
  }
  return VLX_OK;
}

// What both kinds of head share. Leaves the plane's sizes and strides in the node's dense shape.
static vlx_status describe_head(vlx_draft *draft, float least_score, int32_t max_boxes,
                                vlx_head **head) {
  vlx_node *node = &draft->node;
  const vlx_voxelizer *voxelizer = &draft->builder->graph.input.voxelizer;
  VLX_TRY(vlx_draft_expect_aligned(draft));
  VLX_REQUIRE(voxelizer->bounded && voxelizer->reversed && voxelizer->dims == 3,
              "it needs an input with a 3D range, in the order (z, y, x)");
  VLX_REQUIRE(least_score >= 0 && least_score <= 1, "the score threshold must be in [0, 1]");
  VLX_REQUIRE(max_boxes >= 0, "max_boxes is %d", max_boxes);
  if (node->kind == VLX_SPARSE) {
    VLX_REQUIRE(node->map->shape.count == 2, "its inputs must be 2D, with a spatial shape");
    for (int32_t axis = 0; axis < 2; axis++) {
      node->dense.axes[axis] = (vlx_plane_axis){.size = node->map->shape.values[axis]};
      node->dense.tensor_stride[axis] = node->map->key.tensor_stride[axis];
    }
  }
  node->kind = VLX_BOXES;
  node->channels = 7;
  *head = vlx_draft_params(draft, sizeof **head);
  if (!*head) return VLX_ERROR_MEMORY;
  (*head)->least_score = least_score;
  // Only a filter, with a wide margin, so libm's last bits do not reach a result.
  const double lowered = 0.99 * least_score - 1e-30;
  (*head)->least_logit = lowered > 0 ? (float)log(lowered / (1 - lowered)) : -INFINITY;
  (*head)->max_boxes = max_boxes ? max_boxes : INT32_MAX;
  for (int32_t axis = 0; axis < 2; axis++) (*head)->origin[axis] = voxelizer->min[axis];
  return VLX_OK;
}

static vlx_status expect_channels(const vlx_draft *draft, int32_t input, const char *name,
                                  int32_t channels) {
  VLX_REQUIRE(input >= draft->node.input_count || draft->in[input]->channels == channels,
              "its %s has %d channels, but %d are needed", name, draft->in[input]->channels,
              channels);
  return VLX_OK;
}

// `labels` is [classes], or NULL for a head that tells all classes apart, in order.
static vlx_status check_labels(const vlx_draft *draft, const int32_t *labels, int32_t classes) {
  const int32_t named = draft->builder->graph.class_count;
  VLX_REQUIRE(labels || named == 0 || named == classes,
              "it scores %d classes, but %d classes are named", classes, named);
  for (int32_t i = 0; labels && i < classes; i++) {
    VLX_REQUIRE(labels[i] >= 0 && (named == 0 || labels[i] < named),
                "it gives the label %d, but %d classes are named", labels[i], named);
  }
  return VLX_OK;
}

static vlx_status describe_anchors(vlx_draft *draft, const void *options) {
  const vlx_anchor_head *given = options;
  vlx_head *head = NULL;
  VLX_TRY(describe_head(draft, given->score_threshold, given->max_boxes, &head));
  const int32_t anchors = given->anchor_count;
  VLX_REQUIRE(given->anchors && anchors >= 1 && anchors <= VLX_MAX_ANCHORS,
              "it needs 1 to %d anchors", VLX_MAX_ANCHORS);
  for (int32_t i = 0; i < anchors; i++) {
    const vlx_anchor anchor = head->anchors[i] = given->anchors[i];
    const float *size = anchor.size;
    VLX_REQUIRE(size[0] > 0 && size[1] > 0 && size[2] > 0 &&
                    isfinite(size[0] + size[1] + size[2] + anchor.z + anchor.yaw),
                "anchor %d needs positive sizes and finite values", i);
  }
  VLX_REQUIRE(isfinite(given->direction_offset), "the direction offset is not finite");
  const int32_t logits = draft->in[VLX_HEAD_LOGITS]->channels;
  VLX_REQUIRE(logits % anchors == 0, "its scores have %d channels for %d anchors", logits, anchors);
  VLX_TRY(expect_channels(draft, VLX_HEAD_DELTAS, "deltas", 7 * anchors));
  VLX_TRY(expect_channels(draft, VLX_HEAD_DIRECTIONS, "directions", 2 * anchors));
  head->anchored = true;
  head->choices = anchors;
  head->classes = logits / anchors;
  head->direction_offset = given->direction_offset;
  head->legacy_boxes = given->legacy_boxes;
  const vlx_voxelizer *voxelizer = &draft->builder->graph.input.voxelizer;
  for (int32_t axis = 0; axis < 2; axis++) {
    const int32_t gaps = draft->node.dense.axes[1 - axis].size - 1;
    head->spacing[axis] = gaps ? ((double)voxelizer->max[axis] - voxelizer->min[axis]) / gaps : 0;
  }
  return check_labels(draft, NULL, head->classes);
}

static const vlx_op anchor_op = {.name = "anchor_head", .run = run};

vlx_value vlx_layer_anchor_head(vlx_builder *builder, const vlx_anchor_head *head) {
  const vlx_anchor_head given = head ? *head : (vlx_anchor_head){0};
  const vlx_value values[] = {given.scores, given.deltas, given.directions};
  return vlx_builder_add(builder, &anchor_op, NULL, values, given.directions.id ? 3 : 2,
                         describe_anchors, &given);
}

static vlx_status describe_centers(vlx_draft *draft, const void *options) {
  const vlx_center_head *given = options;
  vlx_head *head = NULL;
  VLX_TRY(describe_head(draft, given->score_threshold, given->max_boxes, &head));
  VLX_REQUIRE(!draft->node.stride_is_rounded, "its cells are no whole number of voxels wide");
  head->least_score = nextafterf(head->least_score, 2);
  head->choices = head->classes = draft->in[VLX_HEAD_LOGITS]->channels;
  VLX_REQUIRE(head->classes <= VLX_MAX_HEAD_CLASSES, "its heatmap has %d classes; the limit is %d",
              head->classes, VLX_MAX_HEAD_CLASSES);
  VLX_TRY(expect_channels(draft, VLX_HEAD_CENTER, "center", 2));
  VLX_TRY(expect_channels(draft, VLX_HEAD_HEIGHT, "height", 1));
  VLX_TRY(expect_channels(draft, VLX_HEAD_SIZE, "size", 3));
  VLX_TRY(expect_channels(draft, VLX_HEAD_ROTATION, "rotation", 2));
  VLX_TRY(expect_channels(draft, VLX_HEAD_VELOCITY, "velocity", 2));
  if (given->velocity.id) draft->node.channels += 2;
  VLX_TRY(check_labels(draft, given->labels, head->classes));
  for (int32_t i = 0; i < head->classes; i++)
    head->labels[i] = given->labels ? given->labels[i] : i;
  for (int32_t axis = 0; axis < 3; axis++) {
    head->range[axis] = given->range ? given->range[axis] : -INFINITY;
    head->range[3 + axis] = given->range ? given->range[3 + axis] : INFINITY;
    VLX_REQUIRE(head->range[axis] <= head->range[3 + axis], "its range is empty on axis %d", axis);
  }
  const vlx_voxelizer *voxelizer = &draft->builder->graph.input.voxelizer;
  for (int32_t axis = 0; axis < 2; axis++) {
    head->spacing[axis] =
        (double)voxelizer->voxel_size[axis] * draft->node.dense.tensor_stride[1 - axis];
  }
  return VLX_OK;
}

static const vlx_op center_op = {.name = "center_head", .run = run};

vlx_value vlx_layer_center_head(vlx_builder *builder, const vlx_center_head *head) {
  const vlx_center_head given = head ? *head : (vlx_center_head){0};
  const vlx_value values[] = {given.heatmap, given.center,   given.height,
                              given.size,    given.rotation, given.velocity};
  return vlx_builder_add(builder, &center_op, NULL, values, given.velocity.id ? 6 : 5,
                         describe_centers, &given);
}
