#include "cli/picture/classes.h"

#include <math.h>
#include <stdlib.h>

const vlx_output *class_output(const scan *self) {
  for (int32_t i = 0; i < self->result.output_count; i++) {
    const vlx_output *output = &self->result.outputs[i];
    if (output->channels == self->model->class_count) return output;
  }
  return self->result.outputs;
}

// NaN is the highest value, as in the labels of a tiled run.
static int32_t largest_channel(const float *row, int32_t channels) {
  int32_t best = 0;
  for (int32_t i = 1; i < channels && !isnan(row[best]); i++) {
    if (!(row[i] <= row[best])) best = i;
  }
  return best;
}

// The output's coordinates over each voxel, as [voxels, 1 + output->dims]. Release with free().
static int32_t *coords_over(const vlx_voxels *voxels, const vlx_voxelizer *voxelizer,
                            const vlx_output *output) {
  const size_t width = 1 + output->dims;
  // An output with fewer axes has lost the height, which comes first in (z, y, x).
  const int32_t skipped = voxelizer->reversed ? voxelizer->dims - output->dims : 0;
  int32_t *coords = allocate(voxels->count, width * sizeof *coords);
  for (int32_t axis = 0; axis < output->dims; axis++) {
    // A strided layer without padding gives the last cells to the output before them.
    double last = -INFINITY;
    for (size_t row = 0; row < (size_t)output->rows; row++) {
      last = fmax(last, output->coords[row * width + 1 + axis]);
    }
    for (size_t row = 0; row < (size_t)voxels->count; row++) {
      const double cell = voxels->coords[row * voxelizer->dims + skipped + axis];
      const double over = floor(cell / output->tensor_stride[axis]) * output->coord_step[axis];
      coords[row * width + 1 + axis] = (int32_t)fmax(fmin(over, last), INT32_MIN);
    }
  }
  return coords;
}

static bool find_rows_over(const scan *self, const vlx_voxels *voxels, const vlx_output *output,
                           int32_t *rows) {
  int32_t *coords = coords_over(voxels, &self->model->input->voxelizer, output);
  vlx_manager *manager = NULL;
  vlx_key key;
  const bool found =
      succeeded(vlx_manager_create(self->net->on->cpu, NULL, &manager)) &&
      succeeded(vlx_key_make(output->dims, NULL, NULL, &key)) &&
      succeeded(vlx_insert_and_map(manager, &key, output->coords, output->rows, NULL)) &&
      succeeded(vlx_map_find(manager, &key, coords, voxels->count, rows));
  free(coords);
  vlx_manager_destroy(manager);
  return found;
}

bool classify_points(const scan *self, const vlx_output *output, int32_t *classes) {
  const vlx_voxelizer *voxelizer = &self->model->input->voxelizer;
  vlx_voxels voxels = {.capacity = (int32_t)self->points.count,
                       .coords = allocate(self->points.count, voxelizer->dims * sizeof(int32_t)),
                       .point_to_voxel = classes};
  bool ok = succeeded(vlx_voxelize(self->net->on->cpu, voxelizer, &self->points, NULL, &voxels));
  int32_t *rows = allocate(voxels.count, sizeof *rows);
  ok = ok && (output->per_point || find_rows_over(self, &voxels, output, rows));
  for (int64_t i = 0; ok && i < self->points.count; i++) {
    const int64_t row = classes[i] < 0 ? -1 : output->per_point ? i : rows[classes[i]];
    classes[i] = row < 0
                     ? NO_CLASS
                     : largest_channel(output->features + row * output->channels, output->channels);
  }
  free(rows);
  free(voxels.coords);
  return ok;
}
