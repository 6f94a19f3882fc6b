// From a head's raw values to one box, on every device. Computes in double and rounds once.
#ifndef VOXLACE_DETECTION_DECODING_H
#define VOXLACE_DETECTION_DECODING_H

#include "core/math.h"
#include "voxlace/backend/heads.h"

VLX_SHARED double vlx_head_value(const vlx_head_cells *cells, int32_t tensor, int32_t cell,
                                 int32_t channel) {
  const float *row = vlx_row_at(&cells->tensors[tensor], cell);
  return row ? row[channel] : 0;
}

// The best of the classes that a choice stands for; the first among equals. `logits` is the cell's
// row, or NULL for zeros.
VLX_SHARED float vlx_choice_logit(const vlx_head *head, const float *logits, int32_t choice,
                                  int32_t *label) {
  *label = head->anchored ? 0 : head->labels[choice];
  if (!logits) return 0;
  if (!head->anchored) return logits[choice];
  logits += (int64_t)choice * head->classes;
  float best = logits[0];
  for (int32_t i = 1; i < head->classes; i++) {
    *label = logits[i] > best ? i : *label;
    best = logits[i] > best ? logits[i] : best;
  }
  return best;
}

// Whether the choice takes part; if so, writes a key that ascends as the score descends.
VLX_SHARED bool vlx_choice_key(const vlx_head *head, const float *logits, int32_t choice,
                               uint32_t *key) {
  int32_t label = 0;
  const float logit = vlx_choice_logit(head, logits, choice, &label);
  if (!(logit >= head->least_logit)) return false;
  const float score = (float)vlx_sigmoid(logit);
  memcpy(key, &score, sizeof score);
  *key = ~*key;
  return score >= head->least_score;
}

// Into [0, period).
VLX_SHARED double vlx_wrap(double angle, double period) {
  return angle - floor(angle / period) * period;
}

VLX_SHARED void vlx_decode_anchor(const vlx_head *head, const vlx_head_cells *cells, int32_t cell,
                                  int32_t choice, const double *place, float *box) {
  const vlx_anchor *anchor = &head->anchors[choice];
  const double length = anchor->size[0];
  const double width = anchor->size[1];
  double deltas[7];
  for (int32_t i = 0; i < 7; i++)
    deltas[i] = vlx_head_value(cells, VLX_HEAD_DELTAS, cell, 7 * choice + i);
  for (int32_t i = 0; i < 2; i++) {
    box[i] = (float)(head->origin[i] + place[i] * head->spacing[i] +
                     deltas[i] * sqrt(length * length + width * width));
  }
  box[2] = (float)(anchor->z + deltas[2] * anchor->size[2]);
  box[3] = (float)(length * vlx_exp(deltas[head->legacy_boxes ? 4 : 3]));
  box[4] = (float)(width * vlx_exp(deltas[head->legacy_boxes ? 3 : 4]));
  box[5] = (float)(anchor->size[2] * vlx_exp(deltas[5]));
  double yaw = deltas[6] + anchor->yaw;
  if (cells->tensors[VLX_HEAD_DIRECTIONS].data) {
    const bool turned = vlx_head_value(cells, VLX_HEAD_DIRECTIONS, cell, 2 * choice + 1) >
                        vlx_head_value(cells, VLX_HEAD_DIRECTIONS, cell, 2 * choice);
    yaw = vlx_wrap(yaw - head->direction_offset, VLX_PI) + head->direction_offset +
          (turned ? VLX_PI : 0);
  }
  box[6] = (float)(head->legacy_boxes ? vlx_wrap(VLX_PI / 2 - yaw, 2 * VLX_PI) - VLX_PI : yaw);
}

VLX_SHARED void vlx_decode_center(const vlx_head *head, const vlx_head_cells *cells, int32_t cell,
                                  const double *place, float *box) {
  for (int32_t i = 0; i < 2; i++) {
    const double offset = vlx_head_value(cells, VLX_HEAD_CENTER, cell, i);
    box[i] = (float)(head->origin[i] + (place[i] + offset) * head->spacing[i]);
  }
  box[2] = (float)vlx_head_value(cells, VLX_HEAD_HEIGHT, cell, 0);
  for (int32_t i = 0; i < 3; i++)
    box[3 + i] = (float)vlx_exp(vlx_head_value(cells, VLX_HEAD_SIZE, cell, i));
  box[6] = (float)vlx_atan2(vlx_head_value(cells, VLX_HEAD_ROTATION, cell, 1),
                            vlx_head_value(cells, VLX_HEAD_ROTATION, cell, 0));
  for (int32_t i = 0; i < 2 && cells->tensors[VLX_HEAD_VELOCITY].data; i++) {
    box[7 + i] = (float)vlx_head_value(cells, VLX_HEAD_VELOCITY, cell, i);
  }
}

// Writes row `at` of `list`, and returns whether the box is to be kept.
VLX_SHARED bool vlx_decode_choice(const vlx_head *head, const vlx_head_cells *cells, int32_t cell,
                                  int32_t choice, int32_t x, int32_t y, const vlx_box_list *list,
                                  int32_t at) {
  const float *logits = vlx_row_at(&cells->tensors[VLX_HEAD_LOGITS], cell);
  list->scores[at] = (float)vlx_sigmoid(vlx_choice_logit(head, logits, choice, &list->labels[at]));
  float *box = list->boxes + (int64_t)at * list->width;
  const double place[2] = {(double)x, (double)y};
  if (head->anchored) {
    vlx_decode_anchor(head, cells, cell, choice, place, box);
    return true;
  }
  vlx_decode_center(head, cells, cell, place, box);
  bool inside = true;
  for (int32_t i = 0; i < 3; i++)
    inside &= box[i] >= head->range[i] && box[i] <= head->range[3 + i];
  return inside;
}

VLX_SHARED void vlx_copy_box(const vlx_box_list *from, int32_t row, const vlx_box_list *to,
                             int32_t at) {
  for (int32_t i = 0; i < from->width; i++) {
    to->boxes[(int64_t)at * to->width + i] = from->boxes[(int64_t)row * from->width + i];
  }
  to->scores[at] = from->scores[row];
  to->labels[at] = from->labels[row];
}

// How many of the descending `scores` [count] are above `score` or, with `or_equal`, not below it.
VLX_SHARED int32_t vlx_count_better(const float *scores, int32_t count, float score,
                                    bool or_equal) {
  int32_t low = 0;
  while (low < count) {
    const int32_t middle = low + (count - low) / 2;
    if (scores[middle] > score || (or_equal && scores[middle] == score)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

#endif
