#include "tests/cli/program.h"

namespace vlxtest {
namespace {

using CommandsTest = ProgramTest;

TEST_F(CommandsTest, HelpAndVersionGoToTheStandardOutput) {
  const std::pair<const char *, const char *> cases[] = {
      {"--version", "voxlace " VLX_VERSION "\n"},
      {"--help", "bench kernel-map"},
      {"bench --help", "bench peak"},
      {"run -h", "--random-weights"},
      {"bench kernel-map --help", "--voxel-size"},
      {"bench peak --help", "--threads"},
  };
  for (const auto &[arguments, text] : cases) {
    EXPECT_EQ(Run(arguments), 0);
    EXPECT_TRUE(Holds(out_, text));
    EXPECT_EQ(err_, "");
  }
}

TEST_F(CommandsTest, NamesTheMistakeInACommandLine) {
  const std::pair<std::string, const char *> cases[] = {
      {"", "voxlace run"},
      {"bench peek", "\"bench peek\" is not a command"},
      {"bench peak now", "\"now\""},
      {"bench peak --kernel 3", "--kernel: unknown option"},
      {"bench kernel-map", "one point cloud"},
      {"bench kernel-map scan.bin", "--fields"},
      {"bench kernel-map scan.bin --fields 5 --voxel-size 0,5", "--voxel-size"},
      {"bench kernel-map scan.bin --fields 5 --voxel-size nan", "--voxel-size"},
      {"run tiny.json scan.bin", "--weights"},
      {tiny_ + "scan.bin --random-weights", "either"},
      {tiny_, "point cloud"},
      {tiny_ + "scan.bin --repeat 0", "--repeat"},
      {tiny_ + "scan.bin --threads 2x", "--threads"},
      {tiny_ + "scan.bin --fields 99999999999999999999", "--fields"},
      {tiny_ + "scan.bin --isa sse", "\"sse\""},
      {tiny_ + "scan.bin --device gpu", "cpu, cuda or cuda:N, not \"gpu\""},
      {tiny_ + "scan.bin --device cuda:", "--device"},
      {tiny_ + "scan.bin --device cuda:-1", "--device"},
      {tiny_ + "scan.bin --device cuda:1x", "--device"},
      {tiny_ + "scan.bin --device cuda:4294967296", "--device"},
      {tiny_ + "scan.bin --precision half", "f32, tf32, f16 or bf16, not \"half\""},
      {tiny_ + "scan.bin --algorithm fft", "auto, fused or gemm, not \"fft\""},
      {tiny_ + "scan.bin -o ''", "needs a path"},
      {tiny_ + "scan.bin -o", "missing argument"},
  };
  for (const auto &[arguments, cause] : cases) {
    EXPECT_TRUE(Refuses(arguments, 2, cause)) << arguments;
    EXPECT_EQ(out_, "");
  }
}

TEST_F(CommandsTest, FailsIfItCannotDoAsAsked) {
  EXPECT_TRUE(Refuses("--version >&-", 1, "standard output"));
  const std::string absent = vlx_isa_supported(VLX_ISA_NEON) ? "avx2" : "neon";
  EXPECT_TRUE(Refuses("bench peak --isa " + absent, 1, absent));
  EXPECT_TRUE(Refuses("bench peak --precision f16", 1, "CUDA device"));
  EXPECT_TRUE(Refuses("bench peak --algorithm gemm", 1, "CUDA device"));
}

// Built with or without CUDA, on a machine with or without a GPU.
TEST_F(CommandsTest, WithoutAGpuCudaIsAClearErrorAndTheCpuWorks) {
  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  const std::string cause = VLX_BUILT_WITH_CUDA ? "CUDA cannot be used: " : "--config=cuda";
  EXPECT_TRUE(Refuses(tiny_ + "scan.bin -o out.safetensors --device cuda", 1, cause));
  EXPECT_FALSE(Exists("out.safetensors"));
  EXPECT_TRUE(Refuses("bench peak --device cuda", 1, cause));
  ASSERT_EQ(Run(tiny_ + "scan.bin --device cpu --json"), 0) << err_;
  EXPECT_STREQ(json_string_value(At(Reports().at(0), "device")), "cpu");
  EXPECT_EQ(Number(Reports().at(0), "outputs/0/rows"), 2);
}

TEST_F(CommandsTest, BenchKernelMapCountsVoxelsAndPairs) {
  // Cells -1, 0 (twice), 1 and 7 of a line.
  WriteNpy("line.npy", 3, {-0.1, 0, 0, 0.1, 0, 0, 0.2, 0, 0, 0.6, 0, 0, 3.6, 0, 0});
  for (const auto &[kernel, pairs] : {std::pair{1, 4}, {2, 6}, {3, 8}, {5, 10}}) {
    ASSERT_EQ(
        Run("bench kernel-map line.npy --voxel-size .5 --json --kernel " + std::to_string(kernel)),
        0)
        << err_;
    const Json report = Reports().at(0);
    for (const std::string map : {"", "plain/"}) {
      EXPECT_EQ(Number(report, map + "voxels"), 4);
      EXPECT_EQ(Number(report, map + "pairs"), pairs);
      EXPECT_GE(Number(report, map + "insert_ms"), 0);
      EXPECT_GE(Number(report, map + "kernel_map_ms"), 0);
    }
  }
  WriteBin("empty.bin", {});
  ASSERT_EQ(Run("bench kernel-map empty.bin --fields 4"), 0) << err_;
  EXPECT_TRUE(Holds(out_, "plain uthash"));
  EXPECT_TRUE(Refuses("bench kernel-map scan.bin --fields 4", 1, "scan.bin"));
}

TEST_F(CommandsTest, BenchPeakReportsARate) {
  ASSERT_EQ(Run("bench peak --json --threads 1"), 0) << err_;
  EXPECT_GT(Number(Reports().at(0), "gflops"), 0);
  EXPECT_EQ(Number(Reports().at(0), "threads"), 1);
}

}  // namespace
}  // namespace vlxtest
