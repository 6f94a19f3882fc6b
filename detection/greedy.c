// Each kept box looks up its neighbours among the boxes that remain, and suppresses or decays them.
// Boxes that take part are candidates, and are numbered by the rank of their first score.
#include "detection/greedy.h"

#include "core/arena.h"
#include "core/error.h"
#include "detection/box_set.h"
#include "detection/ranking.h"

typedef struct selection {
  const vlx_nms_options *options;
  int32_t count;
  int32_t visited;   // The candidates below this have had their first turn.
  uint64_t *keys;    // [count]: vlx_nms_key() of the first scores.
  int32_t *rows;     // [count]: in the caller's boxes.
  float *scores;     // [count]: as they stand; NaN once suppressed or dropped.
  int32_t *groups;   // [count]: the place in the output of the box's group, or -1.
  int32_t *ranks;    // [boxes]: the inverse of `rows`.
  vlx_heap decayed;  // Those whose score had fallen when their turn came.
  vlx_box_set set;   // Its tree holds those whose score can still change.
} selection;

size_t vlx_greedy_nms_bytes(int32_t boxes) {
  return 2 * vlx_arena_footprint(boxes * sizeof(uint64_t)) +
         4 * vlx_arena_footprint(boxes * sizeof(int32_t)) + vlx_box_set_bytes(boxes);
}

static vlx_status rank_candidates(selection *self, vlx_arena *arena, vlx_box_rows boxes,
                                  const float *scores) {
  const int32_t rows = boxes.count.capacity;
  const int32_t most = vlx_nms_limited(rows, self->options->max_candidates);
  self->keys = VLX_SCRATCH(arena, uint64_t, rows);
  self->decayed.keys = VLX_SCRATCH(arena, uint64_t, rows);
  self->ranks = VLX_SCRATCH(arena, int32_t, rows);
  self->rows = VLX_SCRATCH(arena, int32_t, most);
  self->scores = VLX_SCRATCH(arena, float, most);
  self->groups = VLX_SCRATCH(arena, int32_t, most);
  VLX_TRY(arena->status);

  int32_t admitted = 0;
  for (int32_t row = 0; row < rows; row++) {
    const float score = scores ? scores[row] : 0;
    if (vlx_nms_admits(self->options, boxes.data + row * boxes.pitch, score)) {
      self->keys[admitted++] = vlx_nms_key(score, row);
    }
  }
  if (scores) vlx_sort_keys(self->keys, self->decayed.keys, admitted);
  self->count = vlx_nms_limited(admitted, most);
  for (int32_t rank = 0; rank < self->count; rank++) {
    const int32_t row = vlx_key_index(self->keys[rank]);
    self->rows[rank] = row;
    self->ranks[row] = rank;
    self->scores[rank] = scores ? scores[row] : 0;
    self->groups[rank] = -1;
  }
  return VLX_OK;
}

// The remaining candidate with the highest score, or -1. Scores only fall, so a candidate's place
// in the queue need not be corrected until its turn comes.
static int32_t take_best(selection *self) {
  for (;;) {
    while (self->visited < self->count && isnan(self->scores[self->visited])) self->visited++;
    const uint64_t fresh = self->visited < self->count ? self->keys[self->visited] : UINT64_MAX;
    uint64_t key = fresh;
    if (self->decayed.count > 0 && self->decayed.keys[0] < fresh) {
      key = vlx_heap_pop(&self->decayed);
    } else if (self->visited < self->count) {
      self->visited++;
    } else {
      return -1;
    }
    const int32_t row = vlx_key_index(key);
    const int32_t rank = self->ranks[row];
    if (isnan(self->scores[rank])) continue;
    const uint64_t current = vlx_nms_key(self->scores[rank], row);
    if (current == key) return rank;
    vlx_heap_push(&self->decayed, current);
  }
}

static void act_on_neighbours(selection *self, int32_t best) {
  const vlx_nms_options options = *self->options;
  vlx_box_set *set = &self->set;
  vlx_tree_remove(&set->tree, best);
  vlx_search search;
  vlx_search_start(&search, &set->tree, &set->reaches[best]);
  vlx_neighbours near;
  while (vlx_next_neighbours(set, &search, options.kind, false, &set->shapes[best], &near)) {
    // Picks the pairs first, without a branch that could not be predicted.
    int32_t hits = 0;
    for (int32_t i = 0; i < near.count; i++) {
      const int32_t rank = near.items[i];
      const float measure = near.measures[i];
      near.items[hits] = rank;
      near.measures[hits] = measure;
      const bool alike =
          !options.labels || options.labels[self->rows[rank]] == options.labels[self->rows[best]];
      hits += alike & vlx_nms_acts(&options, measure);
    }
    for (int32_t i = 0; i < hits; i++) {
      const int32_t rank = near.items[i];
      const float score = vlx_nms_rescore(&options, self->scores[rank], near.measures[i]);
      self->scores[rank] = score;
      self->groups[rank] = self->groups[best];
      if (isnan(score) || score == 0) vlx_tree_remove(&set->tree, rank);
    }
  }
}

static void write_groups(const selection *self, int32_t kept, const vlx_nms_outputs *out) {
  int32_t *places = self->ranks;  // No longer needed, and long enough.
  memset(places, 0, kept * sizeof *places);
  for (int32_t rank = 0; rank < self->count; rank++) {
    if (self->groups[rank] >= 0) places[self->groups[rank]]++;
  }
  for (int32_t group = 0, total = 0; group < kept; group++) {
    const int32_t size = places[group];
    if (out->group_sizes) out->group_sizes[group] = size;
    places[group] = total;
    total += size;
  }
  if (!out->members) return;
  for (int32_t rank = 0; rank < self->count; rank++) {
    if (self->groups[rank] >= 0) out->members[places[self->groups[rank]]++] = self->rows[rank];
  }
}

static void pad(int32_t from, int32_t to, const vlx_nms_outputs *out) {
  for (int32_t place = from; place < to; place++) {
    if (out->indices) out->indices[place] = -1;
    if (out->scores) out->scores[place] = 0;
    if (out->group_sizes) out->group_sizes[place] = 0;
  }
}

vlx_status vlx_greedy_nms(const vlx_queue *queue, const vlx_nms_options *options,
                          vlx_box_rows boxes, const float *scores, const vlx_nms_outputs *out) {
  selection self = {.options = options};
  VLX_TRY(rank_candidates(&self, queue->arena, boxes, scores));
  VLX_TRY(vlx_box_set_build(queue, options, boxes, self.rows, self.count, &self.set));

  const int32_t most = vlx_nms_limited(self.count, options->max_kept);
  int32_t kept = 0;
  for (; kept < most; kept++) {
    const int32_t best = take_best(&self);
    if (best < 0) break;
    if (out->indices) out->indices[kept] = self.rows[best];
    if (out->scores) out->scores[kept] = self.scores[best];
    self.groups[best] = kept;
    act_on_neighbours(&self, best);
  }
  if (out->group_sizes || out->members) write_groups(&self, kept, out);
  if (options->pad) pad(kept, options->max_kept, out);
  *out->count = kept;
  return VLX_OK;
}
