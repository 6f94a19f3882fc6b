// examples/unet.c builds the network of models/minkunet_slim.json.
#include <cstdlib>
#include <sstream>

#include "tests/net/networks.h"

namespace vlxtest {
namespace {

TEST(Example, TheUNetPrintsWhatItsDescriptionGives) {
  SKIP_WITHOUT_SHARED();
  Floats values = LoadScan("scannet.bin");
  values.resize(size_t{6} * 8000);
  const Points scan = FloatPoints(values, 6);
  WriteFile(TempPath("room.bin"), {scan.bytes.begin(), scan.bytes.end()});
  const Context context = MakeContext();
  const Output expected =
      RunScan(LoadWithSharedWeights(context, "minkunet_slim"), scan).outputs.at(0);

  setenv("UNET_WEIGHTS", SharedPath("models/minkunet_slim.safetensors").c_str(), 1);
  setenv("UNET_FOLDER", TempPath("").c_str(), 1);
  ASSERT_EQ(
      std::system(R"(examples/unet "$UNET_WEIGHTS" "$UNET_FOLDER"room.bin >"$UNET_FOLDER"log)"), 0);
  std::istringstream printed(ReadFile(TempPath("log")));
  std::string heading;
  std::getline(printed, heading);
  EXPECT_EQ(heading, std::to_string(expected.coords.rows()) + " voxels, 20 classes");
  Floats first_row;
  for (float value = 0; printed >> value;) first_row.push_back(value);
  EXPECT_SAME(first_row, Gather(expected.features, 20, {0}));
}

}  // namespace
}  // namespace vlxtest
