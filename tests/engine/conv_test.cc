// Convolution against float64 mathematics, and against its promised chain of roundings.
#include <cmath>

#include "tests/engine/scenes.h"

namespace vlxtest {
namespace {

struct Problem {
  Scene scene;
  ExpectedStep step;
  Layer layer;
  Floats in;
  Floats residual;

  Floats Chain() const {
    return reference::ChainConv(layer, step.relation, step.in, step.out, in, residual);
  }
  Floats Run(const Frame &frame, const Placement &placement = {}) const {
    return Convolve(frame.context(), layer, Build(frame, scene).kernel_map, in, residual,
                    placement);
  }
};

Problem RandomProblem(Random &random, const Scene &scene, int32_t in_channels,
                      int32_t out_channels) {
  Problem problem = {scene, Expect(scene).value()};
  problem.layer =
      RandomLayer(random, scene.coords.dims, LastRegion(scene), in_channels, out_channels);
  problem.in = random.Floats(static_cast<size_t>(problem.step.in.rows()) * in_channels);
  if (random.OneIn(2)) {
    problem.residual = random.Floats(static_cast<size_t>(problem.step.out.rows()) * out_channels);
  }
  return problem;
}

Problem SurfaceProblem(Random &random, int32_t rows, const vlx_region &region, int32_t in_channels,
                       int32_t out_channels) {
  return RandomProblem(random, {Surface(random, rows), region}, in_channels, out_channels);
}

Placement RandomPlacement(Random &random) {
  const Ints gaps = RandomInts(random, 3, {0, 0, 1, 5, 16});
  return {gaps[0], gaps[1], gaps[2], random.OneIn(2)};
}

std::string Text(const Problem &problem) {
  const Layer &layer = problem.layer;
  return Text(problem.scene) + " channels=" + std::to_string(layer.in_channels) + "," +
         std::to_string(layer.out_channels) + " layout=" + std::to_string(layer.layout);
}

TEST(ConvProperty, MatchesTheDenseReferenceAndTheChain) {
  ForEachSeed(Scaled(500, 60), [](Random &random) {
    const int32_t dims = random.OneIn(4) ? random.Int(1, VLX_MAX_DIMS) : random.Int(2, 3);
    const int32_t rows = random.Int(0, random.Pick({4, 40, 120}));
    const Scene scene = RandomScene(random, dims, rows, Spread::kCompact, dims > 4 ? 4 : 32);
    const int32_t in_channels = random.Int(1, random.Pick({4, 20, 70}));
    const int32_t out_channels = random.Int(1, random.Pick({4, 20, 70}));
    const Problem problem = RandomProblem(random, scene, in_channels, out_channels);
    SCOPED_TRACE(Text(problem));

    const Placement placement = RandomPlacement(random);
    Floats out;
    ASSERT_OK(STATUS_OF(out = problem.Run(Frame(2), placement)));
    EXPECT_SAME(out, problem.Chain());
    const ExpectedStep &step = problem.step;
    std::vector<double> exact = reference::DenseConv(problem.layer, step.relation, step.in,
                                                     step.out, problem.in, problem.residual);
    // A lone output may cancel to almost nothing, while its error follows the operands, of size 1.
    out.push_back(1);
    exact.push_back(1);
    EXPECT_LT(RelativeError(out, exact), 1e-5);
  });
}

TEST(ConvProperty, LargeAndWideScenesMatchTheChain) {
  ForEachSeed(Scaled(14, 2), [](Random &random) {
    const int32_t dims = random.Pick({2, 3, 3, 5});
    const int32_t rows = random.Int(1000, random.Pick({5000, Scaled(60000, 5000)}));
    const Scene scene = RandomScene(random, dims, rows, Spread::kWide, rows < 5000 ? 27 : 4);
    if (!Expect(scene)) return;
    const Ints channels = RandomInts(random, 2, {1, 3, 8, 17});
    const Problem problem = RandomProblem(random, scene, channels[0], channels[1]);
    const Placement placement = RandomPlacement(random);
    EXPECT_SAME(problem.Run(Frame(3), placement), problem.Chain()) << Text(problem);
  });
}

// Every width of column block, and every remainder of one.
TEST(ConvProperty, EveryChannelCountMatchesTheChainOnEveryInstructionSet) {
  Random random(3);
  Ints counts = {192, 255, 256, 257, 384, 520};
  for (int32_t count = 1; count <= 132; count += Scaled(1, 7)) counts.push_back(count);
  for (const int32_t count : counts) {
    for (const Ints &channels : {Ints{count % 5 + 1, count}, Ints{count, count % 19 + 1}}) {
      const Problem problem = SurfaceProblem(
          random, random.Int(1, 40), Region(VLX_RULE_SUBMANIFOLD, {3}), channels[0], channels[1]);
      const Placement placement = RandomPlacement(random);
      const Floats expected = problem.Chain();
      for (const vlx_isa isa : SupportedIsas()) {
        ASSERT_SAME(problem.Run(Frame(1, isa), placement), expected)
            << vlx_isa_name(isa) << Text(problem);
      }
    }
  }
}

TEST(ConvProperty, WideLayersOverSeveralTilesMatchTheChain) {
  Random random(4);
  for (const Ints &sizes : {Ints{1300, 64, 64}, Ints{600, 96, 128}, Ints{300, 384, 136}}) {
    const Problem problem = SurfaceProblem(random, sizes[0] / Scaled(1, 12),
                                           Region(VLX_RULE_MINKOWSKI, {3}), sizes[1], sizes[2]);
    const Placement placement = RandomPlacement(random);
    EXPECT_SAME(problem.Run(Frame(2), placement), problem.Chain()) << Text(problem);
  }
}

TEST(ConvProperty, TheOrderOfTheRowsChangesNoBit) {
  ForEachSeed(Scaled(60, 8), [](Random &random) {
    const int32_t rows = random.Int(2, random.Pick({100, 1500}));
    const Scene scene = RandomScene(random, 3, rows, Spread::kCompact, 27);
    Problem problem = RandomProblem(random, scene, 5, 6);
    problem.residual.clear();
    const auto run_in_order = [&](const Ints &order) {
      Scene shuffled = scene;
      shuffled.coords = Gather(scene.coords, order);
      const Frame frame;
      const Step step = Build(frame, shuffled);
      const Floats in =
          Gather(problem.in, 5, reference::Find(problem.step.in, frame.ReadCoords(step.in)));
      return Gather(Convolve(frame.context(), problem.layer, step.kernel_map, in), 6,
                    AscendingOrder(frame.ReadCoords(step.out)));
    };
    EXPECT_SAME(run_in_order(random.Permutation(scene.coords.rows())),
                run_in_order(AscendingOrder(scene.coords)))
        << Text(problem);
  });
}

TEST(Conv, TheLayoutAndTheRulesTapNumbersChangeNoBit) {
  Random random(5);
  const Problem original = SurfaceProblem(random, 200, Region(VLX_RULE_MINKOWSKI, {3, 5, 1}), 6, 9);
  const Floats expected = original.Run(Frame());
  for (int layout = 0; layout <= VLX_LAYOUT_TORCH_TRANSPOSED; layout++) {
    Problem problem = original;
    problem.layer.layout = static_cast<vlx_layout>(layout);
    for (int32_t i = 0; i < 15 * 6 * 9; i++) {
      problem.layer.kernel[reference::WeightIndex(problem.layer, i / 54, i / 9 % 6, i % 9)] =
          original.layer.kernel[reference::WeightIndex(original.layer, i / 54, i / 9 % 6, i % 9)];
    }
    EXPECT_SAME(problem.Run(Frame()), expected) << Text(problem);
    problem.scene.region.rule = problem.layer.region.rule = VLX_RULE_SUBMANIFOLD;
    EXPECT_SAME(problem.Run(Frame()), expected) << Text(problem);
  }
}

TEST(Conv, AnAbsentTapIsSkippedAndNotMultipliedByZero) {
  const Layer layer = {1, Region(VLX_RULE_MINKOWSKI, {3}), 1, 1, {INFINITY, 2, NAN}};
  for (const vlx_isa isa : SupportedIsas()) {
    const Frame frame(1, isa);
    const SparseTensor in = {frame.Insert({1, {0, 0, 0, 5, 0, 6}}), {1, 1, 1}};
    EXPECT_SAME(Convolve(frame, layer, in).features, {2, NAN, INFINITY}) << vlx_isa_name(isa);
  }
}

TEST(Conv, SpecialValuesMatchTheChainOnEveryInstructionSet) {
  ForEachSeed(8, [](Random &random) {
    Problem problem = SurfaceProblem(random, 150, Region(VLX_RULE_MINKOWSKI, {2}, {2}), 2, 19);
    for (float &value : problem.in) {
      value = random.Pick({0.0F, -0.0F, 1e-40F, -1e-45F, 3e-38F});
      if (random.OneIn(30)) value = random.Pick({INFINITY, -INFINITY, NAN, 3e38F});
    }
    for (const vlx_isa isa : SupportedIsas()) {
      EXPECT_SAME(problem.Run(Frame(1, isa)), problem.Chain()) << vlx_isa_name(isa);
    }
  });
}

TEST(Conv, KeepsNothingOfItsOptions) {
  const Frame frame;
  Ints offsets = {0, 1};
  vlx_region region = {};
  region.shape = VLX_REGION_CUSTOM;
  region.offset_count = 2;
  region.offsets = offsets.data();
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1}});
  const vlx_kernel_map *kernel_map = frame.KernelMap(key, key, region);
  Layer layer = {1, region, 1, 1, {1, 10}, VLX_LAYOUT_MINKOWSKI, {100}};
  const Conv conv = MakeConv(frame.context(), layer);
  offsets[1] = 7;
  layer.kernel[0] = layer.bias[0] = NAN;

  const DeviceArray<float> in(Floats{2, 3});
  const DeviceArray<float> out(2);
  const vlx_matrix in_view = {in.data(), 2, 1};
  const vlx_matrix out_view = {out.data(), 2, 1};
  ASSERT_OK(vlx_conv_run(conv, kernel_map, &in_view, nullptr, &out_view));
  EXPECT_SAME(out.Read(), {132, 103});
}

// These hold every machine to the same bits, even if its fmaf or its compiler were at fault.
TEST(Conv, GivesTheRecordedBits) {
  const struct {
    vlx_region region;
    int32_t in_channels;
    int32_t out_channels;
    uint64_t hash;
  } cases[] = {{Region(VLX_RULE_SUBMANIFOLD, {3}), 16, 32, 0x951e286cc8dd8985},
               {Region(VLX_RULE_MINKOWSKI, {5}), 3, 19, 0xb2f1a999f57faaa6},
               {Region(VLX_RULE_SPCONV, {3}, {2}, {1}), 33, 64, 0x4bf348cf576e19f7},
               {Transposed(Region(VLX_RULE_SPCONV, {2}, {2})), 24, 7, 0x28cb03b3c1985400}};
  Random random(6);
  for (const auto &[region, in_channels, out_channels, hash] : cases) {
    const Problem problem = SurfaceProblem(random, 400, region, in_channels, out_channels);
    EXPECT_EQ(Hash(problem.Chain()), hash) << Text(problem);
    EXPECT_EQ(Hash(problem.Run(Frame())), hash) << Text(problem);
  }
}

}  // namespace
}  // namespace vlxtest
