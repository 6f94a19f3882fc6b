// Trains a car detector on ray-cast streets. Run the same command again to resume it.
//   train MODEL.json WEIGHTS.safetensors STEPS
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "examples/train_detector/losses.h"

static const float peak_rate = 0.006F;
static const float max_gradient_norm = 5;
static const int64_t reports = 50;                     // Each comes with a checkpoint.
static const uint64_t first_seed = UINT64_C(1) << 32;  // Lower seeds are left for evaluation.

// Rises for a twentieth of the run, and then falls to nothing.
static vlx_adamw optimizer_at(int64_t step, int64_t steps) {
  const float rise = 20 * (float)(step + 1) / (float)steps;
  const float fall = (float)(steps - step) / (0.95F * (float)steps);
  vlx_adamw adamw = vlx_adamw_defaults(peak_rate * (rise < fall ? rise : fall));
  adamw.beta2 = 0.99F;
  adamw.weight_decay = 0.05F;
  return adamw;
}

// An eighth of a turn, of a street that only the step decides. The first two scans of a step look
// roughly ahead and behind, where the cars are, and the others anywhere.
static street_scan *cast_scan(int64_t step, int32_t index) {
  const int32_t width = STREET_AZIMUTHS / 8;
  const int32_t spread = index < 2 ? STREET_AZIMUTHS / 5 : STREET_AZIMUTHS;
  const int32_t middle = index * STREET_AZIMUTHS / 2 + (int32_t)(step * 763 % spread) - spread / 2;
  return street_cast_sector(first_seed + step * SCANS_PER_STEP + index, middle - width / 2, width);
}

static vlx_status take_step(vlx_trainer *trainer, const vlx_voxelizer *grid, int64_t steps,
                            losses *values) {
  const int64_t step = vlx_trainer_steps(trainer);
  vlx_status status = VLX_OK;
  street_scan *scans[SCANS_PER_STEP];
  vlx_points points[SCANS_PER_STEP];
  for (int32_t i = 0; i < SCANS_PER_STEP; i++) {
    scans[i] = cast_scan(step, i);
    if (scans[i]) {
      points[i] = vlx_points_f32(scans[i]->points[0], scans[i]->point_count, 4);
    } else {
      status = VLX_ERROR_MEMORY;
    }
  }

  vlx_result result;
  const vlx_adamw adamw = optimizer_at(step, steps);
  if (status == VLX_OK) status = vlx_trainer_forward(trainer, points, SCANS_PER_STEP, &result);
  if (status == VLX_OK) status = add_losses(trainer, &result, grid, scans, values);
  if (status == VLX_OK) status = vlx_trainer_backward(trainer);
  if (status == VLX_OK) status = vlx_trainer_step(trainer, &adamw, max_gradient_norm);

  for (int32_t i = 0; i < SCANS_PER_STEP; i++) free(scans[i]);
  return status;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static vlx_status train(vlx_trainer *trainer, const vlx_voxelizer *grid, int64_t steps,
                        const char *checkpoint) {
  const int64_t interval = (steps + reports - 1) / reports;
  for (int64_t done = vlx_trainer_steps(trainer); done < steps;) {
    const int64_t count = interval < steps - done ? interval : steps - done;
    const double start = seconds_now();
    losses mean = {0};
    for (int64_t i = 0; i < count; i++) {
      losses values;
      const vlx_status status = take_step(trainer, grid, steps, &values);
      if (status != VLX_OK) return status;
      mean.heatmap += values.heatmap / (float)count;
      mean.boxes += values.boxes / (float)count;
    }
    const vlx_status status = vlx_trainer_save_checkpoint(trainer, checkpoint);
    if (status != VLX_OK) return status;
    done += count;
    const double each = (seconds_now() - start) / (double)count;
    fprintf(stderr,
            "step %" PRId64 " of %" PRId64
            ": heatmap loss %.3f, box loss %.3f, %.0f ms a step, %.0f s to go\n",
            done, steps, mean.heatmap, mean.boxes, 1e3 * each, each * (double)(steps - done));
  }
  return VLX_OK;
}

static vlx_status run(const char *description, const char *path, int64_t steps,
                      const char *checkpoint) {
  const bool resume = access(checkpoint, F_OK) == 0;
  if (resume) fprintf(stderr, "resuming from %s\n", checkpoint);
  const vlx_weights weights =
      resume ? (vlx_weights){.path = checkpoint} : (vlx_weights){.random = true};
  const vlx_trainer_options options = {.momentum = 0.01F};

  vlx_context *context = NULL;
  vlx_builder *builder = NULL;
  vlx_model *model = NULL;  // Tells us the grid.
  vlx_trainer *trainer = NULL;
  vlx_status status = vlx_context_create(NULL, &context);
  if (status == VLX_OK) status = vlx_builder_load(context, description, 0, &builder);
  if (status == VLX_OK) status = vlx_model_create(builder, &weights, &model);
  if (status == VLX_OK) status = vlx_trainer_create(builder, &weights, &options, &trainer);
  if (status == VLX_OK && !resume) status = start_head(trainer);
  if (status == VLX_OK)
    status = train(trainer, &vlx_model_describe(model)->input->voxelizer, steps, checkpoint);
  if (status == VLX_OK) status = vlx_trainer_save_weights(trainer, path);
  if (status == VLX_OK) remove(checkpoint);
  vlx_trainer_destroy(trainer);
  vlx_model_destroy(model);
  vlx_builder_destroy(builder);
  vlx_context_destroy(context);
  return status;
}

int main(int argc, char **argv) {
  char *end = NULL;
  const int64_t steps = argc == 4 ? strtoll(argv[3], &end, 10) : 0;
  if (steps < 1 || steps > INT32_MAX || *end) {
    return fputs("usage: train MODEL.json WEIGHTS.safetensors STEPS\n", stderr), 2;
  }
  // The length of a run shapes its schedule, so a run of another length must not resume it.
  char checkpoint[PATH_MAX + 32];
  snprintf(checkpoint, sizeof checkpoint, "%s.%" PRId64 ".checkpoint", argv[2], steps);
  const vlx_status status = run(argv[1], argv[2], steps, checkpoint);
  if (status != VLX_OK) {
    fprintf(stderr, "%s\n", status == VLX_ERROR_MEMORY ? "out of memory" : vlx_last_error());
  }
  return status != VLX_OK;
}
