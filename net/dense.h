// The geometry of dense tensors, above the back ends: their shapes and background classes when a
// layer is added, and their planes in each frame.
#ifndef VOXLACE_NET_DENSE_H
#define VOXLACE_NET_DENSE_H

#include "net/builder.h"
#include "net/frame.h"

#define VLX_MAX_PLANE_SIDE 16384
#define VLX_MAX_WINDOW_SIDE 256

// Makes the draft dense, with zeros for its background.
vlx_status vlx_dense_start(vlx_draft *draft, const int32_t sizes[2],
                           const int32_t tensor_stride[2]);

// Shapes the draft as the output of a convolution of its input, and writes that one's window.
vlx_status vlx_dense_convolve(vlx_draft *draft, const vlx_kernel_shape *kernel, vlx_window *window);

// Shapes the draft as a cell-by-cell function of all its inputs.
vlx_status vlx_dense_combine(vlx_draft *draft);

// Moves the node's classes to the device.
vlx_status vlx_dense_upload(const vlx_context *context, vlx_node *node);

// A plane of the node's shape, for a primitive to fill in.
vlx_status vlx_dense_new_plane(vlx_frame *frame, const vlx_node *node, vlx_plane **plane);

// The plane and the pairing of a convolution. Cached, since a head has many on one input.
vlx_status vlx_dense_window(vlx_frame *frame, const vlx_node *node, const vlx_window *window,
                            const vlx_plane **plane, const vlx_pairing **pairing);

// Makes the node dense on a plane that covers the nodes `sources` [count], and writes to `views`
// [count] their features by that plane's rows.
vlx_status vlx_dense_align(vlx_frame *frame, const vlx_node *node, const int32_t *sources,
                           int32_t count, vlx_rows *views);

// A map of some cells of a dense tensor. `id` may be NULL.
vlx_status vlx_dense_insert_cells(vlx_manager *manager, const vlx_dense_shape *dense,
                                  const char *id, const int32_t *coords, vlx_count rows,
                                  const vlx_map **map);

#endif
