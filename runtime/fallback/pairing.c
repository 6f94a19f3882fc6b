#include "runtime/fallback/pairing.h"

#include <string.h>

#include "kernelmap/cpu/ops.h"

typedef struct states {
  const void *vendors;
  const vlx_pair_list *lists;  // The CPU's, if it made them in the device's memory.
} states;

vlx_pairing vlx_vendor_pairing(const vlx_pairing *pairing) {
  vlx_pairing view = *pairing;
  view.state = ((const states *)pairing->state)->vendors;
  return view;
}

// Writes one entry past the pairs, which spares the loop a branch.
static vlx_pair_list list_pairs(const int32_t *column, int32_t rows, int32_t *in, int32_t *out) {
  int32_t count = 0;
  for (int32_t row = 0; row < rows; row++) {
    in[count] = column[row];
    out[count] = row;
    count += column[row] >= 0;
  }
  return (vlx_pair_list){count, in, out};
}

static const vlx_pair_list *list_table(vlx_stage *stage, const int32_t *device, int32_t taps,
                                       int32_t rows) {
  const size_t entries = (size_t)taps * rows;
  const int32_t *table = VLX_STAGE_IN(stage, device, entries);
  if (!vlx_stage_ready(stage)) return NULL;
  size_t pairs = 0;
  for (size_t i = 0; i < entries; i++) pairs += table[i] >= 0;
  vlx_pair_list *lists = vlx_stage_scratch(stage, taps * sizeof *lists);
  int32_t *in = vlx_stage_scratch(stage, 2 * (pairs + 1) * sizeof *in);
  if (stage->status != VLX_OK) return NULL;
  for (int32_t tap = 0; tap < taps; in += lists[tap++].count) {
    lists[tap] = list_pairs(rows ? table + (size_t)tap * rows : NULL, rows, in, in + pairs + 1);
  }
  stage->listed_pairs = true;
  return lists;
}

vlx_pairing vlx_stage_pairing(vlx_stage *stage, const vlx_pairing *pairing, int32_t first_tap,
                              int32_t taps) {
  vlx_pairing view = {.taps = taps};
  view.in_rows = vlx_stage_exact(stage, pairing->in_rows);
  view.out_rows = vlx_stage_exact(stage, pairing->out_rows);
  const int32_t rows = view.out_rows.capacity;
  const vlx_pair_list *lists = ((const states *)pairing->state)->lists;
  if (lists) {
    view.state = lists + first_tap;
  } else if (pairing->table) {
    view.state = list_table(stage, pairing->table + (size_t)first_tap * rows, taps, rows);
  } else if (rows == 0) {
    view.state = list_table(stage, NULL, taps, 0);
  } else if (stage->status == VLX_OK) {
    stage->status = VLX_FAIL(VLX_ERROR_ARGUMENT,
                             "the back end \"%s\" made a pairing without the `table` that the CPU "
                             "needs to read it",
                             stage->device->backend->name);
  }
  return view;
}

static const int32_t *tabulate(vlx_stage *stage, const vlx_pairing *made) {
  const size_t rows = made->out_rows.capacity;
  const size_t bytes = made->taps * rows * sizeof(int32_t);
  int32_t *device = vlx_stage_take(stage, bytes, VLX_ARENA_KEPT);
  int32_t *table = vlx_stage_room(stage, device, bytes);
  if (stage->status != VLX_OK) return NULL;
  memset(table, -1, bytes);
  for (int32_t tap = 0; tap < made->taps; tap++) {
    const vlx_pair_list list = ((const vlx_pair_list *)made->state)[tap];
    for (int32_t i = 0; i < list.count; i++) table[tap * rows + list.out[i]] = list.in[i];
  }
  vlx_stage_copy(stage, device, table, 0, bytes);
  return device;
}

static bool vendor_reads_pairings(const vlx_context *context) {
  const vlx_vendor_ops *ops = &vlx_fallback_of(context)->ops;
  return ops->kernel_maps.transpose || ops->kernel_maps.count || ops->kernel_maps.read ||
         ops->features.convolve || ops->features.convolve_plain || ops->features.kernel_gradient ||
         ops->routes.from_pairing;
}

void vlx_stage_keep_pairing(vlx_stage *stage, const vlx_pairing *made, vlx_pairing *device,
                            const void **lists) {
  const bool lasting = !stage->copies && !stage->listed_pairs;
  const bool needs_table = !lasting || vendor_reads_pairings(stage->device->context);
  *lists = lasting ? made->state : NULL;
  device->table = needs_table ? tabulate(stage, made) : NULL;
  device->state = NULL;
}

vlx_status vlx_pairing_finish(const vlx_queue *queue, const void *lists, vlx_pairing *pairing) {
  states *both = VLX_HOST_KEEP(queue->arena, states, 1);
  VLX_TRY(queue->arena->status);
  *both = (states){pairing->state, lists};
  pairing->state = both;
  return VLX_OK;
}
