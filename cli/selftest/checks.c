#include "cli/selftest/checks.h"

#include <math.h>
#include <stdlib.h>

#include "cli/selftest/networks.h"

// It takes many points for threads to share a sort or a voxelization, and for a kernel's gradient
// to be summed in chunks.
enum { FEW = 700, MANY = 5000 };

// Only a deliberate change to the arithmetic, the random weights or this folder may change a hash.
const check checks[CHECK_COUNT] = {
    {"segmenter", VLX_LAYOUT_MINKOWSKI, build_segmenter, FEW, false, 0x689786cf4b229c9a},
    {"anchor_detector", VLX_LAYOUT_SPCONV2, build_anchor_detector, FEW, false, 0x18e581b136ed4b9d},
    {"center_detector", VLX_LAYOUT_SPCONV1, build_center_detector, FEW, false, 0x7f5a1252def3f2c2},
    {"training", VLX_LAYOUT_MINKOWSKI, build_segmenter, FEW, true, 0x4cc643aba6332f21},
    {"many_points", VLX_LAYOUT_MINKOWSKI, build_thin_segmenter, MANY, true, 0x3835aba657701d89},
};

enum { SCANS = 2, FIELDS = 4, STEPS = 3 };

static const vlx_weights weights = {.random = true, .seed = 1};

typedef struct frame {
  float values[SCANS * MANY][FIELDS];
  int32_t labels[SCANS * MANY];
  vlx_points scans[SCANS];
} frame;

// Every value is exact, so no rounding here can differ between machines.
static void make_frame(frame *self, int32_t points) {
  static const float extents[FIELDS] = {8, 8, 2, 1};
  uint32_t state = 1;
  for (int point = 0; point < SCANS * points; point++) {
    for (int field = 0; field < FIELDS; field++) {
      state = state * 1664525U + 1013904223U;
      self->values[point][field] = (float)(state >> 8) * 0x1p-24F * extents[field];
    }
    self->labels[point] = (int32_t)((state >> 16) * SELFTEST_CLASSES >> 16);
  }
  self->values[1][0] = NAN;  // To be dropped.
  for (int scan = 0; scan < SCANS; scan++) {
    self->scans[scan] = vlx_points_f32(self->values[scan * points], points, FIELDS);
  }
}

// FNV-1a, over `count` values of four bytes.
static void mix(uint64_t *hash, const void *values, int64_t count) {
  const unsigned char *bytes = values;
  for (int64_t i = 0; i < 4 * count; i++) *hash = (*hash ^ bytes[i]) * 0x100000001b3U;
}

// A result that is empty or not finite would have one hash whatever the arithmetic.
static bool mix_floats(uint64_t *hash, const char *name, const float *values, int64_t count) {
  if (count == 0) return complain("\"%s\" is empty", name);
  for (int64_t i = 0; i < count; i++) {
    if (!isfinite(values[i])) return complain("\"%s\" is not finite", name);
  }
  mix(hash, values, count);
  return true;
}

static bool mix_tensors(uint64_t *hash, const vlx_result *result) {
  for (int32_t i = 0; i < result->output_count; i++) {
    const vlx_output *output = &result->outputs[i];
    const int64_t rows = output->rows;
    mix(hash, output->coords, rows * (1 + output->dims));
    if (!mix_floats(hash, output->name, output->features, rows * output->channels)) return false;
  }
  return true;
}

static bool mix_boxes(uint64_t *hash, const vlx_detections *found) {
  const int64_t count = found->count;
  mix(hash, found->labels, count);
  mix(hash, found->batch, count);
  return mix_floats(hash, "boxes", found->boxes, 7 * count) &&
         mix_floats(hash, "scores", found->scores, count) &&
         (!found->velocities || mix_floats(hash, "velocities", found->velocities, 2 * count));
}

static bool infer(const vlx_builder *builder, const frame *in, uint64_t *hash) {
  vlx_model *model = NULL;
  vlx_runner *runner = NULL;
  bool ok = succeeded(vlx_model_create(builder, &weights, &model)) &&
            succeeded(vlx_runner_create(model, NULL, &runner));
  // Later frames reuse memory and, on a GPU, are replayed.
  for (int step = 0; ok && step < STEPS; step++) {
    vlx_result result;
    ok = succeeded(vlx_runner_run_batch(runner, in->scans, SCANS, &result)) &&
         mix_tensors(hash, &result) &&
         (!vlx_model_describe(model)->detects || mix_boxes(hash, &result.detections));
  }
  vlx_runner_destroy(runner);
  vlx_model_destroy(model);
  return ok;
}

static bool mix_weights(uint64_t *hash, vlx_trainer *trainer) {
  int32_t count = 0;
  const vlx_tensor *tensors = vlx_trainer_tensors(trainer, &count);
  bool ok = true;
  for (int32_t i = 0; ok && i < count; i++) {
    const int64_t elements = vlx_tensor_elements(&tensors[i]);
    float *values = allocate(elements, sizeof *values);
    ok = succeeded(vlx_trainer_read(trainer, tensors[i].name, values)) &&
         mix_floats(hash, tensors[i].name, values, elements);
    free(values);
  }
  return ok;
}

static bool train(const vlx_builder *builder, const frame *in, uint64_t *hash) {
  const vlx_loss loss = {.kind = VLX_LOSS_CROSS_ENTROPY, .labels = in->labels};
  const vlx_adamw adamw = vlx_adamw_defaults(0.02F);
  vlx_trainer *trainer = NULL;
  bool ok = succeeded(vlx_trainer_create(builder, &weights, NULL, &trainer));
  for (int step = 0; ok && step < STEPS; step++) {
    vlx_result result;
    float value = 0;
    ok = succeeded(vlx_trainer_forward(trainer, in->scans, SCANS, &result)) &&
         succeeded(vlx_trainer_add_loss(trainer, "logits", &loss, &value)) &&
         mix_floats(hash, "loss", &value, 1) && succeeded(vlx_trainer_backward(trainer)) &&
         succeeded(vlx_trainer_step(trainer, &adamw, 0.1F));
  }
  ok = ok && mix_weights(hash, trainer);
  vlx_trainer_destroy(trainer);
  return ok;
}

bool check_run(const check *self, const vlx_context *context, uint64_t *hash) {
  vlx_builder *builder = NULL;
  if (!succeeded(vlx_builder_create(context, self->layout, &builder))) return false;
  self->build(builder);
  frame *in = allocate(1, sizeof *in);
  make_frame(in, self->points);
  *hash = 0xcbf29ce484222325U;
  const bool ok = (self->trains ? train : infer)(builder, in, hash);
  free(in);
  vlx_builder_destroy(builder);
  return ok;
}
