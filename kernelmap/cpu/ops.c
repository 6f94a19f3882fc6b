#include "kernelmap/cpu/ops.h"

#include "coords/cpu/ops.h"
#include "core/arena.h"
#include "core/error.h"

static vlx_status transpose(const vlx_queue *queue, const vlx_pairing *source,
                            vlx_pairing *pairing) {
  const vlx_pair_list *forward = source->state;
  vlx_pair_list *lists = VLX_KEEP(queue->arena, vlx_pair_list, source->taps);
  VLX_TRY(queue->arena->status);
  for (int32_t tap = 0; tap < source->taps; tap++) lists[tap] = vlx_pair_list_swapped(forward[tap]);
  pairing->state = lists;
  return VLX_OK;
}

static vlx_status count_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t *counts) {
  (void)queue;
  const vlx_pair_list *lists = pairing->state;
  for (int32_t tap = 0; tap < pairing->taps; tap++) counts[tap] = lists[tap].count;
  return VLX_OK;
}

static vlx_status read_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t tap,
                             const vlx_coord_set *in, const vlx_coord_set *out, int32_t *in_rows,
                             int32_t *out_rows) {
  (void)queue;
  const vlx_pair_list list = ((const vlx_pair_list *)pairing->state)[tap];
  for (int32_t i = 0; i < list.count; i++) {
    in_rows[i] = vlx_cpu_caller_row(in, list.in[i]);
    out_rows[i] = vlx_cpu_caller_row(out, list.out[i]);
  }
  return VLX_OK;
}

const vlx_kernel_map_ops vlx_cpu_kernel_map_ops = {
    .join = vlx_cpu_join,
    .transpose = transpose,
    .count = count_pairs,
    .read = read_pairs,
};
