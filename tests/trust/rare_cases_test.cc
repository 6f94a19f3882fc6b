// Shapes, graphs and limits that random problems and the shipped networks do not reach.
#include "tests/net/networks.h"
#include "tests/trust/tours.h"

namespace vlxtest {
namespace {

class RareCase : public testing::Test {
 protected:
  Builder Describe(const std::string &layout, const std::string &layers,
                   const std::string &rest = "") const {
    return LoadText(context_, R"({"format": "voxlace-model", "version": 1, "layout": ")" + layout +
                                  R"(", "input": {"fields": ["x", "y", "z", "i"], "voxel_size": 1,
      "order": "zyx", "reduce": "mean", "range": [-40, -40, -2, 40, 40, 2]}, "layers": [)" +
                                  layers + "]" + rest + "}");
  }

  const Context context_ = MakeContext(1);
  const Points scan_ = FloatPoints(TourScan(1, 200), 4);
};

TEST_F(RareCase, DenseTensorsWithDifferentBackgroundsMultiplyCellByCell) {
  const Builder builder = Describe("spconv2", R"({"op": "to_dense", "as": "map"},
    {"op": "conv", "name": "a", "channels": 3, "size": 5, "padding": 2, "bias": true, "as": "a"},
    {"op": "conv", "from": "map", "name": "b", "channels": 3, "size": 1, "bias": true, "as": "b"},
    {"op": "multiply", "with": ["a"], "as": "c"})",
                                   R"(, "outputs": {"a": "a", "b": "b", "c": "c"})");
  const Result result = RunScan(MakeModel(builder), scan_);
  Floats product = result.outputs[0].features;
  ASSERT_EQ(product.size(), 80U * 80 * 3);
  for (size_t i = 0; i < product.size(); i++) product[i] *= result.outputs[1].features[i];
  EXPECT_SAME(result.outputs[2].features, product);
}

TEST_F(RareCase, ATransposedLayerOfTorchSparse2IsSpconvsInverse) {
  const Floats kernel = Random(1).Floats(size_t{8} * 4 * 4);
  const vlx_tensor flat[] = {{"a.kernel", VLX_F32, 3, {8, 4, 4}, kernel.data()},
                             {"b.kernel", VLX_F32, 3, {8, 4, 4}, kernel.data()}};
  const vlx_tensor cubes[] = {{"a.weight", VLX_F32, 5, {2, 2, 2, 4, 4}, kernel.data()},
                              {"b.weight", VLX_F32, 5, {2, 2, 2, 4, 4}, kernel.data()}};
  const std::string down = R"({"op": "conv", "name": "a", "channels": 4, "size": 2, "stride": 2},
                              {"name": "b", "channels": 4, "size": 2, )";
  const Builder ours = Describe("torchsparse2", down + R"("op": "transposed_conv", "stride": 2})");
  const Builder spconv = Describe("spconv1", down + R"("op": "inverse_conv"})");
  EXPECT_SAME(RunScan(MakeModel(ours, {nullptr, flat, 2}), scan_),
              RunScan(MakeModel(spconv, {nullptr, cubes, 2}), scan_));
}

TEST_F(RareCase, ATileOfAWideNetworkOutgrowsItsFirstArena) {
  const Model model = MakeModel(Describe("minkowski", R"(
    {"op": "linear", "each": {"name": ["a", "b"], "channels": [8192, 1]}})"));
  const Floats scan = TourScan(1, 1000);
  const vlx_tiling_options options = {size_t{1} << 30};
  Handle<vlx_tiled_result, vlx_tiled_result_destroy> tiled;
  ASSERT_OK(vlx_run_tiled(model, vlx_points_f32(scan.data(), 1000, 4), &options, tiled.out()));
  EXPECT_SAME(ReadResult(tiled.get()->result), RunScan(model, FloatPoints(scan, 4)));
}

TEST_F(RareCase, AKernelsGradientHasThePortableBitsAtEveryWidth) {
  Random random(1);
  const Coords coords = Surface(random, 20);
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {2});
  Floats values = random.Floats(size_t{8} * 5 * 130);
  const auto gradient = [&](vlx_isa isa, int32_t channels) {
    const Frame frame(1, isa);
    const vlx_key key = frame.Insert(coords);
    const vlx_conv_options options = {3, region, 5, channels, VLX_LAYOUT_MINKOWSKI, values.data()};
    const vlx_matrix in = {values.data(), 20, 5};
    const vlx_matrix out_gradient = {values.data(), 20, channels};
    Floats kernel(size_t{8} * 5 * channels);
    const vlx_conv_gradients gradients = {nullptr, kernel.data()};
    Check(vlx_conv_backward(&options, frame.KernelMap(key, key, region), &in, &out_gradient,
                            &gradients));
    return kernel;
  };
  for (int32_t channels = 1; channels <= 130; channels++) {
    const Floats expected = gradient(VLX_ISA_PORTABLE, channels);
    for (const vlx_isa isa : SupportedIsas()) ASSERT_SAME(gradient(isa, channels), expected);
  }
}

TEST_F(RareCase, ACheckpointOfAnotherVersionOrWithoutACountIsRefused) {
  const Builder builder = Describe("spconv2", R"({"op": "linear", "name": "a", "channels": 1})");
  const std::string path = TempPath("odd.safetensors");
  const auto resume = [&](const char *version, int64_t steps) {
    const float weight[4] = {};
    const vlx_tensor tensors[] = {{"a.weight", VLX_F32, 2, {1, 4}, weight},
                                  {"optimizer.steps", VLX_I64, 0, {}, &steps}};
    const vlx_metadata entry = {"voxlace_checkpoint_version", version};
    Check(vlx_tensor_file_write(path.c_str(), tensors, 2, &entry, 1));
    const vlx_weights weights = {path.c_str()};
    Trainer trainer;
    return vlx_trainer_create(builder, &weights, nullptr, trainer.out());
  };
  EXPECT_OK(resume("1", 0));
  EXPECT_FAILS(resume("2", 0), VLX_ERROR_UNSUPPORTED, "version is 2");
  EXPECT_FAILS(resume("1", -1), VLX_ERROR_FORMAT, "optimizer.steps");
}

TEST_F(RareCase, ABuilderRefusesWhatPassesItsLimits) {
  const auto build = [&](const std::function<void(vlx_builder *, vlx_value)> &add) {
    const Builder builder = MakeBuilder(context_, VLX_LAYOUT_SPCONV2);
    const vlx_input input = {{"x", "y"}, Grid({1, 1}, {0, 0, 16385, 2})};
    add(builder, vlx_layer_input(builder, &input));
    return STATUS_OF(MakeModel(builder));
  };
  const auto nest = [](vlx_builder *builder, vlx_value) {
    for (int i = 0; i < 100; i++) vlx_builder_enter(builder, "a");
  };
  const auto emit = [](vlx_builder *builder, vlx_value in) {
    for (int i = 0; i < 257; i++) vlx_builder_output(builder, std::to_string(i).c_str(), in);
  };
  const auto dilate = [](vlx_builder *builder, vlx_value in) {
    vlx_conv_layer layer = {"a", 1, {VLX_RULE_SUBMANIFOLD, VLX_FORWARD, VLX_AXES(5)}};
    layer.region.dilation = VLX_AXES(1 << 30);
    vlx_layer_conv(builder, in, &layer);
  };
  EXPECT_FAILS(build(nest), VLX_ERROR_RANGE, "nest");
  EXPECT_FAILS(build(emit), VLX_ERROR_RANGE, "256 outputs");
  EXPECT_FAILS(build(dilate), VLX_ERROR_RANGE, "offset", "int32");
  EXPECT_FAILS(build(vlx_layer_to_dense), VLX_ERROR_RANGE, "16385 cells");
}

}  // namespace
}  // namespace vlxtest
