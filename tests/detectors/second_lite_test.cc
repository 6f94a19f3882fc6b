// The trained detector on real scans.
#include <cmath>

#include "tests/detectors/network.h"
#include "tests/support/golden.h"

namespace vlxtest {
namespace {

constexpr int32_t kCar = 0;
constexpr int32_t kPedestrian = 2;

class SecondLite : public testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED(); }

  // Its outputs are the boxes and the class logits.
  Network Load(const vlx_runner_options &options = {}) const {
    const std::string text =
        Edit(Description("second_lite"), R"("threshold": 0.01}
  ])",
             R"("threshold": 0.01, "as": "kept"}], "outputs": {"a": "kept", "logits": "logits"})");
    const std::string weights = SharedPath("models/second_lite.safetensors");
    return {LoadDescription(context_, text), vlx_weights{weights.c_str()}, options};
  }

  Boxes ExpectGolden(const std::string &scan) const {
    const Golden golden("networks/second_lite." + scan);
    const Outputs result = Load().Run({LoadScan(scan + ".bin")});
    Floats logits;
    for (const auto &[cell, row] : result.tensors.at("logits").rows) {
      if (cell[1] % 8 == 0 && cell[2] % 8 == 0) logits.insert(logits.end(), row.begin(), row.end());
    }
    EXPECT_LT(RelativeError(logits, golden.ReadFloats("class_logits_every_8th_cell")), 1e-4);

    const Floats values = golden.ReadFloats("boxes");
    const Floats scores = golden.ReadFloats("scores");
    const Ints labels = golden.ReadInts("labels");
    Boxes expected;
    for (size_t i = 0; i < scores.size(); i++) {
      expected.push_back({0, scores[i], labels[i], Floats(&values[7 * i], &values[7 * i] + 7)});
    }
    EXPECT_TRUE(SameBoxes(result.boxes, expected, 1e-5));
    return result.boxes;
  }

  Context context_ = MakeContext();
};

TEST_F(SecondLite, FindsTheEightCarsOfScan8) {
  const Boxes boxes = ExpectGolden("kitti_000008_fov");
  EXPECT_EQ(boxes.size(), 8U);
  for (const Box &box : boxes) EXPECT_EQ(box.label, kCar);
}

TEST_F(SecondLite, FindsTheLabelledPedestrianOfScan0) {
  int32_t matches = 0;
  for (const Box &box : ExpectGolden("kitti_000000")) {
    const double distance = std::hypot(box.values[0] - 8.7, box.values[1] + 1.8);
    matches += box.label == kPedestrian && distance < 0.2;
  }
  EXPECT_EQ(matches, 1);
}

TEST_F(SecondLite, FindsNothingInScan1) { EXPECT_TRUE(ExpectGolden("kitti_000001").empty()); }

TEST_F(SecondLite, EmptyAndAllNanScansGiveNoBoxes) {
  const Network network = Load();
  ASSERT_EQ(network.Run({LoadScan("kitti_000008_fov.bin")}).boxes.size(), 8U);
  const Outputs empty = network.Run({Floats()});
  const Outputs nan = network.Run({Floats(400, NAN)});
  EXPECT_TRUE(empty.boxes.empty());
  EXPECT_TRUE(nan.boxes.empty());
  EXPECT_EQ(nan.dropped_points, 100);
  EXPECT_TRUE(SameTensor(nan.tensors.at("logits"), empty.tensors.at("logits")));
}

TEST_F(SecondLite, ABatchGivesTheBitsOfItsScansAlone) {
  const Network network = Load();
  const std::vector<Floats> scans = {LoadScan("kitti_000008_fov.bin"), Floats(8, NAN),
                                     LoadScan("kitti_000000.bin"), Floats()};
  Boxes boxes;
  Floats logits;
  for (int32_t scan = 0; scan < 4; scan++) {
    const Outputs alone = network.Run({scans[scan]});
    for (const Box &box : alone.boxes) boxes.push_back({scan, box.score, box.label, box.values});
    const Floats more = alone.tensors.at("logits").Features();
    logits.insert(logits.end(), more.begin(), more.end());
  }
  const Outputs batch = network.Run(scans);
  EXPECT_TRUE(SameBoxes(batch.boxes, boxes));
  EXPECT_SAME(batch.tensors.at("logits").Features(), logits);
}

TEST_F(SecondLite, SkippingTheBackgroundSavesWorkAndChangesNoBit) {
  const Floats scan = LoadScan("kitti_000008_fov.bin");
  vlx_runner_options options = {};
  options.profile = true;
  const Outputs skipped = Load(options).Run({scan});
  options.compute_background = true;
  const Outputs computed = Load(options).Run({scan});
  EXPECT_TRUE(SameBoxes(skipped.boxes, computed.boxes));
  EXPECT_TRUE(SameTensor(skipped.tensors.at("logits"), computed.tensors.at("logits")));
  EXPECT_LT(2 * skipped.pairs, computed.pairs);
}

}  // namespace
}  // namespace vlxtest
