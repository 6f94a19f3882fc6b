// Regions, their outputs and their kernel maps.
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/manager/session.h"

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

// Moves a row along a tap. False if it does not arrive on a cell of the output.
static bool follow(const vlx_region *region, const vlx_key *out, const vlx_axes *shape,
                   const int32_t *scale, const int32_t *offset, int32_t *row) {
  const bool forward = region->direction == VLX_FORWARD;
  bool fits = true;
  for (int32_t axis = 0; axis < out->dims; axis++) {
    const int64_t from = row[1 + axis];
    const int64_t unit = region->rule == VLX_RULE_SPCONV ? scale[axis] : out->tensor_stride[axis];
    if (forward && (from - offset[axis]) % unit != 0) return false;
    const int64_t to =
        forward ? (from - offset[axis]) / scale[axis] : from * scale[axis] + offset[axis];
    if (shape->count > 0 && (to < 0 || to >= shape->values[axis])) return false;
    row[1 + axis] = (int32_t)to;
    fits &= row[1 + axis] == to;
  }
  CHECK(fits);
  return true;
}

// `out` holds every point that an input reaches, and no other.
static void expect_reached(session *self, const known_map *in, const known_map *out,
                           const vlx_region *region, int32_t taps) {
  int32_t scale[VLX_MAX_DIMS];
  int32_t offsets[MAX_TAPS * VLX_MAX_DIMS];
  vlx_map_info info;
  const vlx_key *fine = region->direction == VLX_FORWARD ? &in->key : &out->key;
  if (!relate(region, fine, taps, scale, offsets) ||
      !had_memory(self, vlx_map_describe(self->manager, &out->key, &info))) {
    return;
  }
  bool reached[MAX_ROWS] = {0};
  for (int32_t i = 0; i < plain_map_rows(in->plain) * taps; i++) {
    int32_t row[WIDEST];
    memcpy(row, row_of(self, in->plain, i / taps), (1 + self->dims) * sizeof *row);
    const int32_t *offset = offsets + i % taps * self->dims;
    if (!follow(region, &out->key, &info.spatial_shape, scale, offset, row)) continue;
    const int32_t found = plain_map_find(out->plain, row);
    CHECK(found >= 0);
    reached[found] = true;
  }
  for (int32_t i = 0; i < info.rows; i++) CHECK(reached[i]);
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

void apply_region(session *self) {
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
    const bool reaches =
        region.rule == VLX_RULE_MINKOWSKI ? region.expand : region.rule == VLX_RULE_SPCONV;
    if (out && reaches) expect_reached(self, in, out, &region, taps);
  }
  if (out) pair(self, in, out, &region);
}
