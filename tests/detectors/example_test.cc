// examples/detect, run as a user runs it.
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

struct Outcome {
  int status;
  std::string text;
};

Outcome Detect(const std::vector<std::string> &arguments) {
  const std::string log = TempPath("detect.txt");
  std::string command = "examples/detect";
  for (const std::string &argument : arguments) command += " '" + argument + "'";
  const int status = std::system((command + " >'" + log + "' 2>&1").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, ReadFile(log)};
}

TEST(DetectExample, PrintsTheBoxesOfEachScan) {
  SKIP_WITHOUT_SHARED();
  const std::string empty = TempPath("empty.bin");
  WriteFile(empty, "");
  const auto [status, text] =
      Detect({"models/second_lite.json", SharedPath("models/second_lite.safetensors"),
              SharedPath("scans/kitti_000008_fov.bin"), empty});
  EXPECT_EQ(status, 0);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "kitti_000008_fov.bin: 8 boxes\ncar 0.", text);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "empty.bin: 0 boxes\n", text);
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 10) << text;
}

TEST(DetectExample, NamesAFileThatItCannotRead) {
  const auto [status, text] = Detect({"models/second_lite.json", "absent.safetensors", "a.bin"});
  EXPECT_EQ(status, 1);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "absent.safetensors", text);
}

TEST(DetectExample, ExplainsItsArguments) {
  const auto [status, text] = Detect({});
  EXPECT_EQ(status, 2);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "usage: detect", text);
}

}  // namespace
}  // namespace vlxtest
