// A 3x3x3 convolution over a cached kernel map, with rows in the caller's order.
#include <memory>

#include "bench/engine/workloads.h"

namespace vlxbench {
namespace {

// Starts on a cache line, as a framework's tensors do.
class AlignedMatrix {
 public:
  AlignedMatrix(vlxtest::Random &random, int32_t rows, int32_t channels)
      : storage_(random.Floats(static_cast<size_t>(rows) * channels + kLine / sizeof(float))) {
    void *start = storage_.data();
    size_t space = storage_.size() * sizeof(float);
    view_ = {static_cast<float *>(std::align(kLine, 0, start, space)), rows, channels};
  }
  const vlx_matrix *view() const { return &view_; }

 private:
  static constexpr size_t kLine = 64;
  Floats storage_;
  vlx_matrix view_;
};

void Convolution(benchmark::State &state, const std::string &input, int32_t channels) {
  vlxtest::Random random(1);
  const Floats kernel = random.Floats(size_t{27} * channels * channels);
  const vlx_conv_options options = {3,        Cube(VLX_RULE_MINKOWSKI, 3), channels,
                                    channels, VLX_LAYOUT_MINKOWSKI,        kernel.data()};
  vlxtest::Conv conv;
  Check(vlx_conv_create(SharedContext(), &options, conv.out()));
  Maps maps;
  maps.Insert(UniqueCells(input));
  const vlx_kernel_map *kernel_map = maps.KernelMap(options.region);
  const vlx_kernel_map_info info = Describe(kernel_map);
  const AlignedMatrix in(random, info.in_rows, channels);
  const AlignedMatrix out(random, info.out_rows, channels);
  const double seconds =
      Time(state, [&] { Check(vlx_conv_run(conv, kernel_map, in.view(), nullptr, out.view())); });
  ReportRate(state, 2.0 * static_cast<double>(info.pairs) * channels * channels, seconds);
}

[[maybe_unused]] const bool kRegistered = [] {
  for (const int32_t channels : {16, 32, 64, 128, 256}) {
    Register("conv_3/channels:" + std::to_string(channels),
             {"kitti", "scannet", "surface:1000", "surface:10000", "surface:100000"},
             [channels](benchmark::State &state, const std::string &input) {
               Convolution(state, input, channels);
             });
  }
  return true;
}();

}  // namespace
}  // namespace vlxbench
