// The library's only way to use threads.
#ifndef VOXLACE_CORE_PARALLEL_H
#define VOXLACE_CORE_PARALLEL_H

#include "voxlace/context.h"

typedef struct vlx_range {
  int64_t begin;
  int64_t end;
  int64_t index;   // begin / grain
  int32_t worker;  // Below the context's thread count. No two calls run at once with the same one.
} vlx_range;

// Cuts [0, count) at the multiples of `grain` and calls `body` once for each piece, in any order
// and in the standard floating-point mode. A single piece runs on the calling thread.
void vlx_parallel_for(const vlx_context *context, int64_t count, int64_t grain,
                      void (*body)(void *job, vlx_range range), void *job);

// `threads` must outlive it.
vlx_executor vlx_openmp_executor(int32_t *threads);
int32_t vlx_openmp_threads(void);

#endif
