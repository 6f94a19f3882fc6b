// Dense layers and collapse, bit for bit against the plain reference.
#include "tests/detectors/network.h"

namespace vlxtest {
namespace {

// A value of the builder, with the reference's answer for it.
struct Value {
  vlx_value value;
  Tensor expected;
};

// Grows a network and its reference side by side.
class Twin {
 public:
  explicit Twin(Random &random) : random_(random), weights_(random.Bits()) {
    const std::vector<vlx_isa> isas = SupportedIsas();
    const vlx_isa isa = isas[random.Bits() % isas.size()];
    context_ = MakeContext({random.Int(1, 3), isa, {}, BackwardExecutor()});
    builder_ = MakeBuilder(context_);
  }

  Value Input(const Ints &shape, int32_t channels, int32_t rarity) {
    scans_ = random_.Int(1, 3);
    voxels_ = RandomVoxels(random_, shape, channels, scans_, rarity);
    return {AddInput(builder_, voxels_), voxels_};
  }

  Value Conv(const Value &in, ConvLayer layer) {
    layer.name = NewName();
    if (random_.OneIn(2)) layer.norm.name = NewName();
    layer.bias = random_.OneIn(2);
    return {AddConv(builder_, in.value, layer), PlainConv(in.expected, layer, weights_)};
  }

  // As an output, the input keeps the norm from being folded into a bias.
  Value UnfusedNorm(const Value &in) {
    Output(in);
    const NormLayer norm = {NewName()};
    return {vlx_layer_batch_norm(builder_, in.value, norm.name.c_str(), norm.eps),
            PlainNorm(in.expected, norm, weights_)};
  }

  Value Relu(const Value &in) {
    return {vlx_layer_activation(builder_, in.value, VLX_RELU), PlainRelu(in.expected)};
  }

  Value Add(const Value &a, const Value &b) {
    return {vlx_layer_add(builder_, a.value, b.value), PlainAdd(a.expected, b.expected)};
  }

  Value Concat(const Value &a, const Value &b) {
    const vlx_value values[] = {a.value, b.value};
    return {vlx_layer_concat(builder_, values, 2), PlainConcat(a.expected, b.expected)};
  }

  Value Collapse(const std::vector<Value> &levels, int32_t axis) {
    std::vector<vlx_value> values;
    std::vector<Tensor> tensors;
    for (const Value &level : levels) {
      values.push_back(level.value);
      tensors.push_back(level.expected);
    }
    return {vlx_layer_collapse(builder_, values.data(), static_cast<int32_t>(values.size()), axis),
            PlainCollapse(tensors, axis)};
  }

  Value ToDense(const Value &in) {
    return {vlx_layer_to_dense(builder_, in.value), PlainToDense(in.expected, scans_)};
  }

  Value ToSparse(const Value &in) {
    return {vlx_layer_to_sparse(builder_, in.value), PlainToSparse(in.expected)};
  }

  void Output(const Value &value) {
    const std::string name = NewName();
    vlx_builder_output(builder_, name.c_str(), value.value);
    outputs_[name] = value.expected;
  }

  void ExpectAgreement() {
    for (const bool compute_background : {false, true}) {
      const Network network(builder_, weights_, {{}, compute_background});
      // An earlier frame must leave nothing behind.
      network.RunVoxels(RandomVoxels(random_, voxels_.shape, voxels_.channels, 2, 5));
      const Outputs result = network.RunVoxels(voxels_);
      for (const auto &[name, expected] : outputs_) {
        ASSERT_TRUE(SameTensor(result.tensors.at(name), expected))
            << name << (compute_background ? ", with" : ", without") << " the background";
      }
    }
  }

 private:
  std::string NewName() { return "n" + std::to_string(names_++); }

  Random &random_;
  Weights weights_;
  Context context_;
  Builder builder_;
  Tensor voxels_;
  int32_t scans_ = 0;
  int32_t names_ = 0;
  std::map<std::string, Tensor> outputs_;
};

int32_t RandomChannels(Random &random) { return random.Pick({1, 2, 3, 5, 8, 17}); }

Value RandomPlane(Random &random, Twin &twin) {
  Ints shape = {random.Int(1, 24), random.Int(1, 24)};
  if (random.OneIn(8)) shape = {random.Int(1, 4), random.Int(60, 140)};
  if (random.OneIn(2)) shape.insert(shape.begin(), random.Int(1, 3));
  const int32_t channels = random.Int(1, 5);
  return twin.ToDense(twin.Input(shape, channels, random.Pick({1, 10, 100, 1000})));
}

// Any that leaves a plane of a modest size.
ConvLayer RandomConv(Random &random, const Ints &shape) {
  for (;;) {
    ConvLayer layer = {"", RandomChannels(random)};
    layer.kind = random.OneIn(3) ? ConvLayer::kTransposed : ConvLayer::kRegular;
    layer.size = {random.Int(1, 4), random.Int(1, 4)};
    layer.stride = {random.Pick({1, 1, 2, 3}), random.Pick({1, 1, 2, 3})};
    layer.dilation = {random.Pick({1, 1, 2, 3}), random.Pick({1, 1, 2, 3})};
    layer.padding = {random.Int(0, 3), random.Int(0, 3)};
    layer.output_padding = {random.Int(0, layer.stride[0] - 1), random.Int(0, layer.stride[1] - 1)};
    const Ints out = PlainConvShape(shape, layer);
    if (out[0] > 0 && out[1] > 0 && out[0] * out[1] <= 1200) return layer;
  }
}

ConvLayer SameSizeConv(Random &random, int32_t channels) {
  const Ints radius = {random.Int(0, 2), random.Int(0, 2)};
  return {"", channels, {2 * radius[0] + 1, 2 * radius[1] + 1}, {1}, radius};
}

TEST(DenseLayers, ToDenseFoldsTheHeightIntoTheChannels) {
  const Tensor voxels = {{2, 1, 2}, 2, 0, {{{0, 0, 0, 1}, {1, 2}}, {{0, 1, 0, 1}, {3, 4}}}};
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context);
  vlx_builder_output(builder, "map", vlx_layer_to_dense(builder, AddInput(builder, voxels)));
  const Tensor map = Network(builder, Weights(0)).RunVoxels(voxels).tensors.at("map");
  EXPECT_SAME(map.Coords(), {0, 0, 0, 0, 0, 1});
  EXPECT_SAME(map.Features(), {0, 0, 0, 0, 1, 3, 2, 4});
}

TEST(DenseLayers, ChainsOfAnyConvolutionsMatchTheReference) {
  ForEachSeed(Scaled(200, 15), [](Random &random) {
    Twin twin(random);
    Value x = RandomPlane(random, twin);
    for (int32_t depth = random.Int(1, 4); depth > 0; depth--) {
      x = twin.Conv(x, RandomConv(random, x.expected.shape));
      if (random.OneIn(2)) x = twin.Relu(x);
    }
    twin.Output(x);
    twin.ExpectAgreement();
  });
}

Value RandomLayer(Random &random, Twin &twin, const Value &a, const Value &b) {
  switch (random.Int(0, 5)) {
    case 0:
      return twin.UnfusedNorm(a);
    case 1:
      return twin.Relu(a);
    case 2:
      return twin.Concat(a, b);
    case 3:
      if (a.expected.channels == b.expected.channels) return twin.Add(a, b);
      return twin.Add(a, twin.Conv(b, SameSizeConv(random, a.expected.channels)));
    case 4:
      return twin.ToDense(twin.ToSparse(a));
    default:
      return twin.Conv(a, SameSizeConv(random, RandomChannels(random)));
  }
}

// Branches differ in the cells that they have reached, and in their backgrounds.
TEST(DenseLayers, BranchingGraphsMatchTheReference) {
  ForEachSeed(Scaled(200, 15), [](Random &random) {
    Twin twin(random);
    std::vector<Value> values = {RandomPlane(random, twin)};
    for (int32_t depth = random.Int(1, 7); depth > 0; depth--) {
      const Value &a = random.OneIn(2) ? values.back() : values[random.Bits() % values.size()];
      const Value &b = values[random.Bits() % values.size()];
      values.push_back(RandomLayer(random, twin, a, b));
      if (depth == 1 || random.OneIn(3)) twin.Output(values.back());
    }
    twin.ExpectAgreement();
  });
}

TEST(DenseLayers, AnUpsampledBranchJoinsAFineOne) {
  ForEachSeed(Scaled(30, 3), [](Random &random) {
    Twin twin(random);
    const int32_t stride = random.Int(2, 4);
    const Ints shape = {2, stride * random.Int(1, 8), stride * random.Int(1, 8)};
    const Value fine = twin.Conv(twin.ToDense(twin.Input(shape, 3, 150)), {"", 70, {3}, {1}, {1}});
    const Value coarse = twin.Relu(twin.Conv(fine, {"", 9, {3}, {stride}, {1}}));
    ConvLayer up = {"", 6, {stride}, {stride}};
    up.kind = ConvLayer::kTransposed;
    twin.Output(twin.Conv(twin.Concat(fine, twin.Conv(coarse, up)), {"", 4, {3}, {1}, {1}}));
    twin.ExpectAgreement();
  });
}

TEST(DenseLayers, ToSparseKeepsTheCellsThatAreNotZeroForSparseLayers) {
  ForEachSeed(Scaled(60, 6), [](Random &random) {
    Twin twin(random);
    Value x = RandomPlane(random, twin);
    if (!random.OneIn(4)) x = twin.Conv(x, RandomConv(random, x.expected.shape));
    x = twin.ToSparse(twin.Relu(x));
    twin.Output(x);
    twin.Output(twin.Conv(x, {"", 4, {3}, {2}, {1}}));
    twin.ExpectAgreement();
  });
}

TEST(Collapse, SumsByInputAndThenAlongTheAxis) {
  ForEachSeed(Scaled(150, 15), [](Random &random) {
    Twin twin(random);
    Ints shape = {random.Int(1, 14), random.Int(1, 14)};
    if (!random.OneIn(4)) shape.push_back(random.Int(1, 14));
    const int32_t channels = RandomChannels(random);
    std::vector<Value> levels = {twin.Input(shape, channels, random.Pick({1, 4, 50}))};
    for (int32_t more = random.Int(0, 3); more > 0; more--) {
      levels.push_back(twin.Conv(levels.back(), {"", channels, {3}, {2}, {1}}));
    }
    if (levels.size() > 1 && random.OneIn(2)) levels.erase(levels.begin());
    const Value sums = twin.Collapse(levels, random.Int(0, static_cast<int32_t>(shape.size()) - 1));
    twin.Output(sums);
    twin.Output(twin.Conv(sums, {"", 3, {3}, {1}, {1}}));
    twin.ExpectAgreement();
  });
}

}  // namespace
}  // namespace vlxtest
