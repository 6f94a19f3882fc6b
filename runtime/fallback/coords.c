#include "runtime/fallback/stage.h"

static vlx_status insert(const vlx_queue *queue, const int32_t *coords, vlx_count rows,
                         const int32_t *shape, int32_t *unique, int32_t *inverse,
                         vlx_coord_set *set) {
  VLX_OFFER(queue, coords, insert, coords, rows, shape, unique, inverse, set);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  rows = vlx_stage_exact(&stage, rows);
  coords = VLX_STAGE_IN(&stage, coords, (size_t)rows.capacity * (1 + set->dims));
  int32_t *unique_room = VLX_STAGE_ROOM(&stage, unique, rows.capacity);
  int32_t *inverse_room = VLX_STAGE_ROOM(&stage, inverse, rows.capacity);
  vlx_coord_set made = *set;
  VLX_STAGE_RUN(&stage, coords, insert, coords, rows, shape, unique_room, inverse_room, &made);
  vlx_stage_keep_set(&stage, &made, set);
  VLX_STAGE_BACK(&stage, unique, unique_room, made.rows.capacity);
  VLX_STAGE_BACK(&stage, inverse, inverse_room, rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status derive(const vlx_queue *queue, const vlx_coord_set *source,
                         const vlx_derivation *derivations, int32_t count, vlx_coord_set *set) {
  VLX_OFFER(queue, coords, derive, source, derivations, count, set);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set from = vlx_stage_set(&stage, source);
  vlx_coord_set made = *set;
  VLX_STAGE_RUN(&stage, coords, derive, &from, derivations, count, &made);
  vlx_stage_keep_set(&stage, &made, set);
  return vlx_stage_close(&stage);
}

static vlx_status merge(const vlx_queue *queue, const vlx_projection *sources, int32_t count,
                        vlx_coord_set *set, vlx_segments *segments) {
  VLX_OFFER(queue, coords, merge, sources, count, set, segments);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_coord_set *sets = vlx_stage_scratch(&stage, count * sizeof *sets);
  vlx_projection *projections = vlx_stage_scratch(&stage, count * sizeof *projections);
  for (int32_t i = 0; i < count && stage.status == VLX_OK; i++) {
    sets[i] = vlx_stage_set(&stage, sources[i].set);
    projections[i] = sources[i];
    projections[i].set = &sets[i];
  }
  vlx_coord_set made = *set;
  vlx_segments found = {0};
  VLX_STAGE_RUN(&stage, coords, merge, projections, count, &made, &found);
  vlx_stage_keep_set(&stage, &made, set);
  *segments = vlx_stage_give_segments(&stage, &found, made.rows.capacity, 0);
  return vlx_stage_close(&stage);
}

static vlx_selection stage_selection(vlx_stage *stage, const vlx_selection *device, int32_t rows) {
  vlx_selection selection = *device;
  if (device->mask) {
    selection.order = VLX_STAGE_IN(stage, device->order, rows);
    if (!vlx_stage_ready(stage)) return selection;
    selection.mask = VLX_STAGE_IN(stage, device->mask, vlx_order_extent(selection.order, 0, rows));
  }
  if (device->scores) {
    const vlx_rows column = {(float *)device->scores, 1, device->pitch, .order = device->order};
    const vlx_rows scores = vlx_stage_rows_in(stage, &column, 0, rows);
    selection.order = scores.order;
    selection.scores = scores.data;
    selection.pitch = scores.pitch;
  }
  return selection;
}

static vlx_status select_rows(const vlx_queue *queue, const vlx_coord_set *source,
                              const vlx_selection *selection, vlx_coord_set *set) {
  VLX_OFFER(queue, coords, select, source, selection, set);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set from = vlx_stage_set(&stage, source);
  const vlx_selection staged = stage_selection(&stage, selection, from.rows.capacity);
  vlx_coord_set made = *set;
  VLX_STAGE_RUN(&stage, coords, select, &from, &staged, &made);
  vlx_stage_keep_set(&stage, &made, set);
  return vlx_stage_close(&stage);
}

static vlx_status read_coords(const vlx_queue *queue, const vlx_coord_set *set, int32_t *coords) {
  VLX_OFFER(queue, coords, read, set, coords);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set staged = vlx_stage_set(&stage, set);
  const size_t count = (size_t)set->rows.capacity * (1 + set->dims);
  int32_t *room = VLX_STAGE_ROOM(&stage, coords, count);
  VLX_STAGE_RUN(&stage, coords, read, &staged, room);
  VLX_STAGE_BACK(&stage, coords, room, count);
  return vlx_stage_close(&stage);
}

static vlx_status find(const vlx_queue *queue, const vlx_coord_set *set, const int32_t *queries,
                       int32_t count, int32_t *rows) {
  VLX_OFFER(queue, coords, find, set, queries, count, rows);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set staged = vlx_stage_set(&stage, set);
  queries = VLX_STAGE_IN(&stage, queries, (size_t)count * (1 + set->dims));
  int32_t *room = VLX_STAGE_ROOM(&stage, rows, count);
  VLX_STAGE_RUN(&stage, coords, find, &staged, queries, count, room);
  VLX_STAGE_BACK(&stage, rows, room, count);
  return vlx_stage_close(&stage);
}

static vlx_status batch_rows(const vlx_queue *queue, const vlx_coord_set *set, int32_t batch,
                             int32_t *rows, int32_t *count) {
  VLX_OFFER(queue, coords, batch_rows, set, batch, rows, count);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set staged = vlx_stage_set(&stage, set);
  int32_t *room = VLX_STAGE_ROOM(&stage, rows, set->rows.capacity);
  VLX_STAGE_RUN(&stage, coords, batch_rows, &staged, batch, room, count);
  if (stage.status == VLX_OK) VLX_STAGE_BACK(&stage, rows, room, *count);
  return vlx_stage_close(&stage);
}

const vlx_coords_ops vlx_fallback_coords_ops = {insert,      derive, merge,     select_rows,
                                                read_coords, find,   batch_rows};
