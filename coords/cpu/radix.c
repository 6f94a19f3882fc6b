#include "coords/cpu/radix.h"

#include <string.h>

#include "core/context.h"
#include "core/integer.h"
#include "core/parallel.h"

enum {
  MIN_PART_ITEMS = 4096,
  MIN_DIGIT_BITS = 4,
  MAX_DIGIT_BITS = 12,
  RANGE_ITEMS = 1 << 16,  // Twice over, these fill a second-level cache.
  MAX_RANGE_BITS = 8,
  TOP_BITS = 11,
  SAMPLES_PER_RANGE = 128,
};

static int32_t count_parts(const vlx_context *context, int32_t capacity) {
  return VLX_MAX(1, VLX_MIN(context->threads, capacity / MIN_PART_ITEMS));
}

static size_t count_counters(const vlx_context *context, int32_t capacity) {
  return capacity < 2 * MIN_PART_ITEMS ? 0
                                       : (size_t)count_parts(context, capacity) << MAX_DIGIT_BITS;
}

vlx_status vlx_radix_create(const vlx_queue *queue, int32_t capacity, vlx_radix *radix) {
  const int32_t parts = count_parts(queue->context, capacity);
  *radix = (vlx_radix){.context = queue->context,
                       .part_count = parts,
                       .part_capacity = VLX_MAX(1, (int32_t)vlx_ceil_div(capacity, parts))};
  radix->items = VLX_SCRATCH(queue->arena, uint64_t, capacity);
  radix->spare = VLX_SCRATCH(queue->arena, uint64_t, capacity);
  radix->part_sizes = VLX_SCRATCH(queue->arena, int32_t, parts);
  radix->counters = VLX_SCRATCH(queue->arena, uint32_t, count_counters(queue->context, capacity));
  if (radix->counters) memset(radix->part_sizes, 0, parts * sizeof(int32_t));
  return queue->arena->status;
}

size_t vlx_radix_footprint(const vlx_context *context, int32_t capacity) {
  return 2 * vlx_arena_footprint(capacity * sizeof(uint64_t)) +
         vlx_arena_footprint(count_parts(context, capacity) * sizeof(int32_t)) +
         vlx_arena_footprint(count_counters(context, capacity) * sizeof(uint32_t));
}

// More counters than items would cost more to scan than a further pass does.
static int32_t count_passes(int32_t bits, int64_t items) {
  return (int32_t)vlx_ceil_div(
      bits, VLX_MAX(MIN_DIGIT_BITS, VLX_MIN(MAX_DIGIT_BITS, vlx_bit_width(items) - 2)));
}

static uint64_t *sort_in_passes(uint64_t *items, uint64_t *spare, int32_t count, int32_t low_bit,
                                int32_t high_bit, int32_t passes) {
  for (; passes > 0; passes--) {
    const int32_t bits = (int32_t)vlx_ceil_div(high_bit - low_bit, passes);
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    uint32_t places[1 << MAX_DIGIT_BITS];
    memset(places, 0, sizeof *places << bits);
#pragma GCC unroll 4
    for (int32_t i = 0; i < count; i++) places[items[i] >> low_bit & mask]++;
    for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
      total += places[digit];
      places[digit] = total - places[digit];
    }
#pragma GCC unroll 4
    for (int32_t i = 0; i < count; i++) spare[places[items[i] >> low_bit & mask]++] = items[i];
    uint64_t *sorted = spare;
    spare = items;
    items = sorted;
    low_bit += bits;
  }
  return items;
}

uint64_t *vlx_radix_sort_alone(uint64_t *items, uint64_t *spare, int32_t count, int32_t low_bit,
                               int32_t high_bit) {
  return sort_in_passes(items, spare, count, low_bit, high_bit,
                        count_passes(high_bit - low_bit, count));
}

// The first pass. An item's counter is that of its range, plus its lowest digit.
typedef struct deal {
  vlx_radix radix;
  int32_t ranges;
  int32_t low_bit;
  int32_t digit_bits;
  int32_t top_bit;
  int32_t high_bit;
  int32_t passes;  // That remain.
  uint16_t counter_of_top[1 << TOP_BITS];
  int32_t starts[(1 << MAX_RANGE_BITS) + 1];
} deal;

static uint64_t top_mask(const deal *self) {
  return (UINT64_C(1) << (self->high_bit - self->top_bit)) - 1;
}

// Cuts the values of the highest bits into ranges that hold about as many of a sample each.
static void choose_ranges(deal *self, int32_t count) {
  const vlx_radix *radix = &self->radix;
  const int32_t step = VLX_MAX(1, count / (self->ranges * SAMPLES_PER_RANGE));
  const uint64_t mask = top_mask(self);
  uint32_t seen[1 << TOP_BITS] = {0};
  uint64_t samples = 1;
  for (int64_t part = 0; part < radix->part_count; part++) {
    const uint64_t *items = radix->items + part * radix->part_capacity;
    for (int64_t i = 0; i < radix->part_sizes[part]; i += step, samples++)
      seen[items[i] >> self->top_bit & mask]++;
  }
  for (uint64_t top = 0, before = 0, range = 0; top <= mask; before += seen[top++]) {
    range += (before + seen[top] / 2) * self->ranges >= (range + 1) * samples;
    self->counter_of_top[top] = (uint16_t)(range << self->digit_bits);
  }
}

VLX_ALWAYS_INLINE void deal_part(const deal *self, int64_t part, const bool moves) {
  const uint64_t *items = self->radix.items + part * self->radix.part_capacity;
  const int32_t size = self->radix.part_sizes[part];
  uint32_t *counters = self->radix.counters + (part << MAX_DIGIT_BITS);
  uint64_t *dealt = self->radix.spare;
  const int32_t low_bit = self->low_bit;
  const int32_t top_bit = self->top_bit;
  const uint64_t digits = (UINT64_C(1) << self->digit_bits) - 1;
  const uint64_t tops = top_mask(self);
  if (!moves) memset(counters, 0, self->ranges * sizeof *counters << self->digit_bits);
#pragma GCC unroll 4
  for (int32_t i = 0; i < size; i++) {
    const uint64_t item = items[i];
    const uint32_t place =
        counters[self->counter_of_top[item >> top_bit & tops] + (item >> low_bit & digits)]++;
    if (moves) dealt[place] = item;
  }
}

static void count_part(void *job, vlx_range range) { deal_part(job, range.index, false); }
static void move_part(void *job, vlx_range range) { deal_part(job, range.index, true); }

static void finish_range(void *job, vlx_range range) {
  const deal *self = job;
  const int32_t start = self->starts[range.index];
  sort_in_passes(self->radix.spare + start, self->radix.items + start,
                 self->starts[range.index + 1] - start, self->low_bit + self->digit_bits,
                 self->high_bit, self->passes);
}

// Returns which of the two buffers has the result.
static uint64_t *sort_in_ranges(const vlx_radix *radix, int32_t count, int32_t low_bit,
                                int32_t high_bit) {
  const int32_t bits = high_bit - low_bit;
  deal self;  // No initializer: its tables are long.
  self.radix = *radix;
  self.ranges = VLX_MIN(1 << MAX_RANGE_BITS,
                        (int32_t)vlx_round_up(count / RANGE_ITEMS + 1, radix->part_count));
  self.low_bit = low_bit;
  self.high_bit = high_bit;
  self.top_bit = VLX_MAX(low_bit, high_bit - TOP_BITS);
  const int32_t most_bits = VLX_MIN(bits, MAX_DIGIT_BITS - vlx_bit_width(self.ranges - 1));
  self.passes = count_passes(bits - most_bits, count / self.ranges);
  // Each counter of the first pass is a place where threads write side by side, so it has few.
  self.digit_bits = VLX_MIN(
      most_bits, VLX_MAX(bits - self.passes * (MAX_DIGIT_BITS - 1), bits / (self.passes + 1) - 2));
  self.digit_bits = VLX_MAX(self.digit_bits, 0);
  choose_ranges(&self, count);
  vlx_parallel_for(radix->context, radix->part_count, 1, count_part, &self);
  uint32_t total = 0;
  for (int32_t at = 0; at < self.ranges << self.digit_bits; at++) {
    if (at % (1 << self.digit_bits) == 0) self.starts[at >> self.digit_bits] = (int32_t)total;
    for (int32_t part = 0; part < radix->part_count; part++) {
      uint32_t *counter = &radix->counters[(part << MAX_DIGIT_BITS) + at];
      total += *counter;
      *counter = total - *counter;
    }
  }
  self.starts[self.ranges] = count;
  vlx_parallel_for(radix->context, radix->part_count, 1, move_part, &self);
  if (self.passes) vlx_parallel_for(radix->context, self.ranges, 1, finish_range, &self);
  return self.passes % 2 ? radix->items : radix->spare;
}

int32_t vlx_radix_sort(vlx_radix *radix, int32_t low_bit, int32_t high_bit) {
  const int32_t parts = radix->part_count;
  int32_t count = 0;
  for (int32_t part = 0; part < parts; part++) count += radix->part_sizes[part];
  uint64_t *sorted =
      parts == 1 && count < RANGE_ITEMS
          ? vlx_radix_sort_alone(radix->items, radix->spare, count, low_bit, high_bit)
          : sort_in_ranges(radix, count, low_bit, high_bit);
  if (sorted != radix->items) {
    radix->spare = radix->items;
    radix->items = sorted;
  }
  radix->part_capacity = VLX_MAX(1, (int32_t)vlx_ceil_div(count, parts));
  for (int32_t part = 0; part < parts; part++) {
    radix->part_sizes[part] =
        VLX_MAX(0, VLX_MIN(count - part * radix->part_capacity, radix->part_capacity));
  }
  return count;
}
