// A scan's result as text and as JSON.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/results.h"
#include "cli/tiles.h"

static double gflop_of(const vlx_layer_profile *layer) {
  return 2e-9 * (double)layer->pairs * layer->in_channels * layer->out_channels;
}

static double rate(double gflop, double seconds) { return seconds > 0 ? gflop / seconds : 0; }

// Without the maps, which one layer makes for several.
static double gflops_of(const vlx_layer_profile *layer) {
  return rate(gflop_of(layer), layer->seconds - layer->map_seconds);
}

typedef struct totals {
  int64_t pairs;
  double gflop;
  double map_seconds;
} totals;

static totals add_up(const vlx_result *result) {
  totals sum = {0};
  for (int32_t i = 0; i < result->layer_count; i++) {
    sum.pairs += result->layers[i].pairs;
    sum.gflop += gflop_of(&result->layers[i]);
    sum.map_seconds += result->layers[i].map_seconds;
  }
  return sum;
}

static int widen(int width, const char *text) {
  return (int)strlen(text) > width ? (int)strlen(text) : width;
}

void print_layers(const scan *self) {
  const vlx_result *result = &self->result;
  int names = widen(0, "layer");
  int ops = widen(0, "op");
  for (int32_t i = 0; i < result->layer_count; i++) {
    names = widen(names, result->layers[i].name);
    ops = widen(ops, result->layers[i].op);
  }
  printf("%-*s  %-*s %5s %5s %8s %10s %8s %8s %8s\n", names, "layer", ops, "op", "in", "out",
         "rows", "pairs", "ms", "map ms", "GFLOP/s");
  for (int32_t i = 0; i < result->layer_count; i++) {
    const vlx_layer_profile *layer = &result->layers[i];
    printf("%-*s  %-*s %5d %5d %8d %10" PRId64 " %8.2f %8.2f", names,
           *layer->name ? layer->name : "-", ops, layer->op, layer->in_channels,
           layer->out_channels, layer->rows, layer->pairs, 1e3 * layer->seconds,
           1e3 * layer->map_seconds);
    if (layer->pairs > 0) printf(" %8.1f", gflops_of(layer));
    putchar('\n');
  }
  const totals sum = add_up(result);
  printf("%-*s %10" PRId64 " %8.2f %8.2f %8.1f\n\n", names + ops + 23, "total", sum.pairs,
         1e3 * self->best_seconds, 1e3 * sum.map_seconds, rate(sum.gflop, self->best_seconds));
}

static void print_boxes(const scan *self) {
  const vlx_detections *found = &self->result.detections;
  printf("  boxes: %d\n", found->count);
  if (found->count == 0) return;
  int names = widen(0, "class 000");
  for (int32_t i = 0; i < self->model->class_count; i++) {
    names = widen(names, self->model->class_names[i]);
  }
  const int wide = has_origin(self) ? 11 : 7;
  printf("\n%-*s %6s %*s %*s %*s %7s %7s %7s %7s%s\n", names, "class", "score", wide, "x", wide,
         "y", wide, "z", "dx", "dy", "dz", "yaw", found->velocities ? "      vx      vy" : "");
  for (size_t i = 0; i < (size_t)found->count; i++) {
    char *name = class_name(self->model, found->labels[i]);
    printf("%-*s %6.3f", names, name, found->scores[i]);
    double box[7];
    box_in_file(self, (int64_t)i, box);
    for (size_t k = 0; k < 7; k++) printf(" %*.2f", k < 3 ? wide : 7, box[k]);
    for (size_t k = 0; found->velocities && k < 2; k++) {
      printf(" %7.2f", found->velocities[2 * i + k]);
    }
    putchar('\n');
    free(name);
  }
  putchar('\n');
}

void print_summary(const scan *self) {
  const vlx_result *result = &self->result;
  printf("%s: %" PRId64 " points of %d fields in %d voxels", self->path, self->points.count,
         self->points.field_count, result->voxels);
  if (result->dropped_points > 0) {
    printf("; %" PRId64 " points out of range or not finite", result->dropped_points);
  }
  if (result->skipped_points > 0) {
    printf("; %" PRId64 " points past max_voxels", result->skipped_points);
  }
  for (int32_t axis = 0; has_origin(self) && axis < self->model->input->voxelizer.dims; axis++) {
    printf("%s %.15g", axis ? "," : "\n  origin:", self->points.origin[axis]);
  }
  if (self->tiled) {
    printf("\n  %" PRId64 " tile%s (%" PRId64 " points with overlaps)", self->tiled->tiles,
           self->tiled->tiles == 1 ? "" : "s", self->tiled->points_run);
  } else {
    printf("\n  %.2f GFLOP", add_up(result).gflop);
  }
  printf(" in %.2f ms", 1e3 * self->best_seconds);
  if (self->repeat > 1) {
    printf(", the best of %d; median %.2f ms", self->repeat, 1e3 * self->median_seconds);
  }
  printf(" (");
  print_device(self->net->on);
  puts(")");
  for (int32_t i = 0; i < result->output_count; i++) {
    const vlx_output *output = &result->outputs[i];
    printf(labels_of(self, output) ? "  %s: %d labels of %d classes\n"
                                   : "  %s: %d rows of %d channels\n",
           output->name, output->rows, output->channels);
  }
  if (self->model->detects) print_boxes(self);
}

// JSON has no NaN and no infinity.
static json_t *number_to_json(float value) {
  return isfinite(value) ? json_real(value) : json_null();
}

static json_t *numbers_to_json(const float *values, int count) {
  json_t *list = json_array();
  for (int i = 0; i < count; i++) json_array_append_new(list, number_to_json(values[i]));
  return list;
}

static json_t *layers_to_json(const vlx_result *result) {
  json_t *list = json_array();
  for (int32_t i = 0; i < result->layer_count; i++) {
    const vlx_layer_profile *layer = &result->layers[i];
    json_array_append_new(
        list, json_pack("{s:o, s:s, s:i, s:i, s:i, s:I, s:f, s:f, s:f}", "name",
                        text_to_json(layer->name), "op", layer->op, "in_channels",
                        layer->in_channels, "out_channels", layer->out_channels, "rows",
                        layer->rows, "pairs", (json_int_t)layer->pairs, "ms", 1e3 * layer->seconds,
                        "map_ms", 1e3 * layer->map_seconds, "gflops", gflops_of(layer)));
  }
  return list;
}

static json_t *outputs_to_json(const vlx_result *result) {
  json_t *list = json_array();
  for (int32_t i = 0; i < result->output_count; i++) {
    const vlx_output *output = &result->outputs[i];
    json_array_append_new(list, json_pack("{s:o, s:i, s:i}", "name", text_to_json(output->name),
                                          "rows", output->rows, "channels", output->channels));
  }
  return list;
}

static json_t *boxes_to_json(const scan *self) {
  const vlx_detections *found = &self->result.detections;
  json_t *list = json_array();
  for (size_t i = 0; i < (size_t)found->count; i++) {
    char *name = class_name(self->model, found->labels[i]);
    double box[7];
    box_in_file(self, (int64_t)i, box);
    json_t *velocity = found->velocities ? numbers_to_json(found->velocities + 2 * i, 2) : NULL;
    json_array_append_new(
        list, json_pack("{s:o, s:i, s:o, s:o, s:o*}", "class", text_to_json(name), "label",
                        found->labels[i], "score", number_to_json(found->scores[i]), "box",
                        doubles_to_json(box, 7), "velocity", velocity));
    free(name);
  }
  return list;
}

json_t *scan_to_json(const scan *self) {
  const vlx_result *result = &self->result;
  const totals sum = add_up(result);
  const struct {
    const char *key;
    json_t *value;
  } entries[] = {
      {"scan", text_to_json(self->path)},
      {"random_weights", json_boolean(self->net->weights.random)},
      {"points", json_integer(self->points.count)},
      {"fields", json_integer(self->points.field_count)},
      {"origin", doubles_to_json(self->points.origin, self->model->input->voxelizer.dims)},
      {"dropped_points", json_integer(result->dropped_points)},
      {"skipped_points", json_integer(result->skipped_points)},
      {"voxels", json_integer(result->voxels)},
      {"pairs", json_integer(sum.pairs)},
      {"repeat", json_integer(self->repeat)},
      {"best_ms", json_real(1e3 * self->best_seconds)},
      {"median_ms", json_real(1e3 * self->median_seconds)},
      {"gflop", json_real(sum.gflop)},
      {"gflops", json_real(rate(sum.gflop, self->best_seconds))},
      {"layers", layers_to_json(result)},
      {"outputs", outputs_to_json(result)},
  };
  json_t *report = json_object();
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
    json_object_set_new(report, entries[i].key, entries[i].value);
  }
  if (self->tiled) json_object_set_new(report, "tiles", json_integer(self->tiled->tiles));
  if (self->model->detects) json_object_set_new(report, "boxes", boxes_to_json(self));
  return with_device(report, self->net->on);
}
