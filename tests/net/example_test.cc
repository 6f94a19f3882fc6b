// examples/unet.c builds the network of models/minkunet_slim.json.
#include <cstdlib>
#include <sstream>

#include "tests/net/networks.h"

namespace vlxtest {
namespace {

// What it prints for a file in the temporary folder.
std::istringstream RunUNet(const std::string &name) {
  setenv("UNET_WEIGHTS", SharedPath("models/minkunet_slim.safetensors").c_str(), 1);
  setenv("UNET_POINTS", TempPath(name).c_str(), 1);
  setenv("UNET_LOG", TempPath("log").c_str(), 1);
  EXPECT_EQ(std::system(R"(examples/unet "$UNET_WEIGHTS" "$UNET_POINTS" >"$UNET_LOG")"), 0);
  return std::istringstream(ReadFile(TempPath("log")));
}

TEST(Example, TheUNetKeepsTheVoxelsOfAMap) {
  SKIP_WITHOUT_SHARED();
  WriteFile(TempPath("map.txt"),
            "x y z red green blue\n0 6210000.1 0 1 2 3\n0 6210000.2 0 4 5 6\n");
  int voxels = 0;
  RunUNet("map.txt") >> voxels;
  EXPECT_EQ(voxels, 2);
}

TEST(Example, TheUNetPrintsWhatItsDescriptionGives) {
  SKIP_WITHOUT_SHARED();
  Floats values = LoadScan("scannet.bin");
  values.resize(size_t{6} * 8000);
  const Points scan = FloatPoints(values, 6);
  WriteFile(TempPath("room.bin"), {scan.bytes.begin(), scan.bytes.end()});
  const Context context = MakeContext();
  const Output expected =
      RunScan(LoadWithSharedWeights(context, "minkunet_slim"), scan).outputs.at(0);

  std::istringstream printed = RunUNet("room.bin");
  std::string heading;
  std::getline(printed, heading);
  EXPECT_EQ(heading, std::to_string(expected.coords.rows()) + " voxels, 20 classes");
  Floats first_row;
  for (float value = 0; printed >> value;) first_row.push_back(value);
  EXPECT_SAME(first_row, Gather(expected.features, 20, {0}));
}

}  // namespace
}  // namespace vlxtest
