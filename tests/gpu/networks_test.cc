// Shipped networks with their weights on real scans: the GPU against the CPU, in one process.
#include <cmath>

#include "tests/detectors/network.h"
#include "tests/net/networks.h"

namespace vlxtest {
namespace {

// The first frame learns the sizes, and the fourth replays the graph that the third recorded.
constexpr int kFramesToReplay = 4;

struct Backbone {
  const char *name;
  const char *scan;
  int32_t fields;
  float x, y, reach;  // The square that the emulation takes.

  Floats Load() const {
    const Floats whole = LoadScan(scan);
    Floats kept;
    for (const float *point = whole.data(); point < whole.data() + whole.size(); point += fields) {
      const bool inside = std::abs(point[0] - x) < reach && std::abs(point[1] - y) < reach;
      if (inside || !Emulated()) kept.insert(kept.end(), point, point + fields);
    }
    return kept;
  }
};

std::ostream &operator<<(std::ostream &out, const Backbone &backbone) {
  return out << backbone.name;
}

const Backbone kBackbones[] = {
    {"second_backbone", "kitti_000001.bin", 4, 8, 1, 1.2F},
    {"centerpoint_backbone", "nuscenes_10sweeps.bin", 5, 5, 5, 0.6F},
    {"minkunet_slim", "scannet.bin", 6, 2, 5, 0.4F},
};

class SameAsCpu : public testing::TestWithParam<Backbone> {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_SHARED();
    const Floats values = GetParam().Load();
    scan_ = FloatPoints(values, GetParam().fields);
    const Context cpu = MakeCpuContext();
    const Model model = LoadWithSharedWeights(cpu, GetParam().name);
    const Runner runner = MakeRunner(model);
    vlx_result raw;
    ASSERT_OK(vlx_runner_run(runner, vlx_points_f32(values.data(), scan_.count, GetParam().fields),
                             &raw));
    ASSERT_GT(raw.voxels, 100);
    expected_ = ReadResult(raw);
  }

  Points scan_;
  Result expected_;
};

INSTANTIATE_TEST_SUITE_P(, SameAsCpu, testing::ValuesIn(kBackbones),
                         testing::PrintToStringParamName());

TEST_P(SameAsCpu, InEveryBitFromTheFirstFrameToAReplay) {
  const Context context = MakeContext();
  const Model model = LoadWithSharedWeights(context, GetParam().name);
  const Runner runner = MakeRunner(model);
  for (int frame = 0; frame < kFramesToReplay; frame++) {
    ASSERT_SAME(RunScan(runner, scan_), expected_) << "frame " << frame;
  }
}

TEST_P(SameAsCpu, WithinRoundingInEachPrecisionAndAlgorithm) {
  // Ten roundings of the format; for float32, the goldens' bound.
  const std::pair<vlx_precision, double> bounds[] = {{VLX_PRECISION_F32, 1e-4},
                                                     {VLX_PRECISION_TF32, 10 * 0x1p-11},
                                                     {VLX_PRECISION_F16, 10 * 0x1p-11},
                                                     {VLX_PRECISION_BF16, 10 * 0x1p-8}};
  const Output &expected = expected_.outputs.at(0);
  for (const auto &[precision, bound] : bounds) {
    for (const vlx_conv_algorithm algorithm : {VLX_CONV_FUSED, VLX_CONV_GEMM}) {
      SCOPED_TRACE(testing::Message() << "precision " << precision << ", algorithm " << algorithm);
      vlx_context_options options = {};
      options.precision = precision;
      options.algorithm = algorithm;
      const Context context = MakeContext(options);
      const Model model = LoadWithSharedWeights(context, GetParam().name);
      const Runner runner = MakeRunner(model);
      for (int frame = 0; frame < Scaled(kFramesToReplay, 1); frame++) {
        const Output found = RunScan(runner, scan_).outputs.at(0);
        ASSERT_SAME(found.coords.values, expected.coords.values);
        EXPECT_LT(RelativeError(found.features, expected.features), bound);
      }
    }
  }
}

// The emulation takes a square around two of the scan's eight cars.
Network LoadSecondLite(const vlx_context *context) {
  std::string text = Edit(Description("second_lite"), "0.01}\n  ]",
                          R"(0.01, "as": "kept"}], "outputs": {"a": "kept", "logits": "logits"})");
  if (Emulated()) {
    text = Edit(text, "[0, -32, -3, 52.8, 32, 1]", "[4, -2.8, -3, 16.8, 3.6, 1]");
    text = Edit(text, "[41, 1280, 1056]", "[41, 128, 256]");
  }
  const std::string weights = SharedPath("models/second_lite.safetensors");
  return {LoadDescription(context, text), vlx_weights{weights.c_str()}};
}

TEST(DetectorSameAsCpu, InEveryBitOfSecondLitesBoxesAndLogits) {
  SKIP_WITHOUT_SHARED();
  const Floats scan = LoadScan("kitti_000008_fov.bin");
  const Outputs expected = LoadSecondLite(MakeCpuContext()).Run({scan});
  ASSERT_EQ(expected.boxes.size(), static_cast<size_t>(Scaled(8, 2)));
  const Context context = MakeContext();
  const Network network = LoadSecondLite(context);
  for (int frame = 0; frame < kFramesToReplay; frame++) {
    const Outputs found = network.Run({scan});
    ASSERT_TRUE(SameBoxes(found.boxes, expected.boxes)) << "frame " << frame;
    ASSERT_TRUE(SameTensor(found.tensors.at("logits"), expected.tensors.at("logits")));
  }
}

}  // namespace
}  // namespace vlxtest
