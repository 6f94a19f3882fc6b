// Kernel maps as tables of taps by rows. A join looks up each entry, so it needs no atomics and no
// clearing, and its stores coalesce.
#include "gpu/conv/pairing.h"
#include "gpu/coords/taps.cuh"
#include "gpu/ops.h"
#include "gpu/sort.h"

namespace {

__global__ void join_rows(const __grid_constant__ vlx_gpu_taps taps, vlx_gpu_index coarse,
                          vlx_gpu_index fine, int32_t *table) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(coarse.rows)) return;
  vlx_gpu_cells from = {};
  vlx_gpu_load_row(coarse, row, from);
  const bool has_batch = vlx_gpu_within(fine.layout.bounds, 0, from[0]);
  for (int32_t tap = vlx_gpu_first_tap(); tap < vlx_gpu_end_tap(taps); tap++) {
    vlx_gpu_cells cells = {from[0]};
    bool possible = has_batch;
    VLX_GPU_EACH_COLUMN(column, 1, fine.width) {
      int64_t cell = 0;
      possible &= vlx_gpu_move(taps, tap, column - 1, from[column], &cell);
      possible &= vlx_gpu_within(fine.layout.bounds, column, cell);
      cells[column] = (int32_t)cell;
    }
    table[(int64_t)(taps.first + tap) * coarse.rows.capacity + row] =
        possible ? vlx_gpu_find(fine, cells) : -1;
  }
}

vlx_status take_table(const vlx_queue *queue, vlx_pairing *pairing, int32_t **table) {
  const size_t entries = (size_t)pairing->taps * pairing->out_rows.capacity;
  pairing->table = *table = VLX_KEEP(queue->arena, int32_t, entries);
  return queue->arena->status;
}

vlx_status join(const vlx_queue *queue, const vlx_coord_set *fine, const vlx_coord_set *coarse,
                const vlx_relation *relation, vlx_pairing *pairing) {
  int32_t *table = nullptr;
  VLX_TRY(take_table(queue, pairing, &table));
  vlx_gpu_taps taps = {};
  taps.dims = fine->dims;
  for (int32_t axis = 0; axis < taps.dims; axis++)
    vlx_gpu_set_scale(&taps, axis, relation->coarse_scale[axis], relation->fine_scale[axis]);
  const auto offset_of = [&](int32_t tap, int32_t axis) {
    return relation->offsets[tap * fine->dims + axis];
  };
  VLX_TRY(vlx_gpu_launch_taps(queue, taps, relation->taps, offset_of, coarse->rows.capacity,
                              join_rows, vlx_gpu_index_of(coarse), vlx_gpu_index_of(fine), table));
  return vlx_gpu_pairing_finish(queue, pairing);
}

// A thread for each output row, and layers that take the taps in turn.
vlx_gpu_shape over_entries(const vlx_pairing &pairing) {
  constexpr int32_t most_layers = 1024;
  return vlx_gpu_threads(pairing.out_rows.capacity, VLX_MIN(pairing.taps, most_layers));
}

__device__ int32_t entry(const vlx_pairing &pairing, int64_t tap, int64_t row) {
  if (row >= vlx_gpu_rows(pairing.out_rows)) return -1;
  return pairing.table[tap * pairing.out_rows.capacity + row];
}

// A tap pairs each row at most once, so no two stores meet.
__global__ void swap_pairs(vlx_pairing source, int32_t *table) {
  const int64_t row = vlx_gpu_thread();
  for (int64_t tap = blockIdx.y; tap < source.taps; tap += gridDim.y) {
    const int32_t in = entry(source, tap, row);
    if (in >= 0) table[tap * source.in_rows.capacity + in] = (int32_t)row;
  }
}

vlx_status transpose(const vlx_queue *queue, const vlx_pairing *source, vlx_pairing *pairing) {
  int32_t *table = nullptr;
  VLX_TRY(take_table(queue, pairing, &table));
  const size_t bytes = sizeof *table * pairing->taps * pairing->out_rows.capacity;
  VLX_TRY(vlx_gpu_fill(queue, table, 0xFF, bytes));
  VLX_TRY(vlx_gpu_launch(queue, swap_pairs, over_entries(*source), *source, table));
  return vlx_gpu_pairing_finish(queue, pairing);
}

__global__ void tally_pairs(vlx_pairing pairing, int32_t *counts) {
  for (int64_t tap = blockIdx.y; tap < pairing.taps; tap += gridDim.y) {
    const int pairs = __popc(__ballot_sync(~0U, entry(pairing, tap, vlx_gpu_thread()) >= 0));
    if (threadIdx.x % 32 == 0 && pairs > 0) atomicAdd(&counts[tap], pairs);
  }
}

vlx_status count_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t *counts) {
  int32_t *tallies = VLX_SCRATCH(queue->arena, int32_t, pairing->taps);
  VLX_TRY(queue->arena->status);
  const size_t bytes = pairing->taps * sizeof *counts;
  VLX_TRY(vlx_gpu_fill(queue, tallies, 0, bytes));
  VLX_TRY(vlx_gpu_launch(queue, tally_pairs, over_entries(*pairing), *pairing, tallies));
  return vlx_gpu_read(queue, counts, tallies, bytes);
}

__global__ void mark_pairs(vlx_pairing pairing, int32_t tap, int32_t *marks) {
  const int64_t row = vlx_gpu_thread();
  if (row < pairing.out_rows.capacity) marks[row] = entry(pairing, tap, row) >= 0;
}

__global__ void list_pairs(vlx_pairing pairing, int32_t tap, const int32_t *places,
                           vlx_coord_set in, vlx_coord_set out, int32_t *in_rows,
                           int32_t *out_rows) {
  const int64_t row = vlx_gpu_thread();
  const int32_t partner = entry(pairing, tap, row);
  if (partner < 0) return;
  in_rows[places[row]] = vlx_gpu_caller_row(in, partner);
  out_rows[places[row]] = vlx_gpu_caller_row(out, row);
}

vlx_status read_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t tap,
                      const vlx_coord_set *in, const vlx_coord_set *out, int32_t *in_rows,
                      int32_t *out_rows) {
  const int32_t rows = pairing->out_rows.capacity;
  int32_t *places = VLX_SCRATCH(queue->arena, int32_t, rows);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, mark_pairs, vlx_gpu_threads(rows), *pairing, tap, places));
  VLX_TRY(vlx_gpu_scan(queue, places, places, rows));
  VLX_TRY(vlx_gpu_launch(queue, list_pairs, vlx_gpu_threads(rows), *pairing, tap, places, *in, *out,
                         in_rows, out_rows));
  vlx_arena_give(queue->arena, places);  // One scope holds the calls for all the taps.
  return VLX_OK;
}

}  // namespace

const vlx_kernel_map_ops vlx_gpu_kernel_map_ops = {
    .join = join,
    .transpose = transpose,
    .count = count_pairs,
    .read = read_pairs,
};
