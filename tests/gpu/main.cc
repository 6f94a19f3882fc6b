// Runs the linked cases on the CUDA device, but for those that are listed here.
#include <fnmatch.h>

#include <cstdio>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

struct LeftOut {
  const char *reason;
  bool only_when_emulated;
  std::vector<std::string> patterns;
};

const LeftOut kLeftOut[] = {
    {"they vary the CPU's threads and instruction set, which a GPU does not use",
     false,
     {"Backbone.EachGivesTheSameBitsOnAnyThreadsAndInstructionSet",
      "Boxes.EveryThreadCountAndInstructionSetGivesTheSameBits"}},
    {"they count allocations from the second frame, and a GPU's runner settles in its third; "
     "GpuReplay counts from there",
     false,
     {"Frames.AFixedArenaServesWhatFitsAndRefusesTheRest/*",
      "Frames.TheSecondOfTwoEqualFramesAllocatesNothing/*",
      "Frames.UnderTheHighWaterMarkNothingIsAllocated/*"}},
    {"they hold the CPU's bound in bytes; GpuVoxelize has one with room for CCCL's sort",
     false,
     {"Voxelize.TheWorkspaceGrowsNoFasterThanThePoints"}},
    {"together they take minutes on whole scans; SameAsCpu runs such networks on cropped ones",
     true,
     {"Backbone.*", "SecondLite.*Scan0", "SecondLite.*Scan1", "SecondLite.ABatch*",
      "SecondLite.Empty*", "SecondLite.Skipping*"}},
};

bool NamesACase(const std::string &pattern) {
  const testing::UnitTest &all = *testing::UnitTest::GetInstance();
  for (int i = 0; i < all.total_test_suite_count(); i++) {
    const testing::TestSuite &suite = *all.GetTestSuite(i);
    for (int j = 0; j < suite.total_test_count(); j++) {
      const std::string name = suite.name() + std::string(".") + suite.GetTestInfo(j)->name();
      if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return true;
    }
  }
  return false;
}

TEST(LeftOut, EachPatternNamesACase) {
  for (const LeftOut &group : kLeftOut) {
    for (const std::string &pattern : group.patterns) EXPECT_TRUE(NamesACase(pattern)) << pattern;
  }
}

std::string WithoutLeftOut(std::string filter) {
  if (filter.find('-') == std::string::npos) filter += '-';
  for (const LeftOut &group : kLeftOut) {
    if (group.only_when_emulated && !Emulated()) continue;
    std::printf("Left out, because %s:\n", group.reason);
    for (const std::string &pattern : group.patterns) {
      std::printf("  %s\n", pattern.c_str());
      filter += ':' + pattern;
    }
  }
  return filter;
}

}  // namespace
}  // namespace vlxtest

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  if (vlxtest::Context context; vlxtest::CreateContext(nullptr, context.out()) != VLX_OK) {
    std::fprintf(stderr, "No case can run: %s\n", vlx_last_error());
    return 1;
  }
  GTEST_FLAG_SET(filter, vlxtest::WithoutLeftOut(GTEST_FLAG_GET(filter)));
  return RUN_ALL_TESTS();
}
