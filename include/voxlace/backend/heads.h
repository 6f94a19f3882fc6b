// The primitives that turn a detector's last tensors into lists of boxes.
#ifndef VOXLACE_BACKEND_HEADS_H
#define VOXLACE_BACKEND_HEADS_H

#include "voxlace/backend/features.h"
#include "voxlace/builder.h"

// One scan's boxes, in descending score.
typedef struct vlx_box_list {
  vlx_count count;
  int32_t width;  // 7, or 9 with a velocity.
  float *boxes;
  float *scores;
  int32_t *labels;
} vlx_box_list;

// The tensors of an anchor head, and then those of a centre head.
enum { VLX_HEAD_LOGITS, VLX_HEAD_DELTAS, VLX_HEAD_DIRECTIONS };
enum {
  VLX_HEAD_CENTER = 1,
  VLX_HEAD_HEIGHT,
  VLX_HEAD_SIZE,
  VLX_HEAD_ROTATION,
  VLX_HEAD_VELOCITY,
  VLX_HEAD_TENSORS,
};

// A cell offers `choices` boxes: one per anchor, or one per class of a centre head.
typedef struct vlx_head {
  bool anchored;
  int32_t choices;
  int32_t classes;
  double origin[2];   // Where cell (0, 0) lies, as (x, y).
  double spacing[2];  // From one cell to the next.
  float least_score;  // The least that is kept.
  float least_logit;  // No lower one gives that score.
  int32_t max_boxes;  // INT32_MAX for no limit.

  vlx_anchor anchors[VLX_MAX_ANCHORS];
  float direction_offset;
  bool legacy_boxes;

  int32_t labels[VLX_MAX_HEAD_CLASSES];
  float range[6];
} vlx_head;

// The cells of one scan: those of `set` with its batch index, or else a whole plane.
typedef struct vlx_head_cells {
  int32_t batch;
  const vlx_coord_set *set;
  int32_t height;
  int32_t width;
  vlx_rows tensors[VLX_HEAD_TENSORS];  // By cell, of all scans. One that is not used has no data.
} vlx_head_cells;

// Each is given the `width` of the list that it makes, and keeps that list's blocks.
typedef struct vlx_head_ops {
  // Among equal scores, the earlier cell and then the earlier choice comes first.
  vlx_status (*decode)(const vlx_queue *queue, const vlx_head *head, const vlx_head_cells *cells,
                       vlx_box_list *list);
  // The boxes of `source` at `indices` [count], with the new `scores` [count]. The count is
  // one that NMS wrote, so it has an `actual`.
  vlx_status (*select)(const vlx_queue *queue, const vlx_box_list *source, const int32_t *indices,
                       const float *scores, vlx_count count, vlx_box_list *list);
  // Among equal scores, the earlier of `sources` [count] comes first.
  vlx_status (*merge)(const vlx_queue *queue, const vlx_box_list *sources, int32_t count,
                      vlx_box_list *list);
} vlx_head_ops;

#endif
