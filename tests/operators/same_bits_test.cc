// Nothing about how the CPU runs an operator may change a bit of it, or of its gradients.
#include <cfenv>

#include "tests/operators/problems.h"

namespace vlxtest {
namespace {

OperatorFrame WithExecutor(int32_t threads, const vlx_executor &executor) {
  vlx_context_options options = {threads};
  options.executor = executor;
  return OperatorFrame(options);
}

using OperatorBits = testing::TestWithParam<ProblemKind>;

TEST_P(OperatorBits, StayOnAnyThreads) {
  ForEachSeed(Scaled(3, 1), [&](Random &random) {
    const Problem problem = GetParam().draw(random, {Scaled(12000, 3000)});
    const Answer expected = problem.Solve(OperatorFrame(1));
    EXPECT_SAME(problem.Solve(WithExecutor(3, PthreadExecutor())), expected) << problem.text;
    EXPECT_SAME(problem.Solve(WithExecutor(16, BackwardExecutor())), expected) << problem.text;
  });
}

TEST_P(OperatorBits, StayOnEveryInstructionSetAndInAnyRoundingMode) {
  ForEachSeed(Scaled(16, 6), [&](Random &random) {
    const Problem problem = GetParam().draw(random, {random.Pick({5, 70, 300})});
    const Answer expected = problem.Solve(OperatorFrame(1));
    for (const vlx_isa isa : SupportedIsas()) {
      Answer answer;
      std::fesetround(isa == VLX_ISA_PORTABLE ? FE_TONEAREST : FE_UPWARD);
      const vlx_status status = STATUS_OF(answer = problem.Solve(OperatorFrame(1, isa)));
      std::fesetround(FE_TONEAREST);
      ASSERT_OK(status);
      EXPECT_SAME(answer, expected) << vlx_isa_name(isa) << problem.text;
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, OperatorBits, testing::ValuesIn(ProblemKinds()), KindName);

}  // namespace
}  // namespace vlxtest
