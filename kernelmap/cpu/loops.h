// The loops of a join over packed keys.
#ifndef VOXLACE_KERNELMAP_CPU_LOOPS_H
#define VOXLACE_KERNELMAP_CPU_LOOPS_H

#include "core/isa.h"

// Arrays of keys end with this many of VLX_END_KEY, which is greater than any key, and lists of
// candidates have room for this many more.
#define VLX_KEY_PADDING 32
#define VLX_END_KEY INT64_MAX

// Looks for the keys in [query + shift, query + shift + span], for each query from `begin` to
// `end`.
typedef struct vlx_merge {
  const int64_t *keys;     // Ascending.
  int32_t first_key;       // No earlier key is in any range.
  const int64_t *queries;  // Ascending.
  int32_t begin;
  int32_t end;
  int64_t shift;
  int64_t span;
} vlx_merge;

typedef struct vlx_join_loops {
  // keys[i] += cells[i] * weight, modulo 2^64.
  void (*add_column)(const int32_t *cells, uint64_t weight, int64_t count, int64_t *keys);
  // Lists the queries whose range holds a key, each as query << 32 | its first key, and counts
  // them.
  int32_t (*merge)(const vlx_merge *merge, uint64_t *candidates);
} vlx_join_loops;

VLX_ISA_DECLARE(vlx_join_loops, vlx_join_loops);

#endif
