// What the layers under net/layers/ need of a builder.
#ifndef VOXLACE_NET_BUILDER_H
#define VOXLACE_NET_BUILDER_H

#include "coords/manager.h"
#include "core/error.h"
#include "net/graph.h"
#include "net/points.h"

enum { VLX_NAME_BYTES = 512, VLX_MAX_NESTING = 32, VLX_MAX_INPUTS = 256 };

struct vlx_builder {
  vlx_graph graph;
  // Holds each sparse tensor's map for a frame without rows. So the code that runs frames also
  // finds shapes, strides and tensors on different coordinates, as each layer is added.
  vlx_manager *manager;
  vlx_point_set points;
  vlx_status status;
  char message[VLX_MESSAGE_BYTES];
  char prefix[VLX_NAME_BYTES];
  int32_t depth;
  size_t prefix_lengths[VLX_MAX_NESTING];
};

// A node that is being described.
typedef struct vlx_draft {
  vlx_builder *builder;
  vlx_node node;
  const vlx_node *in[VLX_MAX_INPUTS];
  int32_t inputs[VLX_MAX_INPUTS];
  char name[VLX_NAME_BYTES];
} vlx_draft;

// Adds a node of `op` on `values` [count]. It starts out shaped like its first input, and
// `describe` checks and completes it; what that takes from the manager's arena as scratch lasts
// until the node is copied. `name` may be NULL.
vlx_value vlx_builder_add(vlx_builder *builder, const vlx_op *op, const char *name,
                          const vlx_value *values, int32_t count,
                          vlx_status (*describe)(vlx_draft *draft, const void *options),
                          const void *options);

// Gives the draft zeroed parameters; NULL if the arena fails.
void *vlx_draft_params(vlx_draft *draft, size_t bytes);

// Each fails unless all of the draft's inputs are so.
vlx_status vlx_draft_expect(const vlx_draft *draft, vlx_kind kind);
vlx_status vlx_draft_expect_aligned(const vlx_draft *draft);  // Tensors on the same coordinates.
vlx_status vlx_draft_expect_voxels(const vlx_draft *draft);   // Sparse, in as many dimensions.

// For a layer that applies a kernel: checks its rule, and notes what it does to the tensor stride.
vlx_status vlx_draft_check_kernel(vlx_draft *draft, const vlx_kernel_shape *shape);

// Layers that others add on a caller's behalf.
vlx_value vlx_layer_relu(vlx_builder *builder, vlx_value in);
vlx_value vlx_layer_all_points(vlx_builder *builder, vlx_value in);  // Dropped ones get zeros.
// For a function of rows that may move zero: gives a dense tensor's background rows if it has none.
vlx_value vlx_layer_background(vlx_builder *builder, vlx_value in);

// NULL unless the value is one of a usable builder; the second also unless it is a sparse tensor.
const vlx_node *vlx_builder_node(const vlx_builder *builder, vlx_value value);
const vlx_map *vlx_builder_map(const vlx_builder *builder, vlx_value value);
vlx_status vlx_builder_points(vlx_builder *builder, const vlx_point_set **points);

static inline bool vlx_builder_is_usable(const vlx_builder *builder) {
  return builder && builder->status == VLX_OK;
}

// Keeps a failure, and the current message.
void vlx_builder_record(vlx_builder *builder, vlx_status status);

// The builder's first mistake, with its message made current again.
vlx_status vlx_builder_status(const vlx_builder *builder);

#endif
