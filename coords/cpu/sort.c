#include "coords/cpu/sort.h"

#include <string.h>

#include "coords/cpu/radix.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"

enum { BLOCK_ROWS = 512 };  // Items that stay in the first-level cache while columns are added.

typedef struct sorter {
  const vlx_coord_loops *loops;
  vlx_sorted_rows *out;
  vlx_radix radix;
  vlx_bounds *part_bounds;
  int32_t *part_groups;
  int32_t index_bits;
  int32_t first_column;  // The items hold the columns [first_column, end_column).
  int32_t end_column;
  int32_t *starts;
} sorter;

static const int32_t *column_of(const vlx_columns *rows, int32_t column) {
  return rows->cells + (size_t)column * rows->rows;
}

static void bound_part(void *job, vlx_range range) {
  const sorter *self = job;
  const vlx_columns *rows = &self->out->source;
  vlx_bounds bounds;
  for (int32_t column = 0; column < rows->width; column++) {
    bounds.low[column] = INT32_MAX;
    bounds.high[column] = INT32_MIN;
    self->loops->bound(column_of(rows, column) + range.begin, rows->cells + range.begin,
                       range.end - range.begin, &bounds.low[column], &bounds.high[column]);
  }
  self->part_bounds[range.index] = bounds;
}

static void find_bounds(sorter *self) {
  const vlx_columns *rows = &self->out->source;
  vlx_parallel_for(self->radix.context, rows->rows, self->radix.part_capacity, bound_part, self);
  for (int32_t column = 0; column < rows->width; column++) {
    int32_t low = INT32_MAX;
    int32_t high = INT32_MIN;
    for (int32_t part = 0; part < vlx_ceil_div(rows->rows, self->radix.part_capacity); part++) {
      low = VLX_MIN(low, self->part_bounds[part].low[column]);
      high = VLX_MAX(high, self->part_bounds[part].high[column]);
    }
    if (low > high) return;
    self->out->bounds.low[column] = low;
    self->out->bounds.high[column] = high;
  }
}

// Places as many columns as fit above the index, going back from `end_column`. One always fits.
// Returns the bits in use.
static int32_t choose_columns(sorter *self) {
  const vlx_bounds *bounds = &self->out->bounds;
  int32_t used = self->index_bits;
  for (self->first_column = self->end_column; self->first_column > 0; self->first_column--) {
    const int32_t column = self->first_column - 1;
    const int32_t width = vlx_bit_width((int64_t)bounds->high[column] - bounds->low[column]);
    if (used + width > 63) break;
    self->out->fields[column] = (vlx_bit_field){bounds->low[column], used, width};
    used += width;
  }
  return used;
}

static void pack_part(void *job, vlx_range range) {
  const sorter *self = job;
  const vlx_columns *rows = &self->out->source;
  uint64_t *items = self->radix.items + range.begin;
  int32_t size = 0;
  for (int64_t begin = range.begin; begin < range.end; begin += BLOCK_ROWS) {
    const int64_t count = VLX_MIN(BLOCK_ROWS, range.end - begin);
    uint64_t block[BLOCK_ROWS];
    for (int64_t i = 0; i < count; i++) block[i] = (uint64_t)(begin + i);
    for (int32_t column = self->first_column; column < self->end_column; column++) {
      const vlx_bit_field field = self->out->fields[column];
      if (field.width) self->loops->pack(column_of(rows, column) + begin, field, count, block);
    }
    const int32_t *batch = rows->cells + begin;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
      items[size] = block[i];
      size += batch[i] >= 0;
    }
  }
  self->radix.part_sizes[range.index] = size;
}

// Replaces the columns in sorted items with the next more significant ones.
static void repack(void *job, vlx_range range) {
  const sorter *self = job;
  for (int64_t i = range.begin; i < range.end; i++) {
    const int32_t row = vlx_item_row(self->out, self->radix.items[i]);
    uint64_t item = (uint64_t)row;
    for (int32_t column = self->first_column; column < self->end_column; column++) {
      const vlx_bit_field field = self->out->fields[column];
      item |= (uint64_t)((int64_t)column_of(&self->out->source, column)[row] - field.low)
              << field.shift;
    }
    self->radix.items[i] = item;
  }
}

// Rows too wide for an item: marks in `spare` those that differ from the one before.
static void mark_changes(void *job, vlx_range range) {
  const sorter *self = job;
  const vlx_columns *rows = &self->out->source;
  for (int64_t i = range.begin; i < range.end; i++) {
    const int32_t row = vlx_item_row(self->out, self->radix.items[i]);
    const int32_t before = vlx_item_row(self->out, self->radix.items[i - (i > 0)]);
    bool differs = false;
    for (int32_t column = 0; column < rows->width && !differs; column++) {
      differs = column_of(rows, column)[row] != column_of(rows, column)[before];
    }
    self->radix.spare[i] = differs;
  }
}

// Gives wide rows one bit that flips between groups, so that they group like packed ones.
static void alternate_groups(sorter *self) {
  vlx_parallel_for(self->radix.context, self->out->count, VLX_ROW_GRAIN, mark_changes, self);
  uint64_t parity = 0;
  for (int32_t i = 0; i < self->out->count; i++) {
    parity ^= self->radix.spare[i];
    self->radix.items[i] =
        parity << self->index_bits | (self->radix.items[i] & self->out->index_mask);
  }
}

static void count_groups(void *job, vlx_range range) {
  const sorter *self = job;
  const int64_t first = range.begin == 0;
  const int64_t changes = self->loops->count_changes(
      self->radix.items + range.begin + first, self->index_bits, range.end - range.begin - first);
  self->part_groups[range.index] = (int32_t)(first + changes);
}

static void list_groups(void *job, vlx_range range) {
  const sorter *self = job;
  const uint64_t *items = self->radix.items;
  uint64_t *heads = self->radix.spare;
  int32_t *starts = self->starts;
  const int32_t shift = self->index_bits;
  const int32_t end_group = self->part_groups[range.index + 1];
  uint64_t before = range.begin ? items[range.begin - 1] : ~items[0];
  int32_t group = self->part_groups[range.index];
  for (int32_t i = (int32_t)range.begin; group < end_group; i++) {
    heads[group] = items[i];
    starts[group] = i;
    group += (items[i] ^ before) >> shift != 0;
    before = items[i];
  }
}

static vlx_status group_rows(const vlx_queue *queue, sorter *self) {
  vlx_sorted_rows *out = self->out;
  const int32_t grain = self->radix.part_capacity;
  const int32_t parts = (int32_t)vlx_ceil_div(out->count, grain);
  vlx_parallel_for(queue->context, out->count, grain, count_groups, self);
  for (int32_t part = 0; part < parts; part++) {
    const int32_t groups = self->part_groups[part];
    self->part_groups[part] = out->group_count;
    out->group_count += groups;
  }
  self->part_groups[parts] = out->group_count;
  out->items = out->heads = self->radix.items;
  if (out->group_count == out->count) return VLX_OK;

  out->heads = self->radix.spare;
  out->starts = self->starts = VLX_SCRATCH(queue->arena, int32_t, out->group_count);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, out->count, grain, list_groups, self);
  return VLX_OK;
}

vlx_status vlx_sort_rows(const vlx_queue *queue, vlx_columns rows, vlx_sorted_rows *sorted) {
  const vlx_context *context = queue->context;
  sorter self = {.loops = VLX_ISA_SELECT(vlx_coord_loops, context->isa),
                 .out = sorted,
                 .index_bits = vlx_bit_width(rows.rows),
                 .end_column = rows.width};
  *sorted = (vlx_sorted_rows){.source = rows, .index_mask = (UINT64_C(1) << self.index_bits) - 1};
  VLX_TRY(vlx_radix_create(queue, rows.rows, &self.radix));
  self.part_bounds = VLX_SCRATCH(queue->arena, vlx_bounds, self.radix.part_count);
  self.part_groups = VLX_SCRATCH(queue->arena, int32_t, self.radix.part_count + 1);
  VLX_TRY(queue->arena->status);

  find_bounds(&self);
  int32_t used_bits = choose_columns(&self);
  sorted->packed = self.first_column == 0;
  vlx_parallel_for(context, rows.rows, self.radix.part_capacity, pack_part, &self);
  sorted->count = vlx_radix_sort(&self.radix, self.index_bits, used_bits);
  while (self.first_column > 0) {
    self.end_column = self.first_column;
    used_bits = choose_columns(&self);
    vlx_parallel_for(context, sorted->count, VLX_ROW_GRAIN, repack, &self);
    vlx_radix_sort(&self.radix, self.index_bits, used_bits);
  }
  if (!sorted->packed) alternate_groups(&self);
  return group_rows(queue, &self);
}

typedef struct numbering {
  const vlx_coord_loops *loops;
  const vlx_sorted_rows *sorted;
  uint64_t *first_rows;  // One bit per row; NULL if every row is a group.
  int32_t *firsts_before;
  int32_t *numbers;
} numbering;

static void number_some(void *job, vlx_range range) {
  const numbering self = *(const numbering *)job;
  const uint64_t *heads = self.sorted->heads;
  const uint64_t mask = self.sorted->index_mask;
  if (self.first_rows) {
    self.loops->rank(heads + range.begin, mask, self.first_rows, self.firsts_before,
                     range.end - range.begin, self.numbers + range.begin);
  } else {
    for (int64_t i = range.begin; i < range.end; i++) self.numbers[i] = (int32_t)(heads[i] & mask);
  }
}

vlx_status vlx_number_groups(const vlx_queue *queue, const vlx_sorted_rows *sorted,
                             int32_t *numbers) {
  numbering job = {.loops = VLX_ISA_SELECT(vlx_coord_loops, queue->context->isa), .sorted = sorted};
  job.numbers = numbers;
  if (sorted->group_count < sorted->source.rows) {
    const int32_t words = sorted->source.rows / 64 + 1;
    uint64_t *bits = job.first_rows = VLX_SCRATCH(queue->arena, uint64_t, words);
    job.firsts_before = VLX_SCRATCH(queue->arena, int32_t, words);
    VLX_TRY(queue->arena->status);
    memset(bits, 0, words * sizeof *bits);
    const uint64_t *heads = sorted->heads;
    const uint64_t mask = sorted->index_mask;
    for (int32_t group = 0; group < sorted->group_count; group++) {
      bits[(heads[group] & mask) / 64] |= UINT64_C(1) << (heads[group] & mask) % 64;
    }
    for (int32_t word = 0, before = 0; word < words; word++) {
      job.firsts_before[word] = before;
      before += __builtin_popcountll(bits[word]);
    }
  }
  vlx_parallel_for(queue->context, sorted->group_count, VLX_ROW_GRAIN, number_some, &job);
  return VLX_OK;
}

typedef struct keeping {
  const vlx_coord_loops *loops;
  const vlx_sorted_rows *sorted;
  int32_t *cells;
} keeping;

static void keep_some(void *job, vlx_range range) {
  const keeping *self = job;
  const vlx_sorted_rows *sorted = self->sorted;
  for (int32_t column = 0; column < sorted->source.width; column++) {
    int32_t *cells = self->cells + (size_t)column * sorted->group_count;
    if (sorted->packed) {
      self->loops->unpack(sorted->heads + range.begin, sorted->fields[column],
                          range.end - range.begin, cells + range.begin);
      continue;
    }
    for (int64_t i = range.begin; i < range.end; i++) {
      cells[i] = vlx_item_cell(sorted, sorted->heads[i], column);
    }
  }
}

vlx_status vlx_keep_groups(const vlx_queue *queue, const vlx_sorted_rows *sorted,
                           vlx_coord_set *set) {
  keeping job = {.loops = VLX_ISA_SELECT(vlx_coord_loops, queue->context->isa), .sorted = sorted};
  job.cells = VLX_KEEP(queue->arena, int32_t, (size_t)sorted->source.width * sorted->group_count);
  vlx_bounds *bounds = VLX_KEEP(queue->arena, vlx_bounds, 1);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(queue->context, sorted->group_count, VLX_ROW_GRAIN, keep_some, &job);
  *bounds = sorted->bounds;
  set->rows = (vlx_count){.capacity = sorted->group_count};
  set->cells = job.cells;
  set->state = bounds;
  return VLX_OK;
}

size_t vlx_sort_footprint(const vlx_context *context, int32_t rows) {
  const size_t words = rows / 64 + 1;
  return vlx_radix_footprint(context, rows) +
         vlx_arena_footprint(context->threads * sizeof(vlx_bounds)) +
         vlx_arena_footprint((context->threads + 1) * sizeof(int32_t)) +
         vlx_arena_footprint(rows * sizeof(int32_t)) +
         vlx_arena_footprint(words * sizeof(uint64_t)) +
         vlx_arena_footprint(words * sizeof(int32_t));
}
