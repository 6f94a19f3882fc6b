// Describes a network as a graph of layers. docs/model-format.md gives the same graph in JSON.
//
// The first mistake sticks: later calls do nothing, and vlx_model_create() reports it. So a network
// needs one check, at its end. A layer's `name` is its PyTorch module path, such as
// "block1.0.conv1".
#ifndef VOXLACE_BUILDER_H
#define VOXLACE_BUILDER_H

#include "voxlace/boxes.h"
#include "voxlace/conv.h"
#include "voxlace/norm.h"
#include "voxlace/voxelize.h"

#define VLX_MAX_LAYERS 16384

// For one thread at a time. Copies all that its arguments point to.
typedef struct vlx_builder vlx_builder;

// What a layer makes: a sparse tensor, a tensor on the points, a dense 2D tensor, or boxes. Zero is
// no value.
typedef struct vlx_value {
  int32_t id;
} vlx_value;

// `layout` is that of the sparse layers' weights. MinkowskiEngine's also puts a batch norm's
// tensors under ".bn".
VLX_API vlx_status vlx_builder_create(const vlx_context *context, vlx_layout layout,
                                      vlx_builder **builder);
VLX_API void vlx_builder_destroy(vlx_builder *builder);

// Reads a JSON description. Where that offers several lists of point fields, it takes the longest
// of at most `fields` names; without one, as for 0, the first.
VLX_API vlx_status vlx_builder_load(const vlx_context *context, const char *path, int32_t fields,
                                    vlx_builder **builder);

// Puts "name." before the names of the layers added until the matching leave. Formats like printf.
VLX_API __attribute__((format(printf, 2, 3))) void vlx_builder_enter(vlx_builder *builder,
                                                                     const char *format, ...);
VLX_API void vlx_builder_leave(vlx_builder *builder);

// Lets the network be a part of its checkpoint. Otherwise it is an error to read some layers of a
// top-level module and not others, which is what a forgotten layer looks like.
VLX_API void vlx_builder_allow_unread(vlx_builder *builder);

// The channels of a value; 0 after a mistake.
VLX_API int32_t vlx_builder_channels(const vlx_builder *builder, vlx_value value);

typedef struct vlx_input {
  const char *fields[VLX_MAX_FIELDS];  // The names of a point's fields, position first.
  vlx_voxelizer voxelizer;
  // One per channel, computed from the reduced fields: a field's name, "hypot(a, b)" or "1".
  // Default: the fields.
  const char *features[VLX_MAX_FIELDS];
  vlx_axes spatial_shape;  // In coordinate order. Default: the grid of a bounded voxelizer.
} vlx_input;

// NULL until the builder has its input layer. Lives as long as the builder.
VLX_API const vlx_input *vlx_builder_input(const vlx_builder *builder);

// The first layer of every network.
VLX_API vlx_value vlx_layer_input(vlx_builder *builder, const vlx_input *input);

typedef struct vlx_conv_layer {
  const char *name;
  int32_t channels;
  vlx_region region;
  bool bias;
  int32_t groups;  // Default: 1. MinkowskiEngine's depthwise kernel is [K, C].
  vlx_value onto;  // A sparse tensor whose coordinates the output takes. Default: the region's.
} vlx_conv_layer;

// On a dense tensor this is PyTorch's Conv2d or ConvTranspose2d, whatever the rule and layout.
// A batch norm, an addition and an activation that follow, in that order, run inside its last pass.
VLX_API vlx_value vlx_layer_conv(vlx_builder *builder, vlx_value in, const vlx_conv_layer *layer);
// PyTorch's Linear. Under MinkowskiEngine's layout its tensors are under ".linear".
VLX_API vlx_value vlx_layer_linear(vlx_builder *builder, vlx_value in, const char *name,
                                   int32_t channels, bool bias);

VLX_API vlx_value vlx_layer_batch_norm(vlx_builder *builder, vlx_value in, const char *name,
                                       double eps);
// With `affine`, these two read a "weight" and a "bias".
VLX_API vlx_value vlx_layer_instance_norm(vlx_builder *builder, vlx_value in, const char *name,
                                          double eps, bool affine);
VLX_API vlx_value vlx_layer_layer_norm(vlx_builder *builder, vlx_value in, const char *name,
                                       double eps, bool affine);
VLX_API vlx_value vlx_layer_l2_norm(vlx_builder *builder, vlx_value in, double eps);

// Leaky ReLU has the slope 0.01 here, and ELU an alpha of 1.
VLX_API vlx_value vlx_layer_activation(vlx_builder *builder, vlx_value in,
                                       vlx_activation activation);
VLX_API vlx_value vlx_layer_leaky_relu(vlx_builder *builder, vlx_value in, float slope);
VLX_API vlx_value vlx_layer_elu(vlx_builder *builder, vlx_value in, float alpha);

typedef struct vlx_pool_layer {
  vlx_reduction reduction;
  vlx_region region;  // As for vlx_route_pool(). Transposed pooling is a transposed sum.
  vlx_value onto;     // As a convolution's.
} vlx_pool_layer;

VLX_API vlx_value vlx_layer_pool(vlx_builder *builder, vlx_value in, const vlx_pool_layer *layer);
// One row for each scan that has rows.
VLX_API vlx_value vlx_layer_global_pool(vlx_builder *builder, vlx_value in,
                                        vlx_reduction reduction);
// Gives each row of `onto` its scan's row of `global`, which comes from a global pooling.
// Concatenate the two for MinkowskiEngine's broadcast concatenation.
VLX_API vlx_value vlx_layer_broadcast(vlx_builder *builder, vlx_value global, vlx_value onto);

// Keeps the rows whose `scores`, one channel on the same coordinates, are above `threshold`. With a
// positive `top_k`, keeps only that many of the highest in each scan.
VLX_API vlx_value vlx_layer_prune(vlx_builder *builder, vlx_value in, vlx_value scores,
                                  float threshold, int32_t top_k);

// `a` and `b` lie on the same coordinates.
VLX_API vlx_value vlx_layer_add(vlx_builder *builder, vlx_value a, vlx_value b);
// Sparse tensors on different coordinates meet on their union, where absent rows count as zero.
// But if just one comes from a global pooling, it is broadcast onto the other.
VLX_API vlx_value vlx_layer_combine(vlx_builder *builder, vlx_arithmetic arithmetic, vlx_value a,
                                    vlx_value b);
// The channels [first, first + count).
VLX_API vlx_value vlx_layer_slice(vlx_builder *builder, vlx_value in, int32_t first, int32_t count);
// Joins the channels of tensors on the same coordinates, or merges lists of boxes by score.
VLX_API vlx_value vlx_layer_concat(vlx_builder *builder, const vlx_value *values, int32_t count);

// Drops one axis of sparse tensors, brings them to the first one's tensor stride, and sums the rows
// that meet: in the order of `values`, then along the dropped axis.
VLX_API vlx_value vlx_layer_collapse(vlx_builder *builder, const vlx_value *values, int32_t count,
                                     int32_t axis);

// Tensors on the points take every layer that needs no neighbours, but pruning. As an output, one
// has a row for each point of each scan, in their order, with the coordinates (scan, point).
// Dropped points take no part, and get zeros there.

// The input's features, computed for each point.
VLX_API vlx_value vlx_layer_points(vlx_builder *builder);
VLX_API vlx_value vlx_layer_to_points(vlx_builder *builder, vlx_value in, vlx_sampling sampling);
// Reduces the points in each cell of the sparse tensor `onto`. Linear sampling splats their sum.
VLX_API vlx_value vlx_layer_to_voxels(vlx_builder *builder, vlx_value points, vlx_value onto,
                                      vlx_sampling sampling, vlx_reduction reduction);

// A dense tensor from a sparse 2D one, or from a 3D one of depth Z whose first axis is folded into
// the channels, as c * Z + z. The input needs a spatial shape.
VLX_API vlx_value vlx_layer_to_dense(vlx_builder *builder, vlx_value in);
// The cells of a dense tensor in which some channel is not zero.
VLX_API vlx_value vlx_layer_to_sparse(vlx_builder *builder, vlx_value in);

// Names the classes, for heads and for pictures. Call it before adding a head.
VLX_API void vlx_builder_classes(vlx_builder *builder, const char *const *names, int32_t count);

#define VLX_MAX_HEAD_CLASSES 64
#define VLX_MAX_ANCHORS 64  // Per cell.

typedef struct vlx_anchor {
  float size[3];  // dx, dy, dz
  float z;        // Of its middle.
  float yaw;
} vlx_anchor;

// A head reads 2D tensors of one shape, dense or sparse, whose axes are the (y, x) of a bounded 3D
// voxelizer. It gives its best boxes, in descending score. docs/model-format.md has the formulas.
typedef struct vlx_anchor_head {
  vlx_value scores;      // Logits: [anchors, classes] per cell.
  vlx_value deltas;      // [anchors, 7]
  vlx_value directions;  // [anchors, 2], or no value.
  const vlx_anchor *anchors;
  int32_t anchor_count;
  float direction_offset;
  bool legacy_boxes;      // Deltas follow second.pytorch: (w, l, h), and yaw clockwise from -y.
  float score_threshold;  // Keeps scores from this one.
  int32_t max_boxes;      // Per scan; 0 for no limit.
} vlx_anchor_head;

VLX_API vlx_value vlx_layer_anchor_head(vlx_builder *builder, const vlx_anchor_head *head);

typedef struct vlx_center_head {
  vlx_value heatmap;      // Logits, one per class of this head.
  vlx_value center;       // 2 channels
  vlx_value height;       // 1
  vlx_value size;         // 3
  vlx_value rotation;     // 2
  vlx_value velocity;     // 2, or no value.
  const int32_t *labels;  // One per channel of `heatmap`; NULL for 0, 1, ...
  float score_threshold;  // Keeps scores above this one.
  int32_t max_boxes;      // Per scan, before `range` is applied; 0 for no limit.
  const float *range;     // [6], or NULL: the minima and maxima that a centre must lie within.
} vlx_center_head;

VLX_API vlx_value vlx_layer_center_head(vlx_builder *builder, const vlx_center_head *head);

// NMS within each scan; with `by_class`, within each class of it. `options` is for 3D boxes or
// centres, without `labels` and `pad`.
VLX_API vlx_value vlx_layer_nms(vlx_builder *builder, vlx_value boxes,
                                const vlx_nms_options *options, bool by_class);

// Makes a value part of the result. A network has at least one output, and at most one of boxes.
VLX_API void vlx_builder_output(vlx_builder *builder, const char *name, vlx_value value);
// Takes each output so far that is on the voxels to the points. There must be one, or one that is
// on the points already.
VLX_API void vlx_builder_per_point(vlx_builder *builder, vlx_sampling sampling);

#endif
