// Brings a frame's outputs to the caller in two steps, between which the host waits for the device.
// A device that replays a recorded frame repeats only the second.
#ifndef VOXLACE_NET_REPORT_H
#define VOXLACE_NET_REPORT_H

#include "net/frame.h"
#include "voxlace/model.h"

// Every pointer is to the host's memory, those in counts too.
typedef struct vlx_report {
  // The runner's.
  vlx_output *outputs;        // [outputs]
  vlx_count *output_rows;     // [outputs]
  vlx_layer_profile *layers;  // [nodes]

  // Into the frame's arena.
  int32_t output_count;
  int32_t layer_count;
  vlx_count voxels;
  int32_t scan_count;  // 0 for voxels.
  const vlx_point_tally *tallies;
  int32_t list_count;
  vlx_box_list *lists;
  vlx_box_list detections;  // Room for all lists, with boxes of 7 values ...
  float *velocities;        // ... and the rest here.
  int32_t *batch;
} vlx_report;

// Queues the copies to the host.
vlx_status vlx_report_gather(vlx_frame *frame, vlx_report *report);

// `scans` are the caller's.
void vlx_report_publish(const vlx_report *report, const vlx_scan *scans, vlx_result *result);

#endif
