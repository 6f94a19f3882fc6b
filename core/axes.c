#include "core/axes.h"

#include "core/error.h"

vlx_status vlx_check_dims(int32_t dims) {
  VLX_REQUIRE(dims >= 1 && dims <= VLX_MAX_DIMS, "%d spatial dimensions; there must be 1 to %d",
              dims, VLX_MAX_DIMS);
  return VLX_OK;
}

vlx_status vlx_axes_resolve(const vlx_axes *axes, const char *name, int32_t dims, int32_t fallback,
                            int32_t least, int32_t *values) {
  VLX_REQUIRE(axes->count == 0 || axes->count == 1 || axes->count == dims,
              "the %s has %d values for %d dimensions", name, axes->count, dims);
  for (int32_t axis = 0; axis < dims; axis++) {
    values[axis] = axes->count == 0 ? fallback : axes->values[axes->count == 1 ? 0 : axis];
    VLX_REQUIRE(axes->count == 0 || values[axis] >= least,
                "the %s of axis %d is %d; it must be at least %d", name, axis, values[axis], least);
  }
  return VLX_OK;
}
