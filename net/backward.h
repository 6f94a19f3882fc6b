// The backward pass over a frame, and how layers hand gradients on. A layer's backward() finds its
// own gradient in its slot, as packed rows that it may overwrite.
#ifndef VOXLACE_NET_BACKWARD_H
#define VOXLACE_NET_BACKWARD_H

#include "net/frame.h"

// Whether some weight lies before the node, or in it.
static inline bool vlx_wants_gradient(const vlx_frame *frame, int32_t node) {
  return node != VLX_NO_NODE && frame->graph->nodes[node]->learns;
}

// Memory for a share of the node's gradient, to pass to vlx_gradient_give().
vlx_status vlx_gradient_take(vlx_frame *frame, int32_t node, vlx_rows *share);
// Each adds to the node's gradient. The first takes over the share's memory.
vlx_status vlx_gradient_give(vlx_frame *frame, int32_t node, vlx_rows share);
vlx_status vlx_gradient_add(vlx_frame *frame, int32_t node, vlx_rows share);
// Gives `to` the gradient of `from`, as it now stands.
vlx_status vlx_gradient_pass(vlx_frame *frame, const vlx_node *from, int32_t to);

// Where to write a share of a parameter's gradient, and then the call that counts it. Both accept
// a parameter that is NULL.
vlx_status vlx_parameter_open(vlx_frame *frame, const vlx_parameter *parameter, float **share);
vlx_status vlx_parameter_close(vlx_frame *frame, vlx_parameter *parameter, const float *share);

// For a layer that applies `norm` to its first input, by its own weight and bias.
vlx_status vlx_norm_backward(const vlx_node *node, vlx_frame *frame, vlx_norm norm);

// From the outputs' gradients, through every node.
vlx_status vlx_frame_backward(vlx_frame *frame);

#endif
