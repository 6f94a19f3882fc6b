#ifndef VOXLACE_CORE_CLOCK_H
#define VOXLACE_CORE_CLOCK_H

#include <time.h>

// Monotonic, from an arbitrary start.
static inline double vlx_seconds(void) {
  struct timespec now = {0};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
