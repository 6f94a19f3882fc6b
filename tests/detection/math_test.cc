// The library's transcendental functions, against libm's.
#include "core/math.h"

#include <cmath>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

testing::AssertionResult Close(double actual, double expected) {
  const bool same = std::isnan(expected)
                        ? std::isnan(actual)
                        : std::signbit(actual) == std::signbit(expected) && actual == expected;
  if (same || std::abs(actual - expected) < 2e-15 * std::abs(expected)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << actual << " is not " << expected;
}

TEST(Math, SincosOfAnyFloat) {
  Floats angles = {0, 1.5707964F, 3.1415927F, 1023.99994F, 1024, 0x1.f37c8ap95F, INFINITY, NAN};
  Random random(0);
  for (int i = 0; i < 100000; i++) {
    const float fraction = random.Float();
    angles.push_back(std::ldexp(fraction, random.Int(-40, 127)));
  }
  for (const float angle : angles) {
    double sine = 0;
    double cosine = 0;
    vlx_sincos(angle, &sine, &cosine);
    ASSERT_TRUE(Close(sine, std::sin(double{angle}))) << angle;
    ASSERT_TRUE(Close(cosine, std::cos(double{angle}))) << angle;
  }
}

TEST(Math, ExpAndSigmoid) {
  Floats values = Random(0).Floats(100000, -700, 709.7F);
  values.insert(values.end(), {0, -745, -746, 709.8F, 1e30F, -1e30F, INFINITY, -INFINITY, NAN});
  for (const double x : values) {
    ASSERT_TRUE(Close(vlx_exp(x), std::exp(x))) << x;
    ASSERT_TRUE(Close(vlx_sigmoid(x / 20), 1 / (1 + std::exp(-x / 20)))) << x;
  }
  EXPECT_EQ(vlx_exp(0), 1);
  EXPECT_EQ(vlx_sigmoid(0), 0.5);
}

TEST(Math, Atan2) {
  Floats values = Random(0).Floats(300);
  values.insert(values.end(), {0.0F, -0.0F, 1, -1, 1e-40F, 1e38F, INFINITY, -INFINITY, NAN});
  for (const double y : values) {
    for (const double x : values) {
      ASSERT_TRUE(Close(vlx_atan2(y, x), std::atan2(y, x))) << y << ", " << x;
    }
  }
}

// The hash is the same on every processor, and with every compiler.
TEST(Math, BitsNeverChange) {
  Floats halves;
  for (const float x : Random(0).Floats(1000, -50, 50)) {
    double results[4] = {vlx_exp(x), vlx_atan2(x, 7)};
    vlx_sincos(x, &results[2], &results[3]);
    for (const double result : results) {
      halves.push_back(static_cast<float>(result));
      halves.push_back(static_cast<float>(result - halves.back()));
    }
  }
  EXPECT_EQ(Hash(halves), 3164619872193287481U);
}

}  // namespace
}  // namespace vlxtest
