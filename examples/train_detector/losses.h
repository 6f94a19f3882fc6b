// What a centre head should say about a batch of streets, and the losses for saying otherwise.
#ifndef VOXLACE_EXAMPLES_TRAIN_DETECTOR_LOSSES_H
#define VOXLACE_EXAMPLES_TRAIN_DETECTOR_LOSSES_H

#include <voxlace/voxlace.h>

#include "examples/street/street.h"

enum { SCANS_PER_STEP = 3 };

typedef struct losses {
  float heatmap;  // Focal.
  float boxes;    // L1.
} losses;

// Makes a new head predict an average car with a low score, whatever it sees.
vlx_status start_head(vlx_trainer *trainer);

// `result` is the last forward pass, over `scans` [SCANS_PER_STEP], and `grid` is the network's
// voxelizer.
vlx_status add_losses(vlx_trainer *trainer, const vlx_result *result, const vlx_voxelizer *grid,
                      street_scan *const *scans, losses *values);

#endif
