// Gives layers their tensors, by name and as float32, from any source of weights.
#ifndef VOXLACE_NET_LOADER_H
#define VOXLACE_NET_LOADER_H

#include "core/arena.h"
#include "net/graph.h"
#include "voxlace/model.h"

struct vlx_loader {
  vlx_graph *graph;
  vlx_weights source;
  vlx_tensor_file *file;
  vlx_arena arena;  // Holds the tensors of the layer that is being loaded.
  bool *was_read;   // By tensor of the source.
  int64_t parameters;
};

// What a layer expects of the tensor named `layer` and then `suffix`.
typedef struct vlx_tensor_request {
  const char *layer;
  const char *suffix;
  int32_t rank;
  const int64_t *shape;  // Leading extents of 1 do not count, here or in the source.
  float random_low;      // Random weights are uniform between the two.
  float random_high;
} vlx_tensor_request;

// Close the loader whether or not this succeeds.
vlx_status vlx_loader_open(vlx_graph *graph, const vlx_weights *source, vlx_loader *loader);
void vlx_loader_close(vlx_loader *loader);

vlx_status vlx_loader_read(vlx_loader *loader, const vlx_tensor_request *request,
                           const float **values);

// Reads the tensor into the graph's parameters, unless another layer has done so.
vlx_status vlx_loader_keep(vlx_loader *loader, const vlx_tensor_request *request, bool learns,
                           vlx_parameter **parameter);

// NULL if the source has no tensor of this full name.
const vlx_tensor *vlx_loader_find(const vlx_loader *loader, const char *name);

vlx_status vlx_check_finite(const char *name, const float *values, size_t count);

// Fails if the source has this tensor: to leave it out would give wrong results without a sign.
vlx_status vlx_loader_expect_none(const vlx_loader *loader, const char *layer, const char *suffix);

// Fails if no layer has read a weight from a top-level module of which another was read.
vlx_status vlx_loader_check_unread(const vlx_loader *loader);

// Whether the node's PyTorch module is inside one of MinkowskiEngine's.
static inline bool vlx_is_wrapped(const vlx_graph *graph, const vlx_node *node) {
  return graph->layout == VLX_LAYOUT_MINKOWSKI && node->kind == VLX_SPARSE && !node->was_dense;
}

#endif
