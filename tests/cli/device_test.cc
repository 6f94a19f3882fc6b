// `--device cuda`, in the program whose GPU is the emulation.
#include "tests/cli/program.h"

namespace vlxtest {
namespace {

class DeviceTest : public ProgramTest {
 protected:
  DeviceTest() : ProgramTest("cli/voxlace_emulated") {}

  std::string Text(const std::string &key) const {
    return json_string_value(At(Reports().at(0), key));
  }
};

TEST_F(DeviceTest, WritesTheCpusFilesAndCountsTheSameWork) {
  WriteBin("empty.bin", {});
  WriteBin("more.bin", Random(1).Floats(size_t{5} * 300, 0, 4));
  const std::string run = tiny_ + "scan.bin empty.bin more.bin --json ";
  ASSERT_EQ(Run(run + "-o cpu/ --png cpu/"), 0) << err_;
  const std::vector<Json> expected = Reports();
  for (const char *options : {"--device cuda", "--device cuda:0 --repeat 2"}) {
    ASSERT_EQ(Run(run + "-o cuda/ --png cuda/ " + options), 0) << err_;
    EXPECT_EQ(Text("device"), "cuda:0");
    for (const std::string name :
         {"/scan.safetensors", "/empty.safetensors", "/more.safetensors", "/more.png"}) {
      EXPECT_EQ(ReadFile(Path("cuda" + name)), ReadFile(Path("cpu" + name))) << name;
    }
    for (size_t scan = 0; scan < expected.size(); scan++) {
      for (const char *key : {"voxels", "dropped_points", "pairs", "layers/1/rows"}) {
        EXPECT_EQ(Number(Reports().at(scan), key), Number(expected[scan], key)) << key;
      }
    }
  }
}

// 1 + 2^-9 needs more bits than bfloat16 has, and 1 + 2^-12 more than the other two.
TEST_F(DeviceTest, EachPrecisionRoundsInItsOwnWay) {
  WriteBin("fine.bin", {0.5, 0.5, 0.5, 1 + 0x1p-9F, 1 + 0x1p-12F});
  const std::pair<std::string, Floats> cases[] = {{"f32", {1 + 0x1p-9F, 1 + 0x1p-12F}},
                                                  {"tf32", {1 + 0x1p-9F, 1}},
                                                  {"f16", {1 + 0x1p-9F, 1}},
                                                  {"bf16", {1, 1}}};
  const std::string run = tiny_ + "fine.bin --device cuda --json -o out.safetensors --precision ";
  for (const auto &[precision, features] : cases) {
    for (const char *algorithm : {"auto", "fused", "gemm"}) {
      ASSERT_EQ(Run(run + precision + " --algorithm " + algorithm), 0) << err_;
      EXPECT_EQ(Text("precision"), precision);
      EXPECT_EQ(Text("algorithm"), algorithm);
      EXPECT_SAME(Read("out.safetensors", "features"), features) << precision << ' ' << algorithm;
    }
  }
}

TEST_F(DeviceTest, PrintsTheTableAndNamesTheDevice) {
  ASSERT_EQ(Run(tiny_ + "scan.bin --device cuda --precision f16"), 0) << err_;
  EXPECT_TRUE(Holds(out_, "\nsum "));
  EXPECT_TRUE(Holds(out_, "(cuda:0, f16, algorithm: auto)"));
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin --device cuda:1", 1, "no CUDA device 1"));
}

TEST_F(DeviceTest, BenchCommandsRunOnIt) {
  WriteNpy("line.npy", 3, {-0.1, 0, 0, 0.1, 0, 0, 0.2, 0, 0, 0.6, 0, 0, 3.6, 0, 0});
  ASSERT_EQ(Run("bench kernel-map line.npy --voxel-size .5 --json --device cuda"), 0) << err_;
  EXPECT_EQ(Number(Reports().at(0), "pairs"), 8);
  WriteBin("empty.bin", {});
  EXPECT_EQ(Run("bench kernel-map empty.bin --fields 4 --device cuda"), 0) << err_;
  ASSERT_EQ(Run("bench peak --json --device cuda --precision bf16"), 0) << err_;
  EXPECT_GT(Number(Reports().at(0), "gflops"), 0);
}

TEST_F(DeviceTest, TheSelftestFindsTheGpu) {
  ASSERT_EQ(Run("selftest --isa portable --threads 1 --json"), 0) << err_;
  const std::vector<Json> reports = Reports();
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_STREQ(json_string_value(At(reports[1], "device")), "cuda:0");
  EXPECT_TRUE(json_equal(At(reports[0], "hashes"), At(reports[1], "hashes")));
}

}  // namespace
}  // namespace vlxtest
