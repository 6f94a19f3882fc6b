#include "features/route.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"

typedef struct name {
  int64_t tag;
  const void *source;
} name;

static const vlx_route *recall(const vlx_manager *manager, name key) {
  return vlx_manager_recall(manager, (vlx_cache_key){&key, sizeof key});
}

static vlx_status remember(name key, const vlx_route *made, const vlx_route **route) {
  void *kept = NULL;
  VLX_TRY(vlx_manager_remember(made->manager, (vlx_cache_key){&key, sizeof key}, made, sizeof *made,
                               &kept));
  *route = kept;
  return VLX_OK;
}

static vlx_status keep(const vlx_route *made, const vlx_route **route) {
  vlx_route *kept = VLX_HOST_KEEP(&made->manager->arena, vlx_route, 1);
  VLX_TRY(made->manager->arena.status);
  *kept = *made;
  *route = kept;
  return VLX_OK;
}

vlx_status vlx_route_of_pairing(vlx_manager *manager, const vlx_pairing *pairing,
                                const int32_t *in_order, const int32_t *out_order,
                                const vlx_route **route) {
  const name key = {VLX_CACHE_ROUTE, pairing};
  *route = recall(manager, key);
  if (*route) return VLX_OK;
  vlx_route made = {.manager = manager,
                    .in = {pairing->in_rows, in_order, pairing->taps == 1},
                    .out = {pairing->out_rows, out_order, pairing->taps == 1}};
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  VLX_TRY(vlx_arena_close(queue->arena, scope,
                          queue->backend->routes->from_pairing(queue, pairing, &made.segments)));
  return remember(key, &made, route);
}

vlx_status vlx_route_of_kernel(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                               const vlx_kernel *kernel, const vlx_route **route) {
  const vlx_kernel_map *map = NULL;
  VLX_TRY(vlx_kernel_map_between(manager, in, out, kernel, &map));
  return vlx_route_of_pairing(manager, &map->pairing, in->set.caller_rows, out->set.caller_rows,
                              route);
}

vlx_status vlx_pooling_resolve(const vlx_region *region, int32_t dims, vlx_kernel *kernel) {
  VLX_TRY(vlx_kernel_resolve(region, dims, kernel));
  vlx_kernel_shape *shape = &kernel->shape;
  bool tiles = shape->rule == VLX_RULE_MINKOWSKI && shape->form == VLX_REGION_CUBE &&
               region->padding.count == 0;
  for (int32_t axis = 0; axis < dims; axis++)
    tiles &= shape->size[axis] == shape->stride[axis] && shape->dilation[axis] == 1;
  if (tiles) memset(shape->padding, 0, sizeof shape->padding);
  return VLX_OK;
}

vlx_status vlx_route_matching(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                              const vlx_route **route) {
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(&(vlx_region){0}, in->key.dims, &kernel));
  return vlx_route_of_kernel(manager, in, out, &kernel, route);
}

static vlx_status copy_segments(const vlx_queue *queue, vlx_count rows, vlx_segments *segments) {
  int32_t *starts = VLX_KEEP(queue->arena, int32_t, rows.capacity + 1);
  int32_t *members = VLX_KEEP(queue->arena, int32_t, segments->capacity);
  VLX_TRY(queue->arena->status);
  const vlx_segments from = *segments;
  segments->starts = starts;
  segments->members = members;
  VLX_TRY(queue->backend->copy(queue, starts, from.starts, (rows.capacity + 1) * sizeof *starts));
  return queue->backend->copy(queue, members, from.members, from.capacity * sizeof *members);
}

vlx_status vlx_route_keep(const vlx_route *route, const vlx_route **kept) {
  vlx_route made = *route;
  VLX_TRY(copy_segments(&made.manager->queue, made.out.rows, &made.segments));
  return keep(&made, kept);
}

// Merges the map with itself, with every axis scaled by 0.
static vlx_status group_batches(const vlx_map *in, vlx_map *origin, vlx_route *route) {
  const vlx_queue *queue = &route->manager->queue;
  vlx_projection projection = {.set = &in->set};
  origin->set.dims = in->key.dims;
  for (int32_t axis = 0; axis < in->key.dims; axis++) {
    projection.axes[axis] = axis;
    origin->set.unit[axis] = 1;
  }
  VLX_TRY(vlx_key_make(in->key.dims, NULL, "origin", &origin->key));
  VLX_TRY(queue->backend->coords->merge(queue, &projection, 1, &origin->set, &route->segments));
  return copy_segments(queue, origin->set.rows, &route->segments);
}

static name name_origin(const vlx_map *map) {
  return (name){VLX_CACHE_ORIGIN, map->stride_root ? map->stride_root : map};
}

const vlx_map *vlx_origin_of(const vlx_manager *manager, const vlx_map *map) {
  const name family = name_origin(map);
  return vlx_manager_recall_map(manager, (vlx_cache_key){&family, sizeof family});
}

vlx_status vlx_route_by_batch(vlx_manager *manager, const vlx_map *in, const vlx_map **origin,
                              const vlx_route **route) {
  const name family = name_origin(in);
  const vlx_cache_key origin_key = {&family, sizeof family};
  const name key = {VLX_CACHE_BATCHES, in};
  *origin = vlx_origin_of(manager, in);
  *route = recall(manager, key);
  if (*route) return VLX_OK;

  vlx_map map = {.is_origin = true};
  vlx_route made = {.manager = manager, .in = vlx_end_on(in, true), .by_batch = true};
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  VLX_TRY(vlx_arena_close(&manager->arena, scope, group_batches(in, &map, &made)));
  made.out = vlx_end_on(&map, false);
  if (!*origin) VLX_TRY(vlx_manager_add_map(manager, origin_key, &map, origin));
  return remember(key, &made, route);
}

static vlx_status find_corners(const vlx_queue *queue, const vlx_map *in, vlx_corner_job *job,
                               vlx_segments *segments) {
  const int64_t count = (int64_t)job->points.capacity * job->corners;
  if (count > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%d points times %d corners pass the limit of %d",
                    job->points.capacity, job->corners, VLX_MAX_ROWS);
  }
  int32_t *members = VLX_KEEP(queue->arena, int32_t, count);
  if (job->corners > 1) job->weights = VLX_KEEP(queue->arena, float, count);
  job->coords = VLX_SCRATCH(queue->arena, int32_t, count * (1 + job->dims));
  VLX_TRY(queue->arena->status);
  *segments = (vlx_segments){NULL, job->corners, (int32_t)count, members, NULL, job->weights};
  if (count == 0) return VLX_OK;
  VLX_TRY(queue->backend->routes->corners(queue, job));
  vlx_coord_set unnumbered = in->set;
  unnumbered.caller_rows = NULL;
  return queue->backend->coords->find(queue, &unnumbered, job->coords, (int32_t)count, members);
}

vlx_status vlx_route_sampling(vlx_manager *manager, const vlx_map *in, const float *positions,
                              vlx_count points, vlx_sampling sampling, const vlx_route **route) {
  VLX_REQUIRE((unsigned)sampling <= VLX_SAMPLE_LINEAR, "%d is not a way of sampling", sampling);
  vlx_corner_job job = {.points = points,
                        .positions = positions,
                        .dims = in->key.dims,
                        .corners = sampling == VLX_SAMPLE_LINEAR ? 1 << in->key.dims : 1};
  // Under either rule, a cell is as wide as the tensor stride.
  memcpy(job.cell_size, in->key.tensor_stride, sizeof job.cell_size);
  memcpy(job.unit, in->set.unit, sizeof job.unit);
  vlx_route made = {.manager = manager,
                    .in = vlx_end_on(in, false),
                    .out = {points, NULL, sampling == VLX_SAMPLE_CELL}};
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  VLX_TRY(vlx_arena_close(&manager->arena, scope,
                          find_corners(&manager->queue, in, &job, &made.segments)));
  return keep(&made, route);
}

static vlx_status copy_index(const vlx_queue *queue, const int32_t *index, vlx_route *route) {
  const int32_t count = route->out.rows.capacity;
  const void *fetched = NULL;
  VLX_TRY(vlx_queue_fetch(queue, index, count * sizeof *index, &fetched));
  const int32_t *rows = fetched;
  for (int32_t i = 0; i < count; i++) {
    VLX_REQUIRE(rows[i] >= -1 && rows[i] < route->in.rows.capacity,
                "item %d of the index is %d, but there are %d rows", i, rows[i],
                route->in.rows.capacity);
  }
  int32_t *members = VLX_KEEP(queue->arena, int32_t, count);
  VLX_TRY(queue->arena->status);
  route->segments = (vlx_segments){.width = 1, .capacity = count, .members = members};
  return queue->backend->copy(queue, members, index, count * sizeof *index);
}

vlx_status vlx_route_indexing(vlx_manager *manager, const int32_t *index, int32_t count,
                              int32_t in_rows, const vlx_route **route) {
  vlx_route made = {.manager = manager,
                    .in.rows.capacity = in_rows,
                    .out = {.rows.capacity = count, .single = true}};
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  VLX_TRY(vlx_arena_close(&manager->arena, scope, copy_index(&manager->queue, index, &made)));
  return keep(&made, route);
}

vlx_status vlx_route_reversed(const vlx_route *route, const vlx_route **reversed) {
  if (!route->reversed) {
    vlx_route made = {route->manager, route->out, route->in, .reversed = route};
    const vlx_queue *queue = &route->manager->queue;
    const vlx_scope scope = vlx_arena_open(queue->arena);
    VLX_TRY(vlx_arena_close(queue->arena, scope,
                            queue->backend->routes->reverse(queue, &route->segments, route->in.rows,
                                                            route->out.rows, &made.segments)));
    VLX_TRY(keep(&made, &((vlx_route *)route)->reversed));
  }
  *reversed = route->reversed;
  return VLX_OK;
}
