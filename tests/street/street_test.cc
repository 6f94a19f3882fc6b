#include "examples/street/street.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <set>
#include <string>

namespace {

using Scan = std::unique_ptr<street_scan, decltype(&std::free)>;
using Point = std::array<float, 4>;

Scan Cast(uint64_t seed, int32_t first = 0, int32_t count = STREET_AZIMUTHS) {
  return {street_cast_sector(seed, first, count), std::free};
}

std::string Bytes(const Scan &scan) {
  return {reinterpret_cast<const char *>(scan.get()), sizeof *scan};
}

// The points within `margin` of a box's footprint, and between two heights above its middle.
int CountInside(const street_scan &scan, const float *box, float margin, float low, float high) {
  const float cos_yaw = std::cos(box[6]);
  const float sin_yaw = std::sin(box[6]);
  int count = 0;
  for (int i = 0; i < scan.point_count; i++) {
    const float x = scan.points[i][0] - box[0];
    const float y = scan.points[i][1] - box[1];
    const float z = scan.points[i][2] - box[2];
    count += std::abs(x * cos_yaw + y * sin_yaw) <= box[3] / 2 + margin &&
             std::abs(y * cos_yaw - x * sin_yaw) <= box[4] / 2 + margin && z >= low && z <= high;
  }
  return count;
}

TEST(Street, TheSeedDecidesTheScan) {
  EXPECT_TRUE(Bytes(Cast(1)) == Bytes(Scan(street_cast(1), std::free)));
  EXPECT_FALSE(Bytes(Cast(1)) == Bytes(Cast(2)));
}

// The demo detector was trained on these streets: train it again if they change.
TEST(Street, EveryMachineCastsTheSameBits) {
  uint64_t hash = 0;
  for (uint64_t seed = 0; seed < 4; seed++) {
    for (const unsigned char byte : Bytes(Cast(seed))) hash = (hash ^ byte) * 0x100000001b3;
  }
  EXPECT_EQ(hash, 11964174827708071623U);
}

TEST(Street, SectorsAddUpToTheWholeScan) {
  const auto add = [](std::multiset<Point> &points, const Scan &scan) {
    for (int i = 0; i < scan->point_count; i++) {
      const float *point = scan->points[i];
      points.insert({point[0], point[1], point[2], point[3]});
    }
  };
  const Scan whole = Cast(3);
  const Scan parts[] = {Cast(3, -300, 1), Cast(3, -299, 700), Cast(3, 2401, 1299)};
  std::multiset<Point> expected;
  std::multiset<Point> actual;
  add(expected, whole);
  for (const Scan &part : parts) add(actual, part);
  EXPECT_TRUE(actual == expected);
  for (int i = 0; i < whole->car_count; i++) {
    EXPECT_EQ(parts[0]->cars[i].points + parts[1]->cars[i].points + parts[2]->cars[i].points,
              whole->cars[i].points);
  }
  EXPECT_FALSE(Cast(3, 0, 0));
  EXPECT_FALSE(Cast(3, 0, STREET_AZIMUTHS + 1));
}

TEST(Street, ItsBoxesHoldTheReturnsFromItsCarsAndNoOthers) {
  constexpr float kNoise = 0.061F;  // Of a range.
  constexpr float kTilt = 0.2F;     // A box is level, and the ground under it is not.
  constexpr float kGrass = 0.25F;
  for (uint64_t seed = 0; seed < 4; seed++) {
    const Scan scan = Cast(seed);
    // The sky and dark cars close by take some rays, as in real scans.
    EXPECT_GT(scan->point_count, 0.7 * STREET_BEAMS * STREET_AZIMUTHS);
    EXPECT_LT(scan->point_count, 0.95 * STREET_BEAMS * STREET_AZIMUTHS);
    int well_seen = 0;
    for (int i = 0; i < scan->car_count; i++) {
      const street_car &car = scan->cars[i];
      const float half = car.box[5] / 2;
      EXPECT_GE(CountInside(*scan, car.box, kNoise, -half - kTilt, half + kTilt), car.points);
      EXPECT_LE(CountInside(*scan, car.box, 0, kGrass + kTilt - half, half - kTilt), car.points);
      well_seen += car.points > 100;
    }
    EXPECT_GE(well_seen, 5);
  }
}

TEST(Street, ItsPointsLieInTheSensorsFieldOfView) {
  const Scan scan = Cast(5);
  for (int i = 0; i < scan->point_count; i++) {
    const float *point = scan->points[i];
    const double range = std::hypot(point[0], point[1]);
    ASSERT_LT(std::atan2(point[2] - 0.2, range) * 180 / M_PI, 1.95) << i;
    ASSERT_GT(std::atan2(point[2] - 0.12, range) * 180 / M_PI, -25.01) << i;
    ASSERT_TRUE(range > 1 && range < 80.1 && point[3] >= 0 && point[3] <= 1) << i;
  }
}

}  // namespace
