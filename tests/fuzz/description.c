// Model descriptions. Each is read; one that fits the budget gets random weights; and a small one
// runs a few points, twice.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/harness.h"

enum { READING_BYTES = 90 << 20, MODEL_BYTES = 8 << 20, SMALL_PARAMETERS = 20000, POINTS = 12 };

// NaN payloads are not part of a result.
static uint64_t digest(uint64_t sum, const float *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    uint32_t bits = 0;
    if (!isnan(values[i])) memcpy(&bits, &values[i], sizeof bits);
    sum = sum * 31 + bits;
  }
  return sum;
}

static uint64_t digest_result(const vlx_result *result) {
  uint64_t sum = digest(0, result->detections.boxes, 7 * result->detections.count);
  for (int32_t i = 0; i < result->output_count; i++) {
    const vlx_output *output = &result->outputs[i];
    sum = digest(sum, output->features, (int64_t)output->rows * output->channels);
    for (int64_t k = 0; k < output->rows * (1L + output->dims); k++) sum += output->coords[k];
  }
  return sum;
}

static void run(const vlx_model *model, const fuzz_budget *budget) {
  const int32_t fields = vlx_model_describe(model)->field_count;
  float values[POINTS * VLX_MAX_FIELDS];
  for (int32_t i = 0; i < POINTS * fields; i++) values[i] = (float)(i * i % 23) / 5;
  const vlx_points scans[] = {vlx_points_f32(values, POINTS, fields),
                              vlx_points_f32(values, 0, fields), vlx_points_f32(values, 2, fields)};
  vlx_runner *runner = NULL;
  vlx_result result;
  if (fuzz_succeeded(vlx_runner_create(model, NULL, &runner), budget) &&
      fuzz_succeeded(vlx_runner_run_batch(runner, scans, 3, &result), budget)) {
    // The second frame has other memory, so a value that nothing wrote is likely to differ.
    const uint64_t first = digest_result(&result);
    const bool again = fuzz_succeeded(vlx_runner_run_batch(runner, scans, 3, &result), budget);
    CHECK(again ? digest_result(&result) == first : budget->refused);
  }
  vlx_runner_destroy(runner);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(".json", "", 0, data, size);
  fuzz_budget budget = {.left = READING_BYTES};
  vlx_context *context = fuzz_open(&budget, size);
  vlx_builder *builder = NULL;
  vlx_model *model = NULL;
  if (fuzz_succeeded(vlx_builder_load(context, path, 0, &builder), &budget)) {
    budget.left = MODEL_BYTES;
    fuzz_succeeded(vlx_model_create(builder, &(vlx_weights){.random = true}, &model), &budget);
  } else {
    CHECK(!builder && !budget.refused);
  }
  vlx_builder_destroy(builder);
  if (model && vlx_model_describe(model)->parameters <= SMALL_PARAMETERS) run(model, &budget);
  vlx_model_destroy(model);
  fuzz_close(context, &budget);
  return 0;
}
