#include "kernelmap/cpu/planes.h"

#include <string.h>

#include "coords/cpu/ops.h"
#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "kernelmap/cpu/ops.h"

enum { GRAIN_CELLS = 4096 };

// Turns `marks`, which are 1 for an active cell and 0 for any other, into the plane's rows.
static vlx_status number_cells(const vlx_queue *queue, int32_t *marks, vlx_plane *plane) {
  const vlx_plane shape = *plane;
  int32_t rows = vlx_background_rows(&shape);
  for (int32_t cell = 0; cell < vlx_plane_cells(&shape); cell++) rows += marks[cell];
  int32_t *cell_of_row = VLX_KEEP(queue->arena, int32_t, rows + 1);
  VLX_TRY(queue->arena->status);
  int32_t row = 0;
  for (; row < vlx_background_rows(&shape); row++)
    cell_of_row[row] = vlx_background_cell(&shape, row);
  for (int32_t line = 0, cell = 0; line < shape.batch * shape.y.size; line++) {
    const int32_t y = line % shape.y.size;
    for (int32_t x = 0; x < shape.x.size; x++, cell++) {
      const int32_t active = marks[cell];
      const int32_t background = vlx_background_row(&shape, y, x);
      marks[cell] = background + active * (row - background);
      cell_of_row[row] = cell;
      row += active;
    }
  }
  plane->rows = (vlx_count){.capacity = rows};
  plane->row_of_cell = marks;
  plane->cell_of_row = cell_of_row;
  return VLX_OK;
}

static vlx_status cover(const vlx_queue *queue, const vlx_coord_set *set, vlx_plane *plane) {
  int32_t *marks = VLX_KEEP(queue->arena, int32_t, vlx_plane_cells(plane));
  VLX_TRY(queue->arena->status);
  memset(marks, 0, vlx_plane_cells(plane) * sizeof *marks);
  for (int32_t row = 0; row < set->rows.capacity; row++) marks[vlx_cell_under(set, row, plane)] = 1;
  return number_cells(queue, marks, plane);
}

typedef struct folding {
  const vlx_coord_set *set;
  const vlx_plane *plane;
  const vlx_rows *in;
  const vlx_rows *out;
} folding;

// Each thread owns rows of the plane, since voxels above one another share cache lines there.
static void fold_some(void *job, vlx_range range) {
  const folding *self = job;
  const vlx_coord_set *set = self->set;
  const int64_t channels = self->in->channels;
  const int64_t depth = self->out->channels / channels;
  for (int64_t row = range.begin; row < range.end; row++) {
    memset(vlx_row_at(self->out, row), 0, self->out->channels * sizeof(float));
  }
  for (int32_t voxel = 0; voxel < set->rows.capacity; voxel++) {
    const int32_t row = self->plane->row_of_cell[vlx_cell_under(set, voxel, self->plane)];
    if (row < range.begin || row >= range.end) continue;
    const float *from = vlx_row_at(self->in, voxel);
    float *to = vlx_row_at(self->out, row) + (set->dims == 3 ? vlx_cpu_column(set, 1)[voxel] : 0);
    for (int64_t c = 0; c < channels; c++) to[c * depth] = from[c];
  }
}

static vlx_status fold(const vlx_queue *queue, const vlx_coord_set *set, const vlx_plane *plane,
                       const vlx_rows *in, const vlx_rows *out) {
  folding job = {set, plane, in, out};
  const int64_t grain = vlx_ceil_div(plane->rows.capacity, vlx_context_threads(queue->context));
  vlx_parallel_for(queue->context, plane->rows.capacity, grain, fold_some, &job);
  return VLX_OK;
}

// [taps][size]: vlx_window_source() of every position. NULL if the arena fails.
static const int32_t *tabulate(const vlx_queue *queue, vlx_window_axis axis, int32_t size) {
  int32_t *sources = VLX_SCRATCH(queue->arena, int32_t, (size_t)axis.taps * size);
  for (int32_t tap = 0; sources && tap < axis.taps; tap++) {
    for (int32_t at = 0; at < size; at++)
      sources[tap * size + at] = vlx_window_source(axis, at, tap);
  }
  return sources;
}

typedef struct windowing {
  const vlx_plane *in;
  const vlx_plane *out;
  const vlx_window *window;
  const int32_t *source_y;
  const int32_t *source_x;
  int32_t *marks;
  vlx_pair_list *lists;
  int32_t *pairs;
  const int64_t
      *room_starts;  // [taps + 1]: in `pairs`, for input rows and then as many output rows.
} windowing;

static vlx_status start_windowing(const vlx_queue *queue, const vlx_window *window,
                                  const vlx_plane *out, windowing *self) {
  *self = (windowing){.out = out, .window = window};
  self->source_y = tabulate(queue, window->y, out->y.size);
  self->source_x = tabulate(queue, window->x, out->x.size);
  return queue->arena->status;
}

static void mark_lines(void *job, vlx_range range) {
  const windowing *self = job;
  const vlx_plane *in = self->in;
  const int32_t height = self->out->y.size;
  const int32_t width = self->out->x.size;
  const int32_t first_active = vlx_background_rows(in);
  for (int64_t line = range.begin; line < range.end; line++) {
    int32_t *restrict marks = self->marks + line * width;
    for (int64_t tap_y = 0; tap_y < self->window->y.taps; tap_y++) {
      const int32_t y = self->source_y[tap_y * height + line % height];
      if (y < 0) continue;
      const int32_t *rows = in->row_of_cell + (line / height * in->y.size + y) * in->x.size;
      for (int64_t tap_x = 0; tap_x < self->window->x.taps; tap_x++) {
        const int32_t *sources = self->source_x + tap_x * width;
        for (int32_t x = 0; x < width; x++) {
          if (sources[x] >= 0) marks[x] |= rows[sources[x]] >= first_active;
        }
      }
    }
  }
}

static vlx_status spread(const vlx_queue *queue, const vlx_plane *const *sources, int32_t count,
                         const vlx_window *window, bool everywhere, vlx_plane *plane) {
  int32_t *marks = VLX_KEEP(queue->arena, int32_t, vlx_plane_cells(plane));
  windowing self;
  VLX_TRY(start_windowing(queue, window, plane, &self));
  self.marks = marks;
  for (int32_t cell = 0; cell < vlx_plane_cells(plane); cell++) marks[cell] = everywhere;
  for (int32_t i = 0; i < count && !everywhere; i++) {
    self.in = sources[i];
    vlx_parallel_for(queue->context, (int64_t)plane->batch * plane->y.size,
                     vlx_ceil_div(GRAIN_CELLS, plane->x.size), mark_lines, &self);
  }
  return number_cells(queue, marks, plane);
}

static void pair_tap(void *job, vlx_range range) {
  const windowing *self = job;
  const vlx_plane in = *self->in;
  const vlx_plane out = *self->out;
  const int32_t *source_y = self->source_y + range.index / self->window->x.taps * out.y.size;
  const int32_t *source_x = self->source_x + range.index % self->window->x.taps * out.x.size;
  const int64_t *room = self->room_starts + range.index;
  int32_t *in_rows = self->pairs + room[0];
  int32_t *out_rows = in_rows + (room[1] - room[0]) / 2;
  int32_t count = 0;
  int32_t line_start = -out.x.size;
  int32_t y = 0;
  const int32_t *line_rows = in.row_of_cell;
  for (int32_t row = 0; row < out.rows.capacity; row++) {
    const int32_t cell = out.cell_of_row[row];
    if (cell < line_start || cell - line_start >= out.x.size) {
      const int32_t line = cell / out.x.size;
      line_start = line * out.x.size;
      y = source_y[line % out.y.size];
      line_rows =
          in.row_of_cell + (int64_t)(line / out.y.size * in.y.size + VLX_MAX(y, 0)) * in.x.size;
    }
    const int32_t x = source_x[cell - line_start];
    if (y < 0 || x < 0) continue;
    // A background row's example cell may be active in this frame, so its sources go by class.
    in_rows[count] = row < vlx_background_rows(&out) ? vlx_background_row(&in, y, x) : line_rows[x];
    out_rows[count] = row;
    count += in_rows[count] >= 0;
  }
  self->lists[range.index] = (vlx_pair_list){count, in_rows, out_rows};
}

static int64_t count_sources(const int32_t *sources, int32_t size) {
  int64_t count = 0;
  for (int32_t at = 0; at < size; at++) count += sources[at] >= 0;
  return count;
}

static vlx_status pair(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                       const vlx_window *window, vlx_pairing *pairing) {
  vlx_pair_list *lists = VLX_KEEP(queue->arena, vlx_pair_list, pairing->taps);
  int64_t *room_starts = VLX_SCRATCH(queue->arena, int64_t, pairing->taps + 1);
  windowing self;
  VLX_TRY(start_windowing(queue, window, out, &self));
  // A tap of a transposed convolution serves only one cell in stride^2.
  room_starts[0] = 0;
  for (int64_t tap = 0; tap < pairing->taps; tap++) {
    const int64_t cells =
        count_sources(self.source_y + tap / window->x.taps * out->y.size, out->y.size) *
        count_sources(self.source_x + tap % window->x.taps * out->x.size, out->x.size);
    room_starts[tap + 1] =
        room_starts[tap] + 2 * VLX_MIN((out->batch + 1) * cells, out->rows.capacity);
  }
  self.pairs = VLX_KEEP(queue->arena, int32_t, room_starts[pairing->taps]);
  VLX_TRY(queue->arena->status);
  self.in = in;
  self.room_starts = room_starts;
  pairing->state = self.lists = lists;
  vlx_parallel_for(queue->context, pairing->taps, 1, pair_tap, &self);
  return VLX_OK;
}

static vlx_status align(const vlx_queue *queue, const vlx_plane *in, const vlx_plane *out,
                        int32_t *order) {
  (void)queue;
  for (int32_t row = 0; row < out->rows.capacity; row++) order[row] = vlx_aligned_row(in, out, row);
  return VLX_OK;
}

static vlx_status list_nonzero(const vlx_queue *queue, const vlx_plane *plane, const vlx_rows *in,
                               int32_t *coords, int32_t *order, vlx_count *count) {
  bool *nonzero = VLX_SCRATCH(queue->arena, bool, plane->rows.capacity);
  VLX_TRY(queue->arena->status);
  for (int32_t row = 0; row < plane->rows.capacity; row++) {
    const float *values = vlx_row_at(in, row);
    int32_t c = 0;
    while (c < in->channels && values[c] == 0) c++;
    nonzero[row] = c < in->channels;
  }
  *count = (vlx_count){0};
  for (int32_t cell = 0; cell < vlx_plane_cells(plane); cell++) {
    const int32_t row = plane->row_of_cell[cell];
    if (row < 0 || !nonzero[row]) continue;
    order[count->capacity] = row;
    vlx_plane_coords(plane, cell, coords + (size_t)3 * count->capacity++);
  }
  return VLX_OK;
}

const vlx_plane_ops vlx_cpu_plane_ops = {
    .cover = cover,
    .fold = fold,
    .spread = spread,
    .pair = pair,
    .align = align,
    .list_nonzero = list_nonzero,
};
