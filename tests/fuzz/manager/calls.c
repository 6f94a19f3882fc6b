// Sequences of manager calls, which an input spells a byte at a time. Each result is compared with
// the plain map's, and memory is refused along the way.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/manager/session.h"

// The map holds the listed rows and no others; with `rows`, there and in order of first appearance.
static void expect_listed(session *self, const vlx_key *key, const int32_t *rows) {
  const known_map *map = learn(self, key);
  if (!map) return;
  plain_map *expected = plain_map_create(self->dims, self->list, self->listed, NULL);
  CHECK(plain_map_rows(expected) == plain_map_rows(map->plain));
  for (int32_t i = 0; i < self->listed; i++) {
    const int32_t *coord = self->list + i * (1 + self->dims);
    const int32_t row = plain_map_find(map->plain, coord);
    CHECK(row >= 0 && (!rows || (row == rows[i] && row == plain_map_find(expected, coord))));
  }
  plain_map_destroy(expected);
}

// Runs of rows along an axis, so that a few bytes make many neighbours.
static void list_runs(session *self, const int32_t *step) {
  uint32_t row[WIDEST] = {0};
  for (int32_t runs = take(self, 24); runs > 0; runs--) {
    const int32_t column = take(self, 1 + self->dims);
    const uint32_t unit = column ? step[column - 1] : 1;
    row[column] = (take_number(self, 9) - (column ? 2U : 0U)) * unit;
    for (int32_t length = take(self, 20); length > 0; length--) {
      list_row(self, (const int32_t *)row);
      row[column] += unit;
    }
  }
}

static void insert(session *self) {
  const vlx_axes strides = take_axes(self, 1, 4);
  int32_t stride[VLX_MAX_DIMS];
  for (int32_t axis = 0; axis < self->dims; axis++)
    stride[axis] = (int32_t)on_axis(&strides, axis, 1);
  static const char *const ids[] = {"", "a", "pruned", "a#1", "union"};
  vlx_key key;
  if (!succeeded(self, vlx_key_make(self->dims, stride, ids[take(self, 5)], &key))) return;
  int32_t inverse[MAX_ROWS];
  const vlx_insert_options options = {take_axes(self, 1, 64), NULL, inverse};
  list_runs(self, stride);
  if (succeeded(self, vlx_insert_and_map(self->manager, &key, self->list, self->listed, &options)))
    expect_listed(self, &key, inverse);
}

static void find(session *self) {
  const known_map *map = take_map(self);
  list_runs(self, take(self, 2) ? map->key.tensor_stride : take_map(self)->key.tensor_stride);
  int32_t rows[MAX_ROWS];
  if (!had_memory(self, vlx_map_find(self->manager, &map->key, self->list, self->listed, rows)))
    return;
  for (int32_t i = 0; i < self->listed; i++) {
    CHECK(rows[i] == plain_map_find(map->plain, self->list + i * (1 + self->dims)));
  }
}

static void batch_rows(session *self) {
  const known_map *map = take_map(self);
  const int32_t batch = take_number(self, 9);
  int32_t rows[MAX_ROWS];
  int32_t count = 0;
  if (!succeeded(self, vlx_map_batch_rows(self->manager, &map->key, batch, rows, &count))) return;
  int32_t found = 0;
  for (int32_t i = 0; i < plain_map_rows(map->plain); i++) {
    if (*row_of(self, map->plain, i) == batch) CHECK(found < count && rows[found++] == i);
  }
  CHECK(found == count);
}

static void stride(session *self) {
  const known_map *map = take_map(self);
  const vlx_axes strides = take_axes(self, 1, 4);
  vlx_key key;
  if (!succeeded(self, vlx_map_stride(self->manager, &map->key, strides, &key, NULL))) return;
  // A stride of one is the map itself, even if spconv's rule has left it off its tensor stride.
  const bool same = vlx_key_compare(&key, &map->key) == 0;
  for (int32_t i = 0; i < plain_map_rows(map->plain); i++) {
    int32_t *row = list_row(self, row_of(self, map->plain, i));
    for (int32_t axis = 0; axis < self->dims && !same; axis++) {
      const int64_t step = map->key.tensor_stride[axis] * on_axis(&strides, axis, 1);
      const int64_t low = row[1 + axis] - (row[1 + axis] % step + step) % step;
      CHECK(key.tensor_stride[axis] == step && low >= INT32_MIN);
      row[1 + axis] = (int32_t)low;
    }
  }
  expect_listed(self, &key, NULL);
}

static void prune(session *self) {
  const known_map *map = take_map(self);
  const int32_t pattern = take(self, 256);
  uint8_t keep[MAX_ROWS];
  for (int32_t i = 0; i < plain_map_rows(map->plain); i++) {
    keep[i] = (uint8_t)(pattern & 1 << i % 8);
    if (keep[i]) list_row(self, row_of(self, map->plain, i));
  }
  vlx_key key;
  if (had_memory(self, vlx_map_prune(self->manager, &map->key, keep, &key)))
    expect_listed(self, &key, NULL);
}

static void top_k(session *self) {
  static const float values[] = {0.0F, 1, -0.0F, NAN, -1, INFINITY, -INFINITY};
  const known_map *map = take_map(self);
  const int32_t rows = plain_map_rows(map->plain);
  const int32_t k = take(self, 16);
  const int32_t step = take(self, 7);
  float scores[MAX_ROWS];
  for (int32_t i = 0; i < rows; i++) scores[i] = values[i * step % 7];
  for (int32_t i = 0; i < rows; i++) {
    const int32_t *row = row_of(self, map->plain, i);
    int32_t better = 0;
    for (int32_t j = 0; j < rows && better < k; j++) {
      const int32_t *other = row_of(self, map->plain, j);
      better += *other == *row &&
                (scores[j] > scores[i] || (scores[j] == scores[i] && is_before(self, other, row)));
    }
    if (better < k && !isnan(scores[i])) list_row(self, row);
  }
  vlx_key key;
  const vlx_matrix matrix = {scores, rows, 1, 0};
  if (had_memory(self, vlx_map_top_k(self->manager, &map->key, &matrix, k, &key)))
    expect_listed(self, &key, NULL);
}

static void unite(session *self) {
  vlx_key keys[3];
  const int32_t count = 1 + take(self, 3);
  for (int32_t k = 0; k < count; k++) {
    const known_map *map = take_map(self);
    keys[k] = map->key;
    for (int32_t i = 0; i < plain_map_rows(map->plain); i++)
      list_row(self, row_of(self, map->plain, i));
  }
  if (succeeded(self, vlx_map_union(self->manager, keys, count, keys)))
    expect_listed(self, keys, NULL);
}

static void refuse_memory(session *self) { self->budget.countdown = 1 + take(self, 8); }

static void forget(session *self) {
  while (self->count > 0) plain_map_destroy(self->maps[--self->count].plain);
}

static void reset(session *self) {
  const vlx_key key = self->maps[0].key;
  vlx_manager_reset(self->manager);
  CHECK(vlx_map_describe(self->manager, &key, &(vlx_map_info){0}) == VLX_ERROR_NOT_FOUND);
  forget(self);
  self->dims = 1 + take(self, VLX_MAX_DIMS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static void (*const calls[])(session *) = {insert,       find,  batch_rows,    stride,
                                             prune,        top_k, unite,         apply_region,
                                             apply_region, reset, refuse_memory, apply_region};
  session *self = fuzz_array(1, sizeof *self);
  self->next = data;
  self->end = data + size;
  self->budget.left = 256 << 20;
  vlx_context *context = fuzz_open(&self->budget, take(self, 256));
  CHECK(vlx_manager_create(context, NULL, &self->manager) == VLX_OK);
  self->dims = 1 + take(self, VLX_MAX_DIMS);
  for (int32_t i = 0; i < MAX_CALLS && self->next < self->end; i++) {
    if (self->count == MAX_KNOWN) reset(self);
    self->listed = 0;
    calls[self->count ? take(self, sizeof calls / sizeof *calls) : 0](self);
    // Maps this small never need the whole budget.
    CHECK(self->budget.left > 64 << 20);
  }
  // Nothing that came later has harmed a map.
  for (int32_t i = 0; i < self->count; i++) learn(self, &self->maps[i].key);
  forget(self);
  vlx_manager_destroy(self->manager);
  fuzz_close(context, &self->budget);
  free(self);
  return 0;
}
