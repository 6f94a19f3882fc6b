// Stages sets, segments, planes and lists of boxes.
#include "coords/cpu/ops.h"
#include "core/integer.h"
#include "runtime/fallback/stage.h"

static size_t cell_count(const vlx_coord_set *set) {
  return (size_t)(1 + set->dims) * set->rows.capacity;
}

static vlx_bounds bounds_of(const vlx_coord_set *set) {
  vlx_bounds bounds = {{0}, {0}};
  for (int32_t column = 0; column <= set->dims && set->rows.capacity > 0; column++) {
    const int32_t *cells = vlx_cpu_column(set, column);
    int32_t low = INT32_MAX;
    int32_t high = INT32_MIN;
    for (int32_t row = 0; row < set->rows.capacity; row++) {
      low = VLX_MIN(low, cells[row]);
      high = VLX_MAX(high, cells[row]);
    }
    bounds.low[column] = low;
    bounds.high[column] = high;
  }
  return bounds;
}

// A set's `state` is always the vendor's, or NULL: the CPU's is quick to find again.
vlx_coord_set vlx_stage_set(vlx_stage *stage, const vlx_coord_set *device) {
  vlx_coord_set set = *device;
  set.rows = vlx_stage_exact(stage, device->rows);
  set.cells = VLX_STAGE_IN(stage, device->cells, cell_count(device));
  set.caller_rows = VLX_STAGE_IN(stage, device->caller_rows, set.rows.capacity);
  vlx_bounds *bounds = vlx_stage_scratch(stage, sizeof *bounds);
  if (vlx_stage_ready(stage)) *bounds = bounds_of(&set);
  set.state = bounds;
  return set;
}

void vlx_stage_keep_set(vlx_stage *stage, const vlx_coord_set *made, vlx_coord_set *device) {
  device->rows = made->rows;
  device->cells = VLX_STAGE_KEEP(stage, made->cells, cell_count(made));
  device->caller_rows = VLX_STAGE_KEEP(stage, made->caller_rows, made->rows.capacity);
  device->state = NULL;
}

vlx_segments vlx_stage_segments(vlx_stage *stage, const vlx_segments *device, int32_t rows) {
  vlx_segments segments = *device;
  segments.starts = VLX_STAGE_IN(stage, device->starts, (size_t)rows + 1);
  segments.members = VLX_STAGE_IN(stage, device->members, device->capacity);
  segments.taps = VLX_STAGE_IN(stage, device->taps, device->capacity);
  segments.weights = VLX_STAGE_IN(stage, device->weights, device->capacity);
  return segments;
}

vlx_segments vlx_stage_give_segments(vlx_stage *stage, const vlx_segments *made, int32_t rows,
                                     unsigned where) {
  vlx_segments segments = *made;
  const size_t links = made->capacity;
  segments.starts =
      vlx_stage_give(stage, made->starts, ((size_t)rows + 1) * sizeof(int32_t), where);
  segments.members = vlx_stage_give(stage, made->members, links * sizeof(int32_t), where);
  segments.taps = vlx_stage_give(stage, made->taps, links * sizeof(int32_t), where);
  segments.weights = vlx_stage_give(stage, made->weights, links * sizeof(float), where);
  return segments;
}

static vlx_plane_axis stage_axis(vlx_stage *stage, vlx_plane_axis axis) {
  if (axis.classes == 0) return axis;
  axis.class_of = VLX_STAGE_IN(stage, axis.class_of, axis.size);
  axis.example = VLX_STAGE_IN(stage, axis.example, axis.classes);
  return axis;
}

// Also for a plane that has only its batch and axes yet.
vlx_plane vlx_stage_plane(vlx_stage *stage, const vlx_plane *device) {
  vlx_plane plane = *device;
  plane.y = stage_axis(stage, device->y);
  plane.x = stage_axis(stage, device->x);
  plane.rows = vlx_stage_exact(stage, device->rows);
  plane.row_of_cell = VLX_STAGE_IN(stage, device->row_of_cell, vlx_plane_cells(device));
  plane.cell_of_row = VLX_STAGE_IN(stage, device->cell_of_row, plane.rows.capacity);
  return plane;
}

void vlx_stage_keep_plane(vlx_stage *stage, const vlx_plane *made, vlx_plane *device) {
  device->rows = made->rows;
  device->row_of_cell = VLX_STAGE_KEEP(stage, made->row_of_cell, vlx_plane_cells(made));
  device->cell_of_row = VLX_STAGE_KEEP(stage, made->cell_of_row, made->rows.capacity);
}

vlx_box_list vlx_stage_list(vlx_stage *stage, const vlx_box_list *device) {
  vlx_box_list list = {.count = vlx_stage_exact(stage, device->count), .width = device->width};
  const size_t count = list.count.capacity;
  list.boxes = VLX_STAGE_IN(stage, device->boxes, count * list.width);
  list.scores = VLX_STAGE_IN(stage, device->scores, count);
  list.labels = VLX_STAGE_IN(stage, device->labels, count);
  return list;
}

void vlx_stage_keep_list(vlx_stage *stage, const vlx_box_list *made, vlx_box_list *device) {
  const size_t count = made->count.capacity;
  device->count = made->count;
  device->boxes = VLX_STAGE_KEEP(stage, made->boxes, count * made->width);
  device->scores = VLX_STAGE_KEEP(stage, made->scores, count);
  device->labels = VLX_STAGE_KEEP(stage, made->labels, count);
}
