// A residual U-Net from the builder: the network of models/minkunet_slim.json.
//   unet WEIGHTS.safetensors POINTS.bin    (rows of x, y, z, red, green, blue)
#include <stdio.h>
#include <voxlace/voxlace.h>

static vlx_value normed(vlx_builder *b, vlx_value x, vlx_conv_layer conv, const char *norm) {
  return vlx_layer_batch_norm(b, vlx_layer_conv(b, x, &conv), norm, 1e-5);
}

static vlx_value relu(vlx_builder *b, vlx_value x) { return vlx_layer_activation(b, x, VLX_RELU); }

static vlx_value stage(vlx_builder *b, vlx_value x, int level, int channels, int blocks) {
  const vlx_region cube = {.size = VLX_AXES(3)};
  for (int i = 0; i < blocks; i++) {
    vlx_builder_enter(b, "block%d.%d", level, i);
    const vlx_conv_layer resize = {.name = "downsample.0", .channels = channels};
    const vlx_value shortcut =
        vlx_builder_channels(b, x) == channels ? x : normed(b, x, resize, "downsample.1");
    x = relu(b, normed(b, x, (vlx_conv_layer){"conv1", channels, .region = cube}, "norm1"));
    x = normed(b, x, (vlx_conv_layer){"conv2", channels, .region = cube}, "norm2");
    x = relu(b, vlx_layer_add(b, x, shortcut));
    vlx_builder_leave(b);
  }
  return x;
}

static void describe_unet(vlx_builder *b) {
  const int widths[8] = {16, 24, 32, 48, 40, 32, 24, 20};
  const int depths[8] = {1, 2, 1, 1, 1, 1, 1, 1};
  const vlx_input input = {.fields = {"x", "y", "z", "red", "green", "blue"},
                           .voxelizer = vlx_voxelizer_unbounded(3, 0.05F)};
  const vlx_conv_layer stem = {"conv0p1s1", 16, .region.size = VLX_AXES(5)};
  vlx_value x = relu(b, normed(b, vlx_layer_input(b, &input), stem, "bn0"));
  vlx_value skips[4];
  for (int n = 0; n < 8; n++) {
    const bool up = n >= 4;
    char conv[32];
    char norm[32];
    snprintf(conv, sizeof conv, "conv%s%dp%ds2", up ? "tr" : "", n + !up, 1 << (up ? 8 - n : n));
    snprintf(norm, sizeof norm, "bn%s%d", up ? "tr" : "", n + !up);
    const vlx_region step = {
        .direction = up ? VLX_TRANSPOSED : VLX_FORWARD, .size = VLX_AXES(2), .stride = VLX_AXES(2)};
    if (!up) skips[n] = x;
    x = relu(b, normed(b, x,
                       (vlx_conv_layer){conv, up ? widths[n] : vlx_builder_channels(b, x),
                                        .region = step},
                       norm));
    if (up) x = vlx_layer_concat(b, (vlx_value[]){x, skips[7 - n]}, 2);
    x = stage(b, x, n + 1, widths[n], depths[n]);
  }
  const vlx_conv_layer logits = {.name = "final", .channels = 20, .bias = true};
  vlx_builder_output(b, "features", vlx_layer_conv(b, x, &logits));
}

int main(int argc, char **argv) {
  if (argc != 3) return fputs("usage: unet WEIGHTS.safetensors POINTS.bin\n", stderr), 2;
  vlx_context *context = NULL;
  vlx_builder *builder = NULL;
  vlx_model *model = NULL;
  vlx_runner *runner = NULL;
  vlx_cloud *cloud = NULL;
  vlx_result result;
  vlx_status status = vlx_context_create(NULL, &context);
  if (status == VLX_OK) status = vlx_builder_create(context, VLX_LAYOUT_MINKOWSKI, &builder);
  if (status == VLX_OK) describe_unet(builder);
  if (status == VLX_OK) status = vlx_model_create(builder, &(vlx_weights){.path = argv[1]}, &model);
  if (status == VLX_OK) status = vlx_runner_create(model, NULL, &runner);
  if (status == VLX_OK) {
    const vlx_model_info *info = vlx_model_describe(model);
    const vlx_cloud_request wanted = {.fields = info->input->fields,
                                      .field_count = info->field_count};
    status = vlx_cloud_read_fields(context, argv[2], &wanted, &cloud);
  }
  if (status == VLX_OK) {
    vlx_points points = vlx_cloud_points(cloud);
    // Coordinates on a map are too large for float32.
    status = vlx_points_choose_origin(&points, &vlx_model_describe(model)->input->voxelizer);
    if (status == VLX_OK) status = vlx_runner_run(runner, points, &result);
  }
  if (status == VLX_OK) {
    const vlx_output *logits = &result.outputs[0];
    printf("%d voxels, %d classes\n", logits->rows, logits->channels);
    for (int c = 0; logits->rows > 0 && c < logits->channels; c++)
      printf("%.9g\n", logits->features[c]);
  } else {
    fprintf(stderr, "%s\n", vlx_last_error());
  }
  vlx_cloud_destroy(cloud);
  vlx_runner_destroy(runner);
  vlx_model_destroy(model);
  vlx_builder_destroy(builder);
  vlx_context_destroy(context);
  return status != VLX_OK;
}
