// Pooling over a region or over whole scans, and broadcast.
#include <string.h>

#include "kernelmap/output.h"
#include "net/routed.h"

typedef struct pool_params {
  vlx_reduction reduction;
  vlx_kernel_shape shape;
  int32_t offsets[];
} pool_params;

static vlx_kernel kernel_of(const pool_params *params) {
  return (vlx_kernel){params->shape,
                      params->shape.form == VLX_REGION_CUSTOM ? params->offsets : NULL};
}

static bool reach_of_pool(const vlx_node *node, const vlx_node *in, vlx_span *span) {
  return vlx_reach_of_kernel(node, in, kernel_of(node->params), span);
}

static vlx_status find_pool(vlx_routing *self) {
  const vlx_kernel kernel = kernel_of(self->params);
  self->map = self->other;
  if (!self->map)
    VLX_TRY(vlx_kernel_output(self->manager, self->in, &kernel, &self->map, &(bool){false}));
  return vlx_route_of_kernel(self->manager, self->in, self->map, &kernel, &self->route);
}

static vlx_status describe_pool(vlx_draft *draft, const void *options) {
  const vlx_pool_layer *layer = options;
  VLX_REQUIRE(layer, "its options are NULL");
  VLX_TRY(vlx_draft_expect_voxels(draft));
  vlx_kernel kernel;
  VLX_TRY(vlx_pooling_resolve(&layer->region, draft->node.map->key.dims, &kernel));
  VLX_TRY(vlx_draft_check_kernel(draft, &kernel.shape));
  const size_t offset_bytes = vlx_kernel_offset_bytes(&kernel);
  pool_params *params = vlx_draft_params(draft, sizeof *params + offset_bytes);
  if (!params) return VLX_ERROR_MEMORY;
  *params = (pool_params){layer->reduction, kernel.shape};
  if (offset_bytes) memcpy(params->offsets, kernel.offsets, offset_bytes);
  return vlx_routed_describe(draft);
}

vlx_value vlx_layer_pool(vlx_builder *builder, vlx_value in, const vlx_pool_layer *layer) {
  static const vlx_routed_op op = {VLX_ROUTED("pool", reach_of_pool), .find = find_pool};
  const vlx_value values[] = {in, layer ? layer->onto : (vlx_value){0}};
  return vlx_builder_add(builder, &op.op, NULL, values, values[1].id ? 2 : 1, describe_pool, layer);
}

static vlx_status find_global(vlx_routing *self) {
  return vlx_route_by_batch(self->manager, self->in, &self->map, &self->route);
}

static vlx_status describe_global(vlx_draft *draft, const void *reduction) {
  draft->node.params = reduction;
  draft->node.param_bytes = sizeof(vlx_reduction);
  return vlx_routed_describe(draft);
}

vlx_value vlx_layer_global_pool(vlx_builder *builder, vlx_value in, vlx_reduction reduction) {
  static const vlx_routed_op op = {VLX_ROUTED("global_pool", NULL), .find = find_global};
  return vlx_builder_add(builder, &op.op, NULL, &in, 1, describe_global, &reduction);
}

static vlx_status find_alignment(vlx_routing *self) {
  VLX_TRY(vlx_route_by_batch(self->manager, self->other, &self->map, &self->route));
  return vlx_route_matching(self->manager, self->in, self->map, &self->route);
}

static vlx_status describe_broadcast(vlx_draft *draft, const void *options) {
  (void)options;
  VLX_TRY(vlx_draft_expect(draft, VLX_SPARSE));
  VLX_REQUIRE(draft->in[0]->map->is_origin, "it takes the result of a global pooling");
  VLX_REQUIRE(draft->in[0]->map->key.dims == draft->in[1]->map->key.dims,
              "a global pooling goes back only to its own kind of tensor: points, or voxels of as "
              "many dimensions");
  return vlx_routed_describe(draft);
}

vlx_value vlx_align_origins(vlx_builder *builder, vlx_value global, vlx_value onto) {
  const vlx_map *from = vlx_builder_map(builder, global);
  const vlx_map *to = vlx_builder_map(builder, onto);
  if (from && to && from == vlx_origin_of(builder->manager, to)) return global;
  static const vlx_routed_op op = {VLX_ROUTED("broadcast", NULL), .find = find_alignment};
  return vlx_builder_add(builder, &op.op, NULL, (vlx_value[]){global, onto}, 2, describe_broadcast,
                         NULL);
}

static vlx_status find_broadcast(vlx_routing *self) {
  self->map = self->other;
  return vlx_route_broadcast(self->manager, self->map, &self->route);
}

vlx_value vlx_layer_broadcast(vlx_builder *builder, vlx_value global, vlx_value onto) {
  static const vlx_routed_op op = {VLX_ROUTED("broadcast", NULL), .find = find_broadcast};
  const vlx_value values[] = {vlx_align_origins(builder, global, onto), onto};
  return vlx_builder_add(builder, &op.op, NULL, values, 2, describe_broadcast, NULL);
}
