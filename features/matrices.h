// Short forms of the pointwise primitives, and of the views that they take.
#ifndef VOXLACE_FEATURES_MATRICES_H
#define VOXLACE_FEATURES_MATRICES_H

#include "core/arena.h"
#include "voxlace/backend/pointwise.h"

static inline vlx_count vlx_exactly(int32_t rows) { return (vlx_count){.capacity = rows}; }

static inline vlx_rows vlx_packed_rows(const float *data, int32_t channels) {
  return (vlx_rows){(float *)data, channels, channels, .order = NULL};
}

// One row, as every row of an input.
static inline vlx_rows vlx_repeated_row(const float *data, int32_t channels) {
  return (vlx_rows){(float *)data, channels, 0, .order = NULL};
}

static inline vlx_rows vlx_in_order(vlx_rows rows, const int32_t *order) {
  rows.order = order;
  return rows;
}

static inline vlx_rows vlx_columns_of(vlx_rows rows, int32_t first, int32_t count) {
  if (rows.data) rows.data += first >> rows.halved;
  rows.channels = count;
  return rows;
}

// The arena's status tells of a failure.
static inline vlx_rows vlx_scratch_rows(const vlx_queue *queue, vlx_count rows, int32_t channels) {
  return vlx_packed_rows(VLX_SCRATCH(queue->arena, float, (size_t)rows.capacity *channels),
                         channels);
}

// Moves a view of the host's to the device, as scratch.
vlx_status vlx_upload_rows(const vlx_queue *queue, int32_t rows, vlx_rows *view);

// Copies, gathers or scatters.
vlx_status vlx_copy_rows(const vlx_queue *queue, vlx_count rows, vlx_rows from, vlx_rows to);

// For a function of one or two matrices, and at most one constant.
vlx_status vlx_map_elements(const vlx_queue *queue, vlx_element_function function, float constant,
                            vlx_count rows, vlx_rows a, vlx_rows b, vlx_rows out);
vlx_status vlx_fill_rows(const vlx_queue *queue, float value, vlx_count rows, vlx_rows out);

// Writes `sums` [channels].
vlx_status vlx_sum_columns(const vlx_queue *queue, vlx_count rows, vlx_rows in, float *sums);

// Waits for the sum of all elements or, with `squares`, of their squares.
vlx_status vlx_sum_elements(const vlx_queue *queue, vlx_count rows, vlx_rows in, bool squares,
                            double *sum);

// Arrays [count], as the widest matrices that they fill.
void vlx_array_as_rows(int64_t count, vlx_count *rows, int32_t *channels);

#endif
