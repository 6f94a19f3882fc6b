#include "net/tiling/estimate.h"

#include <math.h>

#include "core/error.h"
#include "core/integer.h"

// A voxel costs more where the cloud is sparse, so up to 2^LEVELS parts are priced on their own.
enum { LEVELS = 3 };

typedef struct estimating {
  vlx_tile *tile;
  double fixed;      // What a frame without points takes.
  int64_t too_many;  // Points in the smallest box that has failed.
} estimating;

// Into halves that both have points. False if all lie in one cell.
static bool halve(const vlx_index *index, vlx_span box, vlx_span halves[2], int64_t points[2]) {
  for (;;) {
    const int32_t axis = vlx_longest_axis(&box, index->grid.dims);
    if (box.first[axis] == box.last[axis]) return false;
    halves[0] = halves[1] = box;
    halves[0].last[axis] = vlx_floor_div(box.first[axis] + box.last[axis], 2);
    halves[1].first[axis] = halves[0].last[axis] + 1;
    for (int i = 0; i < 2; i++) points[i] = vlx_index_list(index, &halves[i], NULL).points;
    if (points[0] > 0 && points[1] > 0) return true;
    box = halves[points[1] > 0];
  }
}

// `bytes` are those beyond the fixed ones.
static vlx_status measure(estimating *self, const vlx_span *box, int64_t points, double *bytes) {
  if (points > self->too_many - self->too_many / 8) return VLX_ERROR_CAPACITY;
  const vlx_status status = vlx_tile_run(self->tile, box);
  if (status == VLX_ERROR_CAPACITY) self->too_many = points;
  if (status == VLX_OK) *bytes = fmax((double)self->tile->bytes_needed - self->fixed, 0);
  return status;
}

// From the fuller half, or its fuller half ... Points and voxels each have a price, since the part
// may hold them in another ratio.
static vlx_status extrapolate(estimating *self, const vlx_span *box, double *bytes) {
  vlx_tile *tile = self->tile;
  vlx_span part = *box;
  double with_points = 0;
  vlx_status status = VLX_ERROR_CAPACITY;
  while (status == VLX_ERROR_CAPACITY) {
    vlx_span halves[2];
    int64_t points[2];
    if (!halve(tile->index, part, halves, points)) return status;
    part = halves[points[1] > points[0]];
    status = measure(self, &part, VLX_MAX(points[0], points[1]), &with_points);
  }
  VLX_TRY(status);
  const vlx_census some = tile->census;
  const int64_t further = some.points - some.voxels;
  double with_voxels = with_points;
  double per_point = with_points / (double)some.voxels;
  if (further > some.voxels / 8) {
    tile->thins = true;
    status = measure(self, &part, some.voxels, &with_voxels);
    tile->thins = false;
    per_point = fmax(with_points - with_voxels, 0) / (double)further;
  }
  const vlx_census all = vlx_index_list(tile->index, box, NULL);
  *bytes = with_voxels / (double)some.voxels * (double)all.voxels +
           per_point * (double)(all.points - all.voxels);
  return status;
}

// For a box that does not fit.
// NOLINTNEXTLINE(misc-no-recursion)
static vlx_status add_parts(estimating *self, const vlx_span *box, int levels, double *bytes) {
  vlx_span halves[2];
  int64_t points[2];
  if (levels == 0 || !halve(self->tile->index, *box, halves, points))
    return extrapolate(self, box, bytes);
  *bytes = 0;
  for (int i = 0; i < 2; i++) {
    double part = 0;
    vlx_status status = measure(self, &halves[i], points[i], &part);
    if (status == VLX_ERROR_CAPACITY) status = add_parts(self, &halves[i], levels - 1, &part);
    VLX_TRY(status);
    *bytes += part;
  }
  return VLX_OK;
}

vlx_status vlx_estimate_arena(vlx_tile *tile, const vlx_span *box, double *bytes) {
  estimating self = {tile, .too_many = INT64_MAX};
  vlx_status status = measure(&self, &(vlx_span){.first = {1}}, 0, &self.fixed);  // An empty box.
  if (status == VLX_OK) status = add_parts(&self, box, LEVELS, bytes);
  *bytes = status == VLX_OK ? self.fixed + *bytes : 0;
  return status == VLX_ERROR_CAPACITY ? VLX_OK : status;
}
