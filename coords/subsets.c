#include "coords/subsets.h"

#include <math.h>
#include <string.h>

#include "coords/key.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"

static vlx_status outline_like(const vlx_map *source, const char *id, vlx_map *map) {
  *map = (vlx_map){.set.dims = source->key.dims, .shape = source->shape};
  memcpy(map->set.unit, source->set.unit, sizeof map->set.unit);
  return vlx_key_make(source->key.dims, source->key.tensor_stride, id, &map->key);
}

vlx_status vlx_map_select(vlx_manager *manager, const vlx_map *source,
                          const vlx_selection *selection, const vlx_map **map) {
  vlx_map made;
  VLX_TRY(outline_like(source, "pruned", &made));
  made.parent = source;
  made.is_origin = source->is_origin;
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  VLX_TRY(
      vlx_arena_close(queue->arena, scope,
                      queue->backend->coords->select(queue, &source->set, selection, &made.set)));
  return vlx_manager_add_map(manager, (vlx_cache_key){0}, &made, map);
}

// The distinct maps by their keys, so that a + b and b + a lie on one map.
typedef struct union_name {
  int32_t tag;
  int32_t count;
  const vlx_map *maps[VLX_MAX_UNION];
} union_name;

static void add_to_name(union_name *name, const vlx_map *map) {
  int32_t at = 0;
  while (at < name->count && vlx_key_compare(&name->maps[at]->key, &map->key) < 0) at++;
  if (at < name->count && name->maps[at] == map) return;
  memmove(&name->maps[at + 1], &name->maps[at], (name->count++ - at) * sizeof(const vlx_map *));
  name->maps[at] = map;
}

static vlx_status widen_for_union(const union_name *name, vlx_map *made) {
  const vlx_map *first = name->maps[0];
  made->is_origin = true;
  for (int32_t i = 0; i < name->count; i++) {
    const vlx_map *map = name->maps[i];
    VLX_REQUIRE(
        map->key.dims == first->key.dims && memcmp(map->key.tensor_stride, first->key.tensor_stride,
                                                   sizeof first->key.tensor_stride) == 0,
        "the maps %s and %s differ in their tensor strides", VLX_KEY_TEXT(&first->key),
        VLX_KEY_TEXT(&map->key));
    made->is_origin &= map->is_origin;
    if (!map->shape.count) made->shape = map->shape;
    for (int32_t axis = 0; axis < first->key.dims; axis++) {
      made->set.unit[axis] = (int32_t)vlx_gcd(made->set.unit[axis], map->set.unit[axis]);
      if (made->shape.count)
        made->shape.values[axis] = VLX_MAX(made->shape.values[axis], map->shape.values[axis]);
    }
  }
  return VLX_OK;
}

static vlx_status merge(const vlx_queue *queue, const union_name *name, vlx_coord_set *set) {
  vlx_projection *sources = VLX_HOST_SCRATCH(queue->arena, vlx_projection, name->count);
  VLX_TRY(queue->arena->status);
  for (int32_t i = 0; i < name->count; i++) {
    sources[i] = (vlx_projection){.set = &name->maps[i]->set};
    for (int32_t axis = 0; axis < set->dims; axis++) {
      sources[i].axes[axis] = axis;
      sources[i].scales[axis] = sources[i].set->unit[axis] / set->unit[axis];
    }
  }
  return queue->backend->coords->merge(queue, sources, name->count, set, &(vlx_segments){0});
}

vlx_status vlx_map_unite(vlx_manager *manager, const vlx_map *const *sources, int32_t count,
                         const vlx_map **map) {
  union_name name = {.tag = VLX_CACHE_UNION, .count = 1, .maps = {sources[0]}};
  for (int32_t i = 1; i < count; i++) add_to_name(&name, sources[i]);
  const vlx_cache_key key = {&name, (size_t)((char *)&name.maps[name.count] - (char *)&name)};
  *map = name.count == 1 ? name.maps[0] : vlx_manager_recall_map(manager, key);
  if (name.count == 1 || *map) return VLX_OK;
  vlx_map made;
  VLX_TRY(outline_like(sources[0], "union", &made));
  VLX_TRY(widen_for_union(&name, &made));
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  VLX_TRY(vlx_arena_close(&manager->arena, scope, merge(&manager->queue, &name, &made.set)));
  return vlx_manager_add_map(manager, key, &made, map);
}

static vlx_status select_for_caller(vlx_manager *manager, const vlx_map *map,
                                    vlx_selection selection, vlx_key *out) {
  VLX_REQUIRE(out, "the place for the key is NULL");
  selection.order = map->set.caller_rows;
  VLX_TRY(vlx_map_select(manager, map, &selection, &map));
  *out = map->key;
  return VLX_OK;
}

vlx_status vlx_map_prune(vlx_manager *manager, const vlx_key *key, const uint8_t *keep,
                         vlx_key *out) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_REQUIRE(keep || map->set.rows.capacity == 0, "the mask is NULL");
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, keep);
  return select_for_caller(manager, map, (vlx_selection){.mask = keep, .top_k = -1}, out);
}

vlx_status vlx_map_top_k(vlx_manager *manager, const vlx_key *key, const vlx_matrix *scores,
                         int32_t k, vlx_key *out) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_REQUIRE_POINTER(scores);
  VLX_REQUIRE(scores->rows == map->set.rows.capacity && scores->channels == 1,
              "the scores have %d rows and %d channels, but %d and 1 are needed", scores->rows,
              scores->channels, map->set.rows.capacity);
  VLX_REQUIRE(
      (scores->data || scores->rows == 0) && scores->pitch >= 0 && scores->pitch <= INT32_MAX,
      "the scores have no data, or a pitch outside [0, 2^31)");
  VLX_REQUIRE(k >= 0, "k is %d; it must not be negative", k);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, scores->data);
  const vlx_selection selection = {
      .scores = scores->data, .pitch = VLX_MAX(scores->pitch, 1), .least = -INFINITY, .top_k = k};
  return select_for_caller(manager, map, selection, out);
}

vlx_status vlx_map_union(vlx_manager *manager, const vlx_key *keys, int32_t count, vlx_key *out) {
  VLX_REQUIRE_POINTER(keys);
  VLX_REQUIRE_POINTER(out);
  VLX_REQUIRE(count >= 1 && count <= VLX_MAX_UNION, "a union has 1 to %d maps, not %d",
              VLX_MAX_UNION, count);
  const vlx_map *maps[VLX_MAX_UNION];
  for (int32_t i = 0; i < count; i++) VLX_TRY(vlx_manager_find(manager, &keys[i], &maps[i]));
  const vlx_map *map = NULL;
  VLX_TRY(vlx_map_unite(manager, maps, count, &map));
  *out = map->key;
  return VLX_OK;
}
