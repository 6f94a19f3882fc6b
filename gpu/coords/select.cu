// Marks the rows that stay, and numbers them by a scan.
#include "gpu/coords/set.cuh"
#include "gpu/sort.h"

namespace {

struct choice {
  vlx_gpu_index source;
  vlx_selection by;

  __device__ int64_t place(int64_t row) const { return by.order ? by.order[row] : row; }
  __device__ float score(int64_t row) const { return by.scores[place(row) * by.pitch]; }
  __device__ bool passes(int64_t row) const {
    if (row >= vlx_gpu_rows(source.rows)) return false;
    return by.mask ? by.mask[place(row)] != 0 : score(row) >= by.least;
  }
};

__global__ void mark_passing(choice self, int32_t *marks) {
  const int64_t row = vlx_gpu_thread();
  if (row <= self.source.rows.capacity) marks[row] = self.passes(row);
}

// An item holds a key above its row. This key rises as the score falls.
__global__ void key_by_score(choice self, uint64_t *items) {
  const int64_t row = vlx_gpu_thread();
  if (row >= self.source.rows.capacity) return;
  uint32_t key = UINT32_MAX;
  if (self.passes(row)) {
    const uint32_t bits = __float_as_uint(self.by.scores ? self.score(row) + 0.0F : 0.0F);
    key = bits >> 31 ? bits : bits ^ INT32_MAX;
  }
  items[row] = (uint64_t)key << 32 | row;
}

__global__ void key_by_batch(vlx_gpu_index source, const uint64_t *ranked, uint64_t *items) {
  const int64_t at = vlx_gpu_thread();
  if (at >= source.rows.capacity) return;
  const int32_t row = (int32_t)(uint32_t)ranked[at];
  const vlx_gpu_bounds &bounds = source.layout.bounds;
  const int32_t batch = row < vlx_gpu_rows(source.rows) ? source.cells[row] : bounds.high[0];
  items[at] = (uint64_t)(batch - bounds.low[0]) << 32 | row;
}

// A batch has the same places in `ranked` as in the set, so the set tells who is in its first k.
__global__ void unmark_rest(vlx_gpu_index source, int32_t k, const uint64_t *ranked,
                            int32_t *marks) {
  const int64_t at = vlx_gpu_thread();
  if (at < k || at >= vlx_gpu_rows(source.rows)) return;
  if (source.cells[at - k] == source.cells[at]) marks[(uint32_t)ranked[at]] = 0;
}

vlx_status keep_top(const vlx_queue *queue, const choice &self, int32_t *marks) {
  const int32_t rows = self.source.rows.capacity;
  const vlx_gpu_bounds &bounds = self.source.layout.bounds;
  const vlx_gpu_shape shape = vlx_gpu_threads(rows);
  uint64_t *items = VLX_SCRATCH(queue->arena, uint64_t, rows);
  uint64_t *ranked = VLX_SCRATCH(queue->arena, uint64_t, rows);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, key_by_score, shape, self, items));
  VLX_TRY(vlx_gpu_sort(queue, items, ranked, rows, 32, 64));
  if (const int32_t bits = vlx_bit_width(bounds.high[0] - bounds.low[0])) {
    VLX_TRY(vlx_gpu_launch(queue, key_by_batch, shape, self.source, ranked, items));
    VLX_TRY(vlx_gpu_sort(queue, items, ranked, rows, 32, 32 + bits));
  }
  return vlx_gpu_launch(queue, unmark_rest, shape, self.source, self.by.top_k, ranked, marks);
}

}  // namespace

vlx_status vlx_gpu_select(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_selection *selection, vlx_coord_set *set) {
  const choice self = {vlx_gpu_index_of(source), *selection};
  const int64_t rows = source->rows.capacity;
  int32_t *marks = VLX_SCRATCH(queue->arena, int32_t, rows + 1);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, mark_passing, vlx_gpu_threads(rows + 1), self, marks));
  if (selection->top_k >= 0) VLX_TRY(keep_top(queue, self, marks));
  VLX_TRY(vlx_gpu_scan(queue, marks, marks, rows + 1));
  VLX_TRY(vlx_gpu_count(queue, marks + rows, source->rows.capacity, &set->rows));
  return vlx_gpu_keep_marked(queue, self.source, marks, set);
}
