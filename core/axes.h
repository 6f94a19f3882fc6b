#ifndef VOXLACE_CORE_AXES_H
#define VOXLACE_CORE_AXES_H

#include "voxlace/base.h"

vlx_status vlx_check_dims(int32_t dims);

// Writes `values` [dims]: those of `axes`, which must be at least `least`, or else `fallback`.
// `name` is for the message.
vlx_status vlx_axes_resolve(const vlx_axes *axes, const char *name, int32_t dims, int32_t fallback,
                            int32_t least, int32_t *values);

#endif
