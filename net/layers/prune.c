// Keeps the rows that score well.
#include <math.h>

#include "coords/subsets.h"
#include "net/routed.h"

typedef struct params {
  vlx_reduction reduction;
  float threshold;
  int32_t top_k;
} params;

static vlx_status find(vlx_routing *self) {
  const params *given = self->params;
  const vlx_selection selection = {.scores = self->other_features.data,
                                   .pitch = self->other_features.pitch,
                                   .least = nextafterf(given->threshold, INFINITY),
                                   .top_k = given->top_k ? given->top_k : -1};
  VLX_TRY(vlx_map_select(self->manager, self->in, &selection, &self->map));
  return vlx_route_matching(self->manager, self->in, self->map, &self->route);
}

// The best rows of a scan may lie anywhere in it.
static bool reach(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  return ((const params *)node->params)->top_k == 0 && vlx_reach_in_place(node, in, span);
}

static vlx_status describe(vlx_draft *draft, const void *options) {
  const params *given = draft->node.params = options;
  draft->node.param_bytes = sizeof *given;
  VLX_TRY(vlx_draft_expect_voxels(draft));
  VLX_TRY(vlx_draft_expect_aligned(draft));
  VLX_REQUIRE(draft->in[1]->channels == 1, "its scores have %d channels, not 1",
              draft->in[1]->channels);
  VLX_REQUIRE(given->threshold < INFINITY && given->top_k >= 0,
              "its threshold is %g and its top_k %d; that would keep nothing", given->threshold,
              given->top_k);
  return vlx_routed_describe(draft);
}

vlx_value vlx_layer_prune(vlx_builder *builder, vlx_value in, vlx_value scores, float threshold,
                          int32_t top_k) {
  static const vlx_routed_op op = {VLX_ROUTED("prune", reach), .find = find};
  return vlx_builder_add(builder, &op.op, NULL, (vlx_value[]){in, scores}, 2, describe,
                         &(params){VLX_REDUCE_SUM, threshold, top_k});
}
