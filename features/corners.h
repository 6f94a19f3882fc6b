// One corner of a vlx_corner_job, on every device.
#ifndef VOXLACE_FEATURES_CORNERS_H
#define VOXLACE_FEATURES_CORNERS_H

#include "core/integer.h"
#include "voxlace/backend/routes.h"

// Writes item `index` of the job's results, of which the first `points` points are in use. Bit a of
// a corner's number, counted from the last axis, moves it up on axis a; so corners ascend.
VLX_SHARED void vlx_write_corner(const vlx_corner_job *job, int32_t points, int64_t index) {
  const int64_t point = index / job->corners;
  const int32_t corner = (int32_t)(index % job->corners);
  const float *position = job->positions + point * (1 + job->dims);
  int32_t *coords = job->coords + index * (1 + job->dims);
  bool exists = point < points && position[0] >= 0 && position[0] < 0x1p31F;
  double weight = 1;
  for (int32_t axis = 0; axis < job->dims; axis++) {
    const double at = exists ? position[1 + axis] / (double)job->cell_size[axis] : 0;
    const int32_t up = corner >> (job->dims - 1 - axis) & 1;
    const double coordinate = (floor(at) + up) * job->unit[axis];
    exists = exists && coordinate >= INT32_MIN && coordinate <= INT32_MAX;
    coords[1 + axis] = exists ? (int32_t)coordinate : 0;
    weight *= up ? at - floor(at) : 1 - (at - floor(at));
  }
  // A corner that counts for nothing must not bring its infinities.
  if (job->weights) exists = exists && (float)weight > 0;
  coords[0] = exists ? (int32_t)position[0] : -1;
  if (job->weights) job->weights[index] = exists ? (float)weight : 0;
}

#endif
