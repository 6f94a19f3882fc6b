#include "coords/cpu/sweep.h"

#include <string.h>

#include "coords/cpu/radix.h"
#include "coords/cpu/sort.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

// Takes the axis from the derivation, if that moves it. Returns false if it is no range.
static bool adopt(const vlx_derivation *derivation, int32_t dims, int32_t axis, vlx_sweep_axis *out,
                  bool *moved, int32_t *varying) {
  const vlx_axis_step step = derivation->axes[axis];
  const int64_t *offsets = derivation->offsets + axis;
  const int64_t first = offsets[0];
  const int64_t last = offsets[(int64_t)(derivation->offset_count - 1) * dims];
  const int64_t slope = (last > first) - (last < first);
  for (int64_t i = 0; i < derivation->offset_count; i++) {
    if (offsets[i * dims] != first + slope * i) return false;
  }
  if (step.multiplier == 1 && step.divisor == 1 && step.limit == 0 && first == 0 && last == 0)
    return true;
  if (*moved || derivation->rounds_down || (step.divisor & (step.divisor - 1)) != 0) return false;
  *moved = true;
  *varying += slope != 0;
  *out = (vlx_sweep_axis){.multiplier = step.multiplier,
                          .first = VLX_MIN(first, last),
                          .last = VLX_MAX(first, last),
                          .shift = __builtin_ctzll(step.divisor),
                          .low = step.limit ? 0 : INT64_MIN,
                          .high = step.limit ? step.limit - 1 : INT64_MAX};
  return true;
}

static int64_t first_reached(const vlx_sweep_axis *axis, int64_t cell) {
  const int64_t first = -(-(cell * axis->multiplier + axis->first) >> axis->shift);
  return VLX_MAX(first, axis->low);
}

static int64_t last_reached(const vlx_sweep_axis *axis, int64_t cell) {
  const int64_t last = (cell * axis->multiplier + axis->last) >> axis->shift;
  return VLX_MIN(last, axis->high);
}

bool vlx_sweep_plan(const vlx_coord_set *source, const vlx_derivation *derivations, int32_t count,
                    vlx_sweep *sweep) {
  bool moved[VLX_MAX_DIMS] = {false};
  for (int32_t axis = 0; axis < source->dims; axis++) {
    sweep->axes[axis] = (vlx_sweep_axis){.multiplier = 1, .low = INT64_MIN, .high = INT64_MAX};
  }
  for (int32_t i = 0; i < count; i++) {
    int32_t varying = 0;
    for (int32_t axis = 0; axis < source->dims; axis++) {
      if (!adopt(&derivations[i], source->dims, axis, &sweep->axes[axis], &moved[axis], &varying))
        return false;
    }
    if (varying > 1) return false;
  }
  const vlx_bounds *bounds = source->state;
  int32_t used = 0;
  for (int32_t column = source->dims; column > 0; column--) {
    vlx_sweep_axis *axis = &sweep->axes[column - 1];
    axis->low = first_reached(axis, bounds->low[column]);
    axis->high = last_reached(axis, bounds->high[column]);
    if (axis->low > axis->high || !vlx_fits_int32(axis->low) || !vlx_fits_int32(axis->high))
      return false;
    const int64_t extent =
        VLX_MAX(axis->high - axis->low, (int64_t)bounds->high[column] - bounds->low[column]);
    axis->source = (vlx_bit_field){bounds->low[column], used, vlx_bit_width(extent)};
    used += axis->source.width;
  }
  sweep->batch =
      (vlx_bit_field){bounds->low[0], used, vlx_bit_width(bounds->high[0] - bounds->low[0])};
  return used + sweep->batch.width < 64;
}

enum { PIECE_ROWS = 1 << 14, MIN_PIECE_ROWS = 1 << 11 };

// A slab is the rows that share their batch index and first axis. A piece is a run of the result's
// slabs, and one thread takes it through every axis, from the source rows that reach it.
typedef struct piece {
  _Alignas(VLX_ALIGNMENT) uint64_t first_item;  // The least that belongs to it.
  int32_t first_row;                            // Of the source, and later of the result.
  int32_t count;
  uint64_t *items;
  uint64_t *room;  // For the next axis: twice its worst case.
} piece;

typedef struct sweeping {
  const vlx_coord_loops *loops;
  const vlx_sweep *sweep;
  const vlx_coord_set *source;
  int32_t piece_count;
  piece *pieces;  // And one more, for its `first_item`.
  int32_t axis;
  int64_t most;  // Cells that one cell can reach on that axis.
  int32_t rows;
  int32_t *cells;
} sweeping;

// The least item of the first or the last slab that a source row reaches.
static uint64_t slab_reached(const sweeping *self, int32_t row, bool last) {
  const vlx_sweep_axis *axis = &self->sweep->axes[0];
  const vlx_bit_field batch = self->sweep->batch;
  const int64_t cell = vlx_cpu_column(self->source, 1)[row];
  const int64_t reached = last ? last_reached(axis, cell) : first_reached(axis, cell);
  const int64_t inside = VLX_MIN(VLX_MAX(reached, axis->low), axis->high);
  return (uint64_t)(self->source->cells[row] - batch.low) << batch.shift |
         (uint64_t)(inside - axis->low) << axis->source.shift;
}

static int32_t count_rows_before(const sweeping *self, uint64_t item, bool by_last) {
  int32_t low = 0;
  for (int32_t high = self->source->rows.capacity; low < high;) {
    const int32_t middle = low + (high - low) / 2;
    if (slab_reached(self, middle, by_last) < item) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void cut_pieces(const sweeping *self) {
  const int64_t rows = self->source->rows.capacity;
  self->pieces[self->piece_count].first_item = UINT64_MAX;
  for (int32_t i = self->piece_count - 1; i >= 0; i--) {
    piece *each = &self->pieces[i];
    each->first_item = i ? slab_reached(self, (int32_t)(rows * i / self->piece_count), false) : 0;
    each->first_row = count_rows_before(self, each->first_item, true);
    const int32_t end = count_rows_before(self, each[1].first_item, false);
    each->count = each->first_item == each[1].first_item ? 0 : VLX_MAX(0, end - each->first_row);
  }
}

static void pack_rows(const sweeping *self, piece *mine) {
  memset(mine->items, 0, mine->count * sizeof *mine->items);
  for (int32_t column = 0; column <= self->source->dims; column++) {
    const vlx_bit_field field = column ? self->sweep->axes[column - 1].source : self->sweep->batch;
    if (field.width)
      self->loops->pack(vlx_cpu_column(self->source, column) + mine->first_row, field, mine->count,
                        mine->items);
  }
}

// Writes `most` items for each, and keeps as many as are new: a branch on that would be a coin
// toss.
VLX_ALWAYS_INLINE int32_t expand_items(vlx_sweep_axis axis, const piece *mine, int64_t most) {
  const int32_t shift = axis.source.shift;
  const uint64_t field = ((UINT64_C(1) << axis.source.width) - 1) << shift;
  const uint64_t *items = mine->items;
  const int64_t count = mine->count;
  uint64_t *out = mine->room;
  uint64_t line_before = UINT64_MAX;
  int64_t end_before = 0;
  int64_t size = 0;
  for (int64_t i = 0; i < count; i++) {
    const uint64_t line = items[i] & ~field;
    const int64_t cell = (int64_t)((items[i] & field) >> shift) + axis.source.low;
    const int64_t repeated = end_before & -(int64_t)(line == line_before);
    const int64_t first = VLX_MAX(first_reached(&axis, cell) - axis.low, repeated);
    const int64_t end = last_reached(&axis, cell) - axis.low + 1;
    for (int64_t k = 0; k < most; k++) out[size + k] = line + ((uint64_t)(first + k) << shift);
    size += VLX_MAX(end - first, 0);
    line_before = line;
    end_before = end;
  }
  return (int32_t)size;
}

// Drops the slabs that belong to the pieces on either side.
static void trim(piece *mine) {
  for (; mine->count > 0 && mine->items[0] < mine->first_item; mine->count--) mine->items++;
  while (mine->count > 0 && mine->items[mine->count - 1] >= mine[1].first_item) mine->count--;
}

static void sweep_piece(void *job, vlx_range range) {
  const sweeping *self = job;
  piece *mine = &self->pieces[range.index];
  const vlx_sweep_axis *axis = &self->sweep->axes[self->axis];
  const vlx_bit_field batch = self->sweep->batch;
  if (self->axis == self->source->dims - 1) pack_rows(self, mine);
  mine->count = self->most == 1   ? expand_items(*axis, mine, 1)
                : self->most == 2 ? expand_items(*axis, mine, 2)
                                  : expand_items(*axis, mine, self->most);
  const int32_t high_bit = self->axis == 0 && batch.width
                               ? batch.shift + batch.width
                               : axis->source.shift + vlx_bit_width(axis->high - axis->low);
  mine->items = vlx_radix_sort_alone(mine->room, mine->room + mine->count, mine->count,
                                     axis->source.shift, high_bit);
  if (self->axis == 0) trim(mine);
}

// Gives each piece `room` for so many times its items, in one block.
static vlx_status make_room(const vlx_queue *queue, const sweeping *self, int64_t factor,
                            uint64_t **block) {
  int64_t total = 0;
  for (int32_t i = 0; i < self->piece_count; i++) total += self->pieces[i].count * factor;
  if (total / 2 > INT32_MAX)
    return VLX_FAIL(VLX_ERROR_RANGE, "the reached rows pass the limit of %d", VLX_MAX_ROWS);
  uint64_t *room = *block = VLX_SCRATCH(queue->arena, uint64_t, total);
  VLX_TRY(queue->arena->status);
  for (int32_t i = 0; i < self->piece_count; room += self->pieces[i++].count * factor)
    self->pieces[i].room = room;
  return VLX_OK;
}

static void unpack_piece(void *job, vlx_range range) {
  const sweeping *self = job;
  const piece *mine = &self->pieces[range.index];
  for (int32_t column = 0; column <= self->source->dims; column++) {
    vlx_bit_field field = column ? self->sweep->axes[column - 1].source : self->sweep->batch;
    if (column) field.low = (int32_t)self->sweep->axes[column - 1].low;
    self->loops->unpack(mine->items, field, mine->count,
                        self->cells + (size_t)column * self->rows + mine->first_row);
  }
}

static vlx_status keep(const vlx_queue *queue, sweeping *self, vlx_coord_set *set) {
  for (int32_t i = 0; i < self->piece_count; self->rows += self->pieces[i++].count)
    self->pieces[i].first_row = self->rows;
  if (self->rows > VLX_MAX_ROWS)
    return VLX_FAIL(VLX_ERROR_RANGE, "the reached rows pass the limit of %d", VLX_MAX_ROWS);
  self->cells = VLX_KEEP(queue->arena, int32_t, (size_t)(1 + set->dims) * self->rows);
  vlx_bounds *bounds = VLX_KEEP(queue->arena, vlx_bounds, 1);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, self->piece_count, 1, unpack_piece, self);
  // The bounds are not tight where the outermost rows reached nothing.
  *bounds = *(const vlx_bounds *)self->source->state;
  for (int32_t axis = 0; axis < set->dims; axis++) {
    bounds->low[1 + axis] = (int32_t)self->sweep->axes[axis].low;
    bounds->high[1 + axis] = (int32_t)self->sweep->axes[axis].high;
  }
  if (self->rows == 0) *bounds = (vlx_bounds){{0}, {0}};
  set->rows = (vlx_count){.capacity = self->rows};
  set->cells = self->cells;
  set->state = bounds;
  return VLX_OK;
}

vlx_status vlx_sweep_run(const vlx_queue *queue, const vlx_sweep *sweep,
                         const vlx_coord_set *source, vlx_coord_set *set) {
  const int32_t rows = source->rows.capacity;
  const int32_t threads = VLX_MIN(queue->context->threads, rows / MIN_PIECE_ROWS + 1);
  sweeping self = {.loops = VLX_ISA_SELECT(vlx_coord_loops, queue->context->isa),
                   .sweep = sweep,
                   .source = source,
                   .piece_count = (int32_t)vlx_round_up(rows / PIECE_ROWS + 1, threads)};
  self.pieces = VLX_SCRATCH(queue->arena, piece, self.piece_count + 1);
  VLX_TRY(queue->arena->status);
  cut_pieces(&self);
  uint64_t *block = NULL;
  VLX_TRY(make_room(queue, &self, 1, &block));
  for (int32_t i = 0; i < self.piece_count; i++) self.pieces[i].items = self.pieces[i].room;
  for (self.axis = source->dims - 1; self.axis >= 0; self.axis--) {
    const vlx_sweep_axis *axis = &sweep->axes[self.axis];
    const uint64_t *before = block;
    self.most = ((axis->last - axis->first) >> axis->shift) + 1;
    VLX_TRY(make_room(queue, &self, 2 * self.most, &block));
    vlx_parallel_for(queue->context, self.piece_count, 1, sweep_piece, &self);
    vlx_arena_give(queue->arena, before);
  }
  return keep(queue, &self, set);
}
