// Runs a cloud of any size within a memory limit. It is cut into tiles that are aligned to the
// network's strides and overlap by its reach, and the result has the bits and row order of one
// pass.
#ifndef VOXLACE_TILING_H
#define VOXLACE_TILING_H

#include "voxlace/model.h"

// In input cells, by axis in coordinate order. For `a` and `b` that are multiples of `alignment`,
// the outputs in [a, b) depend only on the points in [a - below, b + above).
typedef struct vlx_reach {
  int64_t alignment[VLX_MAX_DIMS];
  int64_t below[VLX_MAX_DIMS];
  int64_t above[VLX_MAX_DIMS];
} vlx_reach;

// VLX_ERROR_UNSUPPORTED, naming the layer, if the network is not local.
VLX_API vlx_status vlx_model_reach(const vlx_model *model, vlx_reach *reach);

typedef struct vlx_tiling_options {
  // In bytes. Covers all that the call allocates, its result included: not the model or the points.
  size_t memory_limit;
  size_t memory_in_use;  // What the caller holds and wants counted against the limit. May be 0.
  bool labels_only;      // Keep each row's highest channel in place of its features.
  // Told after each tile how many points are done. May be NULL.
  void (*progress)(void *user, int64_t done, int64_t total);
  void *user;
} vlx_tiling_options;

typedef struct vlx_tiled_result {
  // Without `layers`. With `labels_only`, outputs have no `features`, and those that are
  // `per_point` no `coords`.
  vlx_result result;
  // With `labels_only`, [output_count][rows]: the first of the highest channels, where NaN is the
  // highest value; -1 for a dropped point.
  const int32_t *const *labels;
  int64_t tiles;
  int64_t points_run;  // In all tiles, so a point in an overlap counts more than once.
} vlx_tiled_result;

// As vlx_runner_run(), on the CPU. A network that is not local runs if one pass fits the limit.
// Where that, a tile's overlap or the result does not fit, the status is VLX_ERROR_CAPACITY, and
// the message gives the reason and the memory needed. The model must outlive the result.
VLX_API vlx_status vlx_run_tiled(const vlx_model *model, vlx_points scan,
                                 const vlx_tiling_options *options, vlx_tiled_result **result);
VLX_API void vlx_tiled_result_destroy(vlx_tiled_result *result);

#endif
