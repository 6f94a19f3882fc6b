#include "tests/fuzz/manager/session.h"

#include <string.h>

int32_t take(session *self, int32_t bound) {
  return self->next < self->end ? *self->next++ % bound : 0;
}

int32_t take_number(session *self, int32_t small) {
  const int32_t byte = take(self, 256);
  if (byte < 240) return byte % small;
  const uint32_t edge = (1U << take(self, 32)) + byte % 4 - 2;
  return (int32_t)(byte < 252 ? edge : -edge);
}

vlx_axes take_axes(session *self, int32_t least, int32_t small) {
  const int32_t counts[] = {0, 1, self->dims};
  vlx_axes axes = {.count = counts[take(self, 3)]};
  for (int32_t i = 0; i < axes.count; i++) {
    axes.values[i] = (int32_t)((uint32_t)take_number(self, small) + least);
  }
  return axes;
}

int64_t on_axis(const vlx_axes *axes, int32_t axis, int32_t fallback) {
  return axes->count == 0 ? fallback : axes->values[axes->count == 1 ? 0 : axis];
}

const known_map *take_map(session *self) { return &self->maps[take(self, self->count)]; }

bool succeeded(const session *self, vlx_status status) {
  return fuzz_succeeded(status, &self->budget);
}

bool had_memory(const session *self, vlx_status status) {
  CHECK(status == VLX_OK || status == VLX_ERROR_MEMORY);
  return succeeded(self, status);
}

const int32_t *row_of(const session *self, const plain_map *map, int32_t row) {
  return plain_map_coords(map) + row * (1 + self->dims);
}

int32_t *list_row(session *self, const int32_t *row) {
  const int32_t width = 1 + self->dims;
  return memcpy(self->list + self->listed++ * width, row, width * sizeof *row);
}

bool is_before(const session *self, const int32_t *a, const int32_t *b) {
  int32_t i = 0;
  while (i < self->dims && a[i] == b[i]) i++;
  return a[i] < b[i];
}

const known_map *learn(session *self, const vlx_key *key) {
  vlx_map_info info;
  int32_t coords[MAX_ROWS * WIDEST];
  if (!had_memory(self, vlx_map_describe(self->manager, key, &info)) || info.rows > MAX_ROWS ||
      !had_memory(self, vlx_map_coords(self->manager, key, coords))) {
    return NULL;
  }
  known_map *map = self->maps;
  while (map < self->maps + self->count && vlx_key_compare(&map->key, key) != 0) map++;
  if (map == self->maps + self->count) {
    *map = (known_map){*key, plain_map_create(self->dims, coords, info.rows, NULL)};
    self->count++;
    for (int32_t i = 1; info.has_parent && i < info.rows; i++) {
      CHECK(is_before(self, row_of(self, map->plain, i - 1), row_of(self, map->plain, i)));
    }
  }
  // Rows are distinct, and a key never changes its meaning.
  CHECK(plain_map_rows(map->plain) == info.rows);
  for (int32_t i = 0; i < info.rows; i++) {
    CHECK(plain_map_find(map->plain, coords + i * (1 + self->dims)) == i);
  }
  return map;
}
