// A network, as a builder collects it and as a model runs it. Nodes are in running order, and a
// node's index is its value's id, less 1.
#ifndef VOXLACE_NET_GRAPH_H
#define VOXLACE_NET_GRAPH_H

#include "conv/conv.h"
#include "net/parameter.h"
#include "net/pool.h"
#include "voxlace/backend/planes.h"
#include "voxlace/builder.h"

enum { VLX_NO_NODE = -1 };

typedef enum vlx_kind { VLX_SPARSE, VLX_DENSE, VLX_BOXES } vlx_kind;

typedef struct vlx_node vlx_node;
typedef struct vlx_frame vlx_frame;
typedef struct vlx_loader vlx_loader;
typedef struct vlx_span vlx_span;

// What one kind of layer does. Each is defined under net/layers/, beside its builder call.
typedef struct vlx_op {
  const char *name;
  bool is_last_pass;       // It does nothing but apply `finish`.
  bool joins_columns;      // Its features are its inputs', side by side.
  bool only_first_learns;  // Its other inputs give coordinates or scores, and get no gradient.
  vlx_status (*load)(vlx_node *node, vlx_loader *loader);  // Reads its weights. May be NULL.
  vlx_status (*run)(const vlx_node *node, vlx_frame *frame);
  vlx_status (*backward)(const vlx_node *node, vlx_frame *frame);  // See backward.h. May be NULL.
  // For a builder's nodes: the offsets at which a row reads `in`, its first input; see reach.h.
  // Other inputs are read in place. NULL, or false, if the layer is not local.
  bool (*reach)(const vlx_node *node, const vlx_node *in, vlx_span *span);
} vlx_op;

// The last pass over a node's output, in the order in which its parts apply.
typedef struct vlx_finish {
  const char *norm;  // The batch norm's name, or NULL.
  double eps;
  int32_t residual;  // A node, or VLX_NO_NODE.
  vlx_activation activation;
} vlx_finish;

// Where a dense tensor's background classes are; see voxlace/backend/planes.h.
typedef struct vlx_dense_shape {
  vlx_plane_axis axes[2];  // y and x. In a builder their arrays are the host's.
  int32_t tensor_stride[2];
} vlx_dense_shape;

struct vlx_node {
  const vlx_op *op;
  int32_t index;
  const char *name;
  vlx_kind kind;
  int32_t channels;  // For boxes, the values in one.
  int32_t input_count;
  int32_t *inputs;
  const void *params;  // The op's own; plain bytes.
  size_t param_bytes;
  bool can_halve;   // Whether the op reads and writes rows that are `halved`.
  bool can_finish;  // Whether the op applies `finish`.
  vlx_finish finish;
  const struct vlx_map *map;  // In a builder: a sparse tensor's map in a frame without rows.
  vlx_dense_shape dense;
  bool stride_is_rounded;  // A transposed stride did not divide the tensor stride.
  bool on_points;          // See points.h.

  // Set by the plan.
  bool was_dense;    // See grid.h.
  bool absorbed;     // Fused into an earlier node, so it does not run.
  int32_t owner;     // The node whose buffer holds this one's features ...
  int32_t column;    // ... from this column on.
  bool halved;       // Of an owner: its buffer holds bfloat16.
  int32_t last_use;  // Of an owner: the last node to read or write its buffer.

  // Set by loading; the model's to release.
  vlx_conv *conv;
  float *affine;
  void *classes[2][2];
  vlx_parameter *parameters[VLX_NODE_PARAMETERS];  // The graph's.
  bool learns;                                     // Some weight lies before it, or in it.
};

typedef struct vlx_graph_output {
  const char *name;
  int32_t node;
} vlx_graph_output;

enum { VLX_MAX_OUTPUTS = 256, VLX_PARAMETER_BUCKETS = 1024 };

typedef struct vlx_graph {
  const vlx_context *context;
  vlx_pool pool;  // Holds all that the nodes and the fields below point to.
  vlx_layout layout;
  bool allows_unread;
  bool trains;
  vlx_parameter *parameters;  // A list, in the order of the layers.
  vlx_parameter *last_parameter;
  vlx_parameter *parameters_by_name[VLX_PARAMETER_BUCKETS];
  vlx_input input;
  int32_t class_count;
  const char **class_names;
  int32_t node_count;
  vlx_node **nodes;  // [VLX_MAX_LAYERS] in a builder.
  int32_t output_count;
  vlx_graph_output outputs[VLX_MAX_OUTPUTS];
} vlx_graph;

// Copy into the graph's pool, whose status tells of a failure.
void vlx_graph_set_input(vlx_graph *graph, const vlx_input *input);
void vlx_graph_set_classes(vlx_graph *graph, const char *const *names, int32_t count);
// Gives the copy, or NULL.
vlx_node *vlx_graph_append(vlx_graph *graph, const vlx_node *node);

// `parameter` is the pool's.
void vlx_graph_add_parameter(vlx_graph *graph, vlx_parameter *parameter);
// NULL if there is none of that name.
vlx_parameter *vlx_graph_find_parameter(const vlx_graph *graph, const char *name);

// `copy` needs its pool destroyed whether or not this succeeds.
vlx_status vlx_graph_copy(const vlx_graph *graph, vlx_graph *copy);

// Puts the layer's name before the message of a failure, and returns `status`.
vlx_status vlx_node_blame(const vlx_node *node, vlx_status status);

#endif
