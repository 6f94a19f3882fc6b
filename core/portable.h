// Marks for code that more than one compiler or instruction set builds.
#ifndef VOXLACE_CORE_PORTABLE_H
#define VOXLACE_CORE_PORTABLE_H

#include "voxlace/backend.h"  // VLX_SHARED

// For a body whose constant arguments must be folded into each caller.
#define VLX_ALWAYS_INLINE static inline __attribute__((always_inline))

#endif
