#include "runtime/fallback/pairing.h"

static vlx_status cover(const vlx_queue *queue, const vlx_coord_set *set, vlx_plane *plane) {
  VLX_OFFER(queue, planes, cover, set, plane);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set staged = vlx_stage_set(&stage, set);
  vlx_plane made = vlx_stage_plane(&stage, plane);
  VLX_STAGE_RUN(&stage, planes, cover, &staged, &made);
  vlx_stage_keep_plane(&stage, &made, plane);
  return vlx_stage_close(&stage);
}

static vlx_status fold(const vlx_queue *queue, const vlx_coord_set *set, const vlx_plane *plane,
                       const vlx_rows *in, const vlx_rows *out) {
  VLX_OFFER(queue, planes, fold, set, plane, in, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set voxels = vlx_stage_set(&stage, set);
  const vlx_plane cells = vlx_stage_plane(&stage, plane);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, set->rows.capacity);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, plane->rows.capacity);
  VLX_STAGE_RUN(&stage, planes, fold, &voxels, &cells, &from, &to);
  vlx_stage_rows_back(&stage, out, &to, plane->rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status spread(const vlx_queue *queue, const vlx_plane *const *sources, int32_t count,
                         const vlx_window *window, bool everywhere, vlx_plane *plane) {
  VLX_OFFER(queue, planes, spread, sources, count, window, everywhere, plane);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_plane *planes = vlx_stage_scratch(&stage, count * sizeof *planes);
  const vlx_plane **from = vlx_stage_scratch(&stage, count * sizeof(const vlx_plane *));
  for (int32_t i = 0; i < count && stage.status == VLX_OK; i++) {
    planes[i] = vlx_stage_plane(&stage, sources[i]);
    from[i] = &planes[i];
  }
  vlx_plane made = vlx_stage_plane(&stage, plane);
  VLX_STAGE_RUN(&stage, planes, spread, from, count, window, everywhere, &made);
  vlx_stage_keep_plane(&stage, &made, plane);
  return vlx_stage_close(&stage);
}

static vlx_status pair_somewhere(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                                 const vlx_window *window, vlx_pairing *pairing,
                                 const void **lists) {
  VLX_OFFER(queue, planes, pair, in, out, window, pairing);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_plane from = vlx_stage_plane(&stage, in);
  const vlx_plane to = vlx_stage_plane(&stage, out);
  vlx_pairing made = *pairing;
  VLX_STAGE_RUN(&stage, planes, pair, &from, &to, window, &made);
  vlx_stage_keep_pairing(&stage, &made, pairing, lists);
  return vlx_stage_close(&stage);
}

static vlx_status pair(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                       const vlx_window *window, vlx_pairing *pairing) {
  const void *lists = NULL;
  VLX_TRY(pair_somewhere(queue, in, out, window, pairing, &lists));
  return vlx_pairing_finish(queue, lists, pairing);
}

static vlx_status align(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                        int32_t *order) {
  VLX_OFFER(queue, planes, align, in, out, order);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_plane from = vlx_stage_plane(&stage, in);
  const vlx_plane to = vlx_stage_plane(&stage, out);
  int32_t *room = VLX_STAGE_ROOM(&stage, order, out->rows.capacity);
  VLX_STAGE_RUN(&stage, planes, align, &from, &to, room);
  VLX_STAGE_BACK(&stage, order, room, out->rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status list_nonzero(const vlx_queue *queue, const vlx_plane *plane, const vlx_rows *in,
                               int32_t *coords, int32_t *order, vlx_count *count) {
  VLX_OFFER(queue, planes, list_nonzero, plane, in, coords, order, count);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_plane cells = vlx_stage_plane(&stage, plane);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, plane->rows.capacity);
  int32_t *coords_room = VLX_STAGE_ROOM(&stage, coords, (size_t)3 * vlx_plane_cells(plane));
  int32_t *order_room = VLX_STAGE_ROOM(&stage, order, vlx_plane_cells(plane));
  *count = (vlx_count){0};
  VLX_STAGE_RUN(&stage, planes, list_nonzero, &cells, &from, coords_room, order_room, count);
  VLX_STAGE_BACK(&stage, coords, coords_room, (size_t)3 * count->capacity);
  VLX_STAGE_BACK(&stage, order, order_room, count->capacity);
  return vlx_stage_close(&stage);
}

const vlx_plane_ops vlx_fallback_plane_ops = {cover, fold, spread, pair, align, list_nonzero};
