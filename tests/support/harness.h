// What every suite includes: status checks, contexts and seeded loops.
#ifndef VOXLACE_TESTS_SUPPORT_HARNESS_H
#define VOXLACE_TESTS_SUPPORT_HARNESS_H

#include <gtest/gtest.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/support/allocator.h"
#include "tests/support/compare.h"
#include "tests/support/device_array.h"
#include "tests/support/environment.h"
#include "tests/support/executor.h"
#include "tests/support/handles.h"
#include "tests/support/random.h"

// These print vlx_last_error() when they fail.
#define ASSERT_OK(call) ASSERT_TRUE(::vlxtest::IsOk(call))
#define EXPECT_OK(call) EXPECT_TRUE(::vlxtest::IsOk(call))
// The call returns `status`, and its message holds each of the texts that follow.
#define EXPECT_FAILS(call, status, ...) EXPECT_TRUE(::vlxtest::Fails(call, status, {__VA_ARGS__}))

// The status that a statement throws through Check(), or VLX_OK.
#define STATUS_OF(...) ::vlxtest::StatusOf([&] { __VA_ARGS__; })

// The statement is refused, for one of the two reasons that a bad value can have.
#define EXPECT_REFUSED(statement, ...) \
  EXPECT_TRUE(::vlxtest::Refused(STATUS_OF(statement), {__VA_ARGS__}))

#define SKIP_WITHOUT_SHARED() \
  if (!::vlxtest::HaveShared()) GTEST_SKIP() << "needs the data in ../shared or VLX_SHARED_DIR"

namespace vlxtest {

testing::AssertionResult IsOk(vlx_status status);
// Letter case is ignored. A text may list alternatives: "NULL|missing".
testing::AssertionResult Fails(vlx_status status, vlx_status expected,
                               std::initializer_list<std::string> texts);
testing::AssertionResult Refused(vlx_status status, std::initializer_list<std::string> texts);

struct Failure : std::runtime_error {
  explicit Failure(vlx_status failed);
  vlx_status status;
};

// For helpers that return values: throws a Failure, which fails the test with its message.
void Check(vlx_status status);
vlx_status StatusOf(const std::function<void()> &statement);

Context MakeContext(const vlx_context_options &options = {});
// On the CPU, whichever back end is under test.
Context MakeCpuContext();
Context MakeContext(int32_t threads, vlx_isa isa = VLX_ISA_AUTO);
// Those that this processor has.
std::vector<vlx_isa> SupportedIsas();

// Runs `property` with seeds 0 ... count - 1, up to the first that fails, which it names.
void ForEachSeed(int count, const std::function<void(Random &)> &property);

// A path in the test's own temporary directory.
std::string TempPath(const std::string &name);

}  // namespace vlxtest

#endif
