// Routes between maps, in the order of their sets. These run inside a scope that cannot fail, such
// as a vlx_call, since they add to the manager's caches.
#ifndef VOXLACE_FEATURES_ROUTE_H
#define VOXLACE_FEATURES_ROUTE_H

#include "kernelmap/kernel_map.h"
#include "voxlace/backend/pointwise.h"
#include "voxlace/backend/routes.h"
#include "voxlace/route.h"

typedef struct vlx_route_end {
  vlx_count rows;
  const int32_t *order;  // The callers' numbers; NULL if the same.
  bool single;           // No row has more than one link.
} vlx_route_end;

struct vlx_route {
  vlx_manager *manager;
  vlx_route_end in;
  vlx_route_end out;
  vlx_segments segments;
  bool by_batch;  // Each segment is a long run of consecutive rows.
  const vlx_route *reversed;
};

static inline vlx_route_end vlx_end_on(const vlx_map *map, bool single) {
  return (vlx_route_end){map->set.rows, map->set.caller_rows, single};
}

// Cached under the pairing's address. Only public calls use the two orders.
vlx_status vlx_route_of_pairing(vlx_manager *manager, const vlx_pairing *pairing,
                                const int32_t *in_order, const int32_t *out_order,
                                const vlx_route **route);
vlx_status vlx_route_of_kernel(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                               const vlx_kernel *kernel, const vlx_route **route);
vlx_status vlx_route_matching(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                              const vlx_route **route);
vlx_status vlx_route_by_batch(vlx_manager *manager, const vlx_map *in, const vlx_map **origin,
                              const vlx_route **route);
// NULL until vlx_route_by_batch() has made it.
const vlx_map *vlx_origin_of(const vlx_manager *manager, const vlx_map *map);
vlx_status vlx_route_sampling(vlx_manager *manager, const vlx_map *in, const float *positions,
                              vlx_count points, vlx_sampling sampling, const vlx_route **route);
vlx_status vlx_route_indexing(vlx_manager *manager, const int32_t *index, int32_t count,
                              int32_t in_rows, const vlx_route **route);
// Keeps `route`, with a copy of its segments, which have `starts` and may be scratch.
vlx_status vlx_route_keep(const vlx_route *route, const vlx_route **kept);
vlx_status vlx_route_reversed(const vlx_route *route, const vlx_route **reversed);

// As vlx_kernel_resolve(), with the rule that vlx_route_pool() states.
vlx_status vlx_pooling_resolve(const vlx_region *region, int32_t dims, vlx_kernel *kernel);

// `rows` as a source on the outputs of `route`, whose `out` is single. `route` may be NULL.
static inline vlx_source vlx_source_through(const vlx_route *route, vlx_rows rows) {
  return route ? (vlx_source){rows, route->segments, route->in.rows.capacity}
               : (vlx_source){.rows = rows};
}

#endif
