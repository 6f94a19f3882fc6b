// The few calls to the CUDA runtime with which the program gives operators arrays on a GPU.
#ifndef VOXLACE_CLI_GPU_H
#define VOXLACE_CLI_GPU_H

#include "cli/common.h"

// Release `*copy` whether or not this succeeds.
bool gpu_upload(int32_t device_index, const void *values, size_t bytes, void **copy);
void gpu_release(void *copy);
// For all work on the device of the last upload.
bool gpu_wait(void);

#endif
