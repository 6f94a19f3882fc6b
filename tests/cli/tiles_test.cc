#include <algorithm>
#include <cmath>

#include "tests/cli/program.h"

namespace vlxtest {
namespace {

class TilesTest : public ProgramTest {
 protected:
  TilesTest() {
    Describe("local.json", "");
    Random random(1);
    Floats values = random.Floats(size_t{3} * kPoints, -300, 300);
    for (size_t i = 2; i < values.size(); i += 3) values[i] /= 200;
    values[0] = NAN;
    WriteBin("wide.bin", values);
  }

  void Describe(const std::string &name, const std::string &input) const {
    WriteFile(Path(name), R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
      "input": {"fields": ["x", "y", "z"], "voxel_size": 1)" +
                              input + R"(}, "layers": [
        {"op": "conv", "name": "a", "channels": 64, "size": 3}, {"op": "relu"},
        {"op": "conv", "name": "b", "channels": 3, "size": 3}]})");
  }

  static constexpr int kPoints = 150000;
  const std::string local_ = "run local.json wide.bin --random-weights --threads 1 ";
};

TEST_F(TilesTest, WriteTheFilesOfOnePass) {
  for (const std::string output :
       {"-o x.safetensors", "--per-point -o x.npy", "--per-point -o x.ply"}) {
    const std::string path = Path(output.substr(output.find("x.")));
    ASSERT_EQ(Run(local_ + output), 0) << err_;
    const std::string whole = ReadFile(path);
    ASSERT_EQ(Run(local_ + output + " --memory-limit '48 MB' --json"), 0) << err_;
    EXPECT_GT(Number(Reports()[0], "tiles"), 1);
    EXPECT_EQ(err_.find('\r'), std::string::npos) << "a bar is for terminals";
    EXPECT_TRUE(ReadFile(path) == whole) << output;
  }
}

TEST_F(TilesTest, KeepOneClassForEachPoint) {
  ASSERT_EQ(Run(local_ + "--per-point -o all"), 0) << err_;
  const Floats features = Read("all", "features");
  Floats expected = {-1};
  for (auto row = features.begin() + 3; row != features.end(); row += 3)
    expected.push_back(static_cast<float>(std::max_element(row, row + 3) - row));
  ASSERT_EQ(Run(local_ + "--per-point --labels --memory-limit 0.05g -o few"), 0) << err_;
  EXPECT_TRUE(Holds(out_, " points with overlaps)"));
  EXPECT_SAME(Read("few", "classes"), expected);
}

TEST_F(TilesTest, GiveNoClassToPointsPastMaxVoxels) {
  Describe("local.json", R"(, "max_voxels": 1000)");
  ASSERT_EQ(Run(local_ + "--per-point -o whole.ply"), 0) << err_;
  ASSERT_EQ(Run(local_ + "--per-point --memory-limit 1G -o limited.ply"), 0) << err_;
  EXPECT_TRUE(ReadFile(Path("limited.ply")) == ReadFile(Path("whole.ply")));
}

TEST_F(TilesTest, RefuseWithTheReason) {
  for (const std::string size : {"2", "0G", "-1G", "2X", "2Gs", "G", "nan", "1e30"})
    EXPECT_TRUE(Refuses(local_ + "--memory-limit " + size, 2, "such as 500M")) << size;
  EXPECT_TRUE(Refuses(local_ + "--memory-limit 1G --png x.png", 2, "--png"));
  EXPECT_TRUE(Refuses(local_ + "--memory-limit 1M -o x", 1, "the model and the points need"));
  EXPECT_FALSE(Exists("x"));
}

}  // namespace
}  // namespace vlxtest
