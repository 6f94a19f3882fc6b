#include "tests/tiling/random_network.h"

#include <string>

namespace vlxtest {
namespace {

constexpr int32_t kChannels = 3;

struct Grower {
  Random &random;
  vlx_builder *builder;
  int32_t dims;
  bool minkowski;
  std::vector<int32_t> offsets = {};
  int names = 0;

  std::string Name() { return "layer" + std::to_string(names++); }

  vlx_axes Each(std::initializer_list<int32_t> choices) {
    vlx_axes axes = {dims};
    for (int32_t axis = 0; axis < dims; axis++) axes.values[axis] = random.Pick(choices);
    return axes;
  }

  vlx_region Region(const vlx_axes &stride = {}) {
    vlx_region region = {minkowski ? VLX_RULE_MINKOWSKI : VLX_RULE_SPCONV};
    region.stride = stride;
    region.shape =
        random.Pick({VLX_REGION_CUBE, VLX_REGION_CUBE, VLX_REGION_CROSS, VLX_REGION_CUSTOM});
    region.size = region.shape == VLX_REGION_CROSS ? Each({3, 5}) : Each({1, 2, 2, 3});
    region.dilation = Each({1, 1, 1, 2});
    if (!minkowski || random.OneIn(4)) region.padding = Each({0, 1});
    if (region.shape != VLX_REGION_CUSTOM) return region;
    offsets.resize(size_t{2} * dims);
    for (int32_t &offset : offsets) offset = random.Int(-2, 1);
    offsets[dims] = offsets[0] + random.Int(1, 2);
    region.offset_count = 2;
    region.offsets = offsets.data();
    return region;
  }

  vlx_value Convolve(vlx_value in, const vlx_region &region, vlx_value onto = {}) {
    const std::string name = Name();
    const vlx_conv_layer layer = {name.c_str(), kChannels, region, true, 1, onto};
    return vlx_layer_conv(builder, in, &layer);
  }

  vlx_value ConvolveOrPool(vlx_value in, const vlx_region &region, vlx_value onto = {}) {
    if (!random.OneIn(3)) return Convolve(in, region, onto);
    const vlx_pool_layer layer = {random.Pick({VLX_REDUCE_SUM, VLX_REDUCE_MEAN, VLX_REDUCE_MAX}),
                                  region, onto};
    return vlx_layer_pool(builder, in, &layer);
  }

  vlx_value OnSameRows(vlx_value in) {
    vlx_region region = Region();
    if (!minkowski) region.rule = VLX_RULE_SUBMANIFOLD;
    return ConvolveOrPool(in, region);
  }

  vlx_value Expand(vlx_value in) {
    vlx_region region = Region();
    region.expand = true;
    return ConvolveOrPool(in, region);
  }

  vlx_sampling Sampling() { return random.Pick({VLX_SAMPLE_CELL, VLX_SAMPLE_LINEAR}); }

  vlx_value ThroughPoints(vlx_value in) {
    const vlx_value own = vlx_layer_points(builder);
    const vlx_value parts[] = {own, vlx_layer_to_points(builder, in, Sampling())};
    const vlx_value joined = vlx_layer_concat(builder, parts, 2);
    const vlx_value points = vlx_layer_linear(builder, joined, Name().c_str(), kChannels, true);
    return vlx_layer_to_voxels(builder, points, in, Sampling(), VLX_REDUCE_SUM);
  }

  vlx_value Block(vlx_value in) {
    switch (random.Int(0, 7)) {
      case 0: {
        const vlx_value branch = OnSameRows(in);
        const vlx_value normal = vlx_layer_batch_norm(builder, branch, Name().c_str(), 1e-5);
        return vlx_layer_activation(builder, vlx_layer_add(builder, normal, in), VLX_RELU);
      }
      case 1:
        return vlx_layer_prune(builder, in, vlx_layer_slice(builder, OnSameRows(in), 1, 1), -0.1F,
                               0);
      case 2:
        return vlx_layer_combine(builder, VLX_ADD, in, Expand(in));
      case 3:
        return ThroughPoints(in);
      case 4:
        return vlx_layer_elu(builder, vlx_layer_layer_norm(builder, in, Name().c_str(), 1e-5, true),
                             1);
      case 5:
        return vlx_layer_l2_norm(builder, in, 1e-6);
      default:
        return OnSameRows(in);
    }
  }

  void Output(vlx_value value) { vlx_builder_output(builder, Name().c_str(), value); }

  vlx_value Level(vlx_value in, int depth) {  // NOLINT(misc-no-recursion)
    const vlx_value fine = Block(in);
    if (depth == 0) return fine;
    vlx_axes stride = Each({1, 2, 2, 3});
    stride.values[0] = 2;
    const vlx_region down = Region(stride);
    const vlx_value coarse = ConvolveOrPool(fine, down);
    if (!minkowski && random.OneIn(3)) {
      vlx_region inverse = down;
      inverse.direction = VLX_INVERSE;
      return Convolve(coarse, inverse);
    }
    const vlx_value deep = Level(coarse, depth - 1);
    if (random.OneIn(3)) Output(deep);
    vlx_region up = Region(stride);
    up.direction = VLX_TRANSPOSED;
    up.expand = random.OneIn(3);
    const bool onto_fine = random.OneIn(2);
    const vlx_value back = ConvolveOrPool(deep, up, onto_fine ? fine : vlx_value{});
    return random.OneIn(2) ? vlx_layer_combine(builder, VLX_ADD, back, fine) : back;
  }
};

}  // namespace

void AddRandomNetwork(Random &random, vlx_builder *builder, vlx_value input, int32_t dims,
                      bool minkowski) {
  Grower grower = {random, builder, dims, minkowski};
  const vlx_value stem = vlx_layer_linear(builder, input, "stem", kChannels, true);
  const vlx_value last = grower.Block(grower.Level(stem, random.Int(0, 2)));
  grower.Output(last);
  if (random.OneIn(3)) grower.Output(grower.OnSameRows(stem));
  if (random.OneIn(3)) grower.Output(vlx_layer_to_points(builder, last, grower.Sampling()));
}

}  // namespace vlxtest
