#include "tests/trust/tours.h"

namespace vlxtest {
namespace {

constexpr vlx_weights kSeeded = {nullptr, nullptr, 0, true};

// Every JSON token here is under 16 bytes, because jansson ignores a refusal to make room for a
// longer one.
constexpr char kLocal[] = R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
  "classes": ["a", "b"], "input": {"fields": ["x", "y", "z", "i"], "voxel_size": 1},
  "blocks": {"unit": {"parameters": {"step": 1}, "layers": [
    {"op": "conv", "name": "c", "channels": 2, "size": 2, "stride": "$step"},
    {"op": "batch_norm", "name": "n", "as": "normed"}]}},
  "layers": [{"op": "unit", "each": {"name": [0, 1], "step": [1, 2]}},
             {"op": "to_points", "as": "last"}],
  "outputs": {"logits": "last"}})";

constexpr char kPlain[] = R"({"format": "voxlace-model", "version": 1, "layout": "spconv2",
  "input": {"fields": ["x", "y", "z", "i"], "voxel_size": 1},
  "layers": [{"op": "linear", "name": "l", "channels": 2}]})";

std::string Saved(const std::string &name, const std::string &text) {
  WriteFile(Log::Path(name), text);
  return Log::Path(name);
}

void DescribeSegmenter(vlx_builder *net) {
  const vlx_region down = {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(2), VLX_AXES(2)};
  vlx_conv_layer up = {"up", 4, down};
  up.region.direction = VLX_TRANSPOSED;
  up.region.expand = true;
  const vlx_conv_layer stem = {"stem", 4, {VLX_RULE_MINKOWSKI, VLX_FORWARD, VLX_AXES(3)}, true, 2};
  const vlx_pool_layer pool = {VLX_REDUCE_MAX, down};
  const vlx_input input = {{"x", "y", "z", "i"}, vlx_voxelizer_unbounded(3, 1)};

  const vlx_value voxels = vlx_layer_input(net, &input);
  vlx_value x = vlx_layer_linear(net, vlx_layer_points(net), "embed", 4, true);
  x = vlx_layer_elu(net, vlx_layer_layer_norm(net, x, "layer", 1e-5, true), 1);
  x = vlx_layer_to_voxels(net, x, voxels, VLX_SAMPLE_CELL, VLX_REDUCE_MEAN);
  x = vlx_layer_batch_norm(net, vlx_layer_conv(net, x, &stem), "batch", 1e-5);
  const vlx_value fine = vlx_layer_leaky_relu(net, vlx_layer_add(net, x, voxels), 0.1F);
  x = vlx_layer_conv(net, vlx_layer_pool(net, fine, &pool), &up);
  x = vlx_layer_prune(net, x, vlx_layer_slice(net, x, 0, 1), -9, 5000);
  x = vlx_layer_combine(net, VLX_ADD, x,
                        vlx_layer_instance_norm(net, fine, "instance", 1e-5, true));
  const vlx_value parts[] = {
      x, vlx_layer_broadcast(net, vlx_layer_global_pool(net, fine, VLX_REDUCE_MEAN), x)};
  x = vlx_layer_l2_norm(net, vlx_layer_concat(net, parts, 2), 1e-12);
  vlx_builder_output(net, "points", vlx_layer_to_points(net, x, VLX_SAMPLE_LINEAR));
  vlx_builder_output(net, "fine", fine);
  vlx_builder_per_point(net, VLX_SAMPLE_CELL);
}

void DescribeDetector(vlx_builder *net) {
  const float cell[] = {1, 1, 1};
  const float range[] = {-12, -12, -1, 12, 12, 1};
  const vlx_input input = {{"x", "y", "z", "i"}, vlx_voxelizer_grid(3, cell, range)};
  const char *const classes[] = {"car"};
  const vlx_conv_layer wide = {"wide", 8, {VLX_RULE_SPCONV, VLX_FORWARD, VLX_AXES(3)}, true};
  const vlx_conv_layer up = {"up", 8, {VLX_RULE_SPCONV, VLX_TRANSPOSED, VLX_AXES(3)}};

  const vlx_value voxels = vlx_layer_input(net, &input);
  vlx_builder_classes(net, classes, 1);
  vlx_builder_enter(net, "plane");
  vlx_value x = vlx_layer_conv(net, vlx_layer_to_dense(net, voxels), &wide);
  x = vlx_layer_conv(net, vlx_layer_activation(net, x, VLX_RELU), &up);
  vlx_builder_leave(net);
  const vlx_value one = vlx_layer_slice(net, x, 0, 1);
  const vlx_anchor anchor = {{2, 1, 1}};
  vlx_anchor_head anchors = {one, vlx_layer_slice(net, x, 1, 7), {}, &anchor, 1};
  anchors.max_boxes = 20;
  const vlx_value two = vlx_layer_slice(net, x, 1, 2);
  vlx_center_head centers = {one, two, one, vlx_layer_slice(net, x, 3, 3), two};
  centers.max_boxes = 20;
  const vlx_value heads[] = {vlx_layer_anchor_head(net, &anchors),
                             vlx_layer_center_head(net, &centers)};
  const vlx_nms_options nms = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.1F);
  vlx_builder_output(net, "boxes", vlx_layer_nms(net, vlx_layer_concat(net, heads, 2), &nms, true));
  vlx_builder_output(net, "cells", vlx_layer_to_sparse(net, x));
  vlx_builder_output(net, "flat", vlx_layer_collapse(net, &voxels, 1, 0));
}

// A builder's failure sticks, so a second try starts with a new one.
Model Make(Log &log, const vlx_context *context, vlx_layout layout,
           void (*describe)(vlx_builder *)) {
  Model model;
  log.Call("vlx_model_create", [&] {
    Builder builder;
    CALL(vlx_builder_create, context, layout, builder.out());
    describe(builder);
    return vlx_model_create(builder, &kSeeded, model.out());
  });
  return model;
}

void KeepCloud(Log &log, const vlx_cloud *cloud) {
  const vlx_points points = vlx_cloud_points(cloud);
  for (int64_t i = 0; i < points.count * points.field_count; i++) {
    const double value = vlx_points_value(&points, i / points.field_count, i % points.field_count);
    log.Keep(&value, sizeof value);
  }
  log.bytes += vlx_cloud_notes(cloud);
}

}  // namespace

Model MakeSegmenter(Log &log, const vlx_context *context) {
  return Make(log, context, VLX_LAYOUT_MINKOWSKI, DescribeSegmenter);
}

Model MakeDetector(Log &log, const vlx_context *context) {
  return Make(log, context, VLX_LAYOUT_SPCONV2, DescribeDetector);
}

Model LoadLocal(Log &log, const vlx_context *context) {
  const std::string description = Saved("local.json", kLocal);
  Builder builder;
  Model model;
  CALL(vlx_builder_load, context, description.c_str(), 0, builder.out());
  CALL(vlx_model_create, builder, &kSeeded, model.out());
  return model;
}

void RunFrames(Log &log, const vlx_model *model, int32_t size) {
  const Floats scan = TourScan(1, size);
  const vlx_points scans[] = {vlx_points_f32(scan.data(), size, 4),
                              vlx_points_f32(scan.data(), size / 2, 4)};
  Runner runner;
  vlx_result result;
  CALL(vlx_runner_create, model, nullptr, runner.out());
  CALL(vlx_runner_run, runner, scans[1], &result);
  log.Keep(result);
  CALL(vlx_runner_run_batch, runner, scans, 2, &result);
  log.Keep(result);
}

void TourSegmenter(Log &log, int32_t size) {
  const Context context = log.NewContext();
  RunFrames(log, MakeSegmenter(log, context), size);
}

void TourDetector(Log &log, int32_t size) {
  const Context context = log.NewContext();
  RunFrames(log, MakeDetector(log, context), size);
}

void TourFiles(Log &log, int32_t size) {
  const Context context = log.NewContext();
  const Floats scan = TourScan(1, size);
  const std::string paths[] = {Log::Path("a.bin"), Log::Path("a.ply"), Log::Path("a.npy"),
                               Saved("a.csv", "x,y,z,red\n1,2,3,0.5\n")};
  const char *const names[] = {"x", "y", "z", "red"};
  vlx_column columns[4];
  for (int i = 0; i < 4; i++) columns[i] = {names[i], VLX_F32, &scan[i], 4 * sizeof(float)};
  CALL(vlx_file_write, paths[0].c_str(), scan.data(), scan.size() * sizeof(float));
  CALL(vlx_columns_write, paths[1].c_str(), columns, 4, size);
  CALL(vlx_columns_write, paths[2].c_str(), columns, 4, size);
  for (const std::string &path : paths) {
    Cloud cloud;
    const vlx_cloud_request request = {names, 4, 0, "red=7"};
    CALL(vlx_cloud_read, context, path.c_str(), 4, cloud.out());
    KeepCloud(log, cloud);
    CALL(vlx_cloud_read_fields, context, path.c_str(), &request, cloud.out());
    KeepCloud(log, cloud);
  }

  const std::string weights = Log::Path("a.safetensors");
  const vlx_tensor tensor = {"l.weight", VLX_F16, 2, {2, 4}, "0123456789012345"};
  const vlx_metadata note = {"note", "text"};
  CALL(vlx_tensor_file_write, weights.c_str(), &tensor, 1, &note, 1);
  log.bytes += ReadFile(weights);
  TensorFile file;
  Floats values(8);
  CALL(vlx_tensor_file_open, context, weights.c_str(), file.out());
  CALL(vlx_tensor_file_read, file, tensor.name, VLX_F32, values.data());
  log.Keep(values);

  Model model;
  Runner runner;
  vlx_result result;
  const std::string description = Saved("plain.json", kPlain);
  const Ints coords = {0, 1, 2, 3, 0, -1, 2, 3};
  const vlx_matrix features = {values.data(), 2, 4};
  CALL(vlx_model_load, context, description.c_str(), weights.c_str(), model.out());
  CALL(vlx_runner_create, model, nullptr, runner.out());
  CALL(vlx_runner_run_voxels, runner, coords.data(), &features, &result);
  log.Keep(result);
  std::vector<vlx_points> scans(65, vlx_points_f32(scan.data(), 0, 4));  // More than it expects.
  scans.back().count = 1;
  CALL(vlx_runner_run_batch, runner, scans.data(), 65, &result);
  log.Keep(result);

  Builder builder;
  Trainer trainer;
  CALL(vlx_builder_load, context, description.c_str(), 0, builder.out());
  CALL(vlx_trainer_create, builder, &kSeeded, nullptr, trainer.out());
  CALL(vlx_trainer_write, trainer, tensor.name, values.data());
  CALL(vlx_trainer_forward_voxels, trainer, coords.data(), &features, &result);
  log.Keep(result);
}

void TourTraining(Log &log, int32_t size) {
  const Context context = log.NewContext();
  const std::string description = Saved("local.json", kLocal);
  Builder builder;
  Trainer trainer;
  CALL(vlx_builder_load, context, description.c_str(), 0, builder.out());
  CALL(vlx_trainer_create, builder, &kSeeded, nullptr, trainer.out());

  Floats scan = TourScan(1, size);
  const vlx_points points = vlx_points_f32(scan.data(), size, 4);
  const Ints labels(size, 1);
  const vlx_loss loss = {VLX_LOSS_CROSS_ENTROPY, labels.data()};
  const vlx_matrix gradient = {scan.data(), size, 2};
  const auto forward = [&] {
    vlx_result result;
    CALL(vlx_trainer_forward, trainer, &points, 1, &result);
    CALL(vlx_trainer_add_loss, trainer, "logits", &loss, nullptr);
    CALL(vlx_trainer_add_gradient, trainer, "logits", &gradient);
  };
  forward();
  // There is one backward pass for each forward pass, even if it fails.
  log.Call(
      "vlx_trainer_backward", [&] { return vlx_trainer_backward(trainer); }, forward);
  Floats values(2);
  CALL(vlx_trainer_read_gradient, trainer, "0.n.bn.weight", values.data());
  log.Keep(values);
  const vlx_adamw adamw = vlx_adamw_defaults(0.1F);
  CALL(vlx_trainer_step, trainer, &adamw, 1);
  CALL(vlx_trainer_read, trainer, "0.n.bn.weight", values.data());
  log.Keep(values);

  const std::string path = Log::Path("trained.safetensors");
  CALL(vlx_trainer_save_checkpoint, trainer, path.c_str());
  log.bytes += ReadFile(path);
  const vlx_weights saved = {path.c_str()};
  CALL(vlx_trainer_create, builder, &saved, nullptr, trainer.out());
  CALL(vlx_trainer_save_weights, trainer, path.c_str());
  log.bytes += ReadFile(path);
}

void TourTiling(Log &log, int32_t size) {
  const Context context = log.NewContext();
  const Model model = LoadLocal(log, context);
  vlx_reach reach;
  CALL(vlx_model_reach, model, &reach);
  const int32_t count = 4000 + 4 * size;
  const Floats scan = TourScan(1, count);
  const vlx_tiling_options options = {size_t{count > 9000 ? 3U : 1U} << 20};
  Handle<vlx_tiled_result, vlx_tiled_result_destroy> tiled;
  CALL(vlx_run_tiled, model, vlx_points_f32(scan.data(), count, 4), &options, tiled.out());
  EXPECT_GT(tiled.get()->tiles, 1);
  log.Keep(tiled.get()->result);
}

}  // namespace vlxtest
