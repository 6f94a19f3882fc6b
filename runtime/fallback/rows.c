// Stages matrices and weights. A room has the device's rows under the device's numbers, so an order
// serves both; only the rows that it names are copied, and nothing between them is written.
#include <string.h>

#include "core/integer.h"
#include "runtime/fallback/stage.h"

// Up to this ratio of pitch to channels, one copy with the gaps beats one copy for each row.
enum { MAX_READ_SPREAD = 16 };

int32_t vlx_order_extent(const int32_t *order, int32_t first, int32_t end) {
  if (!order) return end;
  int32_t highest = -1;
  for (int32_t i = first; i < end; i++) highest = VLX_MAX(highest, order[i]);
  return highest + 1;
}

static vlx_rows make_room(vlx_stage *stage, const vlx_rows *device, int64_t pitch, int32_t first,
                          int32_t end) {
  int32_t *order = VLX_STAGE_ROOM(stage, device->order, end);
  vlx_stage_copy(stage, order, device->order, first * sizeof *order, end * sizeof *order);
  vlx_rows room = {.channels = device->channels, .pitch = pitch, .order = order};
  if (order && !vlx_stage_ready(stage)) return room;
  const int32_t extent = vlx_order_extent(order, first, end);
  room.data = VLX_STAGE_ROOM(stage, device->data, pitch ? extent * pitch : device->channels);
  return room;
}

// Rows [first, end) of the matrix. Equal pitches mean that the gaps, if any, may be written.
static void copy_run(vlx_stage *stage, const vlx_rows *to, const vlx_rows *from, int64_t first,
                     int64_t end) {
  const int64_t step = to->pitch == from->pitch ? end - first : 1;
  for (int64_t row = first; row < end; row += step) {
    VLX_STAGE_BACK(stage, to->data + row * to->pitch, from->data + row * from->pitch,
                   (step - 1) * to->pitch + to->channels);
  }
}

static void copy_rows(vlx_stage *stage, const vlx_rows *to, const vlx_rows *from,
                      const int32_t *order, int32_t first, int32_t end) {
  if (stage->status != VLX_OK) return;
  if (!order || to->pitch == 0) {
    copy_run(stage, to, from, first, end);
    return;
  }
  const int32_t extent = vlx_order_extent(order, first, end);
  bool *named = vlx_stage_scratch(stage, extent);
  if (!named) return;
  memset(named, 0, extent);
  for (int32_t i = first; i < end; i++) {
    if (order[i] >= 0) named[order[i]] = true;
  }
  for (int32_t start = 0, row = 0; start < extent; start = ++row) {
    while (row < extent && named[row]) row++;
    copy_run(stage, to, from, start, row);
  }
  vlx_arena_give(&stage->arena, named);
}

vlx_rows vlx_stage_rows_in(vlx_stage *stage, const vlx_rows *device, int32_t first, int32_t end) {
  if (!stage->copies) return *device;
  if (!device->data) return (vlx_rows){.channels = device->channels};
  const bool close = device->pitch <= (int64_t)MAX_READ_SPREAD * device->channels;
  const vlx_rows room =
      make_room(stage, device, close ? device->pitch : device->channels, first, end);
  copy_rows(stage, &room, device, room.order, first, end);
  return room;
}

vlx_rows vlx_stage_rows_room(vlx_stage *stage, const vlx_rows *device, int32_t end) {
  return stage->copies ? make_room(stage, device, device->channels, 0, end) : *device;
}

void vlx_stage_rows_back(vlx_stage *stage, const vlx_rows *device, const vlx_rows *room,
                         int32_t end) {
  if (stage->copies) copy_rows(stage, device, room, room->order, 0, end);
}

vlx_epilogue vlx_stage_epilogue(vlx_stage *stage, const vlx_epilogue *device, int32_t rows,
                                int32_t channels) {
  vlx_epilogue epilogue = *device;
  epilogue.scale = VLX_STAGE_IN(stage, device->scale, channels);
  epilogue.shift = VLX_STAGE_IN(stage, device->shift, channels);
  epilogue.residual = vlx_stage_rows_in(stage, &device->residual, 0, rows);
  return epilogue;
}

size_t vlx_weight_extent(const vlx_weight_view *view) {
  int64_t last_tap = 0;
  for (int32_t tap = 0; tap < view->taps; tap++)
    last_tap = VLX_MAX(last_tap, view->tap_starts[tap]);
  return last_tap + (view->in_channels - 1) * view->in_step +
         (view->out_channels - 1) * view->out_step + 1;
}

vlx_weight_view vlx_stage_weights(vlx_stage *stage, const vlx_weight_view *device) {
  vlx_weight_view view = *device;
  view.data = VLX_STAGE_IN(stage, device->data, vlx_weight_extent(device));
  return view;
}
