#include "detection/ranking.h"

enum { DIGITS = 4, RADIX = 256 };

static uint8_t digit_of(uint64_t key, int digit) { return (uint8_t)(key >> (32 + 8 * digit)); }

void vlx_sort_keys(uint64_t *keys, uint64_t *spare, int32_t count) {
  int32_t places[DIGITS][RADIX] = {{0}};
  for (int32_t i = 0; i < count; i++) {
    for (int digit = 0; digit < DIGITS; digit++) places[digit][digit_of(keys[i], digit)]++;
  }
  for (int digit = 0; digit < DIGITS; digit++) {
    int32_t *place = places[digit];
    for (int32_t value = 0, total = 0; value < RADIX; value++) {
      total += place[value];
      place[value] = total - place[value];
    }
    const uint64_t *from = digit % 2 ? spare : keys;
    uint64_t *to = digit % 2 ? keys : spare;
    for (int32_t i = 0; i < count; i++) to[place[digit_of(from[i], digit)]++] = from[i];
  }
}

// Puts `key` into the hole at `at`, or above it.
static void sift_up(uint64_t *keys, int32_t at, uint64_t key) {
  for (; at > 0 && key < keys[(at - 1) / 2]; at = (at - 1) / 2) keys[at] = keys[(at - 1) / 2];
  keys[at] = key;
}

void vlx_heap_push(vlx_heap *heap, uint64_t key) { sift_up(heap->keys, heap->count++, key); }

uint64_t vlx_heap_pop(vlx_heap *heap) {
  uint64_t *keys = heap->keys;
  const uint64_t lowest = keys[0];
  const int32_t last = --heap->count;
  // Sinking the hole to the bottom needs no branch on the keys, and the last key seldom rises far.
  int32_t hole = 0;
  for (int32_t child = 1; child < last; child = 2 * hole + 1) {
    child += keys[child + 1] < keys[child];
    keys[hole] = keys[child];
    hole = child;
  }
  sift_up(keys, hole, keys[last]);
  return lowest;
}
