// Integer helpers that C lacks.
#ifndef VOXLACE_CORE_INTEGER_H
#define VOXLACE_CORE_INTEGER_H

#include <stdbool.h>
#include <stdint.h>

#include "core/portable.h"

// Both evaluate an argument twice.
#define VLX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define VLX_MAX(a, b) ((a) > (b) ? (a) : (b))

#define VLX_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

// For `b` > 0 and `a` of any sign.
VLX_SHARED int64_t vlx_floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
VLX_SHARED int64_t vlx_ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }
VLX_SHARED int64_t vlx_round_up(int64_t a, int64_t b) { return vlx_ceil_div(a, b) * b; }

VLX_SHARED bool vlx_fits_int32(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

// How many of the ascending `values` [count] are under `bound`.
VLX_SHARED int32_t vlx_count_below(const int32_t *values, int32_t count, int64_t bound) {
  if (count == 0) return 0;
  int32_t first = 0;
  for (int32_t left = count; left > 1; left -= left / 2)
    first += left / 2 * (values[first + left / 2] < bound);
  return first + (values[first] < bound);
}

// The bits needed to write `value`; 0 for 0.
static inline int vlx_bit_width(uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

static inline int64_t vlx_gcd(int64_t a, int64_t b) {
  while (b != 0) {
    const int64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a < 0 ? -a : a;
}

#endif
