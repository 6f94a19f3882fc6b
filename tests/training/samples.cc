#include "tests/training/samples.h"

#include <cmath>
#include <set>

namespace vlxtest {
namespace {

using Value = Twin::Value;

vlx_region Cube(int32_t size) { return Region(VLX_RULE_MINKOWSKI, {size}); }
vlx_region Down(int32_t size, int32_t stride = 2) {
  return Region(VLX_RULE_MINKOWSKI, {size}, {stride});
}
vlx_region Up(int32_t size, int32_t stride = 2) { return Transposed(Down(size, stride)); }

Value NormAndRelu(Twin &net, Value in, const std::string &name) {
  return net.Activate(net.Norm(in, VLX_NORM_BATCH, name), VLX_RELU);
}

void UNet(Twin &net) {
  const Value fine =
      NormAndRelu(net, net.Conv(Twin::kInput, "stem", 5, Cube(3), true), "stem_norm");
  const Value coarse = NormAndRelu(net, net.Conv(fine, "down", 6, Down(2)), "down_norm");
  const Value branch =
      net.Norm(net.Conv(coarse, "block", 6, Cube(3)), VLX_NORM_BATCH, "block_norm");
  const Value block = net.Activate(net.Residual(branch, coarse), VLX_RELU);
  const Value up = net.Conv(block, "up", 3, Up(2), false, 1, fine);
  net.Emit("logits", net.Conv(net.Concat(up, fine), "final", 3, Cube(1), true));
  net.Emit("coarse", block);
}

// Values and weights that are used more than once, which is where fusing and reusing go wrong.
void Forks(Twin &net) {
  const Value once = net.Conv(Twin::kInput, "shared", 4, Cube(3), true);
  const Value positive = net.Activate(once, VLX_RELU);
  const Value twice =
      net.Norm(net.Conv(positive, "shared", 4, Cube(3), true), VLX_NORM_BATCH, "norm");
  const Value doubled = net.Residual(twice, twice);
  const Value squared = net.Combine(VLX_MULTIPLY, doubled, doubled);
  const Value wide =
      net.Concat(net.Concat(once, once), net.Combine(VLX_SUBTRACT, squared, positive));
  const Value middle = net.Activate(net.Slice(wide, 3, 6), VLX_TANH);
  const Value last = net.Norm(net.Slice(net.Slice(wide, 5, 7), 2, 4), VLX_NORM_BATCH, "norm");
  net.Emit("middle", middle);
  net.Emit("again", middle);
  net.Emit("wide", wide);
  net.Emit("sum", net.Combine(VLX_ADD, net.Linear(middle, "linear", 4, false), last));
  net.Emit("voxels", Twin::kInput);
}

void Activations(Twin &net) {
  const Value x = net.Linear(Twin::kInput, "linear", 5);
  Value all = net.Concat(net.Activate(x, VLX_LEAKY_RELU, 0.25F), net.Activate(x, VLX_ELU, 0.5F));
  for (int kind = VLX_RELU; kind <= VLX_SOFTMAX; kind++) {
    const Value y = net.Conv(x, "conv" + std::to_string(kind), 3, Cube(1), true);
    all = net.Concat(all, net.Activate(y, static_cast<vlx_activation>(kind)));
  }
  net.Emit("all", all);
}

void NormsAndGroups(Twin &net) {
  Value x = net.Norm(net.Conv(Twin::kInput, "grouped", 6, Cube(3), true, 2), VLX_NORM_INSTANCE,
                     "instance");
  x = NormAndRelu(net, net.Conv(x, "depthwise", 6, Down(3), true, 6), "batch");
  x = net.Norm(net.Linear(x, "linear", 8), VLX_NORM_LAYER, "layer");
  net.Emit("unit", net.Norm(x, VLX_NORM_L2));
  net.Emit("plain", net.Concat(net.Norm(x, VLX_NORM_INSTANCE), net.Norm(x, VLX_NORM_LAYER)));
}

void Pools(Twin &net) {
  const Value x = net.Conv(Twin::kInput, "stem", 4, Cube(3));
  const Value coarse = net.Combine(VLX_SUBTRACT, net.Pool(x, VLX_REDUCE_MAX, Down(2)),
                                   net.Pool(x, VLX_REDUCE_MEAN, Down(3)));
  net.Emit("unpooled", net.Pool(coarse, VLX_REDUCE_SUM, Up(2), x));
  net.Emit("thirds", net.Pool(net.Pool(x, VLX_REDUCE_MEAN, Cube(3)), VLX_REDUCE_SUM, Down(3, 3)));

  const Value mean = net.GlobalPool(x, VLX_REDUCE_MEAN);
  const Value gate = net.Activate(net.Linear(mean, "gate", 4), VLX_SIGMOID);
  const Value centred = net.Combine(VLX_SUBTRACT, mean, net.Combine(VLX_MULTIPLY, x, gate));
  const Value top = net.GlobalPool(coarse, VLX_REDUCE_MAX);
  net.Emit("excited", net.Concat(centred, net.Broadcast(top, x)));
  net.Emit("global",
           net.Concat(net.Combine(VLX_ADD, top, mean), net.GlobalPool(x, VLX_REDUCE_SUM)));
}

void Generative(Twin &net) {
  const Value fine = net.Conv(Twin::kInput, "stem", 3, Cube(3));
  const Value grown =
      net.Conv(net.Conv(fine, "down", 4, Down(2)), "grow", 3, Expanding(Up(2)), true);
  const Value joined = net.Combine(VLX_ADD, grown, fine);
  const Value scores = net.Linear(net.Norm(joined, VLX_NORM_INSTANCE), "score", 1, false);
  const Value above = net.Prune(joined, scores, 0.125F);
  const Value best = net.Prune(joined, scores, -0.5F, 40);
  const Value coarse = net.Conv(above, "down_again", 2, Down(2));
  net.Emit("scores", scores);
  net.Emit("back", net.Concat(net.Conv(coarse, "up", 2, Up(2), false, 1, above), above));
  net.Emit("product", net.Combine(VLX_MULTIPLY, best, fine));
  net.Emit("onto", net.Conv(best, "onto", 3, Cube(3), true, 1, fine));
  net.Emit("pooled", net.Pool(best, VLX_REDUCE_MAX, Cube(3), fine));
  net.Emit("none", net.Conv(net.Prune(joined, scores, 1024), "onto", 3, Cube(3), true));
}

void PointsAndVoxels(Twin &net) {
  const Value points = NormAndRelu(net, net.Linear(net.PointFeatures(), "embed", 4), "embed_norm");
  const Value voxels =
      net.Concat(net.ToVoxels(points, Twin::kInput, VLX_SAMPLE_CELL, VLX_REDUCE_MAX),
                 net.ToVoxels(points, Twin::kInput, VLX_SAMPLE_LINEAR, VLX_REDUCE_SUM));
  const Value down = net.Conv(voxels, "down", 4, Down(2));
  const Value coarse =
      net.Combine(VLX_ADD, down, net.ToVoxels(points, down, VLX_SAMPLE_CELL, VLX_REDUCE_MEAN));
  const Value mixed = net.Residual(net.ToPoints(coarse, VLX_SAMPLE_LINEAR), points);
  const Value both =
      net.Concat(net.Norm(mixed, VLX_NORM_LAYER, "layer"), net.ToPoints(voxels, VLX_SAMPLE_CELL));
  net.Emit("classes", net.Activate(net.Linear(both, "classify", 3), VLX_SOFTMAX));
  net.Emit("cells", net.Norm(net.ToPoints(coarse, VLX_SAMPLE_CELL), VLX_NORM_INSTANCE, "instance"));
}

void Spconv(Twin &net) {
  const vlx_region keep = Region(VLX_RULE_SUBMANIFOLD, {3});
  const vlx_region down = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  const Value fine = NormAndRelu(net, net.Conv(Twin::kInput, "stem", 4, keep), "stem_norm");
  const Value half = net.Conv(net.Conv(fine, "down", 4, down, false, 2), "mix", 6,
                              Region(VLX_RULE_SUBMANIFOLD, {1}));
  const Value quarter = net.Pool(half, VLX_REDUCE_MAX, Region(VLX_RULE_SPCONV, {2}, {2}));
  net.Emit("flat", net.Conv(net.Collapse(half, quarter), "head", 2, keep, true));
  net.Emit("back", net.Concat(net.Conv(half, "up", 3, Inverse(down), true, 1, fine), fine));
  net.Emit("grown", net.Conv(quarter, "grow", 2, Transposed(down)));
  net.Emit("points", net.Linear(net.Concat(net.ToPoints(half, VLX_SAMPLE_LINEAR),
                                           net.ToPoints(quarter, VLX_SAMPLE_CELL)),
                                "linear", 2));
}

void Dense(Twin &net) {
  const vlx_region halve = Region(VLX_RULE_SPCONV, {2}, {2});
  const Value half = net.Conv(Twin::kInput, "down", 2, halve);
  const Value folded = net.ToDense(half);
  const Value fine = NormAndRelu(
      net, net.Conv(folded, "fine", 4, Region(VLX_RULE_SPCONV, {3}, {1}, {1})), "fine_norm");
  const Value coarse = net.Conv(fine, "coarse", 4, Region(VLX_RULE_SPCONV, {3}, {2}, {1}), true, 2);
  const Value up = net.Conv(net.Activate(coarse, VLX_SILU), "up", 4, Transposed(halve), true, 2);
  const Value flat = net.ToDense(net.Collapse(half, half));
  const Value all = net.Concat(net.Residual(up, net.Norm(fine, VLX_NORM_LAYER, "layer")), flat);
  net.Emit("map", net.Conv(net.Slice(all, 1, 5), "head", 2, Region(VLX_RULE_SPCONV, {1}), true));
  net.Emit("sparse", net.Conv(net.ToSparse(flat), "sparse", 2, Region(VLX_RULE_SUBMANIFOLD, {3})));
}

class NetworkDrawer {
 public:
  NetworkDrawer(Twin &net, Random &random) : net_(net), random_(random) {}

  void Draw() {
    // Nothing else reads the input: norms of its constant channel would only magnify rounding.
    net_.Conv(Twin::kInput, "stem", 4, Cube(3));
    for (int32_t count = random_.Int(3, 16); count > 0; count--) {
      const Value in = random_.OneIn(3) ? random_.Int(1, Last()) : Last();
      Place place = places_[in];
      DrawLayer(in, place);
      places_.push_back(place);
      read_.insert(in);
    }
    for (Value value = 1; value <= Last(); value++) {
      if (!read_.count(value) || random_.OneIn(10)) net_.Emit("out" + std::to_string(value), value);
    }
  }

 private:
  enum Place { kFine, kCoarse, kPoints };

  Value Last() const { return static_cast<Value>(places_.size()) - 1; }

  // A value in the place of `in`, which may be `in` itself.
  Value Partner(Value in, bool same_channels) {
    Value other = random_.Int(1, Last());
    while (places_[other] != places_[in] ||
           (same_channels && net_.Channels(other) != net_.Channels(in))) {
      other = other % Last() + 1;
    }
    read_.insert(other);
    return other;
  }

  Value Move(Value in, const std::string &name, Place &place) {
    const Place from = place;
    place = from == kPoints ? kFine : random_.OneIn(3) ? kPoints : from == kFine ? kCoarse : kFine;
    if (from == kPoints) return net_.ToVoxels(in, Twin::kInput, VLX_SAMPLE_CELL, VLX_REDUCE_MEAN);
    if (place == kPoints)
      return net_.ToPoints(in, random_.Pick({VLX_SAMPLE_CELL, VLX_SAMPLE_LINEAR}));
    const vlx_region region = from == kFine ? Down(2) : Up(2);
    const Value onto = from == kFine ? Twin::kNone : Twin::kInput;
    return random_.OneIn(2) ? net_.Pool(in, VLX_REDUCE_SUM, region, onto)
                            : net_.Conv(in, name, 4, region, true, 1, onto);
  }

  Value DrawLayer(Value in, Place &place) {
    const std::string name = "layer" + std::to_string(Last());
    const int32_t channels = net_.Channels(in);
    const bool either = random_.OneIn(2);
    switch (random_.Int(0, 15)) {
      case 0:
      case 1:
        return net_.Norm(in, VLX_NORM_BATCH, name);
      case 2:
      case 3:
        return net_.Activate(in, VLX_RELU);
      case 4:
      case 5:
        return either ? net_.Residual(in, Partner(in, true)) : net_.Residual(Partner(in, true), in);
      case 6:
      case 7:
        return either ? net_.Concat(in, Partner(in, false)) : net_.Concat(Partner(in, false), in);
      case 8:
        return net_.Slice(in, either ? 0 : channels / 2, (channels + 1) / 2);
      case 9:
        return net_.Combine(either ? VLX_MULTIPLY : VLX_SUBTRACT, in, Partner(in, true));
      case 10:
        return either ? net_.Activate(in, VLX_SILU) : net_.Norm(in, VLX_NORM_INSTANCE, name);
      case 11:
      case 12:
        return Move(in, name, place);
      default:
        return place == kPoints ? net_.Linear(in, name, 4, either)
                                : net_.Conv(in, name, 4, Cube(random_.Pick({1, 3})), either);
    }
  }

  Twin &net_;
  Random &random_;
  std::vector<Place> places_ = {kFine, kFine};  // Of each value.
  std::set<Value> read_;
};

}  // namespace

Twin RandomNetwork(const vlx_context *context, Random &random) {
  Twin twin(context, VLX_LAYOUT_MINKOWSKI);
  NetworkDrawer(twin, random).Draw();
  return twin;
}

Twin Sample::Make(const vlx_context *context) const {
  Twin twin(context, layout);
  build(twin);
  return twin;
}

const std::vector<Sample> &Samples() {
  static const std::vector<Sample> samples = {
      {"UNet", VLX_LAYOUT_MINKOWSKI, UNet},
      {"Forks", VLX_LAYOUT_MINKOWSKI, Forks},
      {"Activations", VLX_LAYOUT_MINKOWSKI, Activations},
      {"NormsAndGroups", VLX_LAYOUT_MINKOWSKI, NormsAndGroups},
      {"Pools", VLX_LAYOUT_MINKOWSKI, Pools},
      {"Generative", VLX_LAYOUT_MINKOWSKI, Generative},
      {"PointsAndVoxels", VLX_LAYOUT_MINKOWSKI, PointsAndVoxels},
      {"Spconv", VLX_LAYOUT_SPCONV2, Spconv},
      {"Dense", VLX_LAYOUT_SPCONV2, Dense}};
  return samples;
}

std::string SampleName(const testing::TestParamInfo<Sample> &info) { return info.param.name; }

Scans SampleScans(uint64_t seed, int32_t points) {
  Random random(seed);
  Scans scans;
  const float reach = std::cbrt(points / 50.0F);
  for (const int32_t count : {points, 0, points / 3, points / 2}) {
    Floats scan = random.Floats(size_t{4} * count, -reach, reach);
    for (size_t i = 1; i < scan.size(); i += 44) scan[i] = random.Pick({NAN, INFINITY, 4.5F});
    scans.push_back(scan);
  }
  return scans;
}

std::vector<Points> AsPoints(const Scans &scans) {
  std::vector<Points> points(scans.size());
  for (size_t i = 0; i < scans.size(); i++) points[i] = FloatPoints(scans[i], 4);
  return points;
}

void ExpectRendering(const Result &actual, const Rendering &expected) {
  ASSERT_EQ(actual.outputs.size(), expected.outputs.size());
  for (size_t i = 0; i < actual.outputs.size(); i++) {
    const Output &output = actual.outputs[i];
    EXPECT_LT(RelativeError(output.features, InRowsOf(output, expected.outputs[i])), 1e-5)
        << output.name;
    EXPECT_EQ(actual.raw.outputs[i].per_point, expected.outputs[i].tensor_stride.empty());
  }
}

}  // namespace vlxtest
