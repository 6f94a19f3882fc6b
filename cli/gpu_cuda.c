#include <cuda_runtime_api.h>

#include "cli/gpu.h"

static bool worked(cudaError_t error) {
  return error == cudaSuccess || complain("CUDA failed: %s", cudaGetErrorString(error));
}

bool gpu_upload(int32_t device_index, const void *values, size_t bytes, void **copy) {
  *copy = NULL;
  return worked(cudaSetDevice(device_index)) && worked(cudaMalloc(copy, bytes ? bytes : 1)) &&
         worked(cudaMemcpy(*copy, values, bytes, cudaMemcpyHostToDevice)) && gpu_wait();
}

void gpu_release(void *copy) {
  if (copy) (void)cudaFree(copy);  // The results are in, and the program is about to end.
}

bool gpu_wait(void) { return worked(cudaDeviceSynchronize()); }
