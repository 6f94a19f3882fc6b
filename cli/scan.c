#include "cli/scan.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
  if (load(net, self->points.field_count)) return true;
  char *cause = formatted("%s", complaint());
  if (load_as_given(net, given)) {
    complain("%s has %d fields: %s", self->path, self->points.field_count, cause);
  }
  free(cause);
  return false;
}

bool states_its_fields(const char *path) { return !ends_with(path, ".bin"); }

static bool run_frames(const scan *self, vlx_runner *runner, int frames, vlx_result *result) {
  for (int frame = 0; frame < frames; frame++) {
    if (vlx_runner_run(runner, self->points, result) != VLX_OK) {
      return complain("%s: %s", self->path, vlx_last_error());
    }
  }
  return true;
}

static bool time_once(scan *self, double *seconds) {
  const double start = seconds_now();
  if (!run_frames(self, self->net->runner, 1, &self->result)) return false;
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

static bool time_repeats(scan *self) {
  double *seconds = allocate(self->repeat, sizeof *seconds);
  bool ok = true;
  for (int32_t i = 0; ok && i < self->repeat; i++) ok = time_once(self, &seconds[i]);
  sort_numbers(seconds, self->repeat);
  self->median_seconds = (seconds[(self->repeat - 1) / 2] + seconds[self->repeat / 2]) / 2;
  free(seconds);
  return ok;
}

// Later scans run as in a live loop, in which a larger one takes longer, unless they are repeated.
static bool time_on_gpu(network *net, scan *self) {
  const bool warm_up = !net->warm || self->repeat > 1;
  vlx_result profile;
  if (!run_frames(self, net->runner, warm_up ? FRAMES_BEFORE_REPLAY : 0, &self->result) ||
      !time_repeats(self) || !run_frames(self, net->profiler, warm_up ? 2 : 1, &profile)) {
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
  int32_t fields = given->fields;
  if (!fields && !states_its_fields(path)) {
    if (!load_as_given(net, given)) return false;
    fields = field_count(net);
  }
  if (!succeeded(vlx_cloud_read(net->on->context, path, fields, &self->cloud))) return false;
  self->points = vlx_cloud_points(self->cloud);
  if (!load_for_scan(net, given, self)) return false;
  self->model = vlx_model_describe(net->model);
  return is_gpu(net->on) ? time_on_gpu(net, self) : time_repeats(self);
}

void scan_release(scan *self) {
  vlx_cloud_destroy(self->cloud);
  free(self->fastest_layers);
}

char *class_name(const vlx_model_info *model, int32_t label) {
  return label < model->class_count ? formatted("%s", model->class_names[label])
                                    : formatted("class %d", label);
}
