// The primitives for dense 2D tensors, which are kept as rows like any other.
//
// Most cells of a bird's-eye view are background: no voxel is within their receptive field. Such a
// cell's value depends only on how the borders cut that field, which is the same for every cell in
// a class of lines and a class of columns. So a plane has one row for each pair of classes, then
// one for each active cell, and convolution computes them all alike. The result has the bits of
// computing every cell.
#ifndef VOXLACE_BACKEND_PLANES_H
#define VOXLACE_BACKEND_PLANES_H

#include "voxlace/backend/features.h"

typedef struct vlx_plane_axis {
  int32_t size;
  int32_t classes;          // 0 if the background is zero, and has no rows.
  const int32_t *class_of;  // [size]
  const int32_t *example;   // [classes]: a position of that class.
} vlx_plane_axis;

typedef struct vlx_plane {
  int32_t batch;
  vlx_plane_axis y;
  vlx_plane_axis x;
  vlx_count rows;
  const int32_t *row_of_cell;  // [batch, height, width]; -1 for zeros.
  const int32_t *cell_of_row;  // [rows]; for a background row, a cell of its classes.
} vlx_plane;

VLX_SHARED int32_t vlx_plane_cells(const vlx_plane *plane) {
  return plane->batch * plane->y.size * plane->x.size;
}

// Writes (batch, y, x).
VLX_SHARED void vlx_plane_coords(const vlx_plane *plane, int32_t cell, int32_t *coords) {
  coords[0] = cell / plane->x.size / plane->y.size;
  coords[1] = cell / plane->x.size % plane->y.size;
  coords[2] = cell % plane->x.size;
}

VLX_SHARED int32_t vlx_background_rows(const vlx_plane *plane) {
  return plane->y.classes * plane->x.classes;
}

VLX_SHARED int32_t vlx_background_row(const vlx_plane *plane, int32_t y, int32_t x) {
  return plane->x.classes ? plane->y.class_of[y] * plane->x.classes + plane->x.class_of[x] : -1;
}

// The cell that stands for a background row.
VLX_SHARED int32_t vlx_background_cell(const vlx_plane *plane, int32_t row) {
  return plane->y.example[row / plane->x.classes] * plane->x.size +
         plane->x.example[row % plane->x.classes];
}

// The cell under a row of `set`, whose last two axes are (y, x).
VLX_SHARED int32_t vlx_cell_under(const vlx_coord_set *set, int64_t row, const vlx_plane *plane) {
  const int32_t *y = set->cells + (int64_t)(set->dims - 1) * set->rows.capacity + row;
  return (set->cells[row] * plane->y.size + *y) * plane->x.size + y[set->rows.capacity];
}

// The row of `in` that has the cell of a row of `out`, which was spread from it by one cell.
VLX_SHARED int32_t vlx_aligned_row(const vlx_plane *in, const vlx_plane *out, int32_t row) {
  const int32_t cell = out->cell_of_row[row];
  if (row >= vlx_background_rows(out)) return in->row_of_cell[cell];
  return vlx_background_row(in, cell / out->x.size, cell % out->x.size);
}

// One axis of a dense convolution.
typedef struct vlx_window_axis {
  int32_t in_size;
  int32_t taps;
  int32_t stride;
  int32_t dilation;
  int32_t padding;
  int32_t transposed;
} vlx_window_axis;

typedef struct vlx_window {
  vlx_window_axis y;
  vlx_window_axis x;
} vlx_window;

// The input position that `tap` brings to `position`, or -1.
VLX_SHARED int32_t vlx_window_source(vlx_window_axis axis, int32_t position, int32_t tap) {
  const int64_t offset = (int64_t)tap * axis.dilation - axis.padding;
  int64_t source = (int64_t)position * axis.stride + offset;
  if (axis.transposed) {
    source = (position - offset) % axis.stride == 0 ? (position - offset) / axis.stride : -1;
  }
  return source >= 0 && source < axis.in_size ? (int32_t)source : -1;
}

// A primitive that makes a plane is given its batch and axes, and fills in the rest.
typedef struct vlx_plane_ops {
  // Active where `set`, whose last two axes are (y, x), has a row.
  vlx_status (*cover)(const vlx_queue *queue, const vlx_coord_set *set, vlx_plane *plane);
  // Fills `out`, the rows of a plane that covers `set`. A third axis goes into the channels.
  vlx_status (*fold)(const vlx_queue *queue, const vlx_coord_set *set, const vlx_plane *plane,
                     const vlx_rows *in, const vlx_rows *out);
  // Active where `window` reaches an active cell of any of `sources` [count], or `everywhere`.
  vlx_status (*spread)(const vlx_queue *queue, const vlx_plane *const *sources, int32_t count,
                       const vlx_window *window, bool everywhere, vlx_plane *plane);
  // For an `out` that was spread from `in`. Given all of the pairing but its state.
  vlx_status (*pair)(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                     const vlx_window *window, vlx_pairing *pairing);
  // For an `out` that was spread from `in` by a window of one cell: writes `order` [out->rows].
  vlx_status (*align)(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                      int32_t *order);
  // Lists the cells in which some channel is not zero, ascending: as `coords` [cells, 3], and
  // their rows as `order` [cells].
  vlx_status (*list_nonzero)(const vlx_queue *queue, const vlx_plane *plane, const vlx_rows *in,
                             int32_t *coords, int32_t *order, vlx_count *count);
} vlx_plane_ops;

#endif
