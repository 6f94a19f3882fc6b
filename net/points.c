#include "net/points.h"

#include "coords/map.h"
#include "coords/subsets.h"
#include "core/error.h"
#include "features/matrices.h"
#include "features/reduce.h"

static vlx_status keep_columns(const vlx_route *route, vlx_rows from, vlx_rows *to) {
  vlx_arena *arena = &route->manager->arena;
  const size_t count = (size_t)route->out.rows.capacity * from.channels;
  *to = vlx_packed_rows(VLX_KEEP(arena, float, count), from.channels);
  VLX_TRY(arena->status);
  return vlx_reduce_rows(route, VLX_REDUCE_SUM, from, *to);
}

vlx_status vlx_point_set_make(vlx_manager *manager, const vlx_point_sink *sink, int32_t dims,
                              int32_t fields, vlx_point_set *set) {
  const vlx_map outline = {.key = {.dims = 1, .tensor_stride = {1}, .id = "points"},
                           .set = {.dims = 1, .unit = {1}}};
  // The sink's rows ascend already, so the map keeps their numbers.
  VLX_TRY(vlx_map_insert(manager, &outline, sink->coords, sink->rows, NULL, NULL, &set->all));
  const vlx_rows values = vlx_packed_rows(sink->values, 1 + dims + fields);
  const vlx_selection inside = {.scores = values.data, .pitch = values.pitch, .top_k = -1};
  VLX_TRY(vlx_map_select(manager, set->all, &inside, &set->kept));
  VLX_TRY(vlx_route_matching(manager, set->all, set->kept, &set->to_kept));
  vlx_rows positions;
  VLX_TRY(keep_columns(set->to_kept, vlx_columns_of(values, 0, 1 + dims), &positions));
  set->positions = positions.data;
  return keep_columns(set->to_kept, vlx_columns_of(values, 1 + dims, fields), &set->fields);
}
