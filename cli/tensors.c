// A scan's result as a safetensors file. docs/cli.md describes it.
#include <stdlib.h>

#include "cli/destinations.h"
#include "cli/results.h"
#include "cli/tiles.h"

// A reader of version 1 would miss an origin, so a result with one has version 2.
#define PLAIN_VERSION "1"
#define ORIGIN_VERSION "2"

enum { OTHER_TENSORS = 5 };

static vlx_tensor matrix(const char *name, vlx_dtype type, int32_t rows, int32_t columns,
                         const void *data) {
  return (vlx_tensor){
      .name = name, .type = type, .rank = 2, .shape = {rows, columns}, .data = data};
}

static vlx_tensor vector(const char *name, vlx_dtype type, int32_t count, const void *data) {
  return (vlx_tensor){.name = name, .type = type, .rank = 1, .shape = {count}, .data = data};
}

// Release it with free().
static char *classes_as_json(const vlx_model_info *model) {
  json_t *list = json_array();
  for (int32_t i = 0; i < model->class_count; i++) {
    json_array_append_new(list, text_to_json(model->class_names[i]));
  }
  char *text = json_dumps(list, 0);
  json_decref(list);
  return text;
}

// Release it with free().
static char *name_part(const scan *self, const vlx_output *output, const char *part) {
  return self->result.output_count == 1 ? formatted("%s", part)
                                        : formatted("%s.%s", output->name, part);
}

bool write_tensors(const scan *self, const char *path) {
  const vlx_result *result = &self->result;
  const int32_t named = 2 * result->output_count;
  char **names = allocate(named, sizeof *names);
  vlx_tensor *tensors = allocate(named + OTHER_TENSORS, sizeof *tensors);
  int32_t count = 0;
  for (int32_t i = 0; i < result->output_count; i++) {
    const vlx_output *output = &result->outputs[i];
    const int32_t *labels = labels_of(self, output);
    if (!labels || !output->per_point) {
      names[count] = name_part(self, output, "coords");
      tensors[count] =
          matrix(names[count], VLX_I32, output->rows, 1 + output->dims, output->coords);
      count++;
    }
    names[count] = name_part(self, output, labels ? "classes" : "features");
    tensors[count] =
        labels ? vector(names[count], VLX_I32, output->rows, labels)
               : matrix(names[count], VLX_F32, output->rows, output->channels, output->features);
    count++;
  }
  const vlx_detections *found = &result->detections;
  const bool moved = has_origin(self);
  if (moved) {
    tensors[count++] =
        vector("origin", VLX_F64, self->model->input->voxelizer.dims, self->points.origin);
  }
  double *boxes = allocate(found->count, 7 * sizeof *boxes);
  for (int64_t i = 0; i < found->count; i++) box_in_file(self, i, boxes + 7 * i);
  if (self->model->detects) {
    tensors[count++] = moved ? matrix("boxes", VLX_F64, found->count, 7, boxes)
                             : matrix("boxes", VLX_F32, found->count, 7, found->boxes);
    tensors[count++] = vector("scores", VLX_F32, found->count, found->scores);
    tensors[count++] = vector("labels", VLX_I32, found->count, found->labels);
    if (found->velocities) {
      tensors[count++] = matrix("velocities", VLX_F32, found->count, 2, found->velocities);
    }
  }

  // Nothing here depends on the machine or the time, so equal results are equal files.
  char *classes = classes_as_json(self->model);
  const vlx_metadata metadata[] = {
      {RESULT_VERSION_KEY, moved ? ORIGIN_VERSION : PLAIN_VERSION},
      {"random_weights", self->net->weights.random ? "true" : "false"},
      {"classes", classes},
  };
  const bool written = succeeded(
      vlx_tensor_file_write(path, tensors, count, metadata, sizeof metadata / sizeof *metadata));
  free(classes);
  free(boxes);
  for (int32_t i = 0; i < named; i++) free(names[i]);
  free(names);
  free(tensors);
  return written;
}
