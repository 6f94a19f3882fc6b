// A frame's scans in the device's memory, at addresses that a graph can keep.
#ifndef VOXLACE_GPU_STAGE_H
#define VOXLACE_GPU_STAGE_H

#include "gpu/frame.h"
#include "voxlace/backend/voxelize.h"

// What a deferred frame is told, and tells.
typedef struct vlx_gpu_header {
  vlx_gpu_fault fault;
  int32_t counts[];  // [scans]
} vlx_gpu_header;

// Starts as zeros.
typedef struct vlx_gpu_stage {
  int32_t count;
  int32_t room;     // For scans, in the one pinned block that holds the next three.
  vlx_scan *roomy;  // [count], each with a capacity and its count in the header.
  vlx_scan *exact;  // [count], the same points with their counts.
  vlx_gpu_header *header;
  vlx_gpu_header *buffer;  // In the device's memory; the points follow it.
  size_t buffer_bytes;
} vlx_gpu_stage;

// How the scans differ from those before, from the least to the most.
typedef enum vlx_gpu_change {
  VLX_GPU_SAME = 0,
  VLX_GPU_NEW_LAYOUT,  // Or a new origin.
  VLX_GPU_MORE_POINTS,
  VLX_GPU_NEW_COUNT,
} vlx_gpu_change;

// Queues the copies of `scans` [count], from either memory, and fills the pinned header. The queue
// must be idle. `change` is set even by a failure.
vlx_status vlx_gpu_stage_scans(const vlx_queue *queue, vlx_gpu_stage *stage, const vlx_scan *scans,
                               int32_t count, vlx_gpu_change *change);
void vlx_gpu_stage_clear(const vlx_queue *queue, vlx_gpu_stage *stage);

static inline size_t vlx_gpu_header_bytes(int32_t count) {
  return sizeof(vlx_gpu_header) + count * sizeof(int32_t);
}

#endif
