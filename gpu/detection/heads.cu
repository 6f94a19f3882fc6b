// From a head's tensors to a list of boxes, and from lists to lists.
#include "detection/decoding.h"
#include "gpu/detection/primitives.h"
#include "gpu/detection/ranking.cuh"

VLX_C_BEGIN
#include "detection/box_list.h"
VLX_C_END

enum { CENTER_THREADS = 512, MOST_COLUMNS = 9 };

// The cells from `first` on that may be the scan's. For a set, those are the rows of all scans.
struct decoding {
  vlx_head head;
  vlx_head_cells cells;
  int32_t first;
  vlx_count count;
  const int32_t *columns;  // The set's cells, or NULL for a plane.
};

// Lists the choices that pass, in any order. An item is a key, above the index of the choice.
static __global__ void list_choices(const __grid_constant__ decoding self, uint64_t *items,
                                    int32_t *count) {
  const int32_t index = (int32_t)vlx_gpu_thread();
  const int32_t cell = index / self.head.choices;
  if (cell >= vlx_gpu_rows(self.count)) return;
  if (self.columns && self.columns[cell] != self.cells.batch) return;
  const float *logits = vlx_row_at(&self.cells.tensors[VLX_HEAD_LOGITS], self.first + cell);
  uint32_t key = 0;
  if (vlx_choice_key(&self.head, logits, index % self.head.choices, &key)) {
    items[atomicAdd(count, 1)] = (uint64_t)key << 32 | (uint32_t)index;
  }
}

static __device__ bool decode_item(const decoding &self, uint64_t item, const vlx_box_list *list,
                                   int32_t at) {
  const int32_t index = (int32_t)(uint32_t)item;
  const int32_t cell = self.first + index / self.head.choices;
  const int64_t pitch = self.count.capacity;
  const int32_t x = self.columns ? self.columns[2 * pitch + cell] : cell % self.cells.width;
  const int32_t y =
      self.columns ? self.columns[pitch + cell] : cell / self.cells.width % self.cells.height;
  return vlx_decode_choice(&self.head, &self.cells, cell, index % self.head.choices, x, y, list,
                           at);
}

static __global__ void decode_anchors(const __grid_constant__ decoding self, const uint64_t *items,
                                      vlx_count passed, vlx_box_list list, int32_t *count) {
  const int64_t at = vlx_gpu_thread();
  const int32_t best = VLX_MIN(vlx_gpu_rows(passed), list.count.capacity);
  if (at == 0) *count = best;
  if (at < best) decode_item(self, items[at], &list, (int32_t)at);
}

// One block, which closes the gaps that boxes out of range leave.
static __global__ void __launch_bounds__(CENTER_THREADS)
    decode_centers(const __grid_constant__ decoding self, const uint64_t *items, vlx_count passed,
                   vlx_box_list list, int32_t *count) {
  __shared__ int32_t warp_counts[CENTER_THREADS / 32];
  const int32_t thread = threadIdx.x;
  const int32_t best = VLX_MIN(vlx_gpu_rows(passed), list.count.capacity);
  int32_t total = 0;
  for (int32_t first = 0; first < best; first += CENTER_THREADS) {
    float box[MOST_COLUMNS];
    float score = 0;
    int32_t label = 0;
    const vlx_box_list own = {{}, list.width, box, &score, &label};
    const bool kept = first + thread < best && decode_item(self, items[first + thread], &own, 0);
    const uint32_t lanes = __ballot_sync(UINT32_MAX, kept);
    if (thread % 32 == 0) warp_counts[thread / 32] = __popc(lanes);
    __syncthreads();
    int32_t at = total + __popc(lanes & ((1U << thread % 32) - 1));
    for (int32_t warp = 0; warp < CENTER_THREADS / 32; warp++) {
      at += warp < thread / 32 ? warp_counts[warp] : 0;
      total += warp_counts[warp];
    }
    if (kept) vlx_copy_box(&own, 0, &list, at);
    __syncthreads();
  }
  if (thread == 0) *count = total;
}

// For a kept `counter` that cannot pass the list's capacity, and so needs no vlx_gpu_count().
static vlx_status take_count(const vlx_queue *queue, const int32_t *counter, vlx_box_list *list) {
  if (!vlx_gpu_deferred(queue)) {
    return vlx_gpu_read(queue, &list->count.capacity, counter, sizeof *counter);
  }
  list->count.actual = counter;
  return VLX_OK;
}

static vlx_status rank_choices(const vlx_queue *queue, const decoding &self, vlx_count *passed,
                               uint64_t **sorted) {
  // The host cannot tell a set's scans apart, so they share the limit.
  VLX_TRY(vlx_head_check_cells(&self.head, self.count.capacity));
  const int32_t offered = self.count.capacity * self.head.choices;
  uint64_t *items = VLX_SCRATCH(queue->arena, uint64_t, offered);
  int32_t *counter = VLX_SCRATCH(queue->arena, int32_t, 1);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_fill(queue, counter, 0, sizeof *counter));
  VLX_TRY(vlx_gpu_launch(queue, list_choices, vlx_gpu_threads(offered), self, items, counter));
  VLX_TRY(vlx_gpu_count(queue, counter, offered, passed));
  *sorted = VLX_SCRATCH(queue->arena, uint64_t, passed->capacity);
  VLX_TRY(queue->arena->status);
  return vlx_gpu_rank(queue, items, *passed, false, *sorted);
}

vlx_status vlx_gpu_decode(const vlx_queue *queue, const vlx_head *head, const vlx_head_cells *cells,
                          vlx_box_list *list) {
  decoding self = {*head, *cells};
  if (cells->set) {
    self.count = cells->set->rows;
    self.columns = cells->set->cells;
  } else {
    self.count.capacity = cells->height * cells->width;
    self.first = cells->batch * self.count.capacity;
  }
  vlx_count passed;
  uint64_t *items = NULL;
  VLX_TRY(rank_choices(queue, self, &passed, &items));
  const int32_t best = VLX_MIN(passed.capacity, head->max_boxes);
  int32_t *count = VLX_KEEP(queue->arena, int32_t, 1);
  VLX_TRY(vlx_box_list_keep(queue, best, list));
  const vlx_gpu_shape one_block = {dim3(1), dim3(CENTER_THREADS), 0};
  VLX_TRY(vlx_gpu_launch(queue, head->anchored ? decode_anchors : decode_centers,
                         head->anchored ? vlx_gpu_threads(VLX_MAX(best, 1)) : one_block, self,
                         items, passed, *list, count));
  return take_count(queue, count, list);
}

static __global__ void gather_boxes(vlx_box_list source, const int32_t *indices,
                                    const float *scores, vlx_box_list list) {
  const int64_t at = vlx_gpu_thread();
  if (at >= vlx_gpu_rows(list.count)) return;
  vlx_copy_box(&source, indices[at], &list, (int32_t)at);
  list.scores[at] = scores[at];
}

vlx_status vlx_gpu_select_boxes(const vlx_queue *queue, const vlx_box_list *source,
                                const int32_t *indices, const float *scores, vlx_count count,
                                vlx_box_list *list) {
  VLX_TRY(vlx_box_list_keep(queue, count.capacity, list));
  VLX_TRY(take_count(queue, count.actual, list));
  return vlx_gpu_launch(queue, gather_boxes, vlx_gpu_threads(list->count.capacity), *source,
                        indices, scores, *list);
}

// A layer of the grid for each source. A box goes after all those that are better.
static __global__ void merge_lists(const vlx_box_list *sources, vlx_box_list list, int32_t *total) {
  const int64_t row = vlx_gpu_thread();
  if (row == 0 && blockIdx.y == 0) {
    int32_t sum = 0;
    for (uint32_t i = 0; i < gridDim.y; i++) sum += vlx_gpu_rows(sources[i].count);
    *total = sum;
  }
  const vlx_box_list own = sources[blockIdx.y];
  if (row >= vlx_gpu_rows(own.count)) return;
  int32_t at = (int32_t)row;
  for (uint32_t i = 0; i < gridDim.y; i++) {
    if (i == blockIdx.y) continue;
    at += vlx_count_better(sources[i].scores, vlx_gpu_rows(sources[i].count), own.scores[row],
                           i < blockIdx.y);
  }
  vlx_copy_box(&own, (int32_t)row, &list, at);
}

vlx_status vlx_gpu_merge_boxes(const vlx_queue *queue, const vlx_box_list *sources, int32_t count,
                               vlx_box_list *list) {
  int64_t capacity = 0;
  int32_t longest = 1;
  for (int32_t i = 0; i < count; i++) {
    capacity += sources[i].count.capacity;
    longest = VLX_MAX(longest, sources[i].count.capacity);
  }
  vlx_box_list *lists = VLX_SCRATCH(queue->arena, vlx_box_list, count);
  int32_t *total = VLX_KEEP(queue->arena, int32_t, 1);
  VLX_TRY(vlx_box_list_keep(queue, capacity, list));
  VLX_TRY(vlx_gpu_put(queue, lists, sources, count * sizeof *sources));
  VLX_TRY(vlx_gpu_launch(queue, merge_lists, vlx_gpu_threads(longest, count), lists, *list, total));
  return take_count(queue, total, list);
}
