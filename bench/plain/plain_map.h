// A coordinate map written the obvious way, on uthash: the tests' oracle and the benchmarks'
// baseline. It shares no code with the library. A coordinate is an int32 row (batch, x1 ... xD).
#ifndef VOXLACE_BENCH_PLAIN_PLAIN_MAP_H
#define VOXLACE_BENCH_PLAIN_PLAIN_MAP_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PLAIN_MAX_DIMS 8

typedef struct plain_map plain_map;

// Inserts `coords` [count, 1 + dims], numbering distinct rows by first appearance. Unless it is
// NULL, `inverse_map` [count] gets the map's row for each. Returns NULL without memory.
plain_map *plain_map_create(int32_t dims, const int32_t *coords, int32_t count,
                            int32_t *inverse_map);
void plain_map_destroy(plain_map *map);

int32_t plain_map_rows(const plain_map *map);
// [rows, 1 + dims]
const int32_t *plain_map_coords(const plain_map *map);
// The row of `coord` [1 + dims], or -1.
int32_t plain_map_find(const plain_map *map, const int32_t *coord);

// Tap k pairs in_rows[i] with out_rows[i] for i in [starts[k], starts[k + 1]), by ascending
// output row. So starts[taps] is the number of pairs.
typedef struct plain_kernel_map {
  int64_t *starts;
  int32_t *in_rows;
  int32_t *out_rows;
} plain_kernel_map;

// Pairs the rows of equal batch for which in = out * scale + offsets[tap]. `scale` is [dims], or
// NULL for ones; `offsets` is [taps, dims]. Without memory, returns false and holds nothing.
bool plain_kernel_map_create(const plain_map *in, const plain_map *out, const int32_t *scale,
                             const int32_t *offsets, int32_t taps, plain_kernel_map *kernel_map);
void plain_kernel_map_destroy(plain_kernel_map *kernel_map);

#ifdef __cplusplus
}
#endif

#endif
