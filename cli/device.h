// Where the work runs, by the names that the options and the reports use.
#ifndef VOXLACE_CLI_DEVICE_H
#define VOXLACE_CLI_DEVICE_H

#include "cli/common.h"

// By their enums' values. Each list ends with NULL.
extern const char *const precision_names[];
extern const char *const algorithm_names[];

typedef struct device {
  vlx_context *context;
  vlx_context *cpu;  // For work on arrays in the host's memory. It may be `context`.
  vlx_context_options options;
} device;

// Close `self` whether or not this succeeds.
bool device_open(const vlx_context_options *options, device *self);
void device_close(device *self);

bool is_gpu(const device *self);
// Such as "avx2, threads: 4" or "cuda:0, f16, algorithm: auto".
void print_device(const device *self);
// Adds the device's keys to `report`, and returns that.
json_t *with_device(json_t *report, const device *self);

#endif
