// A detector loop: loads a model once, then prints the boxes of each scan.
//   detect MODEL.json WEIGHTS.safetensors SCAN.bin...
#include <stdio.h>
#include <voxlace/voxlace.h>

static void print_boxes(const vlx_model_info *info, const vlx_detections *found) {
  for (int64_t i = 0; i < found->count; i++) {
    const float *box = &found->boxes[7 * i];
    const char *name = info->class_count ? info->class_names[found->labels[i]] : "object";
    printf("%s %.2f at (%.1f, %.1f, %.1f), %.1f x %.1f x %.1f m, yaw %.2f\n", name,
           found->scores[i], box[0], box[1], box[2], box[3], box[4], box[5], box[6]);
  }
}

int main(int argc, char **argv) {
  if (argc < 4) return fputs("usage: detect MODEL.json WEIGHTS SCAN.bin...\n", stderr), 2;
  vlx_context *context = NULL;
  vlx_model *model = NULL;
  vlx_runner *runner = NULL;
  vlx_status status = vlx_context_create(NULL, &context);
  if (status == VLX_OK) status = vlx_model_load(context, argv[1], argv[2], &model);
  if (status == VLX_OK) status = vlx_runner_create(model, NULL, &runner);
  for (int i = 3; i < argc && status == VLX_OK; i++) {
    const vlx_model_info *info = vlx_model_describe(model);
    vlx_cloud *cloud = NULL;  // On a robot, use vlx_points_f32() on the driver's buffer.
    vlx_result result;
    const vlx_cloud_request wanted = {.fields = info->input->fields,
                                      .field_count = info->field_count};
    status = vlx_cloud_read_fields(context, argv[i], &wanted, &cloud);
    if (status == VLX_OK) status = vlx_runner_run(runner, vlx_cloud_points(cloud), &result);
    if (status == VLX_OK) {
      if (!info->detects) fputs("this model makes no boxes\n", stderr);
      if (result.skipped_points) fputs("the scan has more than max_voxels voxels\n", stderr);
      printf("%s: %d boxes\n", argv[i], result.detections.count);
      print_boxes(info, &result.detections);
    }
    vlx_cloud_destroy(cloud);
  }
  if (status != VLX_OK) fprintf(stderr, "%s\n", vlx_last_error());
  vlx_runner_destroy(runner);
  vlx_model_destroy(model);
  vlx_context_destroy(context);
  return status != VLX_OK;
}
