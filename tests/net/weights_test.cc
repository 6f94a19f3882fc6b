// Where weights come from, and what is said when they do not fit.
#include <cmath>

#include "tests/net/networks.h"

namespace vlxtest {
namespace {

// Sixty-fourths, which every floating-point type holds exactly.
Floats Coarse(Random &random, size_t count, int32_t low = -64) {
  Floats values(count);
  for (float &value : values) value = static_cast<float>(random.Int(low, 64)) / 64;
  return values;
}

// A convolution "stem.conv" with a bias, and a batch norm "stem.norm".
class Weights : public testing::Test {
 protected:
  Weights() { Describe(VLX_LAYOUT_SPCONV2); }

  void Describe(vlx_layout layout) {
    Random random(1);
    scan_ = FloatPoints(random.Floats(400, 0, 6), 4);
    const bool spconv = layout == VLX_LAYOUT_SPCONV1 || layout == VLX_LAYOUT_SPCONV2;
    layer_ = {3, Region(spconv ? VLX_RULE_SUBMANIFOLD : VLX_RULE_MINKOWSKI, {3, 1, 5}), 4, 7};
    layer_.layout = layout;
    layer_.kernel = Coarse(random, size_t{15} * 4 * 7);
    for (Floats *values : {&layer_.bias, &layer_.mean, &layer_.norm_weight, &layer_.norm_bias}) {
      *values = Coarse(random, 7);
    }
    layer_.variance = Coarse(random, 7, 0);
    layer_.eps = 1e-3;
    checkpoint_.tensors.clear();
    checkpoint_.AddConv("stem.conv", layer_);
    checkpoint_.AddNorm("stem.norm", layer_);

    builder_ = MakeBuilder(frame_.context(), layout);
    const vlx_input input = LidarInput(1);
    const vlx_conv_layer conv = {"conv", 7, layer_.region, !layer_.bias.empty()};
    vlx_value x = vlx_layer_input(builder_, &input);
    vlx_builder_enter(builder_, "stem");
    x = vlx_layer_batch_norm(builder_, vlx_layer_conv(builder_, x, &conv), "norm", layer_.eps);
    vlx_builder_leave(builder_);
    vlx_builder_output(builder_, "out", x);
  }

  Floats Features(const vlx_weights &weights) const {
    return RunScan(MakeModel(builder_, weights), scan_).outputs.at(0).features;
  }

  Floats Expected() const {
    const Voxels voxels = Voxelize(frame_.context(), LidarInput(1).voxelizer, scan_);
    return Convolve(frame_, layer_, {frame_.Insert(InBatch(0, 3, voxels.coords)), voxels.features})
        .features;
  }

  vlx_status Load(const vlx_weights &weights) const {
    return STATUS_OF(MakeModel(builder_, weights));
  }

  Frame frame_;
  Points scan_;
  Layer layer_;
  Checkpoint checkpoint_;
  Builder builder_;
};

TEST_F(Weights, EveryLayoutTypeAndSourceGivesTheOperatorsBits) {
  for (const vlx_layout layout :
       {VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_SPCONV2, VLX_LAYOUT_SPCONV1, VLX_LAYOUT_TORCHSPARSE}) {
    Describe(layout);
    const Floats expected = Expected();
    for (const vlx_dtype type : {VLX_F32, VLX_F16, VLX_BF16, VLX_F64}) {
      SCOPED_TRACE(testing::Message() << "layout " << layout << ", type " << type);
      EXPECT_SAME(Features(checkpoint_.InMemory(type)), expected);
      EXPECT_SAME(Features(checkpoint_.InFile(type)), expected);
    }
  }
}

TEST_F(Weights, APrefixGoesBeforeEveryName) {
  EXPECT_SAME(Features(checkpoint_.InMemory(VLX_F32, "backbone_3d.")), Expected());
  vlx_weights weights = checkpoint_.InFile(VLX_F32, "backbone_3d.");
  EXPECT_SAME(Features(weights), Expected());
  weights.prefix = nullptr;
  EXPECT_FAILS(Load(weights), VLX_ERROR_NOT_FOUND, "stem.conv.weight");
  weights.prefix = "other.";
  EXPECT_FAILS(Load(weights), VLX_ERROR_NOT_FOUND, "other.stem.conv.weight");
}

TEST_F(Weights, TheModelKeepsNothingOfItsSources) {
  const Model model = MakeModel(builder_, checkpoint_.InMemory());
  builder_.reset();
  checkpoint_ = {};
  const Result result = RunScan(model, scan_);
  EXPECT_SAME(result.outputs.at(0).features, Expected());
  EXPECT_EQ(result.outputs.at(0).name, "out");
  const vlx_model_info *info = vlx_model_describe(model);
  EXPECT_EQ(info->field_count, 4);
  EXPECT_STREQ(info->input->fields[3], "intensity");
  EXPECT_GE(info->parameters, 15 * 4 * 7 + 3 * 7);
  EXPECT_LE(info->parameters, 15 * 4 * 7 + 5 * 7);
  EXPECT_FALSE(info->detects);
}

TEST_F(Weights, EachMissingMisshapenOrNonFiniteTensorIsNamed) {
  for (const vlx_layout layout : {VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_SPCONV2}) {
    Describe(layout);
    const auto whole = checkpoint_.tensors;
    for (const auto &[name, tensor] : whole) {
      if (tensor.shape.empty()) continue;
      checkpoint_.tensors.erase(name);
      EXPECT_FAILS(Load(checkpoint_.InMemory()), VLX_ERROR_NOT_FOUND, name);
      EXPECT_FAILS(Load(checkpoint_.InFile()), VLX_ERROR_NOT_FOUND, name);

      Checkpoint::Tensor &changed = checkpoint_.tensors[name] = tensor;
      changed.shape.back() *= 2;
      changed.values.resize(2 * tensor.values.size());
      EXPECT_FAILS(Load(checkpoint_.InFile()), VLX_ERROR_FORMAT, name,
                   std::to_string(changed.shape.back()), std::to_string(tensor.shape.back()));

      changed = tensor;
      changed.values.back() = NAN;
      EXPECT_FAILS(Load(checkpoint_.InMemory()), VLX_ERROR_FORMAT, name, "finite");
      changed = tensor;
    }
  }
}

TEST_F(Weights, AnotherLayoutOfAsManyValuesIsRefused) {
  layer_.layout = VLX_LAYOUT_SPCONV1;
  checkpoint_.AddConv("stem.conv", layer_);
  EXPECT_FAILS(Load(checkpoint_.InFile()), VLX_ERROR_FORMAT, "stem.conv.weight");
}

TEST_F(Weights, IntegersAndANegativeVarianceAreRefused) {
  EXPECT_FAILS(Load(checkpoint_.InFile(VLX_I32)), VLX_ERROR_FORMAT, "stem.conv.weight");
  checkpoint_.tensors["stem.norm.running_var"].values[2] = -1;
  EXPECT_NE(Load(checkpoint_.InFile()), VLX_OK);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "stem.", vlx_last_error());
}

TEST_F(Weights, ABiasThatTheLayerLacksIsRefused) {
  const Builder builder = MakeBuilder(frame_.context(), VLX_LAYOUT_SPCONV2);
  const vlx_input input = LidarInput(1);
  const vlx_conv_layer conv = {"stem.conv", 7, layer_.region, false};
  vlx_builder_output(builder, "out",
                     vlx_layer_conv(builder, vlx_layer_input(builder, &input), &conv));
  EXPECT_FAILS(STATUS_OF(MakeModel(builder, checkpoint_.InFile())), VLX_ERROR_FORMAT,
               "stem.conv.bias");
}

TEST_F(Weights, ALayerThatItsModuleLacksIsRefusedUnlessAllowed) {
  checkpoint_.AddConv("stem_two.conv", layer_);
  checkpoint_.tensors["stem.norm.num_batches_tracked"] = {{}, {1}};
  EXPECT_EQ(Load(checkpoint_.InFile()), VLX_OK);
  checkpoint_.AddNorm("stem.forgotten", layer_);
  EXPECT_FAILS(Load(checkpoint_.InFile()), VLX_ERROR_FORMAT, "stem.forgotten.weight");
  EXPECT_FAILS(Load(checkpoint_.InMemory(VLX_F32, "net.")), VLX_ERROR_FORMAT, "net.stem.forgotten");
  vlx_builder_allow_unread(builder_);
  EXPECT_SAME(Features(checkpoint_.InFile()), Expected());
}

TEST_F(Weights, ThereIsExactlyOneSource) {
  vlx_weights weights = checkpoint_.InMemory();
  weights.random = true;
  EXPECT_FAILS(Load(weights), VLX_ERROR_ARGUMENT, "one");
  EXPECT_FAILS(Load({}), VLX_ERROR_ARGUMENT, "one");
  const std::string absent = TempPath("absent.safetensors");
  EXPECT_FAILS(Load({absent.c_str()}), VLX_ERROR_IO, absent);
}

TEST_F(Weights, RandomOnesFollowTheirSeed) {
  const Floats first = Features(RandomWeights(1));
  EXPECT_SAME(Features(RandomWeights(1)), first);
  EXPECT_GT(RelativeError(Features(RandomWeights(2)), first), 0.1);
}

}  // namespace
}  // namespace vlxtest
