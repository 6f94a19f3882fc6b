// A convolution and its gradients over a cached kernel map, with rows in the caller's order.
#include "bench/engine/workloads.h"

namespace vlxbench {
namespace {

enum class Pass { kPacked, kUnpacked, kInputGradient, kKernelGradient, kBiasGradient };

struct Layer {
  int32_t in_channels;
  int32_t out_channels;
  vlx_region region = Cube(VLX_RULE_MINKOWSKI, 3);
  Pass pass = Pass::kPacked;
  std::string setting;
};

void Convolution(benchmark::State &state, const std::string &input, const Layer &layer) {
  const vlx_context *context = SharedContext(layer.setting);
  Maps maps(context);
  maps.Insert(UniqueCells(input));
  const vlx_kernel_map *kernel_map = maps.KernelMap(layer.region);
  const vlx_kernel_map_info info = Describe(kernel_map);
  const Matrix in(info.in_rows, layer.in_channels);
  const Matrix out(info.out_rows, layer.out_channels);
  const Matrix kernel(info.taps * layer.in_channels, layer.out_channels);
  const vlx_conv_options options = {maps.key.dims,      layer.region,         layer.in_channels,
                                    layer.out_channels, VLX_LAYOUT_MINKOWSKI, kernel.view()->data};
  vlxtest::Conv conv;
  Check(vlx_conv_create(context, &options, conv.out()));

  const Matrix changes(info.taps * layer.in_channels, layer.out_channels);
  vlx_conv_gradients gradients = {};
  if (layer.pass == Pass::kInputGradient) gradients.in = in.view();
  if (layer.pass == Pass::kKernelGradient) gradients.kernel = changes.view()->data;
  if (layer.pass == Pass::kBiasGradient) gradients.bias = changes.view()->data;
  const double seconds = Time(state, [&] {
    if (layer.pass == Pass::kPacked) {
      Check(vlx_conv_run(conv, kernel_map, in.view(), nullptr, out.view()));
    } else if (layer.pass == Pass::kUnpacked) {
      Check(vlx_conv_forward(&options, kernel_map, in.view(), out.view()));
    } else {
      const vlx_matrix *features = gradients.kernel ? in.view() : nullptr;
      Check(vlx_conv_backward(&options, kernel_map, features, out.view(), &gradients));
    }
  });
  ReportPerRow(state, info.in_rows, seconds, vlx_manager_memory(maps.manager));
  if (layer.pass == Pass::kBiasGradient) return;
  const double products = static_cast<double>(info.pairs) * layer.in_channels * layer.out_channels;
  ReportRate(state, context, 2 * products, seconds);
}

void RegisterLayer(const std::string &work, const Inputs &inputs, const Layer &layer) {
  std::string name = work + "/channels:" + std::to_string(layer.in_channels);
  if (layer.out_channels != layer.in_channels) name += "to" + std::to_string(layer.out_channels);
  if (!layer.setting.empty()) name += "/" + layer.setting;
  Register(name, inputs, [layer](benchmark::State &state, const std::string &input) {
    Convolution(state, input, layer);
  });
}

void RegisterWidths() {
  for (const int32_t channels : {16, 32, 64, 128, 256}) {
    RegisterLayer("conv_3", {"kitti", "scannet", "surface:10000"}, {channels, channels});
  }
  for (const int32_t channels : {1, 3, 4, 20, 48, 96}) {
    RegisterLayer("conv_3", {"kitti"}, {channels, channels});
  }
  for (const int32_t channels : {1, 3, 4}) RegisterLayer("conv_3", {"kitti"}, {channels, 32});
  for (const char *setting : {"avx2", "bf16", "threads:1"}) {
    for (const int32_t channels : {32, 128}) {
      Layer layer = {channels, channels};
      layer.setting = setting;
      RegisterLayer("conv_3", {"kitti"}, layer);
    }
  }
}

void RegisterRegions() {
  for (const int32_t size : {1, 2, 5, 7}) {
    RegisterLayer("conv_" + std::to_string(size), {"kitti"},
                  {32, 32, Cube(VLX_RULE_MINKOWSKI, size)});
  }
  Layer dilated = {32, 32};
  dilated.region.dilation = VLX_AXES(2);
  RegisterLayer("conv_3_dilated", {"kitti"}, dilated);
  Layer strided = {32, 32, Cube(VLX_RULE_MINKOWSKI, 2)};
  strided.region.stride = VLX_AXES(2);
  RegisterLayer("conv_2_strided", {"kitti"}, strided);
}

void RegisterPasses() {
  for (const auto &[work, pass] : {std::pair{"conv_unpacked", Pass::kUnpacked},
                                   {"conv_input_gradient", Pass::kInputGradient},
                                   {"conv_kernel_gradient", Pass::kKernelGradient},
                                   {"conv_bias_gradient", Pass::kBiasGradient}}) {
    for (const int32_t channels : {32, 128}) {
      Layer layer = {channels, channels};
      layer.pass = pass;
      RegisterLayer(work, {"kitti", "surface:10000"}, layer);
    }
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  RegisterWidths();
  RegisterRegions();
  RegisterPasses();
  RegisterLayer("scale_conv", Sizes(10000000), {16, 16});
  RegisterLayer("shape_conv", Shapes(), {32, 32});
  RegisterLayer("shape_conv", {"surface:100000", "2d:100000", "4d:100000", "6d:100000"}, {32, 32});
  return true;
}();

}  // namespace
}  // namespace vlxbench
