// Whole networks from points in memory to their outputs. Weights are random, but for the detector,
// whose work depends on them.
#include "bench/engine/workloads.h"
#include "tests/support/environment.h"

namespace vlxbench {
namespace {

void Network(benchmark::State &state, const std::string &input, const std::string &name) {
  const Scan scan = LoadPoints(input);
  const std::string path = "models/" + name + ".json";
  vlx_weights weights = {};
  const std::string trained =
      name == "second_lite" ? vlxtest::SharedPath("models/second_lite.safetensors") : "";
  weights.random = trained.empty();
  weights.path = weights.random ? nullptr : trained.c_str();
  vlxtest::Builder builder;
  vlxtest::Model model;
  vlxtest::Runner runner;
  Check(vlx_builder_load(SharedContext(), path.c_str(), scan.fields, builder.out()));
  Check(vlx_model_create(builder, &weights, model.out()));
  Check(vlx_runner_create(model, nullptr, runner.out()));

  vlx_result result = {};
  const double seconds = Time(state, [&] { Check(vlx_runner_run(runner, scan.view(), &result)); });
  double operations = 0;
  for (int32_t i = 0; i < result.layer_count; i++) {
    const vlx_layer_profile &layer = result.layers[i];
    operations += 2.0 * static_cast<double>(layer.pairs) * layer.in_channels * layer.out_channels;
  }
  state.counters["GFLOP"] = operations / 1e9;
  state.counters["arena_MB"] =
      static_cast<double>(vlx_runner_memory(runner).high_water_bytes) / 1e6;
  ReportRate(state, operations, seconds);
}

void RegisterNetwork(const std::string &name, const std::vector<std::string> &inputs) {
  Register(name, inputs, [name](benchmark::State &state, const std::string &input) {
    Network(state, input, name);
  });
}

[[maybe_unused]] const bool kRegistered = [] {
  RegisterNetwork("second_backbone", {"kitti", "rings:100000"});
  RegisterNetwork("centerpoint_backbone", {"nuscenes"});
  RegisterNetwork("minkunet34c", {"scannet", "kitti", "rings:100000"});
  RegisterNetwork("second_lite", {"kitti_fov", "kitti"});
  return true;
}();

}  // namespace
}  // namespace vlxbench
