#include "examples/street/street.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <memory>

namespace {

auto Cast(uint64_t seed) {
  return std::unique_ptr<street_scan, decltype(&std::free)>(street_cast(seed), std::free);
}

// The points in a box, which range noise may leave by `margin`, that are above `floor`.
int CountInside(const street_scan &scan, const float *box, float margin, float floor) {
  const float cos_yaw = std::cos(box[6]);
  const float sin_yaw = std::sin(box[6]);
  int count = 0;
  for (int i = 0; i < scan.point_count; i++) {
    const float x = scan.points[i][0] - box[0];
    const float y = scan.points[i][1] - box[1];
    const float z = scan.points[i][2];
    count += std::abs(x * cos_yaw + y * sin_yaw) <= box[3] / 2 + margin &&
             std::abs(y * cos_yaw - x * sin_yaw) <= box[4] / 2 + margin &&
             z <= box[2] + box[5] / 2 + margin && z > floor;
  }
  return count;
}

TEST(Street, TheSeedDecidesTheScan) {
  const auto first = Cast(1);
  const auto bytes = [](const auto &scan) {
    return std::string(reinterpret_cast<const char *>(scan.get()), sizeof *scan);
  };
  EXPECT_TRUE(bytes(first) == bytes(Cast(1)));
  EXPECT_FALSE(bytes(first) == bytes(Cast(2)));
}

TEST(Street, ItsBoxesHoldExactlyTheReturnsFromItsCars) {
  for (uint64_t seed = 0; seed < 4; seed++) {
    const auto scan = Cast(seed);
    EXPECT_NEAR(scan->point_count, 120000, 6000);
    int well_seen = 0;
    for (int i = 0; i < scan->car_count; i++) {
      const street_car &car = scan->cars[i];
      EXPECT_GE(CountInside(*scan, car.box, 0.031F, STREET_GROUND_Z - 1), car.points);
      EXPECT_LE(CountInside(*scan, car.box, 0, STREET_GROUND_Z + 0.15F), car.points);
      well_seen += car.points > 100;
    }
    EXPECT_GE(well_seen, 5);
  }
}

TEST(Street, ItsPointsLieInTheSensorsFieldOfView) {
  const auto scan = Cast(5);
  for (int i = 0; i < scan->point_count; i++) {
    const float *point = scan->points[i];
    const double degrees = std::atan2(point[2], std::hypot(point[0], point[1])) * 180 / M_PI;
    ASSERT_TRUE(degrees > -24.4 && degrees < 2.1 && point[2] > STREET_GROUND_Z - 0.03F) << i;
    ASSERT_TRUE(point[3] >= 0 && point[3] <= 1) << i;
  }
}

}  // namespace
