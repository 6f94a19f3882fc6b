#include "cli/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/tiles.h"

// On a GPU, a runner learns its sizes, rehearses and records before it replays a frame.
enum { FRAMES_BEFORE_REPLAY = 3 };

void network_unload(network *net) {
  vlx_runner_destroy(net->profiler);
  vlx_runner_destroy(net->runner);
  vlx_model_destroy(net->model);
  net->profiler = net->runner = NULL;
  net->model = NULL;
  net->warm = false;
}

static int32_t field_count(const network *net) {
  return vlx_model_describe(net->model)->field_count;
}

static bool create_runners(network *net) {
  const vlx_runner_options profiling = {.profile = true};
  return succeeded(vlx_runner_create(net->model, NULL, &net->runner)) &&
         (!is_gpu(net->on) || succeeded(vlx_runner_create(net->model, &profiling, &net->profiler)));
}

// With `fields` 0, for the description's first list.
static bool load(network *net, int32_t fields) {
  if (net->model && (fields == net->loaded_for || fields == field_count(net))) return true;
  network_unload(net);
  vlx_builder *builder = NULL;
  bool loaded = succeeded(vlx_builder_load(net->on->context, net->path, fields, &builder));
  if (net->per_point) vlx_builder_per_point(builder, VLX_SAMPLE_CELL);
  loaded = loaded && succeeded(vlx_model_create(builder, &net->weights, &net->model)) &&
           create_runners(net);
  vlx_builder_destroy(builder);
  net->loaded_for = fields;
  if (!loaded) network_unload(net);
  return loaded;
}

static bool load_as_given(network *net, const options *given) {
  net->unusable = !load(net, given->fields);
  return !net->unusable;
}

// A failure is the scan's own if the model loads for the fields that the options give.
static bool load_for_scan(network *net, const options *given, const scan *self) {
  const int32_t fields = vlx_cloud_points(self->cloud).field_count;
  if (load(net, fields)) return true;
  char *cause = formatted("%s", complaint());
  if (load_as_given(net, given)) {
    complain("%s has %d fields: %s", self->path, fields, cause);
  }
  free(cause);
  return false;
}

bool states_its_fields(const char *path) { return !ends_with(path, ".bin"); }

static int32_t count_fields(const vlx_input *input) {
  int32_t count = 0;
  while (count < VLX_MAX_FIELDS && input->fields[count]) count++;
  return count;
}

// The library names one field, and knows nothing of options.
static void complain_of_fields(const vlx_input *input) {
  complain("%s. --map takes a list of FIELD=SOURCE, for the fields", vlx_last_error());
  for (int32_t i = 0; i < count_fields(input); i++) {
    char *so_far = formatted("%s", complaint());
    complain("%s%s %s", so_far, i ? "," : "", input->fields[i]);
    free(so_far);
  }
}

// Complains unless it returns VLX_OK.
static vlx_status read_fields(const vlx_input *input, const options *given, scan *self) {
  const vlx_cloud_request request = {.fields = input->fields,
                                     .field_count = count_fields(input),
                                     .bin_fields = given->fields,
                                     .map = given->text[OPTION_MAP]};
  const vlx_status status =
      vlx_cloud_read_fields(self->net->on->context, self->path, &request, &self->cloud);
  if (!succeeded(status) && status == VLX_ERROR_NOT_FOUND) complain_of_fields(input);
  return status;
}

// Replaces `*builder` with one for the description's next shorter list of fields, or for its
// longest if that is NULL. False, with NULL, if there is none.
static bool next_list(const network *net, vlx_builder **builder) {
  const int32_t most = *builder ? count_fields(vlx_builder_input(*builder)) - 1 : VLX_MAX_FIELDS;
  vlx_builder_destroy(*builder);
  if (vlx_builder_load(net->on->context, net->path, most, builder) == VLX_OK &&
      count_fields(vlx_builder_input(*builder)) <= most) {
    return true;
  }
  vlx_builder_destroy(*builder);
  *builder = NULL;
  return false;
}

// For the list of fields that the weights fit.
static bool load_fitting(network *net, const options *given) {
  if (net->model || load(net, 0)) return true;
  vlx_builder *list = NULL;
  while (next_list(net, &list) && !load(net, count_fields(vlx_builder_input(list)))) continue;
  vlx_builder_destroy(list);
  return net->model || load_as_given(net, given);
}

// For a scan that does not choose the list. Random weights fit every one, and take the first.
static bool load_by_weights(network *net, const options *given) {
  return net->weights.random ? load_as_given(net, given) : load_fitting(net, given);
}

static bool read_in_order(network *net, const options *given, scan *self) {
  int32_t fields = given->fields;
  if (!fields && !states_its_fields(self->path)) {
    if (!load_by_weights(net, given)) return false;
    fields = field_count(net);
  }
  return succeeded(vlx_cloud_read(net->on->context, self->path, fields, &self->cloud)) &&
         load_for_scan(net, given, self);
}

// Random weights fit every list, so the scan takes the longest that it can fill.
static bool read_longest(network *net, const options *given, scan *self) {
  vlx_builder *list = NULL;
  if (!next_list(net, &list)) {
    net->unusable = true;
    return complain("%s", vlx_last_error());
  }
  vlx_status status = VLX_OK;
  do {
    status = read_fields(vlx_builder_input(list), given, self);
  } while (status == VLX_ERROR_NOT_FOUND && next_list(net, &list));
  vlx_builder_destroy(list);
  return status == VLX_OK && load_for_scan(net, given, self);
}

static bool read_by_name(network *net, const options *given, scan *self) {
  // Without --fields, a .bin file is as wide as the list, so the file cannot choose one.
  const bool known_width = given->fields || states_its_fields(self->path);
  if (net->weights.random && known_width) return read_longest(net, given, self);
  return load_by_weights(net, given) &&
         read_fields(vlx_model_describe(net->model)->input, given, self) == VLX_OK;
}

static float float_step(double position) {
  const float distance = fabsf((float)position);
  return nextafterf(distance, INFINITY) - distance;
}

// No origin brings back the digits that a file of float32 has lost.
static void note_coarse_positions(const scan *self) {
  const vlx_voxelizer *voxelizer = &self->model->input->voxelizer;
  const vlx_field *fields = self->points.fields;
  bool first_is_fine = true;  // That settles it without a pass over the cloud.
  for (int32_t axis = 0; axis < voxelizer->dims; axis++) {
    if (fields && fields[axis].type != VLX_F32) return;
    first_is_fine &=
        float_step(vlx_points_value(&self->points, 0, axis)) <= voxelizer->voxel_size[axis] / 10;
  }
  double min[VLX_MAX_DIMS];
  double max[VLX_MAX_DIMS];
  if (first_is_fine || vlx_points_bounds(&self->points, voxelizer->dims, min, max) == 0) return;
  for (int32_t axis = 0; axis < voxelizer->dims; axis++) {
    const float step = float_step(fmax(fmax(min[axis], -max[axis]), 0));
    if (step <= voxelizer->voxel_size[axis] / 10) continue;
    fprintf(stderr,
            "%s: %s is stored as float32, in steps of %g or more, which is coarse for voxels of "
            "%g. Save the cloud in double precision, or nearer to zero\n",
            self->path, self->model->input->fields[axis], step, voxelizer->voxel_size[axis]);
  }
}

static bool set_origin(const options *given, scan *self) {
  const vlx_voxelizer *voxelizer = &self->model->input->voxelizer;
  if (!given->origin_count) return succeeded(vlx_points_choose_origin(&self->points, voxelizer));
  memcpy(self->points.origin, given->origin, sizeof given->origin);
  return given->origin_count == voxelizer->dims ||
         complain("--origin has %d numbers, but the model has %d axes", given->origin_count,
                  voxelizer->dims);
}

bool has_origin(const scan *self) {
  bool moved = false;
  for (int axis = 0; axis < VLX_MAX_DIMS; axis++) moved |= self->points.origin[axis] != 0;
  return moved;
}

void box_in_file(const scan *self, int64_t index, double box[7]) {
  for (int k = 0; k < 7; k++) {
    box[k] = self->result.detections.boxes[7 * index + k];
    if (k < 3 && self->points.origin[k] != 0) box[k] += self->points.origin[k];
  }
}

static bool run_frames(const scan *self, vlx_runner *runner, int frames, vlx_result *result) {
  for (int frame = 0; frame < frames; frame++) {
    if (vlx_runner_run(runner, self->points, result) != VLX_OK) {
      return complain("%s: %s", self->path, vlx_last_error());
    }
  }
  return true;
}

static bool time_once(scan *self, const options *given, double *seconds) {
  const double start = seconds_now();
  if (wants_tiles(given) ? !run_in_tiles(self, given)
                         : !run_frames(self, self->net->runner, 1, &self->result))
    return false;
  *seconds = seconds_now() - start;
  const size_t layers = self->result.layer_count;
  if (!self->fastest_layers) self->fastest_layers = allocate(layers, sizeof(vlx_layer_profile));
  if (*seconds < self->best_seconds) {
    self->best_seconds = *seconds;
    if (layers)
      memcpy(self->fastest_layers, self->result.layers, layers * sizeof(vlx_layer_profile));
  }
  self->result.layers = self->fastest_layers;
  return true;
}

static bool time_repeats(scan *self, const options *given) {
  double *seconds = allocate(self->repeat, sizeof *seconds);
  bool ok = true;
  for (int32_t i = 0; ok && i < self->repeat; i++) ok = time_once(self, given, &seconds[i]);
  sort_numbers(seconds, self->repeat);
  self->median_seconds = (seconds[(self->repeat - 1) / 2] + seconds[self->repeat / 2]) / 2;
  free(seconds);
  return ok;
}

// Later scans run as in a live loop, in which a larger one takes longer, unless they are repeated.
static bool time_on_gpu(network *net, const options *given, scan *self) {
  const bool warm_up = !net->warm || self->repeat > 1;
  vlx_result profile;
  if (!run_frames(self, net->runner, warm_up ? FRAMES_BEFORE_REPLAY : 0, &self->result) ||
      !time_repeats(self, given) || !run_frames(self, net->profiler, warm_up ? 2 : 1, &profile)) {
    return false;
  }
  net->warm = true;
  self->result.layer_count = profile.layer_count;
  self->result.layers = profile.layers;
  return true;
}

bool scan_run(network *net, const char *path, const options *given, scan *self) {
  *self = (scan){.path = path,
                 .net = net,
                 .repeat = given->repeat ? given->repeat : 1,
                 .best_seconds = INFINITY};
  const bool in_order =
      (ends_with(path, ".bin") || ends_with(path, ".npy")) && !given->text[OPTION_MAP];
  if (!(in_order ? read_in_order(net, given, self) : read_by_name(net, given, self))) return false;
  print_notes(path, self->cloud);
  self->points = vlx_cloud_points(self->cloud);
  self->model = vlx_model_describe(net->model);
  if (!set_origin(given, self)) return false;
  if (!(is_gpu(net->on) ? time_on_gpu(net, given, self) : time_repeats(self, given))) return false;
  note_coarse_positions(self);
  return true;
}

void scan_release(scan *self) {
  vlx_tiled_result_destroy(self->tiled);
  vlx_cloud_destroy(self->cloud);
  free(self->fastest_layers);
}

char *class_name(const vlx_model_info *model, int32_t label) {
  return label < model->class_count ? formatted("%s", model->class_names[label])
                                    : formatted("class %d", label);
}
