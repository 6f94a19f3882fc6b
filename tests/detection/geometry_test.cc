// IoU and points in boxes.
#include <cmath>

#include "tests/detection/reference.h"

namespace vlxtest {
namespace {

constexpr double kTolerance = 1e-6;

vlx_box_kind AnyKind(Random &random) {
  return random.Pick({VLX_BOX_FOOTPRINT, VLX_BOX_VOLUME, VLX_BOX_IGNORING_YAW, VLX_BOX_2D});
}

TEST(Iou, EqualsPolygonClippingAndIsSymmetric) {
  const Context context = MakeContext();
  ForEachSeed(Scaled(100, 8), [&](Random &random) {
    vlx_iou_options options = {AnyKind(random)};
    if (options.kind == VLX_BOX_2D) options.offset = random.Int(0, 1);
    const size_t count = random.Int(1, 70);
    const size_t columns = Columns(options.kind);
    const Floats boxes = AwkwardBoxes(random, options.kind, static_cast<int32_t>(count), 8);
    const Floats ious = Iou(context, options, boxes, boxes);
    for (size_t i = 0; i < count; i++) {
      for (size_t j = 0; j < count; j++) {
        const float iou = ious[i * count + j];
        const double exact = PlainIou(options, &boxes[i * columns], &boxes[j * columns]);
        ASSERT_NEAR(iou, exact, kTolerance) << i << ", " << j;
        ASSERT_NEAR(iou, ious[j * count + i], 1e-7);
        ASSERT_TRUE(iou >= 0 && iou <= 1 && !std::signbit(iou)) << iou;
      }
    }
  });
}

TEST(Iou, AlignedIsTheDiagonalOfPairwise) {
  const Context context = MakeContext();
  ForEachSeed(Scaled(20, 4), [&](Random &random) {
    vlx_iou_options options = {AnyKind(random)};
    options.intersection = random.OneIn(2);
    const int32_t count = random.Int(1, 300);
    const Floats a = AwkwardBoxes(random, options.kind, count, 3);
    const Floats b = AwkwardBoxes(random, options.kind, count, 3);
    const Floats all = Iou(context, options, a, b);
    Floats diagonal;
    for (size_t i = 0; i < all.size(); i += count + 1) diagonal.push_back(all[i]);
    options.aligned = true;
    ASSERT_SAME(Iou(context, options, a, b), diagonal);
  });
}

TEST(Iou, IsTheSameAfterMovingAndTurningBothBoxes) {
  const Context context = MakeContext();
  ForEachSeed(300, [&](Random &random) {
    Floats boxes = random.Floats(14, 1, 4);
    const Floats before = Iou(context, {VLX_BOX_VOLUME}, boxes, boxes);
    const Floats move = random.Floats(3, -4, 4);
    const float turn = random.Float(-4, 4);
    for (float *box : {boxes.data(), boxes.data() + 7}) {
      const float x = box[0];
      box[0] = x * std::cos(turn) - box[1] * std::sin(turn) + move[0];
      box[1] = x * std::sin(turn) + box[1] * std::cos(turn) + move[1];
      box[2] += move[2];
      box[6] += turn;
    }
    ASSERT_NEAR(Iou(context, {VLX_BOX_VOLUME}, boxes, boxes)[1], before[1], 1e-5);
  });
}

TEST(Iou, IsExactAtEveryScaleAndThinness) {
  const Context context = MakeContext();
  ForEachSeed(500, [&](Random &random) {
    const float length = std::ldexp(1.0F, random.Int(-50, 120));
    const float width = std::ldexp(length, -random.Int(0, 70));
    const float at = random.Pick({0.0F, 4e6F, -3e38F});
    const float yaw = random.Pick({0.0F, 0.3F, -2.0F, 1e20F});
    const Floats box = {at, at, at, length, width, 1, yaw};
    const Floats others = {at, at, at, length,     width,     1, yaw,   // The same.
                           at, at, at, length / 2, width / 2, 1, yaw,   // Nested.
                           at, at, at, width,      length,    1, yaw};  // Crossing.
    const double part = width / length;
    const Floats ious = Iou(context, {VLX_BOX_VOLUME}, box, others);
    ASSERT_EQ(ious[0], 1);
    ASSERT_EQ(ious[1], 0.25);
    ASSERT_NEAR(ious[2], part / (2 - part), kTolerance);
  });
}

TEST(Iou, NeedlesAtSmallAngles) {
  const Context context = MakeContext();
  ForEachSeed(500, [&](Random &random) {
    const float width = random.Pick({1e-3F, 1e-5F, 1e-7F});
    const float yaw = random.Float(-3, 3);
    const Floats change = random.Floats(3, -width, width);
    const Floats a = {0, 0, 0, 1, width, 1, yaw};
    const Floats b = {change[0], change[1], 0, 0.8F, 1.3F * width, 1, yaw + 3 * change[2]};
    ASSERT_NEAR(Iou(context, {}, a, b)[0], PlainIou({}, a.data(), b.data()), kTolerance);
  });
}

TEST(Iou, IsExactlyZeroForBoxesThatAreApartOrTouch) {
  const Context context = MakeContext();
  EXPECT_SAME(Iou(context, {}, {0, 0, 0, 2, 2, 1, 0}, {0, 2, 0, 2, 2, 1, 0, 2, 2, 0, 2, 2, 1, 0}),
              {0, 0});
  ForEachSeed(20, [&](Random &random) {
    const Floats boxes = random.Floats(7L * 20, 0.1F, 5);
    const Floats ious = Iou(context, {}, boxes, boxes);
    for (size_t i = 0; i < ious.size(); i++) {
      ASSERT_EQ(ious[i] == 0, PlainIou({}, &boxes[i / 20 * 7], &boxes[i % 20 * 7]) == 0);
    }
  });
}

TEST(Iou, EmptyAndNonFiniteBoxesOverlapNothing) {
  const Context context = MakeContext();
  const Floats flat = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 0, 0, 0, 0, INFINITY, 3, NAN, 0, 3, 3};
  EXPECT_SAME(Iou(context, {VLX_BOX_2D}, flat, flat), Floats(25));
  EXPECT_SAME(Iou(context, {VLX_BOX_2D}, flat, {0, 0, 3, 3}), Floats(5));
  const Floats solid = {0, 0, 0, 0, 0, 1, 0, 0, 0, 0, -2, -2, 1, 0, 0, 0, 0, 2, 2, 1, INFINITY};
  EXPECT_SAME(Iou(context, {}, solid, solid), Floats(9));
  EXPECT_SAME(Iou(context, {}, {0, 0, 0, 3, 3, 3, 0}, solid), Floats(3));
  EXPECT_SAME(Iou(context, {}, {}, solid), {});
  EXPECT_SAME(Iou(context, {}, solid, {}), {});
}

TEST(Iou, TheHeightCountsOnlyForVolumes) {
  const Context context = MakeContext();
  const Floats flat = {0, 0, 0, 4, 2, 0, 0, 0, 0, 0, 4, 2, -1, 0};
  const Floats solid = {0, 0, 0, 4, 2, 1.5F, 0};
  EXPECT_SAME(Iou(context, {VLX_BOX_FOOTPRINT}, flat, solid), {1, 1});
  EXPECT_SAME(Iou(context, {VLX_BOX_VOLUME}, flat, solid), {0, 0});
}

TEST(Iou, IntersectionIsAnAreaOrAVolume) {
  const Context context = MakeContext();
  const Floats a = {0, 0, 0, 4, 2, 2, 0};
  const Floats b = {1, 0, 1.5F, 4, 2, 2, 0};
  EXPECT_SAME(Iou(context, {VLX_BOX_FOOTPRINT, false, true}, a, b), {6});
  EXPECT_SAME(Iou(context, {VLX_BOX_VOLUME, false, true}, a, b), {3});
  EXPECT_SAME(Iou(context, {VLX_BOX_2D, false, true, 1}, {0, 0, 2, 2}, {1, 2, 5, 5}), {2});
}

// The hash is the same on every processor and device.
TEST(Iou, BitsNeverChange) {
  Random random(0);
  const Floats boxes = AwkwardBoxes(random, VLX_BOX_VOLUME, 300, 6);
  EXPECT_EQ(Hash(Iou(MakeContext(), {VLX_BOX_VOLUME}, boxes, boxes)), 17308906459018895309U);
}

TEST(Iou, NamesWhatIsWrong) {
  const Context context = MakeContext();
  const DeviceArray<float> values(14);
  const auto call = [&](vlx_iou_options options, vlx_matrix a) {
    const vlx_matrix b = {values.data(), 2, 7};
    return vlx_box_iou(context, &options, &a, &b, nullptr, nullptr);
  };
  const vlx_matrix good = {values.data(), 1, 7};
  EXPECT_FAILS(call({}, {values.data(), 1, 5}), VLX_ERROR_ARGUMENT, "5 columns", "yaw");
  EXPECT_FAILS(call({}, {values.data(), 1, 7, 6}), VLX_ERROR_ARGUMENT, "pitch");
  EXPECT_FAILS(call({}, {values.data(), -1, 7}), VLX_ERROR_ARGUMENT, "-1 rows");
  EXPECT_FAILS(call({}, {values.data(), INT32_MAX, 7}), VLX_ERROR_RANGE, "limit");
  EXPECT_FAILS(call({}, {nullptr, 1, 7}), VLX_ERROR_ARGUMENT, "no data");
  EXPECT_FAILS(call({VLX_BOX_CENTER}, good), VLX_ERROR_ARGUMENT, "no IoU");
  EXPECT_FAILS(call({VLX_BOX_VOLUME, true}, good), VLX_ERROR_ARGUMENT, "aligned", "1 and 2");
  EXPECT_FAILS(call({VLX_BOX_VOLUME, false, false, 1}, good), VLX_ERROR_ARGUMENT, "offset");
  EXPECT_FAILS(call({}, good), VLX_ERROR_ARGUMENT, "out is NULL");
}

TEST(PointsInBoxes, EqualsThePlainLoop) {
  const Context context = MakeContext();
  ForEachSeed(Scaled(20, 2), [&](Random &random) {
    const Floats boxes = AwkwardBoxes(random, VLX_BOX_VOLUME, random.Int(0, 400), 6);
    const Floats xyz = random.Floats(3L * 100, -1, 7);
    const Containment plain = PlainPointsInBoxes(xyz, boxes);
    const Containment all = PointsInBoxes(context, xyz, boxes, true);
    ASSERT_SAME(all.inside, plain.inside);
    ASSERT_SAME(all.first, plain.first);
    ASSERT_SAME(PointsInBoxes(context, xyz, boxes, false).first, plain.first);
  });
}

TEST(PointsInBoxes, HoldsTheSurfaceAndTurnsXTowardY) {
  const Context context = MakeContext();
  const Floats boxes = {0, 0, 0, 2, 2, 2, 0, 10, 0, 0, 8, 1, 1, 0.7853982F};
  const Floats xyz = {1, -1, 1, 1.0000001F, 0, 0, 12, 2, 0, 12, -2, 0, NAN, 0, 0, 0, INFINITY, 0};
  EXPECT_SAME(PointsInBoxes(context, xyz, boxes, false).first, {0, -1, 1, -1, -1, -1});
  EXPECT_SAME(PointsInBoxes(context, {}, boxes, true).first, {});
  EXPECT_SAME(PointsInBoxes(context, {0, 0, 0}, {}, true).first, {-1});
}

}  // namespace
}  // namespace vlxtest
