#include "voxelize/origin.h"

#include <stdlib.h>

#include "core/context.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "voxelize/point.h"

enum { SAMPLES = 1024 };

typedef struct sample {
  double positions[SAMPLES];  // With the origin subtracted.
  int32_t count;
} sample;

// Scanners write (0, 0, 0) for a point that they lack.
static bool is_placeholder(const vlx_grid *grid, const vlx_scan *scan, int64_t point) {
  for (int32_t axis = 0; axis < grid->dims; axis++) {
    if (vlx_point_exact(scan, point, axis) != -scan->origin[axis]) return false;
  }
  return true;
}

// The first real position in each of some equal runs. Their length is odd, so that they do not all
// start in one column of an organized cloud.
static void take_sample(const vlx_grid *grid, const vlx_scan *scan, int32_t axis, sample *taken) {
  const int64_t run = (scan->count / SAMPLES + 1) | 1;
  taken->count = 0;
  for (int64_t i = 0; i < scan->count; i++) {
    const double position = vlx_point_exact(scan, i, axis);
    if (!isfinite(position) || is_placeholder(grid, scan, i)) continue;
    taken->positions[taken->count++] = position;
    i += run - 1 - i % run;
  }
}

static int compare_numbers(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// Unlike the middle of the bounds, it does not follow a stray point. A tie goes towards zero.
static double median(sample *taken) {
  if (taken->count == 0) return 0;
  qsort(taken->positions, taken->count, sizeof *taken->positions, compare_numbers);
  const double lower = taken->positions[(taken->count - 1) / 2];
  const double upper = taken->positions[taken->count / 2];
  return fabs(lower) < fabs(upper) ? lower : upper;
}

static bool float_holds(vlx_grid_axis along, double position) {
  const float rounded = fabsf((float)position);
  return nextafterf(rounded, INFINITY) - rounded <= along.size / 100.0;
}

// A grid that is already in the points' own coordinates stays where it is.
static bool grid_holds(const vlx_grid *grid, vlx_grid_axis along, double position) {
  return grid->bounded && position >= along.min &&
         position <= along.min + (double)along.end * along.size;
}

double vlx_origin_choose(const vlx_grid *grid, const vlx_scan *scan, int32_t axis,
                         double farthest) {
  const vlx_grid_axis along = grid->axes[axis];
  if (float_holds(along, farthest)) return 0;
  sample taken;
  take_sample(grid, scan, axis, &taken);
  const double middle = median(&taken);
  if (grid_holds(grid, along, middle)) return 0;
  double unit = 1;
  while (unit < 1000.0 * along.size) unit *= 10;
  while (unit >= 10000.0 * along.size) unit /= 10;
  return round(middle / unit) * unit + 0.0;  // The sum turns -0 into 0.
}

static bool rounding_moves(const sample *taken, vlx_grid_axis along) {
  for (int32_t i = 0; i < taken->count; i++) {
    if (fabs(taken->positions[i] - (float)taken->positions[i]) > along.size / 100.0) return true;
  }
  return false;
}

static vlx_status check_axis(const vlx_grid *grid, const vlx_scan *scan, int32_t axis) {
  const vlx_dtype type = scan->fields[axis].type;
  if (type == VLX_F32 || vlx_dtype_size(type) < sizeof(float)) return VLX_OK;
  sample taken;
  take_sample(grid, scan, axis, &taken);
  const vlx_grid_axis along = grid->axes[axis];
  if (!rounding_moves(&taken, along)) return VLX_OK;
  const double middle = median(&taken);
  if (float_holds(along, middle) || grid_holds(grid, along, middle)) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE,
                  "the points lie near %.9g on axis %d, too far from %.9g for float32 and voxels "
                  "of %g; give them an origin near there",
                  middle + scan->origin[axis], axis, scan->origin[axis], along.size);
}

// What a device cannot reach is the host's.
static bool is_on_host(const vlx_context *context, const void *data) {
  return !vlx_queue_has_own_memory(&context->queue) ||
         (context->backend.check_array &&
          context->backend.check_array(context, data) == VLX_ERROR_ARGUMENT);
}

vlx_status vlx_origin_check(const vlx_context *context, const vlx_grid *grid,
                            const vlx_scan *scan) {
  if (scan->plain || scan->count == 0 || !is_on_host(context, scan->data)) return VLX_OK;
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = VLX_OK;
  for (int32_t axis = 0; axis < grid->dims && status == VLX_OK; axis++)
    status = check_axis(grid, scan, axis);
  vlx_float_mode_leave(callers);
  return status;
}
