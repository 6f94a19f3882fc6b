#include "tests/net/networks.h"

#include <deque>

namespace vlxtest {
namespace {

std::string ShippedPath(const std::string &name) { return "models/" + name + ".json"; }

Builder Load(const vlx_context *context, const std::string &path, int32_t fields) {
  Builder builder;
  Check(vlx_builder_load(context, path.c_str(), fields, builder.out()));
  return builder;
}

}  // namespace

vlx_weights RandomWeights(uint64_t seed) { return {nullptr, nullptr, 0, true, seed}; }

Builder MakeBuilder(const vlx_context *context, vlx_layout layout) {
  Builder builder;
  Check(vlx_builder_create(context, layout, builder.out()));
  return builder;
}

Builder LoadShipped(const vlx_context *context, const std::string &name, int32_t fields) {
  return Load(context, ShippedPath(name), fields);
}

Builder LoadText(const vlx_context *context, const std::string &description, int32_t fields) {
  const std::string path = TempPath("description.json");
  WriteFile(path, description);
  return Load(context, path, fields);
}

Model MakeModel(const vlx_builder *builder, const vlx_weights &weights) {
  Model model;
  Check(vlx_model_create(builder, &weights, model.out()));
  return model;
}

Model LoadWithSharedWeights(const vlx_context *context, const std::string &name) {
  const std::string weights = SharedPath("models/" + name + ".safetensors");
  Model model;
  Check(vlx_model_load(context, ShippedPath(name).c_str(), weights.c_str(), model.out()));
  return model;
}

Runner MakeRunner(const vlx_model *model, const vlx_arena_options &arena) {
  const vlx_runner_options options = {arena};
  Runner runner;
  Check(vlx_runner_create(model, &options, runner.out()));
  return runner;
}

Runner MakeProfilingRunner(const vlx_model *model) {
  vlx_runner_options options = {};
  options.profile = true;
  Runner runner;
  Check(vlx_runner_create(model, &options, runner.out()));
  return runner;
}

vlx_input LidarInput(float voxel_size) {
  return {{"x", "y", "z", "intensity"}, vlx_voxelizer_unbounded(3, voxel_size)};
}

Result ReadResult(const vlx_result &raw) {
  Result result = {{}, raw};
  for (int32_t i = 0; i < raw.output_count; i++) {
    const vlx_output &output = raw.outputs[i];
    const size_t rows = output.rows;
    result.outputs.push_back({output.name,
                              {output.dims, Download(output.coords, rows * (1 + output.dims))},
                              output.channels,
                              Download(output.features, rows * output.channels),
                              Ints(output.tensor_stride, output.tensor_stride + output.dims),
                              Ints(output.coord_step, output.coord_step + output.dims)});
  }
  return result;
}

Result RunScan(vlx_runner *runner, const Points &scan) {
  const DevicePoints points(scan);
  vlx_result result;
  Check(vlx_runner_run(runner, points.view(), &result));
  return ReadResult(result);
}

Result RunScan(const vlx_model *model, const Points &scan) {
  return RunScan(MakeRunner(model), scan);
}

Result RunBatch(vlx_runner *runner, const std::vector<Points> &scans) {
  std::deque<DevicePoints> points;
  std::vector<vlx_points> views(scans.size());
  for (size_t i = 0; i < scans.size(); i++) views[i] = points.emplace_back(scans[i]).view();
  vlx_result result;
  Check(vlx_runner_run_batch(runner, views.data(), static_cast<int32_t>(views.size()), &result));
  return ReadResult(result);
}

Result RunVoxels(vlx_runner *runner, const Coords &coords, const Floats &features,
                 int32_t channels) {
  const DeviceArray<int32_t> rows(coords.values);
  const DeviceArray<float> values(features);
  const vlx_matrix matrix = {values.data(), coords.rows(), channels};
  vlx_result result;
  Check(vlx_runner_run_voxels(runner, rows.data(), &matrix, &result));
  EXPECT_SAME(values.Read(), features) << "the caller's features were written";
  return ReadResult(result);
}

testing::AssertionResult Same(const Result &actual, const Result &expected) {
  if (actual.outputs.size() != expected.outputs.size()) {
    return testing::AssertionFailure() << actual.outputs.size() << " outputs";
  }
  for (size_t i = 0; i < actual.outputs.size(); i++) {
    const Output &ours = actual.outputs[i];
    if (auto same = Same(ours.coords.values, expected.outputs[i].coords.values); !same) {
      return same << " in the coordinates of " << ours.name;
    }
    if (auto same = Same(ours.features, expected.outputs[i].features); !same) {
      return same << " in the features of " << ours.name;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace vlxtest
