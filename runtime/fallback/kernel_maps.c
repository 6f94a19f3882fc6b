#include "runtime/fallback/pairing.h"

static vlx_status join_somewhere(const vlx_queue *queue, const vlx_coord_set *fine,
                                 const vlx_coord_set *coarse, const vlx_relation *relation,
                                 vlx_pairing *pairing, const void **lists) {
  VLX_OFFER(queue, kernel_maps, join, fine, coarse, relation, pairing);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  // The CPU does half the work if it can see that the two sets are one.
  const bool same = fine == coarse;
  const vlx_coord_set from = vlx_stage_set(&stage, fine);
  const vlx_coord_set to = same ? from : vlx_stage_set(&stage, coarse);
  vlx_pairing made = *pairing;
  VLX_STAGE_RUN(&stage, kernel_maps, join, &from, same ? &from : &to, relation, &made);
  vlx_stage_keep_pairing(&stage, &made, pairing, lists);
  return vlx_stage_close(&stage);
}

static vlx_status join(const vlx_queue *queue, const vlx_coord_set *fine,
                       const vlx_coord_set *coarse, const vlx_relation *relation,
                       vlx_pairing *pairing) {
  const void *lists = NULL;
  VLX_TRY(join_somewhere(queue, fine, coarse, relation, pairing, &lists));
  return vlx_pairing_finish(queue, lists, pairing);
}

static vlx_status transpose_somewhere(const vlx_queue *queue, const vlx_pairing *source,
                                      vlx_pairing *pairing, const void **lists) {
  const vlx_pairing vendors = vlx_vendor_pairing(source);
  VLX_OFFER(queue, kernel_maps, transpose, &vendors, pairing);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_pairing staged = vlx_stage_pairing(&stage, source, 0, source->taps);
  vlx_pairing made = *pairing;
  VLX_STAGE_RUN(&stage, kernel_maps, transpose, &staged, &made);
  vlx_stage_keep_pairing(&stage, &made, pairing, lists);
  return vlx_stage_close(&stage);
}

static vlx_status transpose(const vlx_queue *queue, const vlx_pairing *source,
                            vlx_pairing *pairing) {
  const void *lists = NULL;
  VLX_TRY(transpose_somewhere(queue, source, pairing, &lists));
  return vlx_pairing_finish(queue, lists, pairing);
}

static vlx_status count_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t *counts) {
  const vlx_pairing vendors = vlx_vendor_pairing(pairing);
  VLX_OFFER(queue, kernel_maps, count, &vendors, counts);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_pairing staged = vlx_stage_pairing(&stage, pairing, 0, pairing->taps);
  VLX_STAGE_RUN(&stage, kernel_maps, count, &staged, counts);
  return vlx_stage_close(&stage);
}

// All that read() needs of a set.
static vlx_coord_set stage_numbers(vlx_stage *stage, const vlx_coord_set *set) {
  return (vlx_coord_set){.caller_rows = VLX_STAGE_IN(stage, set->caller_rows, set->rows.capacity)};
}

static vlx_status read_pairs(const vlx_queue *queue, const vlx_pairing *pairing, int32_t tap,
                             const vlx_coord_set *in, const vlx_coord_set *out, int32_t *in_rows,
                             int32_t *out_rows) {
  const vlx_pairing vendors = vlx_vendor_pairing(pairing);
  VLX_OFFER(queue, kernel_maps, read, &vendors, tap, in, out, in_rows, out_rows);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_pairing one_tap = vlx_stage_pairing(&stage, pairing, tap, 1);
  const vlx_coord_set from = stage_numbers(&stage, in);
  const vlx_coord_set to = stage_numbers(&stage, out);
  int32_t count = 0;
  VLX_STAGE_RUN(&stage, kernel_maps, count, &one_tap, &count);
  int32_t *in_room = VLX_STAGE_ROOM(&stage, in_rows, count);
  int32_t *out_room = VLX_STAGE_ROOM(&stage, out_rows, count);
  VLX_STAGE_RUN(&stage, kernel_maps, read, &one_tap, 0, &from, &to, in_room, out_room);
  VLX_STAGE_BACK(&stage, in_rows, in_room, count);
  VLX_STAGE_BACK(&stage, out_rows, out_room, count);
  return vlx_stage_close(&stage);
}

const vlx_kernel_map_ops vlx_fallback_kernel_map_ops = {join, transpose, count_pairs, read_pairs};
