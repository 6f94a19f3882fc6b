#include "coords/map.h"

#include <string.h>

#include "coords/key.h"
#include "core/axes.h"
#include "core/error.h"
#include "core/integer.h"

vlx_status vlx_check_row_count(int32_t rows) {
  VLX_REQUIRE(rows >= 0, "the row count is %d", rows);
  if (rows <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%d rows pass the limit of %d", rows, VLX_MAX_ROWS);
}

vlx_status vlx_map_insert(vlx_manager *manager, const vlx_map *outline, const int32_t *coords,
                          vlx_count rows, int32_t *unique, int32_t *inverse, const vlx_map **map) {
  vlx_map made = *outline;
  const int32_t *shape = made.shape.count ? made.shape.values : NULL;
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  const vlx_status status =
      queue->backend->coords->insert(queue, coords, rows, shape, unique, inverse, &made.set);
  VLX_TRY(vlx_arena_close(queue->arena, scope, status));
  return vlx_manager_add_map(manager, (vlx_cache_key){0}, &made, map);
}

vlx_status vlx_map_outline(const vlx_key *key, const vlx_axes *shape, vlx_map *outline) {
  *outline = (vlx_map){.shape.count = 0};
  VLX_TRY(vlx_key_normalize(key, &outline->key));
  outline->set.dims = key->dims;
  memcpy(outline->set.unit, outline->key.tensor_stride, sizeof outline->set.unit);
  outline->shape.count = shape->count ? key->dims : 0;
  return vlx_axes_resolve(shape, "spatial shape", key->dims, 0, 1, outline->shape.values);
}

vlx_status vlx_key_coarsen(vlx_key *key, const int32_t *stride) {
  for (int32_t axis = 0; axis < key->dims; axis++) {
    const int64_t product = (int64_t)key->tensor_stride[axis] * stride[axis];
    if (!vlx_fits_int32(product)) {
      return VLX_FAIL(VLX_ERROR_RANGE, "tensor stride %d times stride %d does not fit int32",
                      key->tensor_stride[axis], stride[axis]);
    }
    key->tensor_stride[axis] = (int32_t)product;
  }
  return VLX_OK;
}

// Two strides of 2 reach the same coordinates as one of 4, so a strided map is cached under its
// root and its tensor stride. Tensors that took different paths can then be added.
typedef struct stride_name {
  int64_t tag;
  const vlx_map *root;
  int32_t tensor_stride[VLX_MAX_DIMS];
} stride_name;

static stride_name name_stride(const vlx_map *source, const int32_t *tensor_stride) {
  stride_name name = {VLX_CACHE_STRIDE, source->stride_root ? source->stride_root : source, {0}};
  memcpy(name.tensor_stride, tensor_stride, source->key.dims * sizeof *tensor_stride);
  return name;
}

vlx_status vlx_map_strided(vlx_manager *manager, const vlx_map *source, const int32_t *stride,
                           const vlx_map **map, bool *created) {
  vlx_map made = {.key = source->key, .set.dims = source->key.dims, .parent = source};
  VLX_TRY(vlx_key_coarsen(&made.key, stride));
  const stride_name name = name_stride(source, made.key.tensor_stride);
  const vlx_cache_key cache_key = {&name, sizeof name};
  const bool unchanged = vlx_key_compare(&made.key, &source->key) == 0;
  *map = unchanged ? source : vlx_manager_recall_map(manager, cache_key);
  *created = !*map;
  if (*map) return VLX_OK;

  made.stride_root = name.root;
  static const int64_t no_offset[VLX_MAX_DIMS] = {0};
  vlx_derivation derivation = {.rounds_down = true, .offset_count = 1, .offsets = no_offset};
  for (int32_t axis = 0; axis < made.set.dims; axis++) {
    made.set.unit[axis] = made.key.tensor_stride[axis];
    const int64_t common = vlx_gcd(source->set.unit[axis], made.set.unit[axis]);
    derivation.axes[axis].multiplier = source->set.unit[axis] / common;
    derivation.axes[axis].divisor = made.set.unit[axis] / common;
  }
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  const vlx_status status =
      queue->backend->coords->derive(queue, &source->set, &derivation, 1, &made.set);
  VLX_TRY(vlx_arena_close(queue->arena, scope, status));
  return vlx_manager_add_map(manager, cache_key, &made, map);
}

const vlx_map *vlx_map_ancestor(const vlx_manager *manager, const vlx_map *map,
                                const int32_t *tensor_stride) {
  for (; map; map = map->parent) {
    if (memcmp(map->key.tensor_stride, tensor_stride, map->key.dims * sizeof(int32_t)) == 0) break;
    if (!map->stride_root) continue;
    // A cached map has one parent, but may have been reached through others too.
    const stride_name name = name_stride(map, tensor_stride);
    const vlx_map *other = vlx_manager_recall_map(manager, (vlx_cache_key){&name, sizeof name});
    if (other) return other;
  }
  return map;
}
