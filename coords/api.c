// The public calls on maps.
#include "coords/key.h"
#include "coords/map.h"
#include "core/axes.h"
#include "core/context.h"
#include "core/error.h"

static vlx_status check_rows(const int32_t *coords, int32_t rows) {
  VLX_REQUIRE(coords || rows <= 0, "the coordinates are NULL");
  return vlx_check_row_count(rows);
}

vlx_status vlx_insert_and_map(vlx_manager *manager, vlx_key *key, const int32_t *coords,
                              int32_t rows, const vlx_insert_options *options) {
  VLX_REQUIRE_POINTER(manager);
  const vlx_insert_options given = options ? *options : (vlx_insert_options){0};
  vlx_map outline;
  VLX_TRY(vlx_map_outline(key, &given.spatial_shape, &outline));
  VLX_TRY(check_rows(coords, rows));
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, coords);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, given.unique_map);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, given.inverse_map);
  const vlx_map *map = NULL;
  VLX_TRY(vlx_map_insert(manager, &outline, coords, (vlx_count){.capacity = rows}, given.unique_map,
                         given.inverse_map, &map));
  *key = map->key;
  return VLX_OK;
}

vlx_status vlx_map_describe(vlx_manager *manager, const vlx_key *key, vlx_map_info *info) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_REQUIRE_POINTER(info);
  vlx_map_info found = {.spatial_shape = map->shape, .has_parent = map->parent != NULL};
  if (map->parent) found.parent = map->parent->key;
  const vlx_queue *queue = &manager->queue;
  VLX_TRY(vlx_count_read(queue, map->set.rows, &found.rows));
  if (found.rows > 0) {
    const int32_t *last_batch = &map->set.cells[found.rows - 1];
    VLX_TRY(queue->backend->copy(queue, &found.batch_count, last_batch, sizeof *last_batch));
    VLX_TRY(queue->backend->wait(queue));
    found.batch_count++;
  }
  *info = found;
  return VLX_OK;
}

vlx_status vlx_map_coords(vlx_manager *manager, const vlx_key *key, int32_t *coords) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_TRY(check_rows(coords, map->set.rows.capacity));
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, coords);
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  return vlx_arena_close(queue->arena, scope,
                         queue->backend->coords->read(queue, &map->set, coords));
}

vlx_status vlx_map_find(vlx_manager *manager, const vlx_key *key, const int32_t *queries,
                        int32_t count, int32_t *rows) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_TRY(check_rows(queries, count));
  if (count == 0) return VLX_OK;
  VLX_REQUIRE_POINTER(rows);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, queries);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, rows);
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  return vlx_arena_close(queue->arena, scope,
                         queue->backend->coords->find(queue, &map->set, queries, count, rows));
}

vlx_status vlx_map_batch_rows(vlx_manager *manager, const vlx_key *key, int32_t batch,
                              int32_t *rows, int32_t *count) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_REQUIRE_POINTER(count);
  VLX_REQUIRE(batch >= 0, "the batch index is %d", batch);
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, rows);
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  return vlx_arena_close(queue->arena, scope,
                         queue->backend->coords->batch_rows(queue, &map->set, batch, rows, count));
}

vlx_status vlx_map_stride(vlx_manager *manager, const vlx_key *key, vlx_axes stride, vlx_key *out,
                          bool *created) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_manager_find(manager, key, &map));
  VLX_REQUIRE_POINTER(out);
  int32_t strides[VLX_MAX_DIMS];
  VLX_TRY(vlx_axes_resolve(&stride, "stride", map->key.dims, 1, 1, strides));
  bool made = false;
  VLX_TRY(vlx_map_strided(manager, map, strides, &map, &made));
  *out = map->key;
  if (created) *created = made;
  return VLX_OK;
}
