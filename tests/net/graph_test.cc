// A network gives the bits of its operators called one by one, whatever it fuses and overwrites.
#include <algorithm>

#include "tests/engine/scenes.h"
#include "tests/net/networks.h"

namespace vlxtest {
namespace {

struct Node {
  vlx_value value;
  SparseTensor tensor;
  int32_t channels;
  std::vector<vlx_region> descent;  // The strided regions that led to its map.
  bool bare_conv = false;
};

// Adds random layers to a builder, and computes each at once with a single operator.
class RandomGraph {
 public:
  RandomGraph(Random &random, int32_t rows)
      : random_(random),
        layout_(random.Pick({VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_TORCHSPARSE,
                             VLX_LAYOUT_SPCONV1, VLX_LAYOUT_SPCONV2})),
        frame_(random.Int(1, 3)),
        builder_(MakeBuilder(frame_.context(), layout_)),
        coords_(reference::Unique(RandomCoords(random, rows, {1, 1, 1}, Spread::kWide))) {
    checkpoint_.tensors["unused"] = {{1}, {0}};
    const vlx_input input = LidarInput(1);
    nodes_.push_back({vlx_layer_input(builder_, &input),
                      {frame_.Insert(coords_), random.Floats(size_t{4} * coords_.rows())},
                      4});
  }

  void AddLayer() {
    const size_t last = nodes_.size() - 1;
    const size_t from = random_.OneIn(3) ? random_.Bits() % nodes_.size() : last;
    log_ += "\n" + std::to_string(last + 1) + " = " + std::to_string(from);
    const auto add = random_.Pick({&RandomGraph::Conv, &RandomGraph::Conv, &RandomGraph::Conv,
                                   &RandomGraph::Norm, &RandomGraph::Relu, &RandomGraph::Sum,
                                   &RandomGraph::Sum, &RandomGraph::Concat});
    nodes_.push_back((this->*add)(from));
  }

  void Check() {
    for (size_t i = 0; i < nodes_.size(); i++) {
      if (i + 1 == nodes_.size() || random_.OneIn(8)) Declare(i);
    }
    SCOPED_TRACE("layout " + std::to_string(layout_) + log_);
    Model model;
    ASSERT_OK(STATUS_OF(model = MakeModel(builder_, checkpoint_.InMemory())));
    const Runner runner = MakeProfilingRunner(model);
    for (int frame = 0; frame < 2; frame++) {
      Result result;
      ASSERT_OK(STATUS_OF(result = RunVoxels(runner, coords_, nodes_[0].tensor.features, 4)));
      ASSERT_SAME(result, expected_);
    }
  }

 private:
  bool Spconv() const { return layout_ == VLX_LAYOUT_SPCONV1 || layout_ == VLX_LAYOUT_SPCONV2; }
  std::string Name(const char *kind) const { return kind + std::to_string(nodes_.size()); }

  void Declare(size_t index) {
    if (std::count(declared_.begin(), declared_.end(), index)) return;
    declared_.push_back(index);
    const Node &node = nodes_[index];
    vlx_builder_output(builder_, ("value" + std::to_string(index)).c_str(), node.value);
    expected_.outputs.push_back(
        {"", frame_.ReadCoords(node.tensor.key), node.channels, node.tensor.features});
  }

  // A node on the same map as `node`, maybe itself.
  const Node &Sibling(const Node &node, bool same_channels) {
    std::vector<size_t> fitting;
    for (size_t i = 0; i < nodes_.size(); i++) {
      if (vlx_key_compare(&nodes_[i].tensor.key, &node.tensor.key) == 0 &&
          (!same_channels || nodes_[i].channels == node.channels)) {
        fitting.push_back(i);
      }
    }
    const size_t index = fitting[random_.Bits() % fitting.size()];
    log_ += " " + std::to_string(index);
    return nodes_[index];
  }

  vlx_region DrawRegion(std::vector<vlx_region> &descent) {
    if (!descent.empty() && random_.OneIn(3)) {
      const vlx_region down = descent.back();
      descent.pop_back();
      log_ += " up";
      return Spconv() ? Inverse(down) : Transposed(down);
    }
    if (descent.size() < 2 && random_.OneIn(4)) {
      const int32_t size = random_.Pick({2, 3});
      log_ += " down" + std::to_string(size);
      return descent.emplace_back(Spconv() ? Region(VLX_RULE_SPCONV, {size}, {2}, {size / 2})
                                           : Region(VLX_RULE_MINKOWSKI, {size}, {2}));
    }
    const int32_t size = random_.Pick({1, 3});
    log_ += " conv" + std::to_string(size);
    return Region(Spconv() ? VLX_RULE_SUBMANIFOLD : VLX_RULE_MINKOWSKI, {size});
  }

  vlx_value AddNorm(vlx_value in, Layer &layer) {
    log_ += " norm";
    layer.mean = random_.Floats(layer.out_channels);
    layer.variance = random_.Floats(layer.out_channels, 0, 4);
    layer.norm_weight = random_.Floats(layer.out_channels);
    layer.norm_bias = random_.Floats(layer.out_channels);
    layer.eps = random_.Pick({1e-3, 1e-5});
    checkpoint_.AddNorm(Name("norm"), layer);
    return vlx_layer_batch_norm(builder_, in, Name("norm").c_str(), layer.eps);
  }

  Node Conv(size_t from) {
    Node node = nodes_[from];
    const vlx_region region = DrawRegion(node.descent);
    const Layer drawn = RandomLayer(random_, 3, region, node.channels, random_.Pick({4, 4, 19}));
    Layer layer = {3, region, node.channels, drawn.out_channels, drawn.kernel, layout_, drawn.bias};
    const std::string name = Name("conv");
    const vlx_conv_layer conv = {name.c_str(), layer.out_channels, region, !layer.bias.empty()};
    checkpoint_.AddConv(name, layer);
    node.value = vlx_layer_conv(builder_, node.value, &conv);
    node.bare_conv = random_.OneIn(2);
    if (!node.bare_conv) node.value = AddNorm(node.value, layer);
    node.tensor = Convolve(frame_, layer, node.tensor);
    node.channels = layer.out_channels;
    return node;
  }

  // On its own, as an identity convolution would do it.
  Node Norm(size_t from) {
    Node node = nodes_[from];
    if (node.bare_conv) Declare(from);  // Or the norm could be folded into it, with other bits.
    const size_t channels = node.channels;
    Layer layer = {3, {}, node.channels, node.channels, Floats(channels * channels), layout_};
    for (size_t i = 0; i < channels; i++) layer.kernel[i * channels + i] = 1;
    layer.region.rule = VLX_RULE_SUBMANIFOLD;
    node.value = AddNorm(node.value, layer);
    node.tensor = Convolve(frame_, layer, node.tensor);
    node.bare_conv = false;
    return node;
  }

  Node Relu(size_t from) {
    log_ += " relu";
    Node node = nodes_[from];
    node.value = vlx_layer_activation(builder_, node.value, VLX_RELU);
    for (float &value : node.tensor.features) value = value < 0 ? 0 : value;
    node.bare_conv = false;
    return node;
  }

  Node Sum(size_t from) {
    log_ += " +";
    Node node = nodes_[from];
    const Node &other = Sibling(node, true);
    node.value = random_.OneIn(2) ? vlx_layer_add(builder_, node.value, other.value)
                                  : vlx_layer_add(builder_, other.value, node.value);
    Floats &sum = node.tensor.features;
    for (size_t i = 0; i < sum.size(); i++) sum[i] += other.tensor.features[i];
    node.bare_conv = false;
    return node;
  }

  Node Concat(size_t from) {
    if (nodes_[from].channels > 40) return Relu(from);
    log_ += " concat";
    std::vector<const Node *> parts = {&nodes_[from]};
    for (int32_t i = random_.Pick({1, 1, 2}); i > 0; i--)
      parts.push_back(&Sibling(*parts[0], false));
    Node node = {{}, {parts[0]->tensor.key}, 0, parts[0]->descent};
    std::vector<vlx_value> values;
    for (const Node *part : parts) {
      values.push_back(part->value);
      node.channels += part->channels;
    }
    node.value = vlx_layer_concat(builder_, values.data(), static_cast<int32_t>(values.size()));
    const size_t rows = frame_.Describe(node.tensor.key).rows;
    for (size_t row = 0; row < rows; row++) {
      for (const Node *part : parts) {
        const float *first = &part->tensor.features[row * part->channels];
        node.tensor.features.insert(node.tensor.features.end(), first, first + part->channels);
      }
    }
    return node;
  }

  Random &random_;
  vlx_layout layout_;
  Frame frame_;
  Builder builder_;
  Coords coords_;
  Checkpoint checkpoint_;
  std::vector<Node> nodes_;
  std::vector<size_t> declared_;
  Result expected_;
  std::string log_;
};

void CheckRandomGraph(Random &random, int32_t rows) {
  RandomGraph graph(random, rows);
  for (int32_t layers = random.Int(1, random.Pick({4, 24})); layers > 0; layers--) graph.AddLayer();
  graph.Check();
}

TEST(GraphProperty, SmallFramesMatchSingleOperators) {
  ForEachSeed(Scaled(500, 40), [](Random &random) { CheckRandomGraph(random, random.Int(0, 60)); });
}

TEST(GraphProperty, LargeFramesMatchSingleOperators) {
  ForEachSeed(Scaled(16, 2), [](Random &random) { CheckRandomGraph(random, Scaled(6000, 1500)); });
}

TEST(Graph, NormAdditionAndActivationRunInsideTheConvolution) {
  const Context context = MakeContext();
  const Builder builder = MakeBuilder(context, VLX_LAYOUT_MINKOWSKI);
  const vlx_input input = LidarInput(1);
  const vlx_value in = vlx_layer_input(builder, &input);
  vlx_builder_enter(builder, "block%d", 1);
  const vlx_conv_layer conv = {"conv", 4, Region(VLX_RULE_MINKOWSKI, {3})};
  vlx_value x = vlx_layer_batch_norm(builder, vlx_layer_conv(builder, in, &conv), "norm", 1e-5);
  x = vlx_layer_activation(builder, vlx_layer_add(builder, in, x), VLX_RELU);
  vlx_builder_leave(builder);
  vlx_builder_output(builder, "out", x);
  const Model model = MakeModel(builder);
  const Runner runner = MakeProfilingRunner(model);

  const vlx_result result = RunScan(runner, FloatPoints({0, 0, 0, 1, 1, 0, 0, 1}, 4)).raw;
  ASSERT_EQ(result.layer_count, 2);
  const vlx_layer_profile &layer = result.layers[1];
  EXPECT_STREQ(layer.name, "block1.conv");
  EXPECT_SAME(Ints{layer.rows, layer.in_channels, layer.out_channels}, {2, 4, 4});
  EXPECT_EQ(layer.pairs, 4);
  EXPECT_TRUE(layer.map_seconds >= 0 && layer.map_seconds <= layer.seconds);
}

}  // namespace
}  // namespace vlxtest
