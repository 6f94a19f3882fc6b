// Orders 64-bit keys: all at once, or as they come.
#ifndef VOXLACE_DETECTION_RANKING_H
#define VOXLACE_DETECTION_RANKING_H

#include <stdint.h>

// A stable sort by the upper 32 bits. `spare` is [count].
void vlx_sort_keys(uint64_t *keys, uint64_t *spare, int32_t count);

// The lowest key is `keys[0]`. Its owner gives `keys` enough room.
typedef struct vlx_heap {
  uint64_t *keys;
  int32_t count;
} vlx_heap;

void vlx_heap_push(vlx_heap *heap, uint64_t key);
uint64_t vlx_heap_pop(vlx_heap *heap);

#endif
