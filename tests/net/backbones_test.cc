// The shipped backbones.
#include "tests/net/networks.h"
#include "tests/support/golden.h"

namespace vlxtest {
namespace {

double Gigaflop(const vlx_result &result) {
  double operations = 0;
  for (int32_t i = 0; i < result.layer_count; i++) {
    const vlx_layer_profile &layer = result.layers[i];
    operations += 2.0 * static_cast<double>(layer.pairs) * layer.in_channels * layer.out_channels;
  }
  return operations / 1e9;
}

// Returns the work that the profile reports.
double CheckGolden(const std::string &network, const std::string &scan) {
  const Golden golden("networks/" + network + "." + scan);
  const Context context = MakeContext();
  const Model model = LoadWithSharedWeights(context, network);
  const Runner runner = MakeProfilingRunner(model);
  const Result result = RunScan(runner, FloatPoints(LoadScan(golden.Text("scan")),
                                                    static_cast<int32_t>(golden.Number("fields"))));
  const Output &output = result.outputs.at(0);
  const Ints order = AscendingOrder(output.coords);
  EXPECT_SAME(Gather(output.coords, order).values, golden.ReadInts("out_coords"));
  Ints sample;
  for (size_t i = 0; i < order.size(); i += 16) sample.push_back(order[i]);
  EXPECT_LT(RelativeError(Gather(output.features, output.channels, sample),
                          golden.ReadFloats("out_feats_every_16th_row")),
            1e-4);
  return Gigaflop(result.raw);
}

TEST(Backbone, SecondMatchesSpconv) {
  SKIP_WITHOUT_SHARED();
  EXPECT_NEAR(CheckGolden("second_backbone", "kitti_000001"), 21.8, 0.05);
}

TEST(Backbone, CenterPointMatchesSpconv) {
  SKIP_WITHOUT_SHARED();
  EXPECT_NEAR(CheckGolden("centerpoint_backbone", "nuscenes_10sweeps"), 88.1, 0.05);
}

TEST(Backbone, SlimMinkUNetMatchesMinkowskiEngine) {
  SKIP_WITHOUT_SHARED();
  CheckGolden("minkunet_slim", "scannet");
}

// It has no golden; but this count of operations, from MinkowskiEngine, depends on every layer.
TEST(Backbone, MinkUNet34CDoesMinkowskiEnginesWork) {
  SKIP_WITHOUT_SHARED();
  const Context context = MakeContext();
  const Model model = MakeModel(LoadShipped(context, "minkunet34c", 6));
  const Runner runner = MakeProfilingRunner(model);
  const Result result = RunScan(runner, FloatPoints(LoadScan("scannet.bin"), 6));
  EXPECT_NEAR(Gigaflop(result.raw), 66.7, 0.05);
  EXPECT_EQ(result.outputs.at(0).coords.rows(), 32538);
  EXPECT_EQ(result.outputs.at(0).channels, 20);
}

TEST(Backbone, EachGivesTheSameBitsOnAnyThreadsAndInstructionSet) {
  Random random(1);
  const Floats values = random.Floats(size_t{6} * Scaled(150, 30), 0, 0.5F);
  const Points scan = FloatPoints(values, 6);
  for (const char *name : {"second_backbone", "centerpoint_backbone", "minkunet_slim"}) {
    const auto run = [&](const Context &context) {
      return RunScan(MakeModel(LoadShipped(context, name)), scan);
    };
    const Result expected = run(MakeContext(1));
    EXPECT_GT(expected.outputs.at(0).coords.rows(), 0);
    for (const vlx_isa isa : SupportedIsas()) {
      EXPECT_SAME(run(MakeContext(3, isa)), expected) << name << " on " << vlx_isa_name(isa);
    }
  }
}

}  // namespace
}  // namespace vlxtest
