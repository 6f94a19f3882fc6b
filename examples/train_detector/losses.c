// The targets invert the centre head's formulas in docs/model-format.md.
#include "examples/train_detector/losses.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A cell's targets, as columns of one matrix. A NaN asks for nothing.
enum { HEAT = 0, CENTER = 1, HEIGHT = 3, SIZE = 4, ROTATION = 7, WEIGHT = 9, COLUMNS = 12 };

static const struct branch {
  const char *name;
  int32_t column;
  int32_t channels;
  float importance;
  float start[3];
} branches[] = {
    {"heatmap", HEAT, 1, 1, {-4}},           {"center", CENTER, 2, 0.5F, {0, 0}},
    {"height", HEIGHT, 1, 1, {-0.95F}},      {"size", SIZE, 3, 1, {1.4F, 0.5F, 0.45F}},
    {"rotation", ROTATION, 2, 1, {0.5F, 0}},
};
enum { BRANCHES = sizeof branches / sizeof branches[0] };

// A car with few returns is neither wanted nor held against the network. With fewer still it is
// background, or the network would learn to take any stray points for a car.
static const int32_t wanted_points = 15;
static const int32_t tolerated_points = 7;

static const double peak_radius = 0.6;  // Cells this near to a car's centre should score 1.
static const double skirt = 1.4;        // Beyond those, the target falls to 0 over this distance.

// Repeats `pattern` [period] over a tensor of a branch.
static vlx_status fill(vlx_trainer *trainer, const char *branch, const char *tensor,
                       const float *pattern, int32_t period) {
  char name[32];
  snprintf(name, sizeof name, "%s.%s", branch, tensor);
  int32_t count;
  const vlx_tensor *tensors = vlx_trainer_tensors(trainer, &count);
  int64_t elements = 1;
  for (int32_t i = 0; i < count; i++) {
    if (strcmp(tensors[i].name, name) == 0) elements = vlx_tensor_elements(&tensors[i]);
  }
  float *values = malloc(elements * sizeof *values);
  if (!values) return VLX_ERROR_MEMORY;
  for (int64_t i = 0; i < elements; i++) values[i] = pattern[i % period];
  const vlx_status status = vlx_trainer_write(trainer, name, values);
  free(values);
  return status;
}

vlx_status start_head(vlx_trainer *trainer) {
  vlx_status status = VLX_OK;
  for (int i = 0; i < BRANCHES && status == VLX_OK; i++) {
    const struct branch *branch = &branches[i];
    status = fill(trainer, branch->name, "weight", (const float[]){0}, 1);
    if (status == VLX_OK)
      status = fill(trainer, branch->name, "bias", branch->start, branch->channels);
  }
  return status;
}

// The head's cells, whose coordinates are (scan, y, x), with their targets.
typedef struct plane {
  const vlx_output *cells;
  const float *origin;
  double cell_size;
  float (*targets)[COLUMNS];
} plane;

// From the cell's corner to the box's centre, in cells. Axis 0 is x.
static double offset_to(const plane *map, int32_t row, const float *box, int axis) {
  return (box[axis] - map->origin[axis]) / map->cell_size - map->cells->coords[3 * row + 2 - axis];
}

static double distance_to(const plane *map, int32_t row, int32_t scan, const float *box) {
  if (map->cells->coords[3 * row] != scan) return INFINITY;
  const double x = offset_to(map, row, box, 0) - 0.5;
  const double y = offset_to(map, row, box, 1) - 0.5;
  return map->cell_size * sqrt(x * x + y * y);
}

static void encode_box(const plane *map, int32_t row, const float *box, float *target) {
  for (int axis = 0; axis < 2; axis++)
    target[CENTER + axis] = (float)offset_to(map, row, box, axis);
  target[HEIGHT] = box[2];
  for (int axis = 0; axis < 3; axis++) target[SIZE + axis] = (float)log((double)box[3 + axis]);
  // Few points seldom tell a car's front from its back, so ask only for its axis. The two ends of
  // this half turn meet at a diagonal, where cars are rarest.
  const double yaw = M_PI / 4 + remainder(box[6] - M_PI / 4, M_PI);
  target[ROTATION] = (float)cos(yaw);
  target[ROTATION + 1] = (float)sin(yaw);
}

// A sparse map may have no cell at a car's centre, so the peak reaches out to the nearest one.
static void mark_car(const plane *map, int32_t scan, const street_car *car) {
  double nearest = INFINITY;
  for (int32_t row = 0; row < map->cells->rows; row++) {
    const double distance = distance_to(map, row, scan, car->box);
    if (distance < nearest) nearest = distance;
  }
  if (nearest > car->box[3] / 2) return;  // It is outside the grid.

  const double peak = fmax(nearest, peak_radius);
  for (int32_t row = 0; row < map->cells->rows; row++) {
    const double distance = distance_to(map, row, scan, car->box);
    if (distance >= peak + skirt) continue;
    const float heat = (float)fmin(1, 1 - (distance - peak) / skirt);
    float *target = map->targets[row];
    if (car->points < wanted_points) {
      if (target[HEAT] == 0) target[HEAT] = NAN;
    } else if (isnan(target[HEAT]) || heat > target[HEAT]) {
      target[HEAT] = heat;
      target[WEIGHT] = target[WEIGHT + 1] = target[WEIGHT + 2] = heat * heat;
      encode_box(map, row, car->box, target);
    }
  }
}

vlx_status add_losses(vlx_trainer *trainer, const vlx_result *result, const vlx_voxelizer *grid,
                      street_scan *const *scans, losses *values) {
  *values = (losses){0};
  const vlx_output *cells = &result->outputs[0];  // Every branch has the same ones.
  if (cells->rows == 0) return VLX_OK;
  const plane map = {cells, grid->min, (double)cells->tensor_stride[1] * grid->voxel_size[0],
                     calloc(cells->rows, sizeof *map.targets)};
  if (!map.targets) return VLX_ERROR_MEMORY;
  for (int32_t scan = 0; scan < SCANS_PER_STEP; scan++) {
    for (int32_t i = 0; i < scans[scan]->car_count; i++) {
      if (scans[scan]->cars[i].points >= tolerated_points)
        mark_car(&map, scan, &scans[scan]->cars[i]);
    }
  }

  vlx_status status = VLX_OK;
  for (int i = 0; i < BRANCHES && status == VLX_OK; i++) {
    const struct branch *branch = &branches[i];
    // A fixed scale makes every car count alike, however many share its batch.
    vlx_loss loss = {
        .targets = {map.targets[0] + branch->column, cells->rows, branch->channels, COLUMNS},
        .scale = branch->importance / (6 * SCANS_PER_STEP)};
    if (branch->column == HEAT) {
      loss.kind = VLX_LOSS_FOCAL;
      loss.gamma = 2;
      loss.beta = 4;
    } else {
      loss.kind = VLX_LOSS_L1;
      loss.weights = (vlx_matrix){map.targets[0] + WEIGHT, cells->rows, branch->channels, COLUMNS};
      loss.scale /= 2;
    }
    float value = 0;
    status = vlx_trainer_add_loss(trainer, branch->name, &loss, &value);
    *(branch->column == HEAT ? &values->heatmap : &values->boxes) += value;
  }
  free(map.targets);
  return status;
}
