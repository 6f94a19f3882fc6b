// All of a set's derivations are one step here, in which every row meets every combination of their
// offsets. Candidates that pack go through a table, so that only the distinct ones are sorted.
#include "gpu/coords/set.cuh"
#include "gpu/coords/taps.cuh"
#include "gpu/sort.h"

namespace {

// What becomes of a moved row.
struct destination {
  bool rounds_down;
  int32_t limits[VLX_MAX_DIMS];
  vlx_gpu_layout layout;
  vlx_gpu_fault *fault;
};

// As on the CPU, a cell that leaves int32 is reported before one whose coordinate does.
constexpr uint32_t COORDINATE_FAULT = 1U << 31;

// False for a candidate that is left out.
__device__ bool move_row(const vlx_gpu_taps &taps, int32_t tap, const destination &to,
                         const vlx_gpu_cells &from, vlx_gpu_cells &cells) {
  uint32_t code = VLX_GPU_NO_FAULT;
  cells[0] = from[0];
  VLX_GPU_EACH_COLUMN(column, 1, 1 + taps.dims) {
    const int32_t axis = column - 1;
    int64_t cell = 0;
    if (!vlx_gpu_move(taps, tap, axis, from[column], &cell) && !to.rounds_down) return false;
    if (to.limits[axis] && (cell < 0 || cell >= to.limits[axis])) return false;
    cells[column] = (int32_t)cell;
    if (vlx_gpu_within(to.layout.bounds, column, cell)) continue;
    const uint32_t kind =
        vlx_fits_int32(cell) ? COORDINATE_FAULT : (taps.first + tap) * VLX_MAX_DIMS;
    code = VLX_MIN(code, kind + axis);
  }
  if (code != VLX_GPU_NO_FAULT) vlx_gpu_raise(to.fault, code);
  return code == VLX_GPU_NO_FAULT;
}

// The distinct keys, in no order. `count` may pass `room`, and then stops short of them all.
struct collection {
  vlx_gpu_table table;
  uint64_t *keys;
  int32_t *count;
  int32_t room;
};

__device__ void collect(const collection &all, uint64_t key) {
  constexpr int patience = 32;  // Probes between looks at whether the table has overflowed.
  uint64_t slot = vlx_gpu_first_slot(all.table, key);
  for (uint32_t probes = 1;; probes++, slot = vlx_gpu_next_slot(all.table, slot)) {
    const uint64_t before = atomicCAS(&all.table.slots[slot], VLX_GPU_EMPTY_SLOT, key);
    if (before == key) return;
    if (before == VLX_GPU_EMPTY_SLOT) break;
    if (probes % patience == 0 && atomicAdd(all.count, 0) > all.room) return;
  }
  const int32_t at = atomicAdd(all.count, 1);
  if (at < all.room) all.keys[at] = key;
}

__global__ void collect_keys(const __grid_constant__ vlx_gpu_taps taps, vlx_gpu_index source,
                             destination to, collection all) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(source.rows)) return;
  vlx_gpu_cells from = {};
  vlx_gpu_load_row(source, row, from);
  for (int32_t tap = vlx_gpu_first_tap(); tap < vlx_gpu_end_tap(taps); tap++) {
    vlx_gpu_cells cells = {};
    if (move_row(taps, tap, to, from, cells)) collect(all, vlx_gpu_key_of(to.layout, cells));
  }
}

__global__ void list_candidates(const __grid_constant__ vlx_gpu_taps taps, vlx_gpu_index source,
                                destination to, int32_t *columns, int64_t pitch) {
  const int64_t row = vlx_gpu_thread();
  if (row >= source.rows.capacity) return;
  const bool present = row < vlx_gpu_rows(source.rows);
  vlx_gpu_cells from = {};
  if (present) vlx_gpu_load_row(source, row, from);
  for (int32_t tap = vlx_gpu_first_tap(); tap < vlx_gpu_end_tap(taps); tap++) {
    vlx_gpu_cells cells = {};
    if (!present || !move_row(taps, tap, to, from, cells)) cells[0] = -1;
    int32_t *candidate = columns + (int64_t)(taps.first + tap) * source.rows.capacity + row;
    VLX_GPU_EACH_COLUMN(column, 0, source.width) candidate[column * pitch] = cells[column];
  }
}

struct step {
  const vlx_queue *queue;
  const vlx_gpu_index &source;
  const vlx_derivation *derivations;
  int32_t derivation_count;
  int32_t tap_count;
  vlx_gpu_taps taps;
  destination to;

  // Taps count through the first derivation's offsets fastest.
  int64_t offset(int32_t tap, int32_t axis) const {
    int64_t sum = 0;
    for (int32_t i = 0; i < derivation_count; tap /= derivations[i++].offset_count)
      sum += derivations[i].offsets[tap % derivations[i].offset_count * taps.dims + axis];
    return sum;
  }

  template <typename Kernel, typename... Arguments>
  vlx_status launch(Kernel kernel, const Arguments &...arguments) const {
    const auto offset_of = [this](int32_t tap, int32_t axis) { return offset(tap, axis); };
    VLX_TRY(vlx_gpu_launch_taps(queue, taps, tap_count, offset_of, source.rows.capacity, kernel,
                                source, to, arguments...));
    uint32_t code = 0;
    VLX_TRY(vlx_gpu_fault_read(queue, to.fault, &code));
    return code == VLX_GPU_NO_FAULT ? VLX_OK : vlx_refuse_derived((int32_t)(code % VLX_MAX_DIMS));
  }
};

// The bounds follow from the source's, so no derived set has to be measured.
void plan_axis(step *self, int32_t axis, int32_t unit, vlx_gpu_bounds *bounds) {
  vlx_axis_step rule = {1, 1, 0};
  for (int32_t i = 0; i < self->derivation_count; i++) {
    const vlx_axis_step &own = self->derivations[i].axes[axis];
    if (own.multiplier != 1 || own.divisor != 1 || own.limit != 0) rule = own;
  }
  vlx_gpu_set_scale(&self->taps, axis, rule.multiplier, rule.divisor);
  self->to.limits[axis] = rule.limit;
  int64_t least = INT64_MAX;
  int64_t greatest = INT64_MIN;
  for (int32_t tap = 0; tap < self->tap_count; tap++) {
    const int64_t offset = self->offset(tap, axis);
    least = VLX_MIN(least, offset);
    greatest = VLX_MAX(greatest, offset);
  }
  int64_t low = vlx_floor_div(bounds->low[1 + axis] * rule.multiplier + least, rule.divisor);
  int64_t high = vlx_floor_div(bounds->high[1 + axis] * rule.multiplier + greatest, rule.divisor);
  if (rule.limit) {
    low = VLX_MAX(low, 0);
    high = VLX_MIN(high, rule.limit - 1);
  }
  vlx_gpu_bound_column(bounds, 1 + axis, low, high, unit);
}

vlx_status collect_within(const step &self, int32_t room, collection *all) {
  const vlx_queue *queue = self.queue;
  all->room = room;
  all->keys = VLX_SCRATCH(queue->arena, uint64_t, room);
  VLX_TRY(vlx_gpu_table_make(queue, 2 * (int64_t)room + 1, 0, &all->table));
  VLX_TRY(vlx_gpu_fill(queue, all->count, 0, sizeof *all->count));
  // A deferred frame sorts all the room, so what is unused must come last.
  if (vlx_gpu_deferred(queue))
    VLX_TRY(vlx_gpu_fill(queue, all->keys, 0xFF, room * sizeof *all->keys));
  VLX_TRY(self.launch(collect_keys, *all));
  vlx_arena_give(queue->arena, all->table.slots);
  return VLX_OK;
}

// Room for every candidate would mostly go unused, so an exact run guesses, and tries again.
vlx_status collect_all(const step &self, int32_t bound, collection *all) {
  const vlx_queue *queue = self.queue;
  if (vlx_gpu_deferred(queue)) {
    // A count that is cut off at its bound is no overflow, so the bound must not be the limit.
    VLX_TRY(vlx_check_candidates(self.source.rows.capacity, self.tap_count));
    return collect_within(self, vlx_gpu_next_capacity(queue, bound), all);
  }
  for (int64_t guess = 2 * (int64_t)self.source.rows.capacity;; guess *= 4) {
    VLX_TRY(collect_within(self, (int32_t)VLX_MIN(guess, bound), all));
    int32_t count = 0;
    VLX_TRY(vlx_gpu_read(queue, &count, all->count, sizeof count));
    if (count <= all->room) return VLX_OK;
    if (all->room == bound) return vlx_check_candidates(self.source.rows.capacity, self.tap_count);
    vlx_arena_give(queue->arena, all->keys);
  }
}

vlx_status derive_packed(const step &self, vlx_coord_set *set) {
  const vlx_queue *queue = self.queue;
  const int64_t candidates = (int64_t)self.source.rows.capacity * self.tap_count;
  const int32_t bound = (int32_t)VLX_MIN(candidates, VLX_MAX_ROWS);
  collection all = {};
  all.count = VLX_SCRATCH(queue->arena, int32_t, 1);
  VLX_TRY(queue->arena->status);
  VLX_TRY(collect_all(self, bound, &all));
  VLX_TRY(vlx_gpu_count(queue, all.count, bound, &set->rows));
  uint64_t *sorted = VLX_SCRATCH(queue->arena, uint64_t, set->rows.capacity);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_sort(queue, all.keys, sorted, set->rows.capacity, 0, self.to.layout.bits));
  return vlx_gpu_keep_keys(queue, self.to.layout, sorted, set);
}

vlx_status derive_wide(const step &self, vlx_coord_set *set) {
  VLX_TRY(vlx_check_candidates(self.source.rows.capacity, self.tap_count));
  const int32_t count = self.source.rows.capacity * self.tap_count;
  int32_t *cells = VLX_SCRATCH(self.queue->arena, int32_t, (size_t)self.source.width * count);
  VLX_TRY(self.queue->arena->status);
  VLX_TRY(self.launch(list_candidates, cells, (int64_t)count));
  vlx_gpu_groups groups;
  return vlx_gpu_keep_groups(self.queue, {self.source.width, {count, nullptr}, cells},
                             self.to.layout.bounds, &groups, set);
}

}  // namespace

vlx_status vlx_gpu_derive(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_derivation *derivations, int32_t count, vlx_coord_set *set) {
  VLX_TRY(vlx_check_candidates(source->rows.capacity, derivations[0].offset_count));
  step self = {queue, vlx_gpu_index_of(source), derivations, count, 1, {}, {}};
  self.taps.dims = set->dims;
  self.to.rounds_down = derivations[0].rounds_down;
  for (int32_t i = 0; i < count; i++) self.tap_count *= derivations[i].offset_count;
  vlx_gpu_bounds bounds = self.source.layout.bounds;
  for (int32_t axis = 0; axis < set->dims; axis++) plan_axis(&self, axis, set->unit[axis], &bounds);
  self.to.layout = vlx_gpu_lay_out(bounds, 1 + set->dims, VLX_GPU_KEY_BITS);
  VLX_TRY(vlx_gpu_fault_open(queue, &self.to.fault));
  return self.to.layout.begin == 0 ? derive_packed(self, set) : derive_wide(self, set);
}
