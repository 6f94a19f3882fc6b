#include "bench/plain/plain_map.h"

#include <stdlib.h>
#include <string.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct plain_map {
  int32_t dims;
  int32_t rows;
  int32_t *coords;        // The keys.
  struct entry *entries;  // One per row, in order.
  struct entry *table;
};

struct entry {
  UT_hash_handle hh;
};

static size_t row_bytes(const plain_map *map) { return (1 + map->dims) * sizeof(int32_t); }

static int32_t *row_at(const plain_map *map, int32_t row) {
  return map->coords + (size_t)row * (1 + map->dims);
}

// Returns the row of `coord`, or -1 without memory.
static int32_t insert(plain_map *map, const int32_t *coord) {
  const int32_t found = plain_map_find(map, coord);
  if (found >= 0) return found;
  int32_t *key = memcpy(row_at(map, map->rows), coord, row_bytes(map));
  struct entry *entry = &map->entries[map->rows];
  HASH_ADD_KEYPTR(hh, map->table, key, (unsigned)row_bytes(map), entry);
  return entry->hh.tbl ? map->rows++ : -1;
}

plain_map *plain_map_create(int32_t dims, const int32_t *coords, int32_t count,
                            int32_t *inverse_map) {
  plain_map *map = calloc(1, sizeof *map);
  if (!map) return NULL;
  map->dims = dims;
  map->coords = calloc((size_t)count + 1, row_bytes(map));
  map->entries = calloc((size_t)count + 1, sizeof *map->entries);
  bool ok = map->coords && map->entries;
  for (int32_t i = 0; ok && i < count; i++) {
    const int32_t row = insert(map, coords + (size_t)i * (1 + dims));
    if (inverse_map) inverse_map[i] = row;
    ok = row >= 0;
  }
  if (ok) return map;
  plain_map_destroy(map);
  return NULL;
}

void plain_map_destroy(plain_map *map) {
  if (!map) return;
  HASH_CLEAR(hh, map->table);
  free(map->entries);
  free(map->coords);
  free(map);
}

int32_t plain_map_rows(const plain_map *map) { return map->rows; }

const int32_t *plain_map_coords(const plain_map *map) { return map->coords; }

int32_t plain_map_find(const plain_map *map, const int32_t *coord) {
  const struct entry *entry = NULL;
  HASH_FIND(hh, map->table, coord, (unsigned)row_bytes(map), entry);
  return entry ? (int32_t)(entry - map->entries) : -1;
}

// The row of `in` at out * scale + offset, or -1.
static int32_t find_neighbour(const plain_map *in, const int32_t *out, const int32_t *scale,
                              const int32_t *offset) {
  int32_t coord[1 + PLAIN_MAX_DIMS] = {out[0]};
  for (int32_t axis = 0; axis < in->dims; axis++) {
    const int64_t x = (int64_t)out[1 + axis] * (scale ? scale[axis] : 1) + offset[axis];
    if (x < INT32_MIN || x > INT32_MAX) return -1;
    coord[1 + axis] = (int32_t)x;
  }
  return plain_map_find(in, coord);
}

static bool resize(int32_t **rows, int64_t capacity) {
  int32_t *resized = realloc(*rows, capacity * sizeof *resized);
  if (resized) *rows = resized;
  return resized;
}

bool plain_kernel_map_create(const plain_map *in, const plain_map *out, const int32_t *scale,
                             const int32_t *offsets, int32_t taps, plain_kernel_map *kernel_map) {
  *kernel_map = (plain_kernel_map){.starts = calloc((size_t)taps + 1, sizeof(int64_t))};
  if (!kernel_map->starts) return false;
  int64_t pairs = 0;
  int64_t capacity = 0;
  for (int32_t tap = 0; tap < taps; tap++) {
    if (pairs + out->rows > capacity) {
      capacity = 2 * (pairs + out->rows);
      if (!resize(&kernel_map->in_rows, capacity) || !resize(&kernel_map->out_rows, capacity)) {
        plain_kernel_map_destroy(kernel_map);
        return false;
      }
    }
    const int32_t *offset = offsets + (size_t)tap * in->dims;
    for (int32_t out_row = 0; out_row < out->rows; out_row++) {
      const int32_t in_row = find_neighbour(in, row_at(out, out_row), scale, offset);
      if (in_row < 0) continue;
      kernel_map->in_rows[pairs] = in_row;
      kernel_map->out_rows[pairs++] = out_row;
    }
    kernel_map->starts[tap + 1] = pairs;
  }
  return true;
}

void plain_kernel_map_destroy(plain_kernel_map *kernel_map) {
  free(kernel_map->starts);
  free(kernel_map->in_rows);
  free(kernel_map->out_rows);
  *kernel_map = (plain_kernel_map){0};
}
