// The public calls that make routes.
#include "coords/map.h"
#include "features/call.h"
#include "features/matrices.h"
#include "features/route.h"

static vlx_status start(const vlx_manager *manager, const vlx_route **route) {
  VLX_REQUIRE(route, "the place for the route is NULL");
  *route = NULL;
  VLX_REQUIRE(manager, "the manager is NULL");
  return VLX_OK;
}

vlx_status vlx_route_pool(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                          const vlx_region *region, const vlx_route **route) {
  VLX_TRY(start(manager, route));
  const vlx_map *from = NULL;
  const vlx_map *to = NULL;
  VLX_TRY(vlx_manager_find_pair(manager, in, out, &from, &to));
  vlx_kernel kernel;
  VLX_TRY(vlx_pooling_resolve(region, in->dims, &kernel));
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_route_of_kernel(manager, from, to, &kernel, route));
}

vlx_status vlx_route_between(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                             const vlx_route **route) {
  return vlx_route_pool(manager, in, out, &(vlx_region){0}, route);
}

vlx_status vlx_route_global(vlx_manager *manager, const vlx_key *in, vlx_key *origin,
                            const vlx_route **route) {
  VLX_TRY(start(manager, route));
  const vlx_map *from = NULL;
  const vlx_map *to = NULL;
  VLX_TRY(vlx_manager_find(manager, in, &from));
  const vlx_call call = vlx_call_begin(manager);
  VLX_TRY(vlx_call_end(&call, vlx_route_by_batch(manager, from, &to, route)));
  if (origin) *origin = to->key;
  return VLX_OK;
}

vlx_status vlx_route_points(vlx_manager *manager, const vlx_key *in, const float *points,
                            int32_t count, vlx_sampling sampling, const vlx_route **route) {
  VLX_TRY(start(manager, route));
  const vlx_map *from = NULL;
  VLX_TRY(vlx_manager_find(manager, in, &from));
  VLX_TRY(vlx_check_row_count(count));
  VLX_REQUIRE(points || count == 0, "the points are NULL");
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, points);
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(
      &call, vlx_route_sampling(manager, from, points, vlx_exactly(count), sampling, route));
}

vlx_status vlx_route_index(vlx_manager *manager, const int32_t *index, int32_t count,
                           int32_t in_rows, const vlx_route **route) {
  VLX_TRY(start(manager, route));
  VLX_TRY(vlx_check_row_count(count));
  VLX_TRY(vlx_check_row_count(in_rows));
  VLX_REQUIRE(index || count == 0, "the index is NULL");
  VLX_REQUIRE_ON_DEVICE(manager->queue.context, index);
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, vlx_route_indexing(manager, index, count, in_rows, route));
}

vlx_status vlx_route_reverse(const vlx_route *route, const vlx_route **reversed) {
  VLX_REQUIRE_POINTER(reversed);
  *reversed = NULL;
  VLX_REQUIRE_POINTER(route);
  const vlx_call call = vlx_call_begin(route->manager);
  return vlx_call_end(&call, vlx_route_reversed(route, reversed));
}

vlx_status vlx_route_describe(const vlx_route *route, vlx_route_info *info) {
  VLX_REQUIRE_POINTER(route);
  VLX_REQUIRE_POINTER(info);
  *info = (vlx_route_info){route->in.rows.capacity, route->out.rows.capacity};
  return VLX_OK;
}
