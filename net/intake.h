// A network's vlx_input, checked and resolved: the parameters of its first node.
#ifndef VOXLACE_NET_INTAKE_H
#define VOXLACE_NET_INTAKE_H

#include "coords/map.h"
#include "net/graph.h"
#include "voxlace/backend/voxelize.h"

typedef struct vlx_intake {
  vlx_grid grid;
  vlx_map outline;
  int32_t field_count;
  int32_t channels;
  vlx_feature_formula formulas[VLX_MAX_FIELDS];  // By channel.
} vlx_intake;

vlx_status vlx_intake_make(const vlx_input *input, vlx_intake *intake);

static inline const vlx_intake *vlx_intake_of(const vlx_graph *graph) {
  return graph->nodes[0]->params;
}

// Checks a caller's points against the graph's intake.
vlx_status vlx_intake_resolve(const vlx_graph *graph, const vlx_points *points, vlx_scan *scan);

#endif
