// A result with a row for each point, as a PLY or NumPy file. docs/cli.md describes them.
#include <stdlib.h>

#include "cli/picture/classes.h"
#include "cli/picture/legend.h"
#include "cli/results.h"
#include "cli/tiles.h"

// The output that holds the classes, if that is on the points; or else the first that is.
static const vlx_output *output_on_points(const scan *self) {
  const vlx_result *result = &self->result;
  if (result->output_count > 0 && class_output(self)->per_point) return class_output(self);
  for (int32_t i = 0; i < result->output_count; i++) {
    if (result->outputs[i].per_point) return &result->outputs[i];
  }
  return NULL;
}

static bool write_matrix(const vlx_output *output, const char *path) {
  vlx_column *columns = allocate(output->channels, sizeof *columns);
  for (int32_t i = 0; i < output->channels; i++) {
    columns[i] = (vlx_column){.type = VLX_F32,
                              .data = output->rows ? output->features + i : NULL,
                              .stride = output->channels * sizeof(float)};
  }
  const bool written = succeeded(vlx_columns_write(path, columns, output->channels, output->rows));
  free(columns);
  return written;
}

static bool is_plain_position(vlx_dtype type) { return type == VLX_F32 || type == VLX_F64; }

// The points' own memory if PLY has its type; or else a copy, which goes to `*copy`.
static vlx_column axis_column(const vlx_points *points, int32_t axis, double **copy) {
  static const char *const names[] = {"x", "y", "z"};
  const vlx_field field =
      points->fields ? points->fields[axis] : (vlx_field){axis * sizeof(float), VLX_F32};
  if (is_plain_position(field.type)) {
    return (vlx_column){names[axis], field.type, (const char *)points->data + field.offset,
                        points->stride};
  }
  *copy = allocate(points->count, sizeof **copy);
  for (int64_t i = 0; i < points->count; i++) (*copy)[i] = vlx_points_value(points, i, axis);
  return (vlx_column){names[axis], VLX_F64, *copy, sizeof **copy};
}

static bool write_labelled(const scan *self, const vlx_output *output, const int32_t *labels,
                           const char *path) {
  const int64_t rows = self->points.count;
  const legend key = legend_create(output, labels, rows);
  uint8_t(*colours)[3] = allocate(rows + 1, sizeof *colours);
  for (int64_t i = 0; i < rows; i++) {
    const colour ink = legend_colour(&key, labels[i]);
    for (int k = 0; k < 3; k++) colours[i][k] = (uint8_t)(ink >> (16 - 8 * k));
  }
  vlx_column columns[7];
  double *copies[3] = {0};
  int32_t count = 0;
  for (; count < 3 && count < self->model->input->voxelizer.dims; count++) {
    columns[count] = axis_column(&self->points, count, &copies[count]);
  }
  columns[count++] = (vlx_column){"red", VLX_U8, &colours[0][0], sizeof *colours};
  columns[count++] = (vlx_column){"green", VLX_U8, &colours[0][1], sizeof *colours};
  columns[count++] = (vlx_column){"blue", VLX_U8, &colours[0][2], sizeof *colours};
  columns[count++] = (vlx_column){"label", VLX_I32, labels, sizeof *labels};
  const bool written = succeeded(vlx_columns_write(path, columns, count, rows));
  for (int axis = 0; axis < 3; axis++) free(copies[axis]);
  free(colours);
  return written;
}

bool write_points(const scan *self, const char *path) {
  const vlx_output *output = output_on_points(self);
  if (!output) return complain("%s needs an output with a row for each point", path);
  const vlx_column kept = {"label", VLX_I32, labels_of(self, output), sizeof(int32_t)};
  if (ends_with(path, ".npy")) {
    return kept.data ? succeeded(vlx_columns_write(path, &kept, 1, output->rows))
                     : write_matrix(output, path);
  }
  if (kept.data) return write_labelled(self, output, kept.data, path);
  int32_t *labels = allocate(self->points.count, sizeof *labels);
  const bool written =
      classify_points(self, output, labels) && write_labelled(self, output, labels, path);
  free(labels);
  return written;
}
