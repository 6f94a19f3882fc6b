#include <sys/stat.h>
#include <unistd.h>

#include <cmath>

#include "tests/cli/program.h"

namespace vlxtest {
namespace {

using RunTest = ProgramTest;

constexpr uint32_t kFirstColour = 0xffb23e;
constexpr uint32_t kSecondColour = 0x45e08a;
constexpr uint32_t kNoOutputColour = 0x3b4352;

TEST_F(RunTest, WritesCoordsAndFeatures) {
  ASSERT_EQ(Run(tiny_ + "scan.bin -o out.safetensors"), 0) << err_;
  EXPECT_EQ(err_, "");
  EXPECT_TRUE(Holds(out_, "GFLOP/s"));
  EXPECT_TRUE(Holds(out_, "3 points of 5 fields in 3 voxels"));
  EXPECT_SAME(Read("out.safetensors", "coords"), Floats{0, 0, 0, 6, 0, 0, 3, 1});
  EXPECT_SAME(Read("out.safetensors", "features"), Floats{1, 5, 7, 2});
  const TensorFile file = Open("out.safetensors");
  EXPECT_EQ(vlx_tensor_file_find(file, "coords")->type, VLX_I32);
  EXPECT_EQ(vlx_tensor_file_find(file, "coords")->shape[1], 4);
  EXPECT_STREQ(vlx_tensor_file_metadata(file, "voxlace_result"), "1");
  EXPECT_STREQ(vlx_tensor_file_metadata(file, "random_weights"), "false");
  EXPECT_STREQ(vlx_tensor_file_metadata(file, "classes"), R"(["left", "right"])");
}

TEST_F(RunTest, NamesTheTensorsOfSeveralOutputs) {
  std::string model = ReadFile(Path("tiny.json"));
  model.replace(model.rfind("}]"), 2, R"(, "as": "s"}], "outputs": {"in": "input", "out": "s"})");
  WriteFile(Path("tiny.json"), model);
  ASSERT_EQ(Run(tiny_ + "scan.bin -o two"), 0) << err_;
  EXPECT_SAME(Read("two", "in.coords"), Floats{0, 0, 6, 2, 0, 1, 7, 3, 0, 0, 1, 13});
  EXPECT_SAME(Read("two", "out.features"), Floats{1, 5, 7, 2});
}

TEST_F(RunTest, GivesARowForEachPointInItsOrder) {
  WriteBin("four.bin",
           {13.5, 1.5, 0.5, 1, 5, 2.5, 6.5, 0.5, 3, 1, 99, 0, 0, 8, 8, 3.5, 7.5, 1.5, 4, 1});
  WriteBin("none.bin", {});
  ASSERT_EQ(Run(tiny_ + "four.bin none.bin --per-point -o out --png p.png"), 0) << err_;
  EXPECT_SAME(Read("out/four.safetensors", "features"), Floats{1, 5, 7, 2, 0, 0, 7, 2});
  EXPECT_SAME(Read("out/four.safetensors", "coords"), Floats{0, 0, 0, 1, 0, 2, 0, 3});
  EXPECT_SAME(Read("out/none.safetensors", "features"), Floats{});

  ASSERT_EQ(Run(tiny_ + "four.bin --png voxels.png"), 0) << err_;
  for (const uint32_t colour : {kFirstColour, kSecondColour}) {
    const Blot blot = FindColour("p.four.png", colour);
    EXPECT_GT(blot.pixels, 0);
    EXPECT_EQ(blot.x, FindColour("voxels.png", colour).x);
  }
}

TEST_F(RunTest, RefusesRowsForEachPointFromADetector) {
  WriteBin("cloud.bin", Floats(8, 1));
  EXPECT_TRUE(Refuses("run models/second_lite.json cloud.bin --random-weights --per-point -o out",
                      1, "each point"));
  EXPECT_FALSE(Exists("out"));
}

TEST_F(RunTest, ReportsRepeatsAsJson) {
  ASSERT_EQ(Run(tiny_ + "scan.bin --json --repeat 010 --threads 3 --isa portable"), 0) << err_;
  const Json report = Reports().at(0);
  EXPECT_EQ(Number(report, "repeat"), 10);
  EXPECT_EQ(Number(report, "threads"), 3);
  EXPECT_STREQ(json_string_value(At(report, "isa")), "portable");
  EXPECT_EQ(Number(report, "layers/1/rows"), 2);
  EXPECT_EQ(Number(report, "layers/1/pairs"), 3);
  EXPECT_DOUBLE_EQ(Number(report, "gflop"), 2 * 3 * 2 * 2 * 1e-9);
  EXPECT_LE(Number(report, "layers/1/ms"), Number(report, "best_ms"));
  EXPECT_LE(Number(report, "best_ms"), Number(report, "median_ms"));
}

TEST_F(RunTest, RandomWeightsAreDeclaredAndGiveOneFileEverywhere) {
  WriteBin("cloud.bin", Random(1).Floats(800, 0, 0.5));
  const std::string run = "run models/second_backbone.json cloud.bin --random-weights ";
  ASSERT_EQ(Run(run + "-o a --threads 1 --isa portable"), 0) << err_;
  EXPECT_TRUE(Holds(err_, "weights are random"));
  ASSERT_EQ(Run(run + "-o b --threads 3 --repeat 2 --json"), 0) << err_;
  EXPECT_TRUE(json_is_true(At(Reports().at(0), "random_weights")));
  EXPECT_FALSE(Read("a", "features").empty());
  EXPECT_TRUE(ReadFile(Path("a")) == ReadFile(Path("b")));
}

TEST_F(RunTest, TakesWeightsUnderAPrefix) {
  WriteTinyWeights("tiny.safetensors", "net.");
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin", 1, "sum.weight"));
  EXPECT_EQ(Run(tiny_ + "scan.bin --prefix net."), 0) << err_;
}

TEST_F(RunTest, TheModelOrAnOptionGivesTheFieldCount) {
  WriteBin("thirty.bin", Floats(30, 1));
  ASSERT_EQ(Run(tiny_ + "thirty.bin --json"), 0) << err_;
  EXPECT_EQ(Number(Reports().at(0), "points"), 6);
  ASSERT_EQ(Run(tiny_ + "thirty.bin --json --fields 6"), 0) << err_;
  EXPECT_EQ(Number(Reports().at(0), "points"), 5);
  EXPECT_TRUE(Refuses(tiny_ + "thirty.bin --fields 3", 1, "red"));
  EXPECT_TRUE(Refuses(tiny_ + "thirty.bin --fields 7", 1, "thirty.bin has 120 bytes"));
}

TEST_F(RunTest, ABinFileHasTheFieldsThatTheWeightsFit) {
  WriteFile(Path("lists.json"), R"({
    "format": "voxlace-model", "version": 1, "layout": "spconv2",
    "input": {"fields": [["x", "y", "z"], ["x", "y", "z", "t"]], "voxel_size": 1},
    "layers": [{"op": "submanifold_conv", "name": "c", "channels": 1, "size": 1}]})");
  const float kernel[] = {1, 1, 1, 1};
  const vlx_tensor tensor = {"c.weight", VLX_F32, 5, {1, 1, 1, 1, 4}, kernel};
  ASSERT_OK(vlx_tensor_file_write(Path("four").c_str(), &tensor, 1, nullptr, 0));
  WriteBin("twelve.bin", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
  ASSERT_EQ(Run("run lists.json twelve.bin --weights four -o out"), 0) << err_;
  EXPECT_SAME(Read("out", "features"), Floats{10, 26, 42});
}

TEST_F(RunTest, EachScanPicksItsListOfFields) {
  WriteFile(Path("lists.json"), R"({
    "format": "voxlace-model", "version": 1, "layout": "spconv2",
    "input": {"fields": [["x", "y", "z"], ["x", "y", "z", "t"]], "voxel_size": 1},
    "layers": [{"op": "submanifold_conv", "name": "c", "channels": 1, "size": 1}]})");
  WriteNpy("four.npy", 4, {1, 2, 3, 4});
  WriteBin("three.bin", Floats(12, 1));
  ASSERT_EQ(Run("run lists.json four.npy three.bin --random-weights --json"), 0) << err_;
  EXPECT_EQ(Number(Reports().at(0), "layers/1/in_channels"), 4);
  EXPECT_EQ(Number(Reports().at(1), "layers/1/in_channels"), 3);
  EXPECT_EQ(Number(Reports().at(1), "points"), 4);

  // These weights fit the first list only, which makes four.npy a bad scan like any other.
  const float kernel[] = {1, 1, 1};
  const vlx_tensor tensor = {"c.weight", VLX_F32, 5, {1, 1, 1, 1, 3}, kernel};
  ASSERT_OK(vlx_tensor_file_write(Path("w").c_str(), &tensor, 1, nullptr, 0));
  EXPECT_TRUE(Refuses("run lists.json four.npy three.bin --weights w -o out", 1, "has 4 fields"));
  EXPECT_SAME(Read("out/three.safetensors", "features"), Floats{3});
}

TEST_F(RunTest, CarriesOnPastABadScan) {
  WriteFile(Path("bad.bin"), "123");
  WriteNpy("q\"\xff.v2.npy", 5, {0, 0, 0, 8, 9});
  ASSERT_EQ(Run(tiny_ + "bad.bin scan.bin q*.npy absent.npy -o new/out --png p.png --json"), 1);
  EXPECT_TRUE(Holds(err_, "[2/4] scan.bin"));
  EXPECT_TRUE(Holds(err_, "2 of 4 scans failed"));
  const std::vector<Json> reports = Reports();
  ASSERT_EQ(reports.size(), 4U);
  EXPECT_TRUE(Holds(json_string_value(At(reports[0], "error")), "bad.bin has 3 bytes"));
  EXPECT_STREQ(json_string_value(At(reports[2], "scan")), "q\"?.v2.npy");
  EXPECT_SAME(Read("new/out/scan.safetensors", "features"), Floats{1, 5, 7, 2});
  EXPECT_SAME(Read("new/out/q\"\xff.v2.safetensors", "features"), Floats{8, 9});
  EXPECT_TRUE(Exists("p.scan.png"));
  EXPECT_FALSE(Exists("new/out/bad.safetensors") || Exists("p.bad.png"));
}

TEST_F(RunTest, StopsAtOnceForABadModel) {
  EXPECT_TRUE(Refuses("run tiny.json scan.bin scan.bin --weights absent", 1, "absent"));
  EXPECT_FALSE(Holds(err_, "[2/2]"));
}

TEST_F(RunTest, RefusesToLoseAFileBeforeAnyWork) {
  mkdir(Path("sub").c_str(), 0700);
  WriteBin("sub/scan.bin", {});
  ASSERT_EQ(link(Path("scan.bin").c_str(), Path("alias").c_str()), 0);
  const std::string scan = ReadFile(Path("scan.bin"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin sub/scan.bin -o out", 2, "both go to out/scan."));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o out --png sub/../out", 2, "both go to"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o ./tiny.safetensors", 2, "overwrite the input"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --png alias", 2, "overwrite the input scan.bin"));
  EXPECT_TRUE(Refuses(tiny_ + "-o scan.bin sub/scan.bin", 2, "not scan.bin"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o alias/out", 2, "cannot make the folder alias"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o new/../tiny.safetensors", 2, "overwrite the input"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --png dd -o dd/x", 2, "dd is a folder"));
  WriteTinyWeights("other.safetensors", "");
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o other.safetensors", 2, "no result"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --png other.safetensors", 2, "no result"));
  EXPECT_EQ(ReadFile(Path("other.safetensors")), ReadFile(Path("tiny.safetensors")));
  EXPECT_EQ(out_, "");
  EXPECT_FALSE(Exists("out"));
  EXPECT_EQ(ReadFile(Path("scan.bin")), scan);
}

TEST_F(RunTest, ColoursPointsByTheStridedRowThatCoversThem) {
  // The second point is "right" by itself, but "left" with the first. The last is out of range.
  WriteNpy("scan.npy", 5,
           {2.5, 6.5, 0.5, 9, 1, 3.5, 7.5, 1.5, 0, 1, 13.5, 1.5, 0.5, 1, 5, 8, 4, 9, 1, 0});
  ASSERT_EQ(Run(tiny_ + "scan.npy --png top.png"), 0) << err_;
  const Blot left = FindColour("top.png", kFirstColour);
  const Blot right = FindColour("top.png", kSecondColour);
  ASSERT_GT(right.pixels, 20);
  EXPECT_NEAR(left.pixels, 2 * right.pixels, 0.5 * right.pixels);
  const double scale = (right.x - left.x) / (13.5 - 3);
  EXPECT_GT(scale, 50);
  EXPECT_NEAR(right.y - left.y, (7 - 1.5) * scale, 8);
  EXPECT_NEAR(FindColour("top.png", kNoOutputColour).x - left.x, (8 - 3) * scale, 8);
}

TEST_F(RunTest, DrawsScansWithNothingToShow) {
  WriteBin("empty.bin", {});
  WriteBin("nan.bin", Floats(10, NAN));
  WriteBin("far.bin", {3e38F, -3e38F, 0, 1, 1, -3e38F, 3e38F, INFINITY, 1, 1, -1e30F, 0, 0, 1, 1});
  ASSERT_EQ(Run(tiny_ + "empty.bin nan.bin far.bin -o out --png out"), 0) << err_;
  for (const std::string name : {"out/empty", "out/nan", "out/far"}) {
    EXPECT_TRUE(Read(name + ".safetensors", "features").empty());
    EXPECT_EQ(FindColour(name + ".png", kFirstColour).pixels, 0);
  }
}

TEST_F(RunTest, FindsTheCarsOfARealScan) {
  SKIP_WITHOUT_SHARED();
  WriteBin("empty.bin", {});
  ASSERT_EQ(Run("run models/second_lite.json shared/scans/kitti_000008_fov.bin empty.bin "
                "--weights shared/models/second_lite.safetensors -o out --png out"),
            0)
      << err_;
  EXPECT_TRUE(Holds(out_, "boxes: 8"));
  EXPECT_TRUE(Holds(out_, "\ncar "));
  const std::string ours = "out/kitti_000008_fov.safetensors";
  const std::string golden = "shared/golden/networks/second_lite.kitti_000008_fov.safetensors";
  EXPECT_LT(RelativeError(Read(ours, "boxes"), Read(golden, "boxes")), 1e-4);
  EXPECT_LT(RelativeError(Read(ours, "scores"), Read(golden, "scores")), 1e-4);
  EXPECT_SAME(Read(ours, "labels"), Floats(8, 0));
  EXPECT_GT(FindColour("out/kitti_000008_fov.png", kFirstColour).pixels, 8 * 100);
  EXPECT_TRUE(Read("out/empty.safetensors", "boxes").empty());
  EXPECT_EQ(FindColour("out/empty.png", kFirstColour).pixels, 0);
}

TEST_F(RunTest, ReportsBoxesAndVelocitiesAsItWritesThem) {
  WriteBin("cloud.bin", Random(2).Floats(100, 0, 2));
  ASSERT_EQ(Run("run models/voxelnext_nuscenes.json cloud.bin --random-weights --json -o out"), 0)
      << err_;
  const Json report = Reports().at(0);
  const size_t count = json_array_size(At(report, "boxes"));
  ASSERT_GT(count, 0U);
  const std::string last = "boxes/" + std::to_string(count - 1);
  EXPECT_EQ(Read("out", "velocities").size(), 2 * count);
  EXPECT_EQ(Read("out", "velocities").back(),
            static_cast<float>(Number(report, last + "/velocity/1")));
  EXPECT_EQ(Read("out", "boxes").back(), static_cast<float>(Number(report, last + "/box/6")));
  EXPECT_EQ(Read("out", "labels").back(), Number(report, last + "/label"));
}

}  // namespace
}  // namespace vlxtest
