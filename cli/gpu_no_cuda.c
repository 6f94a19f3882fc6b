// For a build without CUDA, where the library refuses the device before any of these is called.
#include "cli/gpu.h"

bool gpu_upload(int32_t device_index, const void *values, size_t bytes, void **copy) {
  (void)device_index, (void)values, (void)bytes;
  *copy = NULL;
  return gpu_wait();
}

void gpu_release(void *copy) { (void)copy; }

bool gpu_wait(void) { return complain("this build of voxlace has no CUDA"); }
