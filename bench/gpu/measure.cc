// Times the library on a GPU, in each precision and algorithm, and prints a line of JSON for each.
//   measure REPEAT peaks | maps SCAN | layers SCAN | network SCAN FIELDS MODEL
// It reads what workloads.py prepares: inputs/SCAN.bin, inputs/SCAN.cells and models/MODEL.json.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <functional>
#include <memory>
#include <stdexcept>

#include "tests/support/environment.h"
#include "tests/support/handles.h"
#include "tests/support/random.h"

namespace {

using std::string;
using vlxtest::Context;

const char *const kPrecisions[] = {"f32", "tf32", "f16", "bf16"};
const char *const kAlgorithms[] = {"auto", "fused", "gemm"};
constexpr int kColumns = 4;

void Check(vlx_status status) {
  if (status != VLX_OK) throw std::runtime_error(vlx_last_error());
}

void Check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <typename T>
std::shared_ptr<T> Upload(const void *values, size_t bytes) {
  void *memory = nullptr;
  Check(cudaMalloc(&memory, bytes));
  std::shared_ptr<T> array(static_cast<T *>(memory), cudaFree);
  Check(cudaMemcpy(memory, values, bytes, cudaMemcpyDefault));
  return array;
}

struct Method {
  vlx_precision precision = VLX_PRECISION_F32;
  vlx_conv_algorithm algorithm = VLX_CONV_FUSED;

  Context MakeContext() const {
    vlx_context_options options = {};
    options.device = VLX_DEVICE_CUDA;
    options.precision = precision;
    options.algorithm = algorithm;
    Context context;
    Check(vlx_context_create(&options, context.out()));
    return context;
  }

  void Print(const string &work, double seconds, int32_t rows, double operations) const {
    std::printf(R"({"work": "%s", "engine": "%s", "precision": "%s", "ms": %g, "rows": %d, )"
                R"("gflop": %g})"
                "\n",
                work.c_str(), kAlgorithms[algorithm], kPrecisions[precision], seconds * 1e3, rows,
                operations / 1e9);
    std::fflush(stdout);
  }
};

// cuBLAS comes last, so that its absence costs nothing else.
std::vector<Method> Methods() {
  std::vector<Method> methods;
  for (const vlx_conv_algorithm algorithm : {VLX_CONV_FUSED, VLX_CONV_GEMM}) {
    for (int precision = 0; precision <= VLX_PRECISION_BF16; precision++) {
      methods.push_back({static_cast<vlx_precision>(precision), algorithm});
    }
  }
  return methods;
}

// By the host's clock, from an idle device to an idle device.
double BestSeconds(int repeat, const std::function<void()> &work) {
  Check(cudaDeviceSynchronize());
  double best = INFINITY;
  for (int i = 0; i < repeat; i++) {
    const auto start = std::chrono::steady_clock::now();
    work();
    Check(cudaDeviceSynchronize());
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
  }
  return best;
}

// A scan's distinct cells on the device. The file's first row holds their spatial shape.
class Cells {
 public:
  Cells(vlx_context *context, const string &scan) {
    const string bytes = vlxtest::ReadFile("inputs/" + scan + ".cells");
    int32_t head[kColumns] = {};
    bytes.copy(reinterpret_cast<char *>(head), sizeof head);
    options_.spatial_shape = VLX_AXES(head[1], head[2], head[3]);
    rows_ = static_cast<int32_t>(bytes.size() / sizeof head) - 1;
    coords_ = Upload<int32_t>(bytes.data() + sizeof head, rows_ * sizeof head);
    Check(vlx_manager_create(context, nullptr, manager_.out()));
  }

  // Starts a frame.
  const vlx_kernel_map *Map(const vlx_region &region) const {
    vlx_key in;
    vlx_key out;
    const vlx_kernel_map *kernel_map = nullptr;
    vlx_manager_reset(manager_);
    Check(vlx_key_make(3, nullptr, nullptr, &in));
    Check(vlx_insert_and_map(manager_, &in, coords_.get(), rows_, &options_));
    Check(vlx_region_output(manager_, &in, &region, &out, nullptr));
    Check(vlx_kernel_map_get(manager_, &in, &out, &region, &kernel_map));
    return kernel_map;
  }

 private:
  vlx_insert_options options_ = {};
  int32_t rows_ = 0;
  std::shared_ptr<int32_t> coords_;
  vlxtest::Manager manager_;
};

vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map) {
  vlx_kernel_map_info info;
  Check(vlx_kernel_map_describe(kernel_map, &info));
  return info;
}

vlx_region Submanifold(int32_t size) { return {VLX_RULE_SUBMANIFOLD, VLX_FORWARD, VLX_AXES(size)}; }

// Each is printed as the operations of one second.
void Peaks() {
  for (const Method &method : Methods()) {
    if (method.algorithm != VLX_CONV_FUSED) continue;
    double gflops = 0;
    Check(vlx_context_measure_peak(method.MakeContext(), &gflops));
    method.Print("peak", 1, 0, gflops * 1e9);
  }
}

void Maps(int repeat, const string &scan) {
  const vlx_region down = {VLX_RULE_SPCONV, VLX_FORWARD, VLX_AXES(3), VLX_AXES(2), {}, VLX_AXES(1)};
  const std::pair<string, vlx_region> regions[] = {
      {"map_k3/", Submanifold(3)}, {"map_k5/", Submanifold(5)}, {"map_k3_s2/", down}};
  const Context context = Method().MakeContext();
  const Cells cells(context, scan);
  for (const auto &named : regions) {
    const vlx_kernel_map *kernel_map = nullptr;
    const double seconds = BestSeconds(repeat, [&] { kernel_map = cells.Map(named.second); });
    Method().Print(named.first + scan, seconds, Describe(kernel_map).out_rows, 0);
  }
}

void Layer(int repeat, const string &scan, const Method &method, int32_t channels) {
  const Context context = method.MakeContext();
  const Cells cells(context, scan);
  const vlx_kernel_map *kernel_map = cells.Map(Submanifold(3));
  const vlx_kernel_map_info info = Describe(kernel_map);
  vlxtest::Random random(1);
  const std::vector<float> kernel = random.Floats(size_t{27} * channels * channels);
  const vlx_conv_options options = {3,        Submanifold(3),     channels,
                                    channels, VLX_LAYOUT_SPCONV2, kernel.data()};
  vlxtest::Conv conv;
  Check(vlx_conv_create(context, &options, conv.out()));
  const std::vector<float> values = random.Floats(static_cast<size_t>(info.in_rows) * channels);
  const auto from = Upload<float>(values.data(), values.size() * sizeof(float));
  const auto to = Upload<float>(values.data(), values.size() * sizeof(float));
  const vlx_matrix in = {from.get(), info.in_rows, channels};
  const vlx_matrix out = {to.get(), info.out_rows, channels};
  const double seconds =
      BestSeconds(repeat, [&] { Check(vlx_conv_run(conv, kernel_map, &in, nullptr, &out)); });
  method.Print("conv_" + std::to_string(channels) + "/" + scan, seconds, info.out_rows,
               2.0 * static_cast<double>(info.pairs) * channels * channels);
}

void Layers(int repeat, const string &scan) {
  for (const Method &method : Methods()) {
    for (const int32_t channels : {16, 32, 64, 128, 256}) Layer(repeat, scan, method, channels);
  }
}

double CountOperations(const vlx_model *model, const vlx_points &points) {
  vlx_runner_options options = {};
  options.profile = true;
  vlxtest::Runner runner;
  vlx_result result;
  Check(vlx_runner_create(model, &options, runner.out()));
  Check(vlx_runner_run(runner, points, &result));
  double operations = 0;
  for (int32_t i = 0; i < result.layer_count; i++) {
    const vlx_layer_profile &layer = result.layers[i];
    operations += 2.0 * static_cast<double>(layer.pairs) * layer.in_channels * layer.out_channels;
  }
  return operations;
}

void Network(int repeat, const string &scan, int32_t fields, const string &name) {
  const string bytes = vlxtest::ReadFile("inputs/" + scan + ".bin");
  const auto values = Upload<float>(bytes.data(), bytes.size());
  const auto count = static_cast<int64_t>(bytes.size() / sizeof(float) / fields);
  const vlx_points points = vlx_points_f32(values.get(), count, fields);
  const string path = "models/" + name + ".json";
  const string work = name + "/" + scan;
  vlx_weights weights = {};
  weights.random = true;
  double operations = 0;
  for (const Method &method : Methods()) {
    const Context context = method.MakeContext();
    vlxtest::Builder builder;
    vlxtest::Model model;
    vlxtest::Runner runner;
    Check(vlx_builder_load(context, path.c_str(), fields, builder.out()));
    Check(vlx_model_create(builder, &weights, model.out()));
    Check(vlx_runner_create(model, nullptr, runner.out()));
    if (operations == 0) operations = CountOperations(model, points);
    vlx_result result = {};
    const double seconds =
        BestSeconds(repeat, [&] { Check(vlx_runner_run(runner, points, &result)); });
    method.Print(work, seconds, result.outputs[0].rows, operations);
  }
}

void Dispatch(const std::vector<string> &words) {
  const int repeat = words.size() > 1 ? std::stoi(words[0]) : 0;
  const auto is = [&](const char *job, size_t operands) {
    return repeat > 0 && words[1] == job && words.size() == 2 + operands;
  };
  if (is("peaks", 0)) return Peaks();
  if (is("maps", 1)) return Maps(repeat, words[2]);
  if (is("layers", 1)) return Layers(repeat, words[2]);
  if (is("network", 3)) return Network(repeat, words[2], std::stoi(words[3]), words[4]);
  throw std::runtime_error(
      "give REPEAT, and then peaks, maps SCAN, layers SCAN or network SCAN FIELDS MODEL");
}

}  // namespace

int main(int argc, char **argv) {
  try {
    Dispatch({argv + 1, argv + argc});
  } catch (const std::exception &error) {
    std::fprintf(stderr, "measure: %s\n", error.what());
    return 1;
  }
  return 0;
}
