#include "gpu/conv/pairing.h"
#include "gpu/conv/schedule.cuh"
#include "gpu/sort.h"

namespace vlx::conv {
namespace {

// Rows past the count have no taps and the highest numbers, so a stable sort leaves them last.
__global__ void list_taps(vlx_pairing pairing, uint64_t *keys) {
  const int64_t row = vlx_gpu_thread();
  if (row >= pairing.out_rows.capacity) return;
  Entry entry = {(int32_t)row, 0};
  if (row < vlx_gpu_rows(pairing.out_rows)) {
#pragma unroll 9
    for (int32_t tap = 0; tap < pairing.taps; tap++)
      entry.taps |= uint32_t{source_of(pairing, tap, entry.row) >= 0} << tap % kBatchTaps;
  }
  keys[row] = sort_key(entry);
}

}  // namespace
}  // namespace vlx::conv

vlx_status vlx_gpu_pairing_finish(const vlx_queue *queue, vlx_pairing *pairing) {
  constexpr int32_t kFewestRowsWorthSorting = 65;
  const int32_t rows = pairing->out_rows.capacity;
  pairing->state = nullptr;
  if (pairing->taps == 1 || rows < kFewestRowsWorthSorting) return VLX_OK;

  uint64_t *sorted = VLX_KEEP(queue->arena, uint64_t, rows);
  uint64_t *keys = VLX_SCRATCH(queue->arena, uint64_t, rows);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, vlx::conv::list_taps, vlx_gpu_threads(rows), *pairing, keys));
  VLX_TRY(vlx_gpu_sort(queue, keys, sorted, rows, 32,
                       32 + VLX_MIN(pairing->taps, vlx::conv::kBatchTaps)));
  pairing->state = sorted;
  return VLX_OK;
}
