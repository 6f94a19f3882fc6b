// What tests can ask of, and do to, the emulated CUDA device.
#ifndef VOXLACE_TESTS_EMULATION_HOOKS_H
#define VOXLACE_TESTS_EMULATION_HOOKS_H

#include <cuda_runtime_api.h>

#include <cstdint>

namespace vlx::emulation {

// Totals since the process began: compare two readings.
struct Counters {
  int64_t calls;       // To the runtime, CUB and cuBLAS.
  int64_t host_waits;  // Calls that block until the device has done something.
  int64_t launches;    // Kernels, sorts, scans and GEMMs, other than those of graphs.
  int64_t graph_launches;
  int64_t pageable_copies;  // Between the device and host memory that is not pinned.
  int64_t bytes_to_device;  // This and the next count a copy when it runs, in a graph too.
  int64_t bytes_to_host;
  int64_t allocations;  // Of device and pinned memory.
  int64_t live_allocations;
  int64_t live_handles;  // Streams, events, pools, graphs and cuBLAS handles.
};

Counters counters();

// Restarts the shuffling of blocks and threads. At first the seed is VLX_EMULATION_SEED, or 1.
void set_seed(uint64_t seed);

struct Machine {
  bool has_driver = true;
  bool has_cublas = true;
  int device_count = 1;
  int major = 8, minor = 6;
  int multiprocessors = 4;           // Few, so that a grid sized by them has to loop.
  int max_shared_bytes = 99 * 1024;  // The least of any supported chip.
  size_t memory_bytes = size_t{16} << 30;
};

// set_machine({}) restores the defaults.
void set_machine(const Machine &replacement);

// Makes the n-th call from now fail, counting from 1; 0 cancels. An allocation then reports that
// memory ran out. A wait or a release fails after doing its work, so that leaks can be counted.
void fail_call(int64_t n);

}  // namespace vlx::emulation

#endif
