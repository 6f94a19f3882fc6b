// bfloat16 on the CPU, against the peers' float32 answers.
#include <cmath>

#include "tests/net/networks.h"
#include "tests/support/golden.h"

namespace vlxtest {
namespace {

Context MakeHalvesContext() {
  vlx_context_options options = {};
  options.precision = VLX_PRECISION_BF16;
  return MakeContext(options);
}

TEST(Bfloat16, BackbonesStayWithinTwoPercentOfTheirGoldens) {
  SKIP_WITHOUT_SHARED();
  for (const std::string name :
       {"second_backbone.kitti_000001", "centerpoint_backbone.nuscenes_10sweeps",
        "minkunet_slim.scannet"}) {
    const Golden golden("networks/" + name);
    const Context context = MakeHalvesContext();
    const Result result = RunScan(
        LoadWithSharedWeights(context, name.substr(0, name.find('.'))),
        FloatPoints(LoadScan(golden.Text("scan")), static_cast<int32_t>(golden.Number("fields"))));
    const Output &output = result.outputs.at(0);
    const Ints order = AscendingOrder(output.coords);
    Ints sample;
    for (size_t i = 0; i < order.size(); i += 16) sample.push_back(order[i]);
    const double error = RelativeError(Gather(output.features, output.channels, sample),
                                       golden.ReadFloats("out_feats_every_16th_row"));
    RecordProperty(name, std::to_string(error));
    EXPECT_LT(error, 2e-2) << name;
  }
}

TEST(Bfloat16, SecondLiteFindsTheSameObjects) {
  SKIP_WITHOUT_SHARED();
  const Context context = MakeHalvesContext();
  const Model model = LoadWithSharedWeights(context, "second_lite");
  const Runner runner = MakeRunner(model);
  for (const std::string scan : {"kitti_000000", "kitti_000001", "kitti_000008_fov"}) {
    const Golden golden("networks/second_lite." + scan);
    const Floats boxes = golden.ReadFloats("boxes");
    const Ints labels = golden.ReadInts("labels");
    const vlx_detections found =
        RunScan(runner, FloatPoints(LoadScan(scan + ".bin"), 4)).raw.detections;
    ASSERT_EQ(static_cast<size_t>(found.count), labels.size()) << scan;
    for (size_t i = 0; i < labels.size(); i++) {
      int32_t matches = 0;
      for (size_t k = 0; k < labels.size(); k++) {
        const double distance = std::hypot(found.boxes[7 * k] - boxes[7 * i],
                                           found.boxes[7 * k + 1] - boxes[7 * i + 1]);
        matches += found.labels[k] == labels[i] && distance < 0.2;
      }
      EXPECT_EQ(matches, 1) << scan << ", box " << i;
    }
  }
}

}  // namespace
}  // namespace vlxtest
