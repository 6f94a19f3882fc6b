#include <set>

#include "tests/cli/program.h"

namespace vlxtest {
namespace {

using SelftestTest = ProgramTest;

TEST_F(SelftestTest, CoversEachInstructionSetAndThreadCount) {
  ASSERT_EQ(Run("selftest --device cpu --json"), 0) << err_;
  std::multiset<std::pair<std::string, double>> expected;
  for (const vlx_isa isa : {VLX_ISA_PORTABLE, VLX_ISA_AVX2, VLX_ISA_AVX512, VLX_ISA_NEON}) {
    for (const int threads : {1, 2, 5}) {
      if (vlx_isa_supported(isa)) expected.emplace(vlx_isa_name(isa), threads);
    }
  }
  decltype(expected) covered;
  for (const Json &report : Reports()) {
    covered.emplace(json_string_value(At(report, "isa")), Number(report, "threads"));
    EXPECT_TRUE(json_is_true(At(report, "ok")));
    EXPECT_EQ(json_object_size(At(report, "hashes")), 5U);
  }
  EXPECT_EQ(covered, expected);
}

TEST_F(SelftestTest, OptionsNarrowIt) {
  ASSERT_EQ(Run("selftest --device cpu --isa portable --threads 3"), 0) << err_;
  EXPECT_EQ(out_, "ok      portable, threads: 3\n5 passed, 0 failed\n");
  EXPECT_TRUE(Refuses("selftest now", 2, "\"now\""));
}

// Where the processor lacks bfloat16, float32 runs instead.
TEST_F(SelftestTest, FailsJustWhereTheArithmeticDiffers) {
  const int status = Run("selftest --device cpu --threads 1 --precision bf16 --json");
  bool differs = false;
  for (const Json &report : Reports()) {
    const bool exact = json_string_value(At(report, "precision")) == std::string("f32");
    EXPECT_EQ(json_is_true(At(report, "ok")), exact);
    differs |= !exact;
  }
  EXPECT_EQ(status, differs ? 1 : 0);
  EXPECT_EQ(err_.find("segmenter: the hash is") != std::string::npos, differs) << err_;
}

}  // namespace
}  // namespace vlxtest
