// What holds for every operator and its gradients.
#include <algorithm>

#include "tests/operators/problems.h"
#include "tests/reference/differences.h"
#include "voxlace/backend/features.h"
#include "voxlace/backend/pointwise.h"

namespace vlxtest {
namespace {

// Enough for several chunks, after equal rows are merged.
constexpr int32_t kManyRows = 3 * std::max(VLX_GRADIENT_CHUNK, VLX_COLUMN_CHUNK) + 77;

void ExpectTheReference(const Problem &problem, const OperatorFrame &frame) {
  SCOPED_TRACE(problem.text);
  const Answer answer = problem.Solve(frame);
  std::vector<Doubles> arguments(problem.arguments.size());
  for (size_t i = 0; i < arguments.size(); i++)
    arguments[i] = reference::Widen(problem.arguments[i]);
  EXPECT_LT(RelativeError(answer.out, problem.reference(arguments)), problem.tolerance);

  const double floor = problem.gradient_floor * Length(problem.out_gradient);
  for (size_t i = 0; i < arguments.size(); i++) {
    const auto function = [&](const Doubles &moved) {
      std::vector<Doubles> all = arguments;
      all[i] = moved;
      return problem.reference(all);
    };
    const reference::Distance distance = reference::FromDifferences(
        function, arguments[i], problem.out_gradient, answer.gradients.at(i), problem.step);
    EXPECT_LE(distance.error, problem.tolerance * std::max(distance.length, floor) + 1e-12)
        << "gradient " << i << " has the length " << distance.length;
  }
}

Answer Ascending(const Problem &problem, const OperatorFrame &frame) {
  Answer answer = problem.Solve(frame);
  answer.out = problem.out.Ascending(answer.out);
  for (size_t i = 0; i < answer.gradients.size(); i++) {
    answer.gradients[i] = problem.shapes[i].Ascending(answer.gradients[i]);
  }
  return answer;
}

using EveryOperator = testing::TestWithParam<ProblemKind>;

TEST_P(EveryOperator, MatchesTheReferenceAndItsFiniteDifferences) {
  const OperatorFrame frame;
  ForEachSeed(Scaled(40, 6), [&](Random &random) {
    vlx_manager_reset(frame.manager());
    ExpectTheReference(GetParam().draw(random, {random.Pick({1, 2, 7, 40, 100, 300})}), frame);
  });
}

TEST_P(EveryOperator, MatchesThemOverSeveralChunks) {
  ForEachSeed(Scaled(3, 1), [&](Random &random) {
    ExpectTheReference(GetParam().draw(random, {Scaled(kManyRows, kManyRows / 2)}),
                       OperatorFrame());
  });
}

TEST_P(EveryOperator, TakesNoRows) {
  ForEachSeed(Scaled(20, 6), [&](Random &random) {
    ExpectTheReference(GetParam().draw(random, {0}), OperatorFrame());
  });
}

TEST_P(EveryOperator, GivesTheSameBitsWithPitchesInPlaceAndForOneGradientAlone) {
  OperatorFrame frame;
  ForEachSeed(Scaled(20, 4), [&](Random &random) {
    const Problem problem = GetParam().draw(random, {random.Pick({1, 9, 70, 300})});
    const Answer expected = problem.Solve(OperatorFrame());
    vlx_manager_reset(frame.manager());
    frame.gap = random.Pick({0, 1, 5});
    frame.in_place = random.OneIn(2);
    frame.one_by_one = random.OneIn(2);
    EXPECT_SAME(problem.Solve(frame), expected) << problem.text;
  });
}

TEST_P(EveryOperator, GivesTheSameBitsHoweverTheRowsAreNumbered) {
  ForEachSeed(Scaled(3, 1), [&](Random &random) {
    const int32_t rows = Scaled(kManyRows, 1100);
    Random twin = random;
    const Problem problem = GetParam().draw(random, {rows});
    EXPECT_SAME(Ascending(GetParam().draw(twin, {rows, true}), OperatorFrame()),
                Ascending(problem, OperatorFrame()))
        << problem.text;
  });
}

TEST_P(EveryOperator, LeaksNothingAndStaysUsableWhenAnAllocationIsRefused) {
  ForEachSeed(Scaled(3, 1), [&](Random &random) {
    const Problem problem = GetParam().draw(random, {Scaled(300, 40)});
    const Answer expected = problem.Solve(OperatorFrame());
    const int failures = FailEachAllocation([&](TestAllocator &allocator) {
      const OperatorFrame frame(allocator.options(), {64});
      const vlx_status status = STATUS_OF(EXPECT_SAME(problem.Solve(frame), expected));
      vlx_manager_reset(frame.manager());
      EXPECT_SAME(problem.Solve(frame), expected);
      Check(status);
    });
    EXPECT_GT(failures, 0);
  });
}

// Unlike a refusal, this reaches every request that an operator makes of its arena.
TEST_P(EveryOperator, GivesAStatusWhereverAFixedArenaRunsOut) {
  ForEachSeed(Scaled(2, 1), [&](Random &random) {
    const Problem problem = GetParam().draw(random, {Scaled(100, 40)});
    const OperatorFrame growing;
    const Answer expected = problem.Solve(growing);
    const size_t enough = vlx_manager_memory(growing.manager()).high_water_bytes;
    EXPECT_SAME(problem.Solve(OperatorFrame({}, {enough, true})), expected);
    for (size_t bytes = 64; bytes < enough; bytes += 64 + enough / Scaled(40, 4)) {
      const OperatorFrame frame({}, {bytes, true});
      const vlx_status status = STATUS_OF(EXPECT_SAME(problem.Solve(frame), expected));
      if (status == VLX_OK) continue;
      EXPECT_FAILS(status, VLX_ERROR_CAPACITY, "arena|capacity|reserve");
    }
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryOperator, testing::ValuesIn(ProblemKinds()), KindName);

}  // namespace
}  // namespace vlxtest
