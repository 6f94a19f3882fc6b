// A stable radix sort of 64-bit items by a range of their bits.
//
// In parallel, the first pass also deals the items into ranges of their highest bits. One thread
// then finishes each range in its own cache, so an item crosses between cores once, not in every
// pass.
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
} vlx_radix;

// Takes scratch for `capacity` items. The caller fills the parts and sets their sizes.
vlx_status vlx_radix_create(const vlx_queue *queue, int32_t capacity, vlx_radix *radix);
// The most that vlx_radix_create() takes, for any capacity up to this one.
size_t vlx_radix_footprint(const vlx_context *context, int32_t capacity);

// Sorts by the bits [low_bit, high_bit) and closes the gaps between parts. Returns the item count.
int32_t vlx_radix_sort(vlx_radix *radix, int32_t low_bit, int32_t high_bit);

// On the calling thread. Returns whichever of `items` and `spare` has the result.
uint64_t *vlx_radix_sort_alone(uint64_t *items, uint64_t *spare, int32_t count, int32_t low_bit,
                               int32_t high_bit);

#endif
