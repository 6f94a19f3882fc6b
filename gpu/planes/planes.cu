// A plane's active cells are marked, and a scan of the marks numbers them in the order of the
// cells.
#include "gpu/conv/pairing.h"
#include "gpu/launch.cuh"
#include "gpu/ops.h"
#include "gpu/sort.h"

// A mark for each cell, and a 0 after them. The scan turns them into places: a cell was marked if
// the next place differs, and the last place is their number.
static vlx_status take_marks(const vlx_queue *queue, const vlx_plane *plane, int32_t **marks) {
  *marks = VLX_SCRATCH(queue->arena, int32_t, vlx_plane_cells(plane) + 1);
  return queue->arena->status;
}

static vlx_gpu_shape thread_per_mark(const vlx_plane *plane) {
  return vlx_gpu_threads(vlx_plane_cells(plane) + 1);
}

static vlx_status place_marks(const vlx_queue *queue, const vlx_plane *plane, int32_t *marks,
                              vlx_count *marked) {
  const int32_t cells = vlx_plane_cells(plane);
  VLX_TRY(vlx_gpu_scan(queue, marks, marks, cells + 1));
  return vlx_gpu_count(queue, marks + cells, cells, marked);
}

// After an overflow, the cells that found no room stand for zeros.
static __global__ void write_rows(vlx_plane plane, const int32_t *places, vlx_count active,
                                  int32_t *row_of_cell, int32_t *cell_of_row, int32_t *rows) {
  const int32_t cell = (int32_t)vlx_gpu_thread();
  const int32_t background = vlx_background_rows(&plane);
  if (cell == 0) *rows = background + vlx_gpu_rows(active);
  if (cell < background) cell_of_row[cell] = vlx_background_cell(&plane, cell);
  if (cell >= vlx_plane_cells(&plane)) return;
  int32_t at[3];
  vlx_plane_coords(&plane, cell, at);
  const int32_t place = places[cell];
  if (place == places[cell + 1]) {
    row_of_cell[cell] = vlx_background_row(&plane, at[1], at[2]);
  } else if (place < active.capacity) {
    row_of_cell[cell] = background + place;
    cell_of_row[background + place] = cell;
  } else {
    row_of_cell[cell] = -1;
  }
}

static vlx_status number_cells(const vlx_queue *queue, int32_t *marks, vlx_plane *plane) {
  vlx_count active;
  VLX_TRY(place_marks(queue, plane, marks, &active));
  const int32_t capacity = vlx_background_rows(plane) + active.capacity;
  int32_t *row_of_cell = VLX_KEEP(queue->arena, int32_t, vlx_plane_cells(plane));
  int32_t *cell_of_row = VLX_KEEP(queue->arena, int32_t, capacity);
  int32_t *rows = VLX_KEEP(queue->arena, int32_t, 1);
  VLX_TRY(queue->arena->status);
  plane->rows = {capacity, active.actual ? rows : NULL};
  plane->row_of_cell = row_of_cell;
  plane->cell_of_row = cell_of_row;
  return vlx_gpu_launch(queue, write_rows, thread_per_mark(plane), *plane, marks, active,
                        row_of_cell, cell_of_row, rows);
}

static __global__ void mark_under(vlx_coord_set set, vlx_plane plane, int32_t *marks) {
  const int64_t row = vlx_gpu_thread();
  if (row < vlx_gpu_rows(set.rows)) marks[vlx_cell_under(&set, row, &plane)] = 1;
}

static vlx_status cover(const vlx_queue *queue, const vlx_coord_set *set, vlx_plane *plane) {
  int32_t *marks = NULL;
  VLX_TRY(take_marks(queue, plane, &marks));
  VLX_TRY(vlx_gpu_fill(queue, marks, 0, (vlx_plane_cells(plane) + 1) * sizeof *marks));
  VLX_TRY(
      vlx_gpu_launch(queue, mark_under, vlx_gpu_threads(set->rows.capacity), *set, *plane, marks));
  return number_cells(queue, marks, plane);
}

static __global__ void clear_rows(vlx_count rows, vlx_rows out) {
  const int64_t row = vlx_gpu_thread() / out.channels;
  if (row < vlx_gpu_rows(rows)) vlx_row_at(&out, row)[vlx_gpu_thread() % out.channels] = 0;
}

static __global__ void fold_voxels(vlx_coord_set set, vlx_plane plane, vlx_rows in, vlx_rows out) {
  const int64_t voxel = vlx_gpu_thread() / in.channels;
  const int64_t channel = vlx_gpu_thread() % in.channels;
  if (voxel >= vlx_gpu_rows(set.rows)) return;
  const int32_t row = plane.row_of_cell[vlx_cell_under(&set, voxel, &plane)];
  if (row < 0) return;
  const int32_t level = set.dims == 3 ? set.cells[set.rows.capacity + voxel] : 0;
  const int32_t depth = out.channels / in.channels;
  vlx_row_at(&out, row)[channel * depth + level] = vlx_row_at(&in, voxel)[channel];
}

static vlx_status fold(const vlx_queue *queue, const vlx_coord_set *set, const vlx_plane *plane,
                       const vlx_rows *in, const vlx_rows *out) {
  VLX_TRY(vlx_gpu_launch(queue, clear_rows,
                         vlx_gpu_threads((int64_t)plane->rows.capacity * out->channels),
                         plane->rows, *out));
  return vlx_gpu_launch(queue, fold_voxels,
                        vlx_gpu_threads((int64_t)set->rows.capacity * in->channels), *set, *plane,
                        *in, *out);
}

// The row of `in` at (y, x) of a scan.
static __device__ int32_t row_at(const vlx_plane &in, int32_t batch, int32_t y, int32_t x) {
  return in.row_of_cell[(batch * in.y.size + y) * in.x.size + x];
}

static __device__ bool reaches_active(const vlx_plane &in, const vlx_window &window,
                                      const int32_t *at) {
  bool reached = false;
  for (int32_t tap_y = 0; tap_y < window.y.taps && !reached; tap_y++) {
    const int32_t y = vlx_window_source(window.y, at[1], tap_y);
    for (int32_t tap_x = 0; y >= 0 && tap_x < window.x.taps; tap_x++) {
      const int32_t x = vlx_window_source(window.x, at[2], tap_x);
      reached |= x >= 0 && row_at(in, at[0], y, x) >= vlx_background_rows(&in);
    }
  }
  return reached;
}

// The `first` source writes every mark, and the others add to them.
static __global__ void mark_reached(vlx_plane in, vlx_plane out, vlx_window window, bool everywhere,
                                    bool first, int32_t *marks) {
  const int32_t cell = (int32_t)vlx_gpu_thread();
  const int32_t cells = vlx_plane_cells(&out);
  if (cell > cells) return;
  int32_t at[3];
  vlx_plane_coords(&out, cell, at);
  const bool active = cell < cells && (everywhere || reaches_active(in, window, at));
  if (first || active) marks[cell] = active;
}

static vlx_status spread(const vlx_queue *queue, const vlx_plane *const *sources, int32_t count,
                         const vlx_window *window, bool everywhere, vlx_plane *plane) {
  int32_t *marks = NULL;
  VLX_TRY(take_marks(queue, plane, &marks));
  for (int32_t i = 0; i < (everywhere ? 1 : count); i++) {
    VLX_TRY(vlx_gpu_launch(queue, mark_reached, thread_per_mark(plane), *sources[i], *plane,
                           *window, everywhere, i == 0, marks));
  }
  return number_cells(queue, marks, plane);
}

static __global__ void pair_rows(vlx_plane in, vlx_plane out, vlx_window window, int32_t *table) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(out.rows)) return;
  int32_t at[3];
  vlx_plane_coords(&out, out.cell_of_row[row], at);
  // A background row's example cell may be active in this frame, so its sources go by class.
  const bool by_class = row < vlx_background_rows(&out);
  int64_t entry = row;
  for (int32_t tap_y = 0; tap_y < window.y.taps; tap_y++) {
    const int32_t y = vlx_window_source(window.y, at[1], tap_y);
    for (int32_t tap_x = 0; tap_x < window.x.taps; tap_x++, entry += out.rows.capacity) {
      const int32_t x = vlx_window_source(window.x, at[2], tap_x);
      int32_t source = -1;
      if (y >= 0 && x >= 0)
        source = by_class ? vlx_background_row(&in, y, x) : row_at(in, at[0], y, x);
      table[entry] = source;
    }
  }
}

static vlx_status pair(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                       const vlx_window *window, vlx_pairing *pairing) {
  int32_t *table = VLX_KEEP(queue->arena, int32_t, (size_t)pairing->taps * out->rows.capacity);
  VLX_TRY(queue->arena->status);
  pairing->table = table;
  VLX_TRY(vlx_gpu_launch(queue, pair_rows, vlx_gpu_threads(out->rows.capacity), *in, *out, *window,
                         table));
  return vlx_gpu_pairing_finish(queue, pairing);
}

static __global__ void align_rows(vlx_plane in, vlx_plane out, int32_t *order) {
  const int64_t row = vlx_gpu_thread();
  if (row < vlx_gpu_rows(out.rows)) order[row] = vlx_aligned_row(&in, &out, (int32_t)row);
}

static vlx_status align(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                        int32_t *order) {
  return vlx_gpu_launch(queue, align_rows, vlx_gpu_threads(out->rows.capacity), *in, *out, order);
}

static __global__ void mark_nonzero(vlx_plane plane, vlx_rows in, int32_t *marks) {
  const int64_t cell = vlx_gpu_thread();
  const int32_t cells = vlx_plane_cells(&plane);
  if (cell > cells) return;
  const int32_t row = cell < cells ? plane.row_of_cell[cell] : -1;
  const float *values = row < 0 ? NULL : vlx_row_at(&in, row);
  bool nonzero = false;
  for (int32_t c = 0; values && c < in.channels && !nonzero; c++) nonzero = values[c] != 0;
  marks[cell] = nonzero;
}

static __global__ void list_marked(vlx_plane plane, const int32_t *places, int32_t *coords,
                                   int32_t *order) {
  const int64_t cell = vlx_gpu_thread();
  if (cell >= vlx_plane_cells(&plane) || places[cell] == places[cell + 1]) return;
  order[places[cell]] = plane.row_of_cell[cell];
  vlx_plane_coords(&plane, (int32_t)cell, coords + (int64_t)3 * places[cell]);
}

static vlx_status list_nonzero(const vlx_queue *queue, const vlx_plane *plane, const vlx_rows *in,
                               int32_t *coords, int32_t *order, vlx_count *count) {
  int32_t *marks = NULL;
  VLX_TRY(take_marks(queue, plane, &marks));
  VLX_TRY(vlx_gpu_launch(queue, mark_nonzero, thread_per_mark(plane), *plane, *in, marks));
  VLX_TRY(place_marks(queue, plane, marks, count));
  return vlx_gpu_launch(queue, list_marked, thread_per_mark(plane), *plane, marks, coords, order);
}

const vlx_plane_ops vlx_gpu_plane_ops = {cover, fold, spread, pair, align, list_nonzero};
