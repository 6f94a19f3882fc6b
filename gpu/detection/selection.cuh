// The state of one NMS. Boxes that take part are candidates, numbered by the rank of their score.
#ifndef VOXLACE_GPU_DETECTION_SELECTION_CUH
#define VOXLACE_GPU_DETECTION_SELECTION_CUH

#include "detection/reach.h"
#include "gpu/launch.cuh"

#define VLX_NO_GROUP INT32_MAX

struct vlx_selection_counts {
  int32_t candidates;
  int32_t kept;
};

// Every array is in the device's memory, and has room for `capacity` values.
struct vlx_gpu_selection {
  vlx_nms_options options;
  int32_t capacity;
  int32_t most_kept;
  bool grouped;  // Whether `groups` must be complete even after the last box is kept.
  vlx_selection_counts *counts;
  uint64_t *keys;  // vlx_nms_key() of the first scores.
  vlx_shape *shapes;
  vlx_reach *reaches;
  float *scores;    // As they stand.
  int32_t *groups;  // The place in the output of the box's group, or VLX_NO_GROUP.
  int32_t *kept;    // The candidate at each place in the output.
};

// Whether the method acts on a pair, given its `measure` with the candidate `best` first.
static inline __device__ bool vlx_selection_acts(const vlx_gpu_selection &self, int32_t best,
                                                 int32_t other, float measure) {
  const int32_t *labels = self.options.labels;
  return vlx_nms_acts(&self.options, measure) &&
         (!labels ||
          labels[vlx_key_index(self.keys[best])] == labels[vlx_key_index(self.keys[other])]);
}

// Each fills `kept` and counts it. The first also fills `groups`, and the second lowers `scores`.
vlx_status vlx_gpu_suppress(const vlx_queue *queue, const vlx_gpu_selection &self);
vlx_status vlx_gpu_decay(const vlx_queue *queue, const vlx_gpu_selection &self,
                         uint64_t *spare_keys);

// What vlx_gpu_suppress() takes from the arena.
size_t vlx_gpu_suppress_bytes(int32_t capacity);

#endif
