// Scores a car detector on whole ray-cast streets that training never sees, from seed 0 on.
//   evaluate MODEL.json WEIGHTS.safetensors SCANS
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "examples/train_detector/precision.h"

static vlx_status score_scan(vlx_context *context, vlx_runner *runner, uint64_t seed,
                             tally *total) {
  street_scan *scan = street_cast(seed);
  if (!scan) return VLX_ERROR_MEMORY;
  vlx_result result;
  vlx_status status =
      vlx_runner_run(runner, vlx_points_f32(scan->points[0], scan->point_count, 4), &result);
  if (status == VLX_OK)
    status = tally_scan(total, context, scan->cars, scan->car_count, &result.detections);
  free(scan);
  return status;
}

int main(int argc, char **argv) {
  char *end = NULL;
  const int64_t scans = argc == 4 ? strtoll(argv[3], &end, 10) : 0;
  if (scans < 1 || scans > INT32_MAX || *end) {
    return fputs("usage: evaluate MODEL.json WEIGHTS.safetensors SCANS\n", stderr), 2;
  }
  vlx_context *context = NULL;
  vlx_model *model = NULL;
  vlx_runner *runner = NULL;
  tally total = {0};
  vlx_status status = vlx_context_create(NULL, &context);
  if (status == VLX_OK) status = vlx_model_load(context, argv[1], argv[2], &model);
  if (status == VLX_OK) status = vlx_runner_create(model, NULL, &runner);
  for (int64_t seed = 0; seed < scans && status == VLX_OK; seed++) {
    status = score_scan(context, runner, seed, &total);
  }
  if (status == VLX_OK) {
    printf("average precision %.3f: found %" PRId64 " of %" PRId64 " cars, with %" PRId64
           " wrong boxes\n",
           average_precision(&total), total.found, total.cars, total.boxes - total.found);
  } else {
    fprintf(stderr, "%s\n", status == VLX_ERROR_MEMORY ? "out of memory" : vlx_last_error());
  }
  free(total.verdicts);
  vlx_runner_destroy(runner);
  vlx_model_destroy(model);
  vlx_context_destroy(context);
  return status != VLX_OK;
}
