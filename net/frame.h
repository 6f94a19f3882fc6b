// One run of a graph: what its layers read and write.
#ifndef VOXLACE_NET_FRAME_H
#define VOXLACE_NET_FRAME_H

#include "coords/manager.h"
#include "features/norm.h"
#include "net/graph.h"
#include "net/points.h"
#include "voxlace/backend/heads.h"
#include "voxlace/backend/voxelize.h"

// A node's value in this frame.
typedef struct vlx_slot {
  const vlx_map *map;      // Sparse.
  const vlx_plane *plane;  // Dense.
  vlx_count rows;
  vlx_rows features;
  vlx_box_list *lists;  // Boxes: [batch].
  float *buffer;        // If the node is an owner, and some tenant has run.

  // For the backward pass.
  const vlx_kernel_map *kernel_map;
  const vlx_route *routes[2];
  float *moments;  // Of a batch norm: [2, channels].
  vlx_rows gradient;

  const vlx_pairing *pairing;  // For the profile, as are the times.
  double seconds;
  double map_seconds;
} vlx_slot;

// Either scans or voxels.
typedef struct vlx_frame_input {
  const vlx_scan *scans;  // In the device's memory, if `staged`.
  bool staged;
  int32_t scan_count;
  const int32_t *coords;
  const vlx_matrix *features;
} vlx_frame_input;

struct vlx_frame {
  const vlx_graph *graph;
  vlx_manager *manager;
  const vlx_queue *queue;
  bool compute_background;
  bool profiled;
  bool freezes_norms;
  vlx_frame_input input;
  int32_t batch;
  vlx_point_tally *tally;  // [scans], in the device's memory; NULL for voxels.
  vlx_point_set points;
  vlx_slot *slots;  // [nodes]
};

static inline const vlx_slot *vlx_frame_in(const vlx_frame *frame, const vlx_node *node,
                                           int32_t i) {
  return &frame->slots[node->inputs[i]];
}

// Each makes the node a tensor of that kind, and gives it memory where the plan says.
vlx_status vlx_frame_make_sparse(vlx_frame *frame, const vlx_node *node, const vlx_map *map);
vlx_status vlx_frame_make_dense(vlx_frame *frame, const vlx_node *node, const vlx_plane *plane);
vlx_status vlx_frame_make_like(vlx_frame *frame, const vlx_node *node, const vlx_slot *other);
// The lists have their width, and nothing else.
vlx_status vlx_frame_make_boxes(vlx_frame *frame, const vlx_node *node);

// For the profile: the node has spent the time since `start` on coordinates and kernel maps.
vlx_status vlx_frame_time_maps(vlx_frame *frame, const vlx_node *node, double start);

// `norm` over the node's first input, with the node's weight and bias.
vlx_normalizing vlx_frame_normalizing(const vlx_frame *frame, const vlx_node *node, vlx_norm norm);

// Gives the voxels of all scans, in scratch memory.
vlx_status vlx_frame_voxelize(vlx_frame *frame, vlx_voxel_sink *sink);
// Lists the points when they are first asked for.
vlx_status vlx_frame_points(vlx_frame *frame, const vlx_point_set **points);

// Runs every node.
vlx_status vlx_frame_run(vlx_frame *frame);

#endif
