#include "coords/cpu/radix.h"

#include <string.h>

#include "core/context.h"
#include "core/integer.h"
#include "core/parallel.h"

enum { MIN_PART_ITEMS = 4096, MIN_DIGIT_BITS = 4, MAX_DIGIT_BITS = 12 };

static int32_t count_parts(const vlx_context *context, int32_t capacity) {
  return VLX_MAX(1, VLX_MIN(context->threads, capacity / MIN_PART_ITEMS));
}

vlx_status vlx_radix_create(const vlx_queue *queue, int32_t capacity, vlx_radix *radix) {
  const int32_t parts = count_parts(queue->context, capacity);
  const int32_t part_capacity = VLX_MAX(1, (int32_t)vlx_ceil_div(capacity, parts));
  // More counters than items would cost more to scan than a further pass does.
  const int32_t digit_bits =
      VLX_MAX(MIN_DIGIT_BITS, VLX_MIN(MAX_DIGIT_BITS, vlx_bit_width(part_capacity) - 2));
  *radix = (vlx_radix){.context = queue->context,
                       .part_count = parts,
                       .part_capacity = part_capacity,
                       .max_digit_bits = digit_bits};
  radix->items = VLX_SCRATCH(queue->arena, uint64_t, capacity);
  radix->spare = VLX_SCRATCH(queue->arena, uint64_t, capacity);
  radix->part_sizes = VLX_SCRATCH(queue->arena, int32_t, parts);
  radix->counters = VLX_SCRATCH(queue->arena, uint32_t, (size_t)parts << digit_bits);
  if (radix->counters) memset(radix->part_sizes, 0, parts * sizeof(int32_t));
  return queue->arena->status;
}

size_t vlx_radix_footprint(const vlx_context *context, int32_t capacity) {
  const size_t parts = count_parts(context, capacity);
  const size_t counters =
      VLX_MIN(parts << MAX_DIGIT_BITS, (size_t)capacity + (1 << MIN_DIGIT_BITS));
  return 2 * vlx_arena_footprint(capacity * sizeof(uint64_t)) +
         vlx_arena_footprint(parts * sizeof(int32_t)) +
         vlx_arena_footprint(counters * sizeof(uint32_t));
}

typedef struct pass {
  const vlx_radix *radix;
  int32_t shift;
  int32_t bits;
} pass;

static void count_digits(void *job, vlx_range range) {
  const pass self = *(const pass *)job;
  const uint64_t *items = self.radix->items + range.index * self.radix->part_capacity;
  const int32_t size = self.radix->part_sizes[range.index];
  uint32_t *counters = self.radix->counters + (range.index << self.bits);
  const uint64_t mask = (UINT64_C(1) << self.bits) - 1;
  memset(counters, 0, sizeof *counters << self.bits);
#pragma GCC unroll 4
  for (int32_t i = 0; i < size; i++) counters[items[i] >> self.shift & mask]++;
}

static void move_items(void *job, vlx_range range) {
  const pass self = *(const pass *)job;
  const uint64_t *items = self.radix->items + range.index * self.radix->part_capacity;
  const int32_t size = self.radix->part_sizes[range.index];
  uint32_t *positions = self.radix->counters + (range.index << self.bits);
  uint64_t *sorted = self.radix->spare;
  const uint64_t mask = (UINT64_C(1) << self.bits) - 1;
#pragma GCC unroll 4
  for (int32_t i = 0; i < size; i++) sorted[positions[items[i] >> self.shift & mask]++] = items[i];
}

static int32_t sort_by_digit(vlx_radix *radix, int32_t shift, int32_t bits) {
  pass job = {radix, shift, bits};
  const int32_t parts = radix->part_count;
  vlx_parallel_for(radix->context, parts, 1, count_digits, &job);
  uint32_t total = 0;
  for (int32_t digit = 0; digit < 1 << bits; digit++) {
    for (int32_t part = 0; part < parts; part++) {
      uint32_t *counter = &radix->counters[(part << bits) + digit];
      const uint32_t count = *counter;
      *counter = total;
      total += count;
    }
  }
  vlx_parallel_for(radix->context, parts, 1, move_items, &job);

  uint64_t *sorted = radix->spare;
  radix->spare = radix->items;
  radix->items = sorted;
  radix->part_capacity = VLX_MAX(1, (int32_t)vlx_ceil_div(total, parts));
  for (int32_t part = 0; part < parts; part++) {
    const int32_t left = (int32_t)total - part * radix->part_capacity;
    radix->part_sizes[part] = VLX_MAX(0, VLX_MIN(left, radix->part_capacity));
  }
  return (int32_t)total;
}

int32_t vlx_radix_sort(vlx_radix *radix, int32_t low_bit, int32_t high_bit) {
  int32_t passes = VLX_MAX(1, (int32_t)vlx_ceil_div(high_bit - low_bit, radix->max_digit_bits));
  int32_t count = 0;
  for (; passes > 0; passes--) {
    const int32_t bits = (int32_t)vlx_ceil_div(high_bit - low_bit, passes);
    count = sort_by_digit(radix, low_bit, bits);
    low_bit += bits;
  }
  return count;
}
