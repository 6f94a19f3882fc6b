// A stable, parallel radix sort of 64-bit items by a range of their bits.
#ifndef VOXLACE_COORDS_CPU_RADIX_H
#define VOXLACE_COORDS_CPU_RADIX_H

#include "voxlace/backend.h"

// Items in parts, one per thread. A part need not be full, so threads can filter as they fill.
typedef struct vlx_radix {
  const vlx_context *context;
  uint64_t *items;
  uint64_t *spare;
  int32_t part_count;
  int32_t part_capacity;  // Part p starts at items[p * part_capacity].
  int32_t *part_sizes;
  uint32_t *counters;
  int32_t max_digit_bits;
} vlx_radix;

// Takes scratch for `capacity` items. The caller fills the parts and sets their sizes.
vlx_status vlx_radix_create(const vlx_queue *queue, int32_t capacity, vlx_radix *radix);
// The most that vlx_radix_create() takes, for any capacity up to this one.
size_t vlx_radix_footprint(const vlx_context *context, int32_t capacity);

// Sorts by the bits [low_bit, high_bit) and closes the gaps between parts. Returns the item count.
int32_t vlx_radix_sort(vlx_radix *radix, int32_t low_bit, int32_t high_bit);

#endif
