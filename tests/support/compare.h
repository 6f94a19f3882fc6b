// Comparisons of long arrays that report the first difference, not the whole array.
#ifndef VOXLACE_TESTS_SUPPORT_COMPARE_H
#define VOXLACE_TESTS_SUPPORT_COMPARE_H

#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "tests/support/coords.h"

#define ASSERT_SAME(...) ASSERT_TRUE(::vlxtest::Same(__VA_ARGS__))
#define EXPECT_SAME(...) EXPECT_TRUE(::vlxtest::Same(__VA_ARGS__))

namespace vlxtest {

testing::AssertionResult Same(const Ints &actual, const Ints &expected);
// Bit for bit, so +0 is not -0; but every NaN equals every other.
testing::AssertionResult Same(const Floats &actual, const Floats &expected);

// |actual - expected| / |expected| in the Euclidean norm; infinite if the sizes differ.
double RelativeError(const Floats &actual, const std::vector<double> &expected);
double RelativeError(const Floats &actual, const Floats &expected);

// The Euclidean one.
double Length(const Floats &values);

// FNV-1a over the values' bits.
uint64_t Hash(const Floats &values);

}  // namespace vlxtest

#endif
