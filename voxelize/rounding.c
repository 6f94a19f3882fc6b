#include "voxelize/rounding.h"

#include <math.h>

#include "core/dtype.h"
#include "core/error.h"
#include "core/float_mode.h"
#include "core/integer.h"

enum { SAMPLES = 8 };

static vlx_status take_samples(const vlx_queue *queue, const vlx_scan *scan, vlx_field field,
                               int32_t count, uint64_t *samples) {
  vlx_status status = VLX_OK;
  for (int64_t i = 0; i < count && status == VLX_OK; i++) {
    const size_t point = (2 * i + 1) * scan->count / (2 * (int64_t)count);
    status =
        queue->backend->copy(queue, &samples[i], scan->data + point * scan->stride + field.offset,
                             vlx_dtype_size(field.type));
  }
  const vlx_status waited = queue->backend->wait(queue);
  return status != VLX_OK ? status : waited;
}

// Whether float32's step passes a hundredth of a voxel there. A grid that is already in the points'
// own coordinates asks for that rounding.
static bool is_far(const vlx_grid *grid, vlx_grid_axis axis, float position) {
  if (grid->bounded && position >= axis.min && position <= axis.min + axis.end * axis.size)
    return false;
  return nextafterf(fabsf(position), INFINITY) - fabsf(position) > axis.size / 100;
}

// Only a whole cloud is refused, never one for its stray points. Scanners write zero for a point
// that they lack, so a zero does not speak for the others.
static vlx_status check_samples(const vlx_grid *grid, int32_t axis, vlx_dtype type,
                                const uint64_t *samples, int32_t count) {
  int32_t far_beyond_zeros = 0;
  double worst_shift = 0;
  double worst_position = 0;
  for (int32_t i = 0; i < count; i++) {
    const double position = vlx_dtype_read(type, &samples[i]);
    const float rounded = (float)position;
    if (!isfinite(rounded)) continue;
    if (position != 0 && !is_far(grid, grid->axes[axis], rounded)) return VLX_OK;
    far_beyond_zeros += position != 0 ? 1 : -1;
    if (fabs(position - rounded) <= worst_shift) continue;
    worst_shift = fabs(position - rounded);
    worst_position = position;
  }
  if (far_beyond_zeros <= 0 || worst_shift <= grid->axes[axis].size / 100) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE,
                  "the points lie near %.0f on axis %d, where float32 moves them by %.2g, and a "
                  "voxel is %g; give them an origin to subtract",
                  worst_position, axis, worst_shift, grid->axes[axis].size);
}

vlx_status vlx_check_rounding(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan) {
  const int32_t count = VLX_MIN(scan->count, SAMPLES);
  for (int32_t axis = 0; axis < grid->dims; axis++) {
    const vlx_field field = scan->fields[axis];
    const bool exact = field.type == VLX_F32 || vlx_dtype_size(field.type) < sizeof(float);
    if (exact || scan->origin[axis] != 0) continue;
    uint64_t samples[SAMPLES];
    VLX_TRY(take_samples(queue, scan, field, count, samples));
    const vlx_float_mode callers = vlx_float_mode_enter();
    const vlx_status status = check_samples(grid, axis, field.type, samples, count);
    vlx_float_mode_leave(callers);
    VLX_TRY(status);
  }
  return VLX_OK;
}
