// What can be wrong with coordinates, in the same words on every back end.
#ifndef VOXLACE_COORDS_FAULTS_H
#define VOXLACE_COORDS_FAULTS_H

#include "core/error.h"
#include "voxlace/backend/coords.h"

// For a row of an insertion that a faster check has found fault with. `shape` may be NULL.
static inline vlx_status vlx_check_coord(int32_t row, const int32_t *coord,
                                         const vlx_coord_set *set, const int32_t *shape) {
  VLX_REQUIRE(coord[0] >= 0 && coord[0] < INT32_MAX,
              "row %d has the batch index %d, which is outside [0, 2^31 - 1)", row, coord[0]);
  for (int32_t axis = 0; axis < set->dims; axis++) {
    const int32_t value = coord[1 + axis];
    VLX_REQUIRE(value % set->unit[axis] == 0,
                "row %d has %d on axis %d, which is no multiple of the tensor stride %d", row,
                value, axis, set->unit[axis]);
    VLX_REQUIRE(!shape || (value >= 0 && value < shape[axis]),
                "row %d has %d on axis %d, outside the spatial shape's [0, %d)", row, value, axis,
                shape[axis]);
  }
  return VLX_OK;
}

static inline vlx_status vlx_refuse_changed(void) {
  return VLX_FAIL(VLX_ERROR_ARGUMENT, "the coordinates changed during the call");
}

static inline vlx_status vlx_check_candidates(int32_t rows, int32_t offsets) {
  if ((int64_t)rows * offsets <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%d rows times %d offsets pass the limit of %d rows", rows,
                  offsets, VLX_MAX_ROWS);
}

static inline vlx_status vlx_refuse_derived(int32_t axis) {
  return VLX_FAIL(VLX_ERROR_RANGE, "a derived coordinate on axis %d does not fit int32", axis);
}

static inline vlx_status vlx_check_merged(int64_t rows) {
  if (rows <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "the merged rows pass the limit of %d", VLX_MAX_ROWS);
}

static inline vlx_status vlx_refuse_scaled(int32_t axis) {
  return VLX_FAIL(VLX_ERROR_RANGE, "a scaled coordinate on axis %d does not fit int32", axis);
}

#endif
