// Sequences of manager calls, which an input spells a byte at a time. Each result is compared with
// the plain map's, and memory is refused along the way.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/plain/plain_map.h"
#include "tests/fuzz/harness.h"

enum { MAX_KNOWN = 12, MAX_CALLS = 32, MAX_ROWS = 600, MAX_TAPS = 130, WIDEST = 1 + VLX_MAX_DIMS };

typedef struct known_map {
  vlx_key key;
  plain_map *plain;
} known_map;

typedef struct session {
  const uint8_t *next;
  const uint8_t *end;
  fuzz_budget budget;
  vlx_manager *manager;
  int32_t dims;
  int32_t count;
  known_map maps[MAX_KNOWN];
  int32_t listed;  // Rows of `list`.
  int32_t list[3 * MAX_ROWS * WIDEST];
} session;

static int32_t take(session *self, int32_t bound) {
  return self->next < self->end ? *self->next++ % bound : 0;
}

// Mostly in [0, small), and otherwise near a power of two of either sign.
static int32_t take_number(session *self, int32_t small) {
  const int32_t byte = take(self, 256);
  if (byte < 240) return byte % small;
  const uint32_t edge = (1U << take(self, 32)) + byte % 4 - 2;
  return (int32_t)(byte < 252 ? edge : -edge);
}

// With no values, one, or one for each axis.
static vlx_axes take_axes(session *self, int32_t least, int32_t small) {
  const int32_t counts[] = {0, 1, self->dims};
  vlx_axes axes = {.count = counts[take(self, 3)]};
  for (int32_t i = 0; i < axes.count; i++) {
    axes.values[i] = (int32_t)((uint32_t)take_number(self, small) + least);
  }
  return axes;
}

static int64_t on_axis(const vlx_axes *axes, int32_t axis, int32_t fallback) {
  return axes->count == 0 ? fallback : axes->values[axes->count == 1 ? 0 : axis];
}

static const known_map *take_map(session *self) { return &self->maps[take(self, self->count)]; }

static bool succeeded(const session *self, vlx_status status) {
  return fuzz_succeeded(status, &self->budget);
}

// For a call that only memory can stop.
static bool had_memory(const session *self, vlx_status status) {
  CHECK(status == VLX_OK || status == VLX_ERROR_MEMORY);
  return succeeded(self, status);
}

static const int32_t *row_of(const session *self, const plain_map *map, int32_t row) {
  return plain_map_coords(map) + row * (1 + self->dims);
}

static int32_t *list_row(session *self, const int32_t *row) {
  const int32_t width = 1 + self->dims;
  return memcpy(self->list + self->listed++ * width, row, width * sizeof *row);
}

static bool is_before(const session *self, const int32_t *a, const int32_t *b) {
  int32_t i = 0;
  while (i < self->dims && a[i] == b[i]) i++;
  return a[i] < b[i];
}

// Reads a map back. NULL if it is too large to follow, or memory was refused.
static const known_map *learn(session *self, const vlx_key *key) {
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

// The offset of a tap on an axis, as voxlace/kernel_map.h defines it, before the tensor stride.
static int64_t offset_of(const vlx_region *region, int32_t dims, int32_t tap, int32_t axis) {
  const int64_t dilation = on_axis(&region->dilation, axis, 1);
  const bool submanifold = region->rule == VLX_RULE_SUBMANIFOLD;
  const int64_t padding = submanifold ? 0 : on_axis(&region->padding, axis, 0);
  if (region->shape == VLX_REGION_CUSTOM)
    return region->offsets[tap * dims + axis] * dilation - padding;
  const bool minkowski = region->rule == VLX_RULE_MINKOWSKI;
  int64_t rest = tap;
  for (int32_t other = 0; other < dims; other++) {
    if (minkowski ? other < axis : other > axis) rest /= on_axis(&region->size, other, 1);
  }
  const int64_t size = on_axis(&region->size, axis, 1);
  const bool centred = submanifold || (minkowski && region->padding.count == 0 && size % 2 == 1);
  return (rest % size - (centred ? size / 2 : 0)) * dilation - padding;
}

// The rule is fine = coarse * scale + offsets[tap]. False if that does not fit the plain map.
static bool relate(const vlx_region *region, const vlx_key *fine, int32_t taps, int32_t *scale,
                   int32_t *offsets) {
  if (region->shape == VLX_REGION_CROSS || region->direction == VLX_INVERSE) return false;
  for (int32_t axis = 0; axis < fine->dims; axis++) {
    scale[axis] = region->rule == VLX_RULE_SPCONV ? (int32_t)on_axis(&region->stride, axis, 1) : 1;
    for (int32_t tap = 0; tap < taps; tap++) {
      const int32_t unit = region->rule == VLX_RULE_MINKOWSKI ? fine->tensor_stride[axis] : 1;
      if (__builtin_mul_overflow(offset_of(region, fine->dims, tap, axis), unit,
                                 &offsets[tap * fine->dims + axis])) {
        return false;
      }
    }
  }
  return true;
}

static void compare_pairs(const plain_kernel_map *ours, const plain_kernel_map *plain, int32_t taps,
                          int32_t coarse_rows) {
  int32_t partners[MAX_ROWS];
  for (int32_t tap = 0; tap < taps; tap++) {
    CHECK(ours->starts[tap + 1] == plain->starts[tap + 1]);
    memset(partners, -1, coarse_rows * sizeof *partners);
    for (int64_t i = ours->starts[tap]; i < ours->starts[tap + 1]; i++) {
      CHECK(ours->out_rows[i] >= 0 && ours->out_rows[i] < coarse_rows);
      partners[ours->out_rows[i]] = ours->in_rows[i];
    }
    for (int64_t i = plain->starts[tap]; i < plain->starts[tap + 1]; i++)
      CHECK(partners[plain->out_rows[i]] == plain->in_rows[i]);
  }
}

static void pair(session *self, const known_map *in, const known_map *out,
                 const vlx_region *region) {
  const vlx_kernel_map *map = NULL;
  vlx_kernel_map_info info;
  if (!succeeded(self, vlx_kernel_map_get(self->manager, &in->key, &out->key, region, &map)) ||
      !had_memory(self, vlx_kernel_map_describe(map, &info))) {
    return;
  }
  CHECK(info.in_rows == plain_map_rows(in->plain) && info.out_rows == plain_map_rows(out->plain));
  const bool forward = region->direction == VLX_FORWARD;
  const known_map *fine = forward ? in : out;
  const known_map *coarse = forward ? out : in;
  int64_t starts[MAX_TAPS + 1];
  const plain_kernel_map ours = {starts, fuzz_array(info.pairs, sizeof(int32_t)),
                                 fuzz_array(info.pairs, sizeof(int32_t))};
  int32_t scale[VLX_MAX_DIMS];
  int32_t offsets[MAX_TAPS * VLX_MAX_DIMS];
  if (had_memory(self, vlx_kernel_map_pairs(map, starts, forward ? ours.in_rows : ours.out_rows,
                                            forward ? ours.out_rows : ours.in_rows)) &&
      relate(region, &fine->key, info.taps, scale, offsets)) {
    plain_kernel_map plain;
    CHECK(plain_kernel_map_create(fine->plain, coarse->plain, scale, offsets, info.taps, &plain));
    compare_pairs(&ours, &plain, info.taps, plain_map_rows(coarse->plain));
    plain_kernel_map_destroy(&plain);
  }
  free(ours.in_rows);
  free(ours.out_rows);
}

static void apply_region(session *self) {
  vlx_region region = {.rule = take(self, 3)};
  region.direction = take(self, 3);
  region.shape = take(self, 3);
  region.expand = take(self, 2);
  region.size = take_axes(self, 1, 5);
  region.stride = take_axes(self, 1, 3);
  region.dilation = take_axes(self, 1, 3);
  region.padding = take_axes(self, 0, 3);
  region.output_padding = take_axes(self, 0, 2);
  int32_t offsets[4 * VLX_MAX_DIMS];
  if (region.shape == VLX_REGION_CUSTOM) {
    region.offsets = offsets;
    region.offset_count = 1 + take(self, 4);
    for (int32_t i = 0; i < region.offset_count * self->dims; i++)
      offsets[i] = (int32_t)(take_number(self, 5) - 2U);
  }
  int32_t taps = 0;
  if (!succeeded(self, vlx_region_taps(&region, self->dims, &taps)) || taps > MAX_TAPS) return;
  const known_map *in = take_map(self);
  const known_map *out = take_map(self);
  if (take(self, 2)) {
    vlx_key key;
    if (!succeeded(self, vlx_region_output(self->manager, &in->key, &region, &key, NULL))) return;
    out = learn(self, &key);
  }
  if (out) pair(self, in, out, &region);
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
