// Whole networks from points in memory to their outputs. Weights are random, but for the detector,
// whose work depends on them.
#include "bench/engine/workloads.h"
#include "tests/support/environment.h"

namespace vlxbench {
namespace {

struct Network {
  Network(const vlx_context *context, const std::string &name, int32_t fields) {
    vlx_weights weights = RandomWeights();
    std::string path;
    if (name == "second_lite") {
      path = vlxtest::SharedPath("models/second_lite.safetensors");
      weights = {path.c_str()};
    }
    Check(vlx_model_create(LoadNetwork(context, name, fields), &weights, model.out()));
    Check(vlx_runner_create(model, nullptr, runner.out()));
  }

  void Run(const Scan &scan) { Check(vlx_runner_run(runner, scan.view(), &result)); }

  // Of the last frame.
  void ReportWork(benchmark::State &state, const vlx_context *context, double seconds) const {
    double operations = 0;
    double map_seconds = 0;
    for (int32_t i = 0; i < result.layer_count; i++) {
      const vlx_layer_profile &layer = result.layers[i];
      operations += 2.0 * static_cast<double>(layer.pairs) * layer.in_channels * layer.out_channels;
      map_seconds += layer.map_seconds;
    }
    state.counters["GFLOP"] = operations / 1e9;
    state.counters["maps_ms"] = map_seconds * 1e3;
    state.counters["arena_MB"] =
        static_cast<double>(vlx_runner_memory(runner).high_water_bytes) / 1e6;
    ReportRate(state, context, operations, seconds);
  }

  vlxtest::Model model;
  vlxtest::Runner runner;
  vlx_result result = {};
};

void Inference(benchmark::State &state, const std::string &input, const std::string &name,
               const std::string &setting) {
  const Scan scan = LoadPoints(input);
  const vlx_context *context = SharedContext(setting);
  Network network(context, name, scan.fields);
  network.ReportWork(state, context, Time(state, [&] { network.Run(scan); }));
}

// A small U-Net on any cells, for which the maps and the order of the rows weigh most.
void OnCells(benchmark::State &state, const std::string &input) {
  const Coords cells = UniqueCells(input);
  Network network(SharedContext(), "minkunet_slim", 0);
  const Matrix features(cells.rows(), vlx_model_describe(network.model)->field_count);
  const double seconds = Time(state, [&] {
    Check(vlx_runner_run_voxels(network.runner, cells.values.data(), features.view(),
                                &network.result));
  });
  network.ReportWork(state, SharedContext(), seconds);
  ReportPerRow(state, cells.rows(), seconds, vlx_runner_memory(network.runner));
}

// The loss is the sum of the outputs.
void ForwardAndBackward(benchmark::State &state, const std::string &input) {
  const Scan scan = LoadPoints(input);
  const vlx_points points = scan.view();
  const vlx_weights weights = RandomWeights();
  Trainer trainer;
  Check(vlx_trainer_create(LoadNetwork(SharedContext(), "minkunet34c", scan.fields), &weights,
                           nullptr, trainer.out()));
  Floats ones;
  Time(state, [&] {
    vlx_result result;
    Check(vlx_trainer_forward(trainer, &points, 1, &result));
    const vlx_output &output = result.outputs[0];
    ones.resize(static_cast<size_t>(output.rows) * output.channels, 1);
    const vlx_matrix gradient = {ones.data(), output.rows, output.channels};
    Check(vlx_trainer_add_gradient(trainer, output.name, &gradient));
    Check(vlx_trainer_backward(trainer));
  });
  state.counters["arena_MB"] =
      static_cast<double>(vlx_trainer_memory(trainer).high_water_bytes) / 1e6;
}

struct ParallelLoops {
  double seconds = 0;
  int32_t count = 0;

  static void Run(void *user, int32_t workers, void (*work)(void *, int32_t), void *job) {
    auto *loops = static_cast<ParallelLoops *>(user);
    loops->count++;
    loops->seconds += Seconds([&] {
#pragma omp parallel for num_threads(workers)
      for (int32_t worker = 0; worker < workers; worker++) work(job, worker);
    });
  }
};

// The least share of a frame that two threads spend outside parallel loops.
void SerialShare(benchmark::State &state, const std::string &input, const std::string &name) {
  const Scan scan = LoadPoints(input);
  ParallelLoops loops;
  vlx_context_options options = {2};
  options.executor = {ParallelLoops::Run, &loops};
  vlxtest::Context context;
  Check(vlx_context_create(&options, context.out()));
  Network network(context, name, scan.fields);
  double serial = 1e9;
  const double best = Time(state, [&] {
    loops = {};
    const double frame = Seconds([&] { network.Run(scan); });
    serial = std::min(serial, frame - loops.seconds);
  });
  state.counters["serial_ms"] = serial * 1e3;
  state.counters["serial_share"] = serial / best;
  state.counters["loops"] = loops.count;
}

void SlowFrames(benchmark::State &state, const std::string &input, const std::string &name) {
  constexpr size_t kFrames = 101;
  const Scan scan = LoadPoints(input);
  Network network(SharedContext(), name, scan.fields);
  const std::vector<double> seconds = Sample([&] { network.Run(scan); }, nullptr, kFrames);
  Report(state, seconds);
  const size_t last = seconds.size() - 1;
  state.counters["p99_over_median"] = seconds[last * 99 / 100] / seconds[last / 2];
}

void RegisterInference(const std::string &name, const Inputs &inputs,
                       const std::string &setting = "") {
  Register(setting.empty() ? name : name + "/" + setting, inputs,
           [=](benchmark::State &state, const std::string &input) {
             Inference(state, input, name, setting);
           });
}

template <typename Measure>
void RegisterFrames(const std::string &work, Measure measure, const std::string &name,
                    const Inputs &inputs) {
  Register(work + "/" + name, inputs,
           [=](benchmark::State &state, const std::string &input) { measure(state, input, name); });
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const char *setting : {"", "bf16"}) {
    RegisterInference("second_backbone", {"kitti", "rings:10000"}, setting);
    RegisterInference("centerpoint_backbone", {"nuscenes"}, setting);
    RegisterInference("minkunet34c", {"scannet", "kitti", "rings:10000"}, setting);
  }
  RegisterInference("second_lite", {"kitti_fov", "kitti"});
  for (const char *setting : {"avx2", "threads:1"}) {
    RegisterInference("second_backbone", {"kitti", "rings:10000"}, setting);
    RegisterInference("minkunet34c", {"scannet"}, setting);
  }
  Register("train/minkunet34c", {"scannet", "rings:10000"}, ForwardAndBackward);
  RegisterFrames("serial", SerialShare, "second_backbone", {"kitti", "rings:10000"});
  RegisterFrames("serial", SerialShare, "centerpoint_backbone", {"nuscenes"});
  RegisterFrames("serial", SerialShare, "minkunet34c", {"scannet"});
  RegisterFrames("serial", SerialShare, "second_lite", {"kitti_fov"});
  RegisterFrames("frames", SlowFrames, "second_backbone", {"kitti", "rings:10000"});
  Register("scale_unet", Sizes(1000000), OnCells);
  Register("shape_unet", Shapes(), OnCells);
  Register("shape_unet", {"surface:100000"}, OnCells);
  return true;
}();

}  // namespace
}  // namespace vlxbench
