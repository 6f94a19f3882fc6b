// The layers beyond convolution, in the builder and in JSON.
#include <cmath>
#include <cstring>

#include "tests/training/samples.h"

namespace vlxtest {
namespace {

// The rows of one scan, as if it were the only one.
Result OfScan(Result result, int32_t scan) {
  for (Output &output : result.outputs) {
    Ints rows;
    for (int32_t row = 0; row < output.coords.rows(); row++) {
      if (output.coords.row(row)[0] == scan) rows.push_back(row);
    }
    output.features = Gather(output.features, output.channels, rows);
    output.coords = Gather(output.coords, rows);
    for (size_t i = 0; i < rows.size(); i++) output.coords.values[i * output.coords.width()] = 0;
  }
  return result;
}

class EveryLayer : public testing::TestWithParam<Sample> {
 protected:
  const Context context = MakeContext();
  Twin twin = GetParam().Make(context);
  const Model model = MakeModel(twin.builder(), twin.checkpoint.InMemory());
  const Runner runner = MakeRunner(model);
};

TEST_P(EveryLayer, MatchesTheRenderingFrameAfterFrame) {
  for (const int32_t points : {90, 0, Scaled(2000, 200), 3, 1, 90}) {
    SCOPED_TRACE(std::to_string(points) + " points");
    const Scans scans = SampleScans(points, points);
    ExpectRendering(RunBatch(runner, AsPoints(scans)), twin.Render(scans, twin.Weights(), false));
  }
}

TEST_P(EveryLayer, GivesTheBuildersBitsFromJsonAndOnTheCpu) {
  const std::vector<Points> scans = AsPoints(SampleScans(1));
  const Result expected = RunBatch(runner, scans);
  const Model loaded = MakeModel(LoadText(context, twin.Json()), twin.checkpoint.InFile());
  EXPECT_SAME(RunBatch(MakeRunner(loaded), scans), expected);

  const Context cpu = MakeCpuContext();
  const Model on_cpu = MakeModel(GetParam().Make(cpu).builder(), twin.checkpoint.InMemory());
  const vlx_points first =
      vlx_points_f32(reinterpret_cast<const float *>(scans[0].bytes.data()), scans[0].count, 4);
  const Runner cpu_runner = MakeRunner(on_cpu);
  vlx_result result;
  ASSERT_OK(vlx_runner_run(cpu_runner, first, &result));
  EXPECT_SAME(ReadResult(result), OfScan(expected, 0));
}

TEST_P(EveryLayer, GivesAScanInABatchTheBitsThatItHasAlone) {
  const std::vector<Points> scans = AsPoints(SampleScans(2, Scaled(3000, 700)));
  const Result batch = RunBatch(runner, scans);
  for (int32_t i = 0; i < 4; i++)
    EXPECT_SAME(OfScan(batch, i), RunScan(runner, scans[i])) << "scan " << i;
}

TEST_P(EveryLayer, NamesATensorThatIsMissingOrMisshapen) {
  for (const auto &[name, tensor] : twin.checkpoint.tensors) {
    Checkpoint spoiled;
    spoiled.tensors = twin.checkpoint.tensors;
    spoiled.tensors[name].shape.push_back(2);
    spoiled.tensors[name].values.resize(2 * tensor.values.size());
    EXPECT_FAILS(STATUS_OF(MakeModel(twin.builder(), spoiled.InMemory())), VLX_ERROR_FORMAT, name,
                 "shape");
    spoiled.tensors.erase(name);
    EXPECT_FAILS(STATUS_OF(MakeModel(twin.builder(), spoiled.InMemory())), VLX_ERROR_NOT_FOUND,
                 name);
  }
}

TEST_P(EveryLayer, RunsAgainAfterItsArenaWasTooSmall) {
  const std::vector<Points> large = AsPoints(SampleScans(1, 300));
  const std::vector<Points> small = AsPoints(SampleScans(1, 10));
  const Result expected = RunBatch(runner, small);
  const size_t least = vlx_runner_memory(runner).high_water_bytes;
  RunBatch(runner, large);
  const size_t enough = vlx_runner_memory(runner).high_water_bytes;
  for (size_t bytes = least; bytes < enough; bytes += 1 + enough / Scaled(30, 2)) {
    const Runner fixed = MakeRunner(model, {bytes, true});
    EXPECT_FAILS(STATUS_OF(RunBatch(fixed, large)), VLX_ERROR_CAPACITY, "arena|capacity|reserve");
    EXPECT_SAME(RunBatch(fixed, small), expected);
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryLayer, testing::ValuesIn(Samples()), SampleName);

TEST(RandomNetwork, MatchesItsRendering) {
  const Context context = MakeContext();
  const Scans scans = SampleScans(1, 40);
  ForEachSeed(Scaled(400, 12), [&](Random &random) {
    Twin twin = RandomNetwork(context, random);
    SCOPED_TRACE(twin.Json());
    const Model model = MakeModel(twin.builder(), twin.checkpoint.InMemory());
    const Runner runner = MakeRunner(model);
    ExpectRendering(RunBatch(runner, AsPoints(scans)), twin.Render(scans, twin.Weights(), false));
  });
}

TEST(DenseTensor, ItsEmptyCellsTakeFunctionsThatMoveZero) {
  const Context context = MakeContext();
  Twin twin(context, VLX_LAYOUT_SPCONV2);
  const Twin::Value dense =
      twin.ToDense(twin.Conv(Twin::kInput, "down", 2, Region(VLX_RULE_SPCONV, {2}, {2})));
  twin.Emit("sigmoid", twin.Activate(dense, VLX_SIGMOID));
  twin.Emit("softmax", twin.Activate(twin.Slice(dense, 1, 2), VLX_SOFTMAX));
  twin.Emit("norm", twin.Norm(dense, VLX_NORM_LAYER, "layer"));
  const Scans scans = SampleScans(1, 10);
  const Model model = MakeModel(twin.builder(), twin.checkpoint.InMemory());
  const Runner runner = MakeRunner(model);
  ExpectRendering(RunBatch(runner, AsPoints(scans)), twin.Render(scans, twin.Weights(), false));
}

// Each voxel holds the sum of its points' intensities. Cells are 1 wide, and fill [0, 4) in x.
Builder SummingVoxels(const vlx_context *context, int32_t max_points, int32_t max_voxels) {
  Builder builder = MakeBuilder(context, VLX_LAYOUT_SPCONV2);
  vlx_input input = {{"x", "y", "z", "intensity"},
                     Grid({1, 1, 1}, {0, 0, 0, 4, 1, 1}, max_points, max_voxels),
                     {"intensity"}};
  input.voxelizer.reduction = VLX_REDUCE_SUM;
  vlx_builder_output(builder, "sums", vlx_layer_input(builder, &input));
  return builder;
}

TEST(PerPoint, PointsPastALimitKeepTheirRows) {
  const Context context = MakeContext();
  const Builder builder = SummingVoxels(context, 2, 2);
  vlx_builder_per_point(builder, VLX_SAMPLE_CELL);
  const Floats points = {3.5F, 0, 0, 1, 9, 0,  0, 2, 0, 0,  0, 4,   3, 0,
                         0,    8, 2, 0, 0, 16, 3, 0, 0, 32, 0, NAN, 0, 64};
  const Result result = RunScan(MakeModel(builder), FloatPoints(points, 4));
  EXPECT_EQ(result.outputs.at(0).name, "sums");
  EXPECT_SAME(result.outputs.at(0).features, {9, 0, 4, 9, 0, 9, 0});
  EXPECT_SAME(result.outputs.at(0).coords.values, {0, 0, 0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6});
  EXPECT_EQ(result.raw.dropped_points, 2);
  EXPECT_EQ(result.raw.skipped_points, 1);
}

TEST(PerPoint, FieldsOfAnyTypeAndAnOriginGiveTheBitsOfFloat32) {
  Random random(3);
  Floats plain;
  Points packed = {{},
                   200,
                   21,
                   4,
                   {{1, VLX_F64}, {9, VLX_F64}, {17, VLX_I16}, {20, VLX_U8}},
                   {6210000, -500000, 100}};
  packed.bytes.resize(packed.count * packed.stride);
  for (size_t at = 0; at < packed.bytes.size(); at += packed.stride) {
    for (int axis = 0; axis < 2; axis++) {
      plain.push_back(random.Int(-300, 300) / 64.0F);
      const double far = plain.back() + packed.origin[axis];
      std::memcpy(&packed.bytes[at + packed.fields[axis].offset], &far, sizeof far);
    }
    const auto z = static_cast<int16_t>(random.Int(99, 101));
    std::memcpy(&packed.bytes[at + 17], &z, sizeof z);
    packed.bytes[at + 20] = random.Int(0, 255);
    plain.insert(plain.end(), {z - 100.0F, static_cast<float>(packed.bytes[at + 20])});
  }
  const Context context = MakeContext();
  for (const vlx_layout layout : {VLX_LAYOUT_MINKOWSKI, VLX_LAYOUT_SPCONV2}) {
    Twin twin(context, layout);
    twin.Emit("own", twin.PointFeatures());
    twin.Emit("around", twin.ToPoints(Twin::kInput, VLX_SAMPLE_LINEAR));
    const Model model = MakeModel(twin.builder());
    const Runner runner = MakeRunner(model);
    const Result mixed = RunBatch(runner, {packed, FloatPoints(plain, 4)});
    ExpectRendering(mixed, twin.Render({plain, plain}, {}, false));
    EXPECT_SAME(OfScan(mixed, 0), OfScan(mixed, 1));
    EXPECT_REFUSED((RunVoxels(runner, {3, {0, 0, 0, 0}}, Floats(4), 4)), "point");
  }
}

TEST(PerPoint, LeavesOutputsThatAreNotOnTheVoxels) {
  const Context context = MakeContext();
  Twin twin(context, VLX_LAYOUT_MINKOWSKI);
  const Twin::Value coarse =
      twin.Pool(Twin::kInput, VLX_REDUCE_MEAN, Region(VLX_RULE_MINKOWSKI, {2}, {2}));
  twin.Emit("coarse", coarse);
  twin.Emit("global", twin.GlobalPool(coarse, VLX_REDUCE_MAX));
  vlx_builder_per_point(twin.builder(), VLX_SAMPLE_LINEAR);
  twin.Emit("expected", twin.ToPoints(coarse, VLX_SAMPLE_LINEAR));
  const Result result = RunScan(MakeModel(twin.builder()), AsPoints(SampleScans(1))[0]);
  EXPECT_SAME(result.outputs.at(0).features, result.outputs.at(2).features);
  EXPECT_EQ(result.outputs.at(1).coords.rows(), 1);

  const Builder detector = LoadShipped(context, "second_lite");
  vlx_builder_per_point(detector, VLX_SAMPLE_CELL);
  EXPECT_REFUSED(MakeModel(detector), "output");
}

std::string Describing(const std::string &layers) {
  return R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
             "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 1}, "layers": [)" +
         layers + "]}";
}

TEST(LayerMistake, IsNamedWithItsFile) {
  const Context context = MakeContext();
  const std::string down =
      R"({"op": "pool", "reduce": "max", "size": 2, "stride": 2, "as": "down"}, )";
  const std::string points = R"({"op": "points", "as": "points"}, )";
  const std::pair<std::string, const char *> mistakes[] = {
      {R"({"op": "conv", "name": "c", "channels": 6, "size": 3, "groups": 3})", "group"},
      {R"({"op": "conv", "name": "c", "channels": 6, "size": 3, "groups": 4})", "group"},
      {R"({"op": "linear", "name": "c", "channels": 0})", "channel"},
      {R"({"op": "instance_norm", "name": "n", "eps": -1})", "eps"},
      {R"({"op": "l2_norm", "eps": -1})", "eps"},
      {R"({"op": "gelu", "alpha": 1})", "alpha"},
      {R"({"op": "leaky_relu", "slope": 1e60})", "slope|alpha"},
      {R"({"op": "pool", "reduce": "first", "size": 2})", "first|reduc"},
      {R"({"op": "global_pool", "reduce": "median"})", "median|reduce"},
      {R"({"op": "slice", "first": 2, "channels": 3})", "channel"},
      {R"({"op": "slice", "first": -1, "channels": 1})", "first|-1"},
      {R"({"op": "slice", "first": 2147483647, "channels": 2})", "channel|first"},
      {R"({"op": "slice", "first": 0, "channels": 2}, {"op": "multiply", "with": "input"})",
       "channel"},
      {R"({"op": "prune", "scores": "input"})", "channel"},
      {R"({"op": "broadcast", "onto": "input"})", "global"},
      {R"({"op": "to_voxels", "onto": "input", "reduce": "sum"})", "points"},
      {R"({"op": "to_points", "sampling": "cubic"})", "cubic|sampling"},
      {down + R"({"op": "subtract", "with": "input"})", "stride"},
      {down +
           R"({"op": "slice", "first": 0, "channels": 1, "as": "s"}, {"op": "prune", "from": "input", "scores": "s"})",
       "coordinates"},
      {points + R"({"op": "conv", "name": "c", "channels": 1, "size": 3})", "points"},
      {points + R"({"op": "pool", "reduce": "max", "size": 2})", "points"},
      {points + R"({"op": "to_points"})", "points"},
      {points + R"({"op": "add", "with": "input"})", "points|coordinates"},
      {points + R"({"op": "concat", "with": "input"})", "points|coordinates"},
      {points + R"({"op": "to_voxels", "onto": "input", "sampling": "linear", "reduce": "max"})",
       "sum"}};
  for (const auto &[layers, text] : mistakes) {
    const std::string description = Describing(layers);
    EXPECT_FAILS(STATUS_OF(MakeModel(LoadText(context, description))), VLX_ERROR_FORMAT,
                 "description.json", text)
        << layers;
  }
}

TEST(ShippedModel, FcgfGivesEachVoxelAUnitDescriptor) {
  const Context context = MakeContext();
  const Model model = MakeModel(LoadShipped(context, "fcgf_resunet_bn2c"));
  EXPECT_EQ(vlx_model_describe(model)->parameters, 8764800);  // As in its PyTorch module's state.
  const Result result = RunScan(model, FloatPoints(Random(1).Floats(Scaled(900, 45), 0, 0.3F), 3));
  const Output &output = result.outputs.at(0);
  ASSERT_EQ(output.channels, 32);
  ASSERT_EQ(output.coords.rows(), result.raw.voxels);
  const reference::Matrix features = {reference::Widen(output.features), 32};
  EXPECT_LT(RelativeError(output.features, reference::L2Norm(features, 0).values), 1e-6);
}

TEST(ShippedModel, TheFourDimensionalOneLooksAcrossTimeAtTheSameCell) {
  const Context context = MakeContext();
  const Model model = MakeModel(LoadShipped(context, "minkunet_4d"));
  const auto first_row = [&](float x, float time) {
    const Floats points = {0, 0, 0, 0, 0.5F, x, 0, 0, time, 0.9F};
    const Output output = RunScan(model, FloatPoints(points, 5)).outputs.at(0);
    EXPECT_EQ(output.coords.dims, 4);
    return Gather(output.features, output.channels, {0});
  };
  const Floats alone = first_row(500, 0);
  EXPECT_FALSE(Same(first_row(0, 1), alone));
  EXPECT_FALSE(Same(first_row(0.15F, 0), alone));
  EXPECT_SAME(first_row(-0.05F, 1), alone);  // Beside it in space at every level, and in time.
}

}  // namespace
}  // namespace vlxtest
