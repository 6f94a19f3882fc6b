// Compiled once per instruction set, and vectorized by the compiler.
#include "coords/cpu/loops.h"

#include "core/integer.h"

VLX_ALWAYS_INLINE void split_rows(const int32_t *restrict rows, int32_t width, int64_t count,
                                  int32_t *restrict columns, int64_t pitch) {
  for (int32_t column = 0; column < width; column++) {
    for (int64_t i = 0; i < count; i++) columns[column * pitch + i] = rows[i * width + column];
  }
}

static int32_t split(const int32_t *rows, int32_t width, int64_t count, int32_t *columns,
                     int64_t pitch) {
  if (width == 4) {
    split_rows(rows, 4, count, columns, pitch);
  } else {
    split_rows(rows, width, count, columns, pitch);
  }
  int32_t least = INT32_MAX;
  for (int64_t i = 0; i < count; i++) least = VLX_MIN(least, columns[i]);
  return least;
}

static void bound(const int32_t *cells, const int32_t *batch, int64_t count, int32_t *low,
                  int32_t *high) {
  int32_t least = *low;
  int32_t greatest = *high;
  for (int64_t i = 0; i < count; i++) {
    const int32_t absent = batch[i] >> 31;
    const int32_t for_least = (cells[i] & ~absent) | (INT32_MAX & absent);
    const int32_t for_greatest = (cells[i] & ~absent) | (INT32_MIN & absent);
    least = VLX_MIN(least, for_least);
    greatest = VLX_MAX(greatest, for_greatest);
  }
  *low = least;
  *high = greatest;
}

static void pack(const int32_t *cells, vlx_bit_field field, int64_t count, uint64_t *items) {
  for (int64_t i = 0; i < count; i++) {
    items[i] |= (uint64_t)((uint32_t)cells[i] - (uint32_t)field.low) << field.shift;
  }
}

static void unpack(const uint64_t *items, vlx_bit_field field, int64_t count, int32_t *cells) {
  for (int64_t i = 0; i < count; i++) cells[i] = vlx_field_cell(field, items[i]);
}

static int64_t count_changes(const uint64_t *items, int32_t shift, int64_t count) {
  int64_t changes = 0;
  for (int64_t i = 0; i < count; i++) changes += (items[i] ^ items[i - 1]) >> shift != 0;
  return changes;
}

VLX_ALWAYS_INLINE void step_cells(const int32_t *restrict cells, vlx_axis_step step, int64_t offset,
                                  bool rounds_down, bool by_shift, int64_t count,
                                  int32_t *restrict derived, int32_t *restrict batch) {
  const int shift = __builtin_ctzll(step.divisor);
  const uint64_t limit = step.limit ? (uint64_t)step.limit - 1 : UINT64_MAX;
  const int64_t rest_mask = rounds_down ? 0 : -1;
  for (int64_t i = 0; i < count; i++) {
    const int64_t value = cells[i] * step.multiplier + offset;
    const int64_t cell = by_shift ? value >> shift : vlx_floor_div(value, step.divisor);
    const int64_t rest = by_shift ? value & (step.divisor - 1) : value % step.divisor;
    derived[i] = (int32_t)cell;
    batch[i] |= -(int32_t)(((rest & rest_mask) != 0) | ((uint64_t)cell > limit));
  }
}

static void step(const int32_t *cells, const vlx_axis_step *rule, int64_t offset, bool rounds_down,
                 int64_t count, int32_t *derived, int32_t *batch) {
  if ((rule->divisor & (rule->divisor - 1)) == 0) {
    step_cells(cells, *rule, offset, rounds_down, true, count, derived, batch);
  } else {
    step_cells(cells, *rule, offset, rounds_down, false, count, derived, batch);
  }
}

static void rank(const uint64_t *items, uint64_t index_mask, const uint64_t *bits,
                 const int32_t *bits_before, int64_t count, int32_t *ranks) {
  for (int64_t i = 0; i < count; i++) {
    const uint64_t index = items[i] & index_mask;
    const uint64_t below = bits[index / 64] & ((UINT64_C(1) << index % 64) - 1);
    ranks[i] = bits_before[index / 64] + __builtin_popcountll(below);
  }
}

const vlx_coord_loops VLX_ISA_NAME(vlx_coord_loops) = {
    .split = split,
    .bound = bound,
    .pack = pack,
    .unpack = unpack,
    .count_changes = count_changes,
    .step = step,
    .rank = rank,
};
