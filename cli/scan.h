// Takes one scan through a network.
#ifndef VOXLACE_CLI_SCAN_H
#define VOXLACE_CLI_SCAN_H

#include "cli/options.h"

// The model of a run. A description may offer several lists of fields, so the model is loaded for
// the field count of the scan at hand, and kept while that stays the same.
typedef struct network {
  const device *on;
  const char *path;
  vlx_weights weights;
  bool per_point;
  int32_t loaded_for;
  vlx_model *model;
  vlx_runner *runner;
  vlx_runner *profiler;  // On a GPU, where timing each layer slows the frame down.
  bool warm;
  bool unusable;  // It does not load even with its own fields: no scan will run.
} network;

void network_unload(network *net);

// Valid until its network runs again.
typedef struct scan {
  const char *path;
  const network *net;
  const vlx_model_info *model;
  vlx_cloud *cloud;
  vlx_points points;
  vlx_result result;  // Its `layers` are the fastest repeat's or, on a GPU, the profiler's.
  vlx_layer_profile *fastest_layers;
  vlx_tiled_result *tiled;  // If it ran in tiles.
  int32_t repeat;
  double best_seconds;
  double median_seconds;
} scan;

bool states_its_fields(const char *path);

// Release `self` whether or not this succeeds.
bool scan_run(network *net, const char *path, const options *given, scan *self);
void scan_release(scan *self);

bool has_origin(const scan *self);
// One of the result's boxes, with the origin added back.
void box_in_file(const scan *self, int64_t index, double box[7]);

// "class 3" for a class that the model does not name. Release it with free().
char *class_name(const vlx_model_info *model, int32_t label);

#endif
