// Tiles against one pass.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "tests/net/networks.h"
#include "tests/tiling/random_network.h"

namespace vlxtest {
namespace {

using Tiled = Handle<vlx_tiled_result, vlx_tiled_result_destroy>;

constexpr size_t kMiB = 1 << 20;

vlx_input InputOf(const vlx_voxelizer &voxelizer) {
  if (voxelizer.dims == 2) return {{"x", "y", "value"}, voxelizer};
  return {{"x", "y", "z", "value"}, voxelizer};
}

// Within 150 of 0 on two axes, and flat on a third. Half of the points lie in a hundredth of it.
Floats UnevenCloud(Random &random, int32_t dims, int32_t count) {
  Floats values;
  for (int32_t point = 0; point < count; point++) {
    const float radius = random.OneIn(2) ? 15 : 150;
    for (int32_t axis = 0; axis <= dims; axis++)
      values.push_back(axis < 2 ? random.Float(-radius, radius) : random.Float(-2, 2));
    if (random.OneIn(100)) values[values.size() - 2] = random.Pick({NAN, INFINITY});
    if (dims > 2 && point % 97 == 0) values.back() = NAN;  // A gap in a field.
  }
  return values;
}

Result RunOnePass(vlx_runner *runner, const vlx_points &scan) {
  vlx_result result;
  Check(vlx_runner_run(runner, scan, &result));
  return ReadResult(result);
}

Tiled RunTiled(const vlx_model *model, const vlx_points &scan, const vlx_tiling_options &options) {
  Tiled tiled;
  Check(vlx_run_tiled(model, scan, &options, tiled.out()));
  return tiled;
}

// What the last refusal asks for.
size_t BytesNeeded() {
  const char *at = std::strstr(vlx_last_error(), "needs about ");
  return at ? static_cast<size_t>(std::strtod(at + std::strlen("needs about "), nullptr) * kMiB)
            : 0;
}

void ExpectSame(const Tiled &tiled, const Result &whole) {
  const vlx_result &result = tiled.get()->result;
  EXPECT_TRUE(Same(ReadResult(result), whole));
  EXPECT_EQ(result.voxels, whole.raw.voxels);
  EXPECT_EQ(result.dropped_points, whole.raw.dropped_points);
  EXPECT_EQ(result.skipped_points, whole.raw.skipped_points);
}

Model RandomModel(Random &random, const vlx_context *context, int32_t dims) {
  const bool minkowski = random.OneIn(2);
  vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(dims, 0.7F);
  if (random.OneIn(2)) {
    voxelizer = dims == 2 ? Grid({0.7F, 0.9F}, {-140, -99, 99, 160})
                          : Grid({0.7F, 0.9F, 0.5F}, {-140, -99, -1.5F, 99, 160, 60});
  }
  voxelizer.reduction = random.Pick({VLX_REDUCE_MEAN, VLX_REDUCE_FIRST, VLX_REDUCE_MAX});
  voxelizer.max_points = random.Pick({VLX_NO_LIMIT, 2});
  const Builder builder =
      MakeBuilder(context, minkowski ? VLX_LAYOUT_MINKOWSKI : VLX_LAYOUT_SPCONV2);
  const vlx_input input = InputOf(voxelizer);
  AddRandomNetwork(random, builder, vlx_layer_input(builder, &input), dims, minkowski);
  return MakeModel(builder, RandomWeights(random.Bits()));
}

TEST(Tiles, GiveTheBitsAndRowOrderOfOnePass) {
  constexpr int kSeeds = 60;
  const Context context = MakeContext(1);
  int cut = 0;
  ForEachSeed(kSeeds, [&](Random &random) {
    const int32_t dims = random.Pick({2, 2, 3});
    const Model model = RandomModel(random, context, dims);
    const Floats values = UnevenCloud(random, dims, 12000);
    const vlx_points scan = vlx_points_f32(values.data(), 12000, dims + 1);
    const Runner runner = MakeRunner(model);
    const Result whole = RunOnePass(runner, scan);
    vlx_tiling_options options = {kMiB / 2 + vlx_runner_memory(runner).high_water_bytes / 4};
    Tiled tiled;
    while (vlx_run_tiled(model, scan, &options, tiled.out()) == VLX_ERROR_CAPACITY)
      options.memory_limit += options.memory_limit / 4;
    ASSERT_NE(tiled.get(), nullptr) << vlx_last_error();
    ExpectSame(tiled, whole);
    cut += tiled.get()->tiles >= 3;
  });
  EXPECT_GE(cut, kSeeds * 3 / 4);
}

// The rows of every output whose place is in [0, alignment), for the points in [first, last].
// The voxelizer is unbounded, with cells of 1.
std::vector<double> BlockOf(vlx_runner *runner, const vlx_reach &reach, const Floats &cloud,
                            const std::array<int64_t, 2> &first,
                            const std::array<int64_t, 2> &last) {
  Floats kept;
  for (auto point = cloud.begin(); point != cloud.end(); point += 3) {
    const auto holds = [&](int axis) {
      const auto cell = static_cast<int64_t>(std::floor(point[axis]));
      return cell >= first[axis] && cell <= last[axis];
    };
    if (holds(0) && holds(1)) kept.insert(kept.end(), point, point + 3);
  }
  const auto count = static_cast<int64_t>(kept.size() / 3);
  std::vector<double> block;
  for (const Output &output : RunOnePass(runner, vlx_points_f32(kept.data(), count, 3)).outputs) {
    for (size_t row = 0; row < output.features.size() / output.channels; row++) {
      bool inside = true;
      double places[2];
      for (int axis = 0; axis < 2; axis++) {
        places[axis] = output.coords.dims == 1
                           ? kept[3 * row + axis]
                           : 1.0 * output.coords.values[3 * row + 1 + axis] *
                                 output.tensor_stride[axis] / output.coord_step[axis];
        inside &= places[axis] >= 0 && places[axis] < static_cast<double>(reach.alignment[axis]);
      }
      if (!inside) continue;
      const float *features = &output.features[row * output.channels];
      block.insert(block.end(), places, places + 2);
      block.insert(block.end(), features, features + output.channels);
    }
  }
  return block;
}

// One point in one cell out of `sparsity`.
Floats Sheet(Random &random, const vlx_reach &reach, int32_t sparsity) {
  Floats cloud;
  for (int64_t x = -2 * reach.below[0] - 9; x < 2 * reach.above[0] + 19; x++) {
    for (int64_t y = -2 * reach.below[1] - 9; y < 2 * reach.above[1] + 19; y++) {
      if (!random.OneIn(sparsity)) continue;
      for (const int64_t cell : {x, y, int64_t{1}})
        cloud.push_back(static_cast<float>(cell) + random.Float(0.1F, 0.9F));
    }
  }
  return cloud;
}

// Checks that the reach suffices, and counts its sides that could not be one cell shorter.
int CountTightSides(Random &random, const vlx_model *model) {
  vlx_reach reach;
  Check(vlx_model_reach(model, &reach));
  const Runner runner = MakeRunner(model);
  const std::array first = {-reach.below[0], -reach.below[1]};
  const std::array last = {reach.alignment[0] - 1 + reach.above[0],
                           reach.alignment[1] - 1 + reach.above[1]};
  std::array<bool, 4> tight = {};
  for (const int32_t sparsity : {1, 2, 5, 12}) {
    const Floats cloud = Sheet(random, reach, sparsity);
    const auto whole = BlockOf(runner, reach, cloud, {-9999, -9999}, {9999, 9999});
    EXPECT_EQ(BlockOf(runner, reach, cloud, first, last), whole);
    for (int side = 0; side < 4; side++) {
      std::array ends = {first, last};
      ends[side / 2][side % 2] += side / 2 ? -1 : 1;
      tight[side] |= BlockOf(runner, reach, cloud, ends[0], ends[1]) != whole;
    }
  }
  return static_cast<int>(std::count(tight.begin(), tight.end(), true));
}

TEST(Reach, SufficesForRandomNetworks) {
  const Context context = MakeContext(1);
  ForEachSeed(200, [&](Random &random) {
    const bool minkowski = random.OneIn(2);
    const Builder builder =
        MakeBuilder(context, minkowski ? VLX_LAYOUT_MINKOWSKI : VLX_LAYOUT_SPCONV2);
    const vlx_input input = InputOf(vlx_voxelizer_unbounded(2, 1));
    AddRandomNetwork(random, builder, vlx_layer_input(builder, &input), 2, minkowski);
    CountTightSides(random, MakeModel(builder));
  });
}

Builder Describe(const vlx_context *context, const std::string &layers,
                 const std::string &layout = "minkowski", const std::string &input = "") {
  return LoadText(context, R"({"format": "voxlace-model", "version": 1, "layout": ")" + layout +
                               R"(", "input": {"fields": ["x", "y", "value"],
                               "voxel_size": [1, 1])" +
                               input + R"(}, "layers": [)" + layers + "]}");
}

const char *const kUNet = R"(
    {"op": "conv", "name": "stem", "channels": 8, "size": 3, "as": "skip"},
    {"op": "conv", "name": "down", "channels": 16, "size": 2, "stride": 2},
    {"op": "conv", "name": "deep", "channels": 16, "size": 3, "dilation": [1, 2]},
    {"op": "transposed_conv", "name": "up", "channels": 8, "size": 2, "stride": 2},
    {"op": "add", "with": "skip"})";

class Tiling : public testing::Test {
 protected:
  static constexpr int32_t kPoints = 60000;
  Random random_{1};
  TestAllocator allocator_;
  Context context_ = MakeContext(allocator_.options());
  Context plain_ = MakeContext(1);
  Floats values_ = UnevenCloud(random_, 2, kPoints);
  vlx_points scan_ = vlx_points_f32(values_.data(), kPoints, 3);
};

TEST_F(Tiling, OneCellLessOfOverlapWouldDiffer) {
  const Model unet = MakeModel(Describe(plain_, kUNet));
  vlx_reach reach;
  ASSERT_OK(vlx_model_reach(unet, &reach));
  EXPECT_EQ((std::array{reach.alignment[0], reach.below[0], reach.above[0], reach.below[1]}),
            (std::array<int64_t, 4>{2, 3, 3, 5}));
  EXPECT_EQ(CountTightSides(random_, unet), 4);
  const Model spconv = MakeModel(Describe(plain_, R"(
    {"op": "submanifold_conv", "name": "stem", "channels": 4, "size": 3},
    {"op": "conv", "name": "down", "channels": 4, "size": 3, "stride": 2, "padding": 1},
    {"op": "conv", "name": "even", "channels": 4, "size": 4, "stride": 3},
    {"op": "transposed_conv", "name": "up", "channels": 4, "size": 4, "stride": 3})",
                                          "spconv2"));
  EXPECT_EQ(CountTightSides(random_, spconv), 4);
}

TEST_F(Tiling, StaysWithinTheLimitAndTellsItsProgress) {
  const Result whole = RunOnePass(MakeRunner(MakeModel(Describe(plain_, kUNet))), scan_);
  const Model model = MakeModel(Describe(context_, kUNet));
  // Above the mark that loading left.
  const size_t held = allocator_.peak_bytes();
  std::vector<int64_t> steps;
  const auto note = [](void *user, int64_t done, int64_t total) {
    EXPECT_EQ(total, kPoints);
    static_cast<std::vector<int64_t> *>(user)->push_back(done);
  };
  const size_t limit = std::max(held, 3 * kMiB);
  const Tiled tiled = RunTiled(model, scan_, {limit, allocator_.live_bytes(), false, note, &steps});
  EXPECT_LE(allocator_.peak_bytes(), limit);
  ExpectSame(tiled, whole);
  EXPECT_GT(tiled.get()->tiles, 2);
  EXPECT_LT(tiled.get()->points_run, 2 * kPoints);
  ASSERT_EQ(steps.size(), tiled.get()->tiles);
  EXPECT_TRUE(std::is_sorted(steps.begin(), steps.end()));
  EXPECT_EQ(steps.back(), kPoints);
}

TEST_F(Tiling, QuantizesAgainstOneOrigin) {
  std::vector<double> far(values_.begin(), values_.end());
  for (size_t i = 0; i < far.size(); i++) far[i] += i % 3 < 2 ? 5e6 + 1e-7 : 0;
  far[0] += 2e9;  // A stray point, near the end of int32.
  const vlx_field fields[] = {{0, VLX_F64}, {8, VLX_F64}, {16, VLX_F64}};
  const vlx_points scan = {far.data(), kPoints, 24, 3, fields, {5e6, 5e6}};
  const Model model = MakeModel(Describe(plain_, kUNet));
  ExpectSame(RunTiled(model, scan, {3 * kMiB}), RunOnePass(MakeRunner(model), scan));
  far[0] += 2e9;
  EXPECT_FAILS(STATUS_OF(RunTiled(model, scan, {3 * kMiB})), VLX_ERROR_RANGE, "point 0", "origin");
  const vlx_points unmoved = {far.data(), kPoints, 24, 3, fields};
  EXPECT_FAILS(STATUS_OF(RunTiled(model, unmoved, {3 * kMiB})), VLX_ERROR_RANGE, "axis 0",
               "origin");
}

TEST_F(Tiling, TakesCloudsWithoutVoxelsOrWithOne) {
  const Builder builder = Describe(plain_, kUNet);
  vlx_builder_per_point(builder, VLX_SAMPLE_CELL);
  const Model model = MakeModel(builder);
  for (const Floats &values : {Floats{}, Floats(30, NAN), Floats(9000, -0.5F)}) {
    const vlx_points scan =
        vlx_points_f32(values.data(), static_cast<int64_t>(values.size() / 3), 3);
    ExpectSame(RunTiled(model, scan, {SIZE_MAX}), RunOnePass(MakeRunner(model), scan));
  }
}

TEST_F(Tiling, LabelsAreTheHighestChannels) {
  for (const bool local : {true, false}) {
    const std::string last = local ? "" : R"(, {"op": "instance_norm", "name": "norm"})";
    const Builder builder = Describe(plain_, kUNet + last);
    vlx_builder_per_point(builder, VLX_SAMPLE_CELL);
    const Model model = MakeModel(builder);
    const Floats features = RunOnePass(MakeRunner(model), scan_).outputs[0].features;
    Ints expected(kPoints, -1);
    for (size_t point = 0; point < kPoints; point++) {
      const float *row = &features[8 * point];
      if (std::isfinite(values_[3 * point + 1]))
        expected[point] = static_cast<int32_t>(std::max_element(row, row + 8) - row);
    }
    const Tiled tiled = RunTiled(model, scan_, {(local ? 3 : 99) * kMiB, 0, true});
    EXPECT_EQ(tiled.get()->result.outputs[0].features, nullptr);
    EXPECT_SAME(Ints(tiled.get()->labels[0], tiled.get()->labels[0] + kPoints), expected);
    if (local) {
      EXPECT_FAILS(STATUS_OF(RunTiled(model, scan_, {2 * kMiB})), VLX_ERROR_CAPACITY, "results");
    }
  }
}

TEST_F(Tiling, RefusalsGiveTheReasonAndAMemoryThatSuffices) {
  const std::string unet = kUNet;
  const struct {
    std::string layers;
    std::string input;
    const char *reason;
  } cases[] = {
      {unet + R"(, {"op": "conv", "name": "wide", "channels": 1, "size": 3, "dilation": 60})", "",
       "overlap by 65 cells"},
      {unet + R"(, {"op": "instance_norm", "name": "norm"})", "", "\"norm\": it is not local"},
      {unet + R"(, {"op": "global_pool", "reduce": "max"})", "", "global_pool"},
      {unet, R"(, "max_voxels": 20000)", "max_voxels"},
  };
  for (const auto &each : cases) {
    SCOPED_TRACE(each.reason);
    const Model model = MakeModel(Describe(plain_, each.layers, "minkowski", each.input));
    EXPECT_FAILS(STATUS_OF(RunTiled(model, scan_, {3 * kMiB})), VLX_ERROR_CAPACITY, each.reason,
                 "needs about", "the limit is 3.0 MiB");
    const size_t needed = BytesNeeded();
    ExpectSame(RunTiled(model, scan_, {needed}), RunOnePass(MakeRunner(model), scan_));
    EXPECT_EQ(STATUS_OF(RunTiled(model, scan_, {needed / 3})), VLX_ERROR_CAPACITY);
  }
  const Model model = MakeModel(Describe(plain_, kUNet));
  EXPECT_FAILS(STATUS_OF(RunTiled(model, scan_, {kMiB / 4})), VLX_ERROR_CAPACITY, "index");
  EXPECT_FAILS(STATUS_OF(RunTiled(model, scan_, {kMiB, kMiB})), VLX_ERROR_CAPACITY, "the points");
  EXPECT_FAILS(STATUS_OF(RunTiled(model, scan_, {})), VLX_ERROR_ARGUMENT, "limit");
}

TEST_F(Tiling, NamesTheFirstLayerThatIsNotLocal) {
  vlx_reach reach;
  EXPECT_FAILS(vlx_model_reach(MakeModel(LoadShipped(plain_, "second_lite")), &reach),
               VLX_ERROR_UNSUPPORTED, "to_dense");
  const Builder builder = MakeBuilder(plain_, VLX_LAYOUT_MINKOWSKI);
  const vlx_input input = LidarInput(1);
  const vlx_value in = vlx_layer_input(builder, &input);
  vlx_builder_output(builder, "best",
                     vlx_layer_prune(builder, in, vlx_layer_slice(builder, in, 0, 1), 0, 5));
  EXPECT_FAILS(vlx_model_reach(MakeModel(builder), &reach), VLX_ERROR_UNSUPPORTED, "prune");
}

TEST_F(Tiling, SurvivesEachFailedAllocation) {
  scan_.count = 9000;
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    const Context context = MakeContext(allocator.options());
    const char *const down =
        R"({"op": "conv", "name": "a", "channels": 2, "size": 2, "stride": 2})";
    EXPECT_GT(RunTiled(MakeModel(Describe(context, down)), scan_, {kMiB}).get()->tiles, 1);
  });
  EXPECT_GT(failures, 10);
}

}  // namespace
}  // namespace vlxtest
