// NMS, and the promises about bits and memory that all calls on boxes share.
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "tests/detection/reference.h"

namespace vlxtest {
namespace {

const vlx_nms_options k2d = vlx_nms_defaults(VLX_BOX_2D, 0.5F);

Floats DisjointThree() { return {0, 0, 1, 1, 2, 0, 3, 1, 4, 0, 5, 1}; }

TEST(Nms, TheLowerIndexWinsATie) {
  const Context context = MakeContext();
  const Floats boxes = {0, 0, 10, 10, 0, 0, 10.1F, 10, 0.1F, 0, 10, 10};
  EXPECT_SAME(Nms(context, k2d, boxes, {0.7F, 0.7F, 0.7F}).indices, {0});
  EXPECT_SAME(Nms(context, k2d, boxes, {-0.0F, 0.0F, 0.0F}).indices, {0});
}

TEST(Nms, AnIouThatEqualsTheThreshold) {
  const Context context = MakeContext();
  const auto run = [&](vlx_nms_method method) {
    return Nms(context, NmsOptions(VLX_BOX_2D, method, 0.5F), {0, 0, 2, 1, 0, 0, 1, 1},
               {0.9F, 0.8F});
  };
  EXPECT_SAME(run(VLX_NMS_HARD).indices, {0, 1});
  EXPECT_SAME(run(VLX_NMS_MATCH).group_sizes, {2});
  EXPECT_SAME(run(VLX_NMS_SOFT_NAIVE).scores, {0.9F});
  EXPECT_SAME(run(VLX_NMS_SOFT_LINEAR).scores, {0.9F, 0.4F});
  EXPECT_LT(RelativeError(run(VLX_NMS_SOFT_GAUSSIAN).scores, Floats{0.9F, 0.485225F}), 1e-6);
}

TEST(Nms, IndicesAreThoseOfTheCallersList) {
  vlx_nms_options options = k2d;
  options.score_threshold = 0.1F;
  EXPECT_SAME(Nms(MakeContext(), options, DisjointThree(), {0.054F, 0.154F, 0.034F}).indices, {1});
}

TEST(Nms, DropsNanScoresAndNonFiniteBoxesButKeepsEmptyOnes) {
  const Context context = MakeContext();
  EXPECT_SAME(Nms(context, k2d, DisjointThree(), {0.5F, NAN, 0.9F}).indices, {2, 0});
  EXPECT_SAME(Nms(context, k2d, {0, 0, INFINITY, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {3, 2, 1}).indices,
              {1, 2});
  EXPECT_SAME(Nms(context, k2d, {}, {}).indices, {});
}

TEST(Nms, SoftNmsDropsEvenItsTopBoxUnderMinScore) {
  const vlx_nms_options options = NmsOptions(VLX_BOX_2D, VLX_NMS_SOFT_LINEAR, 0.3F);
  EXPECT_SAME(Nms(MakeContext(), options, {0, 0, 1, 1}, {1e-4F}).indices, {});
}

TEST(Nms, OnlyVolumesSeeHeight) {
  const Context context = MakeContext();
  const Floats boxes = {0, 0, 0, 4, 2, 1, 0.3F, 0, 0, 5, 4, 2, 1, 0.3F};
  EXPECT_SAME(Nms(context, vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.5F), boxes, {2, 1}).indices, {0});
  EXPECT_SAME(Nms(context, vlx_nms_defaults(VLX_BOX_VOLUME, 0.5F), boxes, {2, 1}).indices, {0, 1});
}

TEST(Nms, CirclesSuppressUpToTheirDistance) {
  const Floats boxes = {0, 0, 0, 1, 1, 1, 0, 3, 4, 0, 1, 1, 1, 0, 0, -5.001F, 0, 1, 1, 1, 0};
  EXPECT_SAME(Nms(MakeContext(), vlx_nms_defaults(VLX_BOX_CENTER, 5), boxes, {}).indices, {0, 2});
}

TEST(Nms, ReadsRowsByTheirPitch) {
  const DeviceArray<float> rows(Floats{0, 0, 0, 4, 2, 1, 0, NAN, NAN,  //
                                       0, 0, 0, 4, 2, 1, 0, NAN, NAN,  //
                                       9, 0, 0, 4, 2, 1, 0, NAN, NAN});
  const vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.5F);
  for (const vlx_matrix boxes : {vlx_matrix{rows.data(), 3, 9}, vlx_matrix{rows.data(), 3, 7, 9}}) {
    const DeviceArray<int32_t> indices(3);
    vlx_kept_boxes kept = {3, indices.data()};
    ASSERT_OK(vlx_nms(MakeContext(), &options, &boxes, nullptr, nullptr, &kept));
    EXPECT_SAME(indices.Read(), {0, 2, kUnwritten});
  }
}

struct Case {
  vlx_nms_options options;
  Floats boxes;
  Floats scores;
  Ints labels;

  Case(Random &random, int32_t count, float field) {
    const auto kind = static_cast<vlx_box_kind>(random.Int(0, VLX_BOX_CENTER));
    const auto method = static_cast<vlx_nms_method>(random.Int(0, kind == VLX_BOX_CENTER ? 1 : 4));
    options = NmsOptions(kind, method, random.Pick({0.F, 0.01F, 0.25F, 0.5F, 0.7F, 0.95F, 1.F}));
    if (kind == VLX_BOX_2D) options.offset = random.Int(0, 1);
    if (random.OneIn(4)) options.max_candidates = random.Int(1, count + 9);
    if (random.OneIn(4)) options.max_kept = random.Int(1, count + 9);
    options.pad = options.max_kept > 0 && random.OneIn(2);
    options.min_score = random.Pick({0.0F, 0.001F, 0.2F});
    options.sigma = random.Pick({0.1F, 0.5F});
    boxes = AwkwardBoxes(random, kind, count, field);
    if (random.OneIn(3)) {  // The last two are the same float32.
      for (int32_t i = 0; i < count; i++) {
        labels.push_back(random.Pick({-1, 0, INT32_MAX - 1, INT32_MAX}));
      }
    }
    if (!IsSoft(options) && random.OneIn(5)) return;
    options.score_threshold = random.Pick({0.0F, 0.0F, -1.0F, 0.5F});
    scores = random.Floats(count, -0.1F, 1);
    for (float &score : scores) {
      if (random.OneIn(4)) score = random.Pick({0.5F, 0.5F, 1.0F, 0.0F, NAN});
    }
  }

  Kept Run(vlx_context *context, const vlx_workspace *workspace = nullptr) const {
    return Nms(context, options, boxes, scores, labels, workspace);
  }
};

void ExpectSame(const Kept &actual, const Kept &expected) {
  EXPECT_SAME(actual.indices, expected.indices);
  EXPECT_SAME(actual.scores, expected.scores);
  EXPECT_SAME(actual.group_sizes, expected.group_sizes);
  EXPECT_SAME(actual.members, expected.members);
}

TEST(Nms, EqualsThePlainQuadraticLoop) {
  const Context context = MakeContext();
  ForEachSeed(Scaled(1000, 60), [&](Random &random) {
    const int32_t count = random.Pick({1, 2, 16, 17, 33, 100, 256, 257, 500});
    const Case test(random, count, random.Pick({1.0F, 6.0F, 40.0F}));
    const vlx_iou_options pairs = {test.options.kind, false, false, test.options.offset};
    const Floats ious =
        pairs.kind == VLX_BOX_CENTER ? Floats() : Iou(context, pairs, test.boxes, test.boxes);
    ExpectSame(test.Run(context),
               PlainNms(test.options, test.boxes, ious, test.scores, test.labels));
  });
}

// A lattice of pairs, in which the first of each suppresses the second, under one huge box.
TEST(Nms, OneHundredThousandBoxesInLinearMemory) {
  const int32_t pairs = Scaled(50000, 3000);
  Floats boxes = {0, 0, 0, 1e6F, 1e6F, 1, 0.2F};
  Ints expected = {0};
  for (const int32_t place : Random(0).Permutation(pairs)) {
    const std::div_t cell = std::div(place, 250);
    const auto x = static_cast<float>(5 * cell.rem);
    const auto y = static_cast<float>(5 * cell.quot);
    expected.push_back(static_cast<int32_t>(boxes.size() / 7));
    boxes.insert(boxes.end(), {x, y, 0, 4, 2, 1, x, x + 0.1F, y, 0, 4, 2, 1, x});
  }
  const Context context = MakeContext();
  EXPECT_SAME(Nms(context, vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.5F), boxes, {}).indices, expected);
  EXPECT_LT(vlx_context_memory(context).high_water_bytes, 2 * 200L * pairs);
}

// In each of these heaps nothing is suppressed, so that every pair would have to be compared.
TEST(Nms, HeapsOfBoxesThatLeaveEachOtherAlone) {
  const int32_t count = Scaled(100000, 3000);
  const Context context = MakeContext();
  const Ints distinct = Random(0).Permutation(count);
  Floats equal;
  Floats stacked;
  Floats empty;
  for (const int32_t storey : distinct) {
    equal.insert(equal.end(), {0, 0, 0, 4, 2, 1, 0.7F});
    stacked.insert(stacked.end(), {0, 0, static_cast<float>(storey), 4, 2, 1, 0.7F});
    empty.insert(empty.end(), {0, 0, 0, 4, 0, 1, 0.7F});
  }
  Ints all(count);
  std::iota(all.begin(), all.end(), 0);
  const vlx_nms_options options = vlx_nms_defaults(VLX_BOX_VOLUME, 0.1F);
  EXPECT_SAME(Nms(context, options, equal, {}, distinct).indices, all);
  EXPECT_SAME(Nms(context, options, stacked, {}).indices, all);
  EXPECT_SAME(Nms(context, options, empty, {}).indices, all);
  EXPECT_SAME(Nms(context, vlx_nms_defaults(VLX_BOX_VOLUME, 1), equal, {}).indices, all);
}

TEST(Boxes, EveryThreadCountAndInstructionSetGivesTheSameBits) {
  ForEachSeed(Scaled(8, 1), [&](Random &random) {
    const Case test(random, 5000, 100);
    const Floats a = AwkwardBoxes(random, VLX_BOX_VOLUME, 400, 8);
    const Floats xyz = random.Floats(3L * 5000, 0, 8);
    const Context first = MakeContext(1, VLX_ISA_PORTABLE);
    const Kept kept = test.Run(first);
    const Floats ious = Iou(first, {VLX_BOX_VOLUME}, a, a);
    const Ints holders = PointsInBoxes(first, xyz, a, false).first;
    for (const vlx_isa isa : SupportedIsas()) {
      const Context context = MakeContext(random.Int(2, 5), isa);
      ExpectSame(test.Run(context), kept);
      EXPECT_SAME(Iou(context, {VLX_BOX_VOLUME}, a, a), ious);
      EXPECT_SAME(PointsInBoxes(context, xyz, a, false).first, holders);
    }
  });
}

TEST(Boxes, AWorkspaceOfTheQueriedSizeReplacesEveryAllocation) {
  const Context plain = MakeContext();
  TestAllocator allocator;
  const Context context = MakeContext(allocator.options());
  const int64_t requests = allocator.requests();
  ForEachSeed(30, [&](Random &random) {
    const int32_t count = random.Pick({1, 17, 257, 4097});
    size_t bytes = 0;
    ASSERT_OK(vlx_boxes_workspace_size(context, count, &bytes));
    const DeviceArray<uint8_t> memory(bytes + 1);
    const vlx_workspace workspace = {memory.data() + 1, bytes};
    const Case test(random, count, 100);
    ExpectSame(test.Run(context, &workspace), test.Run(plain));
    const Floats a = AwkwardBoxes(random, VLX_BOX_VOLUME, 3, 8);
    const Floats b = AwkwardBoxes(random, VLX_BOX_VOLUME, count, 8);
    EXPECT_SAME(Iou(context, {}, a, b, &workspace), Iou(plain, {}, a, b));
    EXPECT_SAME(PointsInBoxes(context, {2, 2, 2}, b, true, &workspace).inside,
                PointsInBoxes(plain, {2, 2, 2}, b, true).inside);
    const vlx_workspace small = {memory.data(), 300};
    EXPECT_FAILS(STATUS_OF(test.Run(context, &small)), VLX_ERROR_CAPACITY, "workspace");
  });
  EXPECT_EQ(allocator.requests(), requests);
}

TEST(Boxes, SurviveEveryRefusedAllocation) {
  const Floats box = {0, 0, 0, 1, 1, 1, 0};
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    EXPECT_SAME(Nms(MakeContext(allocator.options()), k2d, DisjointThree(), {1, 3, 2}).indices,
                {1, 2, 0});
    EXPECT_SAME(Iou(MakeContext(allocator.options()), {}, box, box), {1});
    EXPECT_SAME(PointsInBoxes(MakeContext(allocator.options()), {0, 0, 0}, box, false).first, {0});
  });
  EXPECT_GT(failures, 3);
}

TEST(Nms, NamesWhatIsWrong) {
  const Context context = MakeContext();
  const auto run = [&](const auto &change, const Floats &scores = {3, 2, 1}) {
    vlx_nms_options options = k2d;
    change(options);
    return STATUS_OF(Nms(context, options, DisjointThree(), scores));
  };
  const vlx_status bad = VLX_ERROR_ARGUMENT;
  EXPECT_FAILS(run([](auto &o) { o.threshold = 50; }), bad, "threshold is 50");
  EXPECT_FAILS(run([](auto &o) { o.threshold = NAN; }), bad, "threshold");
  EXPECT_FAILS(run([](auto &o) { o.score_threshold = NAN; }), bad, "score threshold");
  EXPECT_FAILS(run([](auto &o) { o.offset = 2; }), bad, "offset is 2");
  EXPECT_FAILS(run([](auto &o) { o.pad = true; }), bad, "max_kept");
  EXPECT_FAILS(run([](auto &o) { o.kind = static_cast<vlx_box_kind>(7); }), bad, "kind");
  EXPECT_FAILS(run([](auto &o) { o.method = static_cast<vlx_nms_method>(7); }), bad, "method");
  EXPECT_FAILS(run([](auto &o) { o = {VLX_BOX_2D, VLX_NMS_SOFT_GAUSSIAN}; }), bad, "sigma");
  EXPECT_FAILS(run([](auto &o) { o = {VLX_BOX_CENTER, VLX_NMS_SOFT_LINEAR}; }), bad, "centres");
  EXPECT_FAILS(run([](auto &o) { o.method = VLX_NMS_SOFT_LINEAR; }, {}), bad, "needs scores");
  EXPECT_FAILS(run([](auto &o) { o.score_threshold = 0.1F; }, {}), bad, "needs scores");

  const DeviceArray<float> values(DisjointThree());
  const vlx_matrix boxes = {values.data(), 3, 4};
  const DeviceArray<int32_t> indices(2);
  vlx_kept_boxes kept = {2, indices.data()};
  EXPECT_FAILS(vlx_nms(context, &k2d, &boxes, nullptr, nullptr, &kept), VLX_ERROR_CAPACITY,
               "capacity of 2", "3 boxes");
  EXPECT_SAME(indices.Read(), {kUnwritten, kUnwritten});
}

}  // namespace
}  // namespace vlxtest
