// Layers that are one reduction over one route. Each gives only the function that finds its map and
// route, which serves both the builder's empty frame and the real ones.
#ifndef VOXLACE_NET_ROUTED_H
#define VOXLACE_NET_ROUTED_H

#include "net/builder.h"
#include "net/frame.h"
#include "net/reach.h"

typedef struct vlx_routing {
  vlx_manager *manager;
  const void *params;
  const vlx_map *in;
  const vlx_map *other;  // Of the second input, or NULL.
  vlx_rows other_features;
  const vlx_point_set *points;  // If the op `uses_points`.
  // Out.
  const vlx_map *map;
  const vlx_route *route;
} vlx_routing;

// A routed node's parameters start with its vlx_reduction.
typedef struct vlx_routed_op {
  vlx_op op;
  bool uses_points;
  vlx_status (*find)(vlx_routing *routing);
} vlx_routed_op;

vlx_status vlx_routed_run(const vlx_node *node, vlx_frame *frame);
vlx_status vlx_routed_backward(const vlx_node *node, vlx_frame *frame);
#define VLX_ROUTED(op_name, op_reach)                                          \
  {                                                                            \
    .name = (op_name), .run = vlx_routed_run, .backward = vlx_routed_backward, \
    .only_first_learns = true, .reach = (op_reach)                             \
  }

// Completes a draft that has its parameters.
vlx_status vlx_routed_describe(vlx_draft *draft);

// `global` on the origin of `onto`, which needs a layer unless it is there already.
vlx_value vlx_align_origins(vlx_builder *builder, vlx_value global, vlx_value onto);

// From the origin of `map` to its rows.
vlx_status vlx_route_broadcast(vlx_manager *manager, const vlx_map *map, const vlx_route **route);

#endif
