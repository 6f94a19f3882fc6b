// What every method of NMS shares: ranking the candidates, and writing the results. Nothing waits,
// and only the last kernel writes to the caller's buffers.
#include "gpu/detection/primitives.h"
#include "gpu/detection/ranking.cuh"
#include "gpu/detection/selection.cuh"
#include "gpu/sort.h"

// The upper half of the key of a box that takes no part. It is above that of every score.
#define REFUSED 0xFFFFFFFF00000000U

static __global__ void key_boxes(vlx_nms_options options, vlx_box_rows boxes, const float *scores,
                                 uint64_t *keys) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(boxes.count)) return;
  const float score = scores ? scores[row] : 0;
  const bool admitted = vlx_nms_admits(&options, boxes.data + row * boxes.pitch, score);
  keys[row] = admitted ? vlx_nms_key(score, (int32_t)row) : REFUSED | row;
}

// The first thread past the candidates counts them.
static __global__ void shape_candidates(const __grid_constant__ vlx_gpu_selection self,
                                        vlx_box_rows boxes, const float *scores) {
  const int64_t rank = vlx_gpu_thread();
  const int32_t ranked = VLX_MIN(vlx_gpu_rows(boxes.count), self.capacity);
  if (rank > ranked) return;
  if (rank == ranked || self.keys[rank] >= REFUSED) {
    if (rank == 0 || self.keys[rank - 1] < REFUSED) *self.counts = {(int32_t)rank, 0};
    return;
  }
  const vlx_nms_options *options = &self.options;
  const int32_t row = vlx_key_index(self.keys[rank]);
  const vlx_shape shape =
      vlx_shape_of(options->kind, options->offset, boxes.data + row * boxes.pitch);
  self.shapes[rank] = shape;
  self.reaches[rank] = vlx_nms_reach(options, &shape, options->labels ? options->labels[row] : 0);
  self.scores[rank] = scores ? scores[row] : 0;
  self.groups[rank] = VLX_NO_GROUP;
}

// A member is its group, above its rank.
static __global__ void key_members(const __grid_constant__ vlx_gpu_selection self,
                                   uint64_t *members) {
  const int64_t rank = vlx_gpu_thread();
  if (rank < self.counts->candidates) members[rank] = (uint64_t)self.groups[rank] << 32 | rank;
}

static __device__ int32_t group_start(const uint64_t *members, int32_t count, int64_t group) {
  return vlx_gpu_bisect(count, [&](int32_t i) { return members[i] < (uint64_t)group << 32; });
}

static __global__ void write_results(const __grid_constant__ vlx_gpu_selection self,
                                     const uint64_t *members, vlx_nms_outputs out) {
  const int64_t at = vlx_gpu_thread();
  const vlx_selection_counts counts = *self.counts;
  if (at == 0) *out.count = counts.kept;
  if (out.members && at < counts.candidates && members[at] >> 32 != VLX_NO_GROUP) {
    out.members[at] = vlx_key_index(self.keys[vlx_key_index(members[at])]);
  }
  if (at >= (self.options.pad ? self.options.max_kept : counts.kept)) return;
  const bool kept = at < counts.kept;
  if (out.indices) out.indices[at] = kept ? vlx_key_index(self.keys[self.kept[at]]) : -1;
  if (out.scores) out.scores[at] = kept ? self.scores[self.kept[at]] : 0;
  if (out.group_sizes) {
    out.group_sizes[at] = kept ? group_start(members, counts.candidates, at + 1) -
                                     group_start(members, counts.candidates, at)
                               : 0;
  }
}

// Leaves `spare_keys` [boxes] free for other uses.
static vlx_status rank_candidates(const vlx_queue *queue, vlx_box_rows boxes, const float *scores,
                                  uint64_t *spare_keys, vlx_gpu_selection *self) {
  vlx_arena *arena = queue->arena;
  self->keys = VLX_SCRATCH(arena, uint64_t, boxes.count.capacity);
  VLX_TRY(arena->status);
  VLX_TRY(vlx_gpu_launch(queue, key_boxes, vlx_gpu_threads(boxes.count.capacity), self->options,
                         boxes, scores, spare_keys));
  VLX_TRY(vlx_gpu_rank(queue, spare_keys, boxes.count, true, self->keys));
  self->counts = VLX_SCRATCH(arena, vlx_selection_counts, 1);
  self->scores = VLX_SCRATCH(arena, float, self->capacity);
  self->groups = VLX_SCRATCH(arena, int32_t, self->capacity);
  self->kept = VLX_SCRATCH(arena, int32_t, self->capacity);
  self->shapes = VLX_SCRATCH(arena, vlx_shape, self->capacity);
  self->reaches = VLX_SCRATCH(arena, vlx_reach, self->capacity);
  VLX_TRY(arena->status);
  return vlx_gpu_launch(queue, shape_candidates, vlx_gpu_threads(self->capacity + 1), *self, boxes,
                        scores);
}

static vlx_status sort_members(const vlx_queue *queue, const vlx_gpu_selection &self,
                               uint64_t *spare_keys, uint64_t **members) {
  vlx_arena_give(queue->arena, self.shapes);
  vlx_arena_give(queue->arena, self.reaches);
  *members = VLX_SCRATCH(queue->arena, uint64_t, self.capacity);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, key_members, vlx_gpu_threads(self.capacity), self, spare_keys));
  return vlx_gpu_rank(queue, spare_keys, {self.capacity, &self.counts->candidates}, true, *members);
}

vlx_status vlx_gpu_nms(const vlx_queue *queue, const vlx_nms_options *options, vlx_box_rows boxes,
                       const float *scores, const vlx_nms_outputs *out) {
  vlx_gpu_selection self = {*options};
  self.capacity = vlx_nms_limited(boxes.count.capacity, options->max_candidates);
  self.most_kept = vlx_nms_limited(self.capacity, options->max_kept);
  self.grouped = out->group_sizes || out->members;
  uint64_t *spare_keys = VLX_SCRATCH(queue->arena, uint64_t, boxes.count.capacity);
  VLX_TRY(rank_candidates(queue, boxes, scores, spare_keys, &self));
  VLX_TRY(vlx_nms_is_soft(options) ? vlx_gpu_decay(queue, self, spare_keys)
                                   : vlx_gpu_suppress(queue, self));
  uint64_t *members = NULL;
  if (self.grouped) VLX_TRY(sort_members(queue, self, spare_keys, &members));
  const int32_t places = VLX_MAX(self.capacity, options->pad ? options->max_kept : 1);
  return vlx_gpu_launch(queue, write_results, vlx_gpu_threads(places), self, members, *out);
}

size_t vlx_gpu_nms_bytes(int32_t boxes) {
  return 3 * vlx_arena_footprint(boxes * sizeof(uint64_t)) +
         3 * vlx_arena_footprint(boxes * sizeof(int32_t)) +
         vlx_arena_footprint(boxes * sizeof(vlx_shape)) +
         vlx_arena_footprint(boxes * sizeof(vlx_reach)) +
         vlx_arena_footprint(sizeof(vlx_selection_counts)) +
         vlx_arena_footprint(vlx_gpu_suppress_bytes(boxes)) + vlx_gpu_sort_footprint(boxes);
}
