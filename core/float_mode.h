// A caller may round toward zero or flush subnormals. Results must not depend on that, so code that
// computes in floating point runs between these two calls: workers through vlx_parallel_for(), the
// calling thread at the public entry point.
#ifndef VOXLACE_CORE_FLOAT_MODE_H
#define VOXLACE_CORE_FLOAT_MODE_H

#include <stdint.h>

typedef struct vlx_float_mode {
  uint64_t control;
} vlx_float_mode;

// Selects round-to-nearest, subnormals and no traps. Returns the mode to restore.
vlx_float_mode vlx_float_mode_enter(void);
void vlx_float_mode_leave(vlx_float_mode callers);

#endif
