// What layers ask of the nodes that they describe.
#include <string.h>

#include "coords/key.h"
#include "net/builder.h"

void *vlx_draft_params(vlx_draft *draft, size_t bytes) {
  void *params = VLX_HOST_SCRATCH(&draft->builder->manager->arena, char, bytes);
  draft->node.params = params;
  draft->node.param_bytes = bytes;
  return params ? memset(params, 0, bytes) : NULL;
}

vlx_status vlx_draft_expect(const vlx_draft *draft, vlx_kind kind) {
  static const char *const names[] = {"a sparse tensor", "a dense tensor", "boxes"};
  for (int32_t i = 0; i < draft->node.input_count; i++) {
    VLX_REQUIRE(draft->in[i]->kind == kind, "it is given %s, but takes %s",
                names[draft->in[i]->kind], names[kind]);
  }
  return VLX_OK;
}

vlx_status vlx_draft_expect_aligned(const vlx_draft *draft) {
  const vlx_node *first = draft->in[0];
  VLX_REQUIRE(first->kind != VLX_BOXES, "it is given boxes, but takes a tensor");
  VLX_TRY(vlx_draft_expect(draft, first->kind));
  for (int32_t i = 1; i < draft->node.input_count; i++) {
    const vlx_node *other = draft->in[i];
    const vlx_plane_axis *a = first->dense.axes;
    const vlx_plane_axis *b = other->dense.axes;
    VLX_REQUIRE(first->kind == VLX_DENSE || first->map == other->map,
                "its inputs lie on different coordinates: the maps %s and %s",
                VLX_KEY_TEXT(&first->map->key), VLX_KEY_TEXT(&other->map->key));
    VLX_REQUIRE(first->kind == VLX_SPARSE || (a[0].size == b[0].size && a[1].size == b[1].size),
                "its inputs have different shapes: %d x %d and %d x %d", a[0].size, a[1].size,
                b[0].size, b[1].size);
  }
  return VLX_OK;
}

vlx_status vlx_draft_expect_voxels(const vlx_draft *draft) {
  VLX_TRY(vlx_draft_expect(draft, VLX_SPARSE));
  for (int32_t i = 0; i < draft->node.input_count; i++) {
    VLX_REQUIRE(!draft->in[i]->on_points, "it is given a tensor on the points, but takes voxels");
    VLX_REQUIRE(draft->in[i]->map->key.dims == draft->in[0]->map->key.dims,
                "its inputs have %d and %d dimensions", draft->in[0]->map->key.dims,
                draft->in[i]->map->key.dims);
  }
  return VLX_OK;
}

vlx_status vlx_draft_check_kernel(vlx_draft *draft, const vlx_kernel_shape *shape) {
  vlx_node *node = &draft->node;
  const vlx_layout layout = draft->builder->graph.layout;
  // A rule that was left out is MinkowskiEngine's, and spconv's weights would fit it.
  VLX_REQUIRE(vlx_kernel_is_pointwise(shape) || shape->rule != VLX_RULE_MINKOWSKI ||
                  (layout != VLX_LAYOUT_SPCONV2 && layout != VLX_LAYOUT_SPCONV1),
              "under spconv's layout its rule must be VLX_RULE_SPCONV or VLX_RULE_SUBMANIFOLD");
  const int32_t *tensor_stride =
      node->kind == VLX_DENSE ? node->dense.tensor_stride : node->map->key.tensor_stride;
  for (int32_t axis = 0; axis < shape->dims && shape->direction == VLX_TRANSPOSED; axis++)
    node->stride_is_rounded |= tensor_stride[axis] % shape->stride[axis] != 0;
  return VLX_OK;
}
