// Both heads and the nms layer, on tensors that the test chooses.
#include <cmath>

#include "tests/detectors/network.h"

namespace vlxtest {
namespace {

constexpr double kRounding = 2e-7;
constexpr float kPi = 3.14159265F;

// Cuts the channels of flat voxels, one slice after another, into the tensors of a head.
class Bench {
 public:
  Bench(Tensor voxels, bool dense, int32_t stride = 1)
      : voxels_(std::move(voxels)), stride_(stride) {
    const vlx_value input = AddInput(builder_, voxels_);
    const int32_t scans = voxels_.rows.rbegin()->first[0] + 1;
    value_ =
        dense ? vlx_layer_to_dense(builder_, input) : vlx_layer_collapse(builder_, &input, 1, 0);
    plane_ = dense ? PlainToDense(voxels_, scans) : PlainCollapse({voxels_}, 0);
  }

  vlx_value Cut(int32_t channels) {
    const ConvLayer layer = {"cut" + std::to_string(next_), channels, {1}, {stride_}};
    const int32_t ins = voxels_.channels;
    const bool dense = plane_.dense_scans > 0;
    Floats kernel(ins * channels);
    for (int32_t c = 0; c < channels; c++) {
      kernel[dense || stride_ > 1 ? c * ins + next_ + c : (next_ + c) * channels + c] = 1;
    }
    weights_.Put(layer.name + ".weight",
                 dense ? Ints{channels, ins, 1, 1} : Ints{channels, 1, 1, ins}, kernel);
    Tensor &slice = tensors.emplace_back(Tensor{PlainConvShape(plane_.shape, layer), channels});
    for (const auto &[cell, row] : plane_.rows) {
      if (cell[1] % stride_ != 0 || cell[2] % stride_ != 0) continue;
      const auto first = row.begin() + next_;
      slice.rows[{cell[0], cell[1] / stride_, cell[2] / stride_}].assign(first, first + channels);
    }
    next_ += channels;
    return AddConv(builder_, value_, layer);
  }

  vlx_center_head CutCenterHead(int32_t classes, bool velocity) {
    tensors.clear();
    return {Cut(classes), Cut(2), Cut(1), Cut(3), Cut(2), velocity ? Cut(2) : vlx_value{}};
  }

  Boxes Run(vlx_value boxes) {
    vlx_builder_output(builder_, "boxes", boxes);
    return Network(builder_, weights_).RunVoxels(voxels_).boxes;
  }

  // Less those of scans without voxels.
  Boxes Occupied(const Boxes &boxes) const {
    Boxes kept;
    for (const Box &box : boxes) {
      const auto first = voxels_.rows.lower_bound({box.scan});
      if (first != voxels_.rows.end() && first->first[0] == box.scan) kept.push_back(box);
    }
    return kept;
  }

  vlx_builder *builder() const { return builder_; }
  vlx_voxelizer grid() const { return GridOf(voxels_); }
  int32_t stride() const { return stride_; }

  std::vector<Tensor> tensors;

 private:
  Tensor voxels_;
  int32_t stride_;
  Context context_ = MakeContext({2, VLX_ISA_AUTO, {}, BackwardExecutor()});
  Builder builder_ = MakeBuilder(context_);
  Weights weights_{0};
  vlx_value value_ = {};
  Tensor plane_;
  int32_t next_ = 0;
};

// Few distinct values make ties, scores of exactly a half, and centres on the edge of a range.
Bench RandomBench(Random &random) {
  const Ints shape = {1, random.Int(1, 12), random.Int(1, 12)};
  const int32_t scans = random.Int(1, 3);
  Tensor voxels = RandomVoxels(random, shape, 48, scans, random.Pick({1, 3, 20}));
  const bool coarse = random.OneIn(2);
  for (auto &[cell, row] : voxels.rows) {
    for (float &value : row) value = coarse ? std::round(4 * value) / 2 + 0.0F : 2 * value;
  }
  const bool dense = random.OneIn(2);
  return {voxels, dense, random.Int(1, 3)};
}

// One cell, at row 1 and column 2 of 3 x 5, on a grid from (-3, 1) to (-0.5, 3.25).
Bench OneCell(const Floats &values) {
  return {{{1, 3, 5}, static_cast<int32_t>(values.size()), 0, {{{0, 0, 1, 2}, values}}}, false};
}

TEST(AnchorHead, DecodesAWorkedExample) {
  for (const bool legacy : {false, true}) {
    Bench bench = OneCell({-1, 0, 1, -2, 0.5F, std::log(2.0F), 0, 0, -0.5F, 0, 1});
    const vlx_anchor anchor = {{4, 3, 2}, -1, 0.25F};
    const vlx_anchor_head head = {bench.Cut(2), bench.Cut(7), bench.Cut(2), &anchor, 1, 0, legacy};
    const Floats box = legacy ? Floats{3.25F, -7.875F, 0, 4, 6, 2, 0.25F - kPi / 2}
                              : Floats{3.25F, -7.875F, 0, 8, 3, 2, 2 * kPi - 0.25F};
    const Boxes found = bench.Run(vlx_layer_anchor_head(bench.builder(), &head));
    EXPECT_TRUE(SameBoxes(found, {{0, 0.5F, 1, box}}, kRounding));
  }
}

TEST(CenterHead, DecodesAWorkedExample) {
  Bench bench = OneCell({std::log(3.0F), 0, 0.5F, -1, 7, 0, std::log(2.0F), 0, 0, 3, -4, 5});
  vlx_center_head head = bench.CutCenterHead(2, true);
  head.score_threshold = 0.5F;  // The second class scores exactly this, which is not enough.
  const Boxes found = bench.Run(vlx_layer_center_head(bench.builder(), &head));
  EXPECT_TRUE(
      SameBoxes(found, {{0, 0.75F, 0, {-1.75F, 1, 7, 1, 2, 1, kPi / 2, -4, 5}}}, kRounding));
}

TEST(AnchorHead, MatchesTheFormulas) {
  size_t boxes = 0;
  ForEachSeed(Scaled(300, 20), [&](Random &random) {
    Bench bench = RandomBench(random);
    const int32_t count = random.Int(1, 4);
    std::vector<vlx_anchor> anchors(count);
    for (vlx_anchor &anchor : anchors) {
      anchor = {{random.Float(0.5F, 4), random.Float(0.5F, 2), random.Float(1, 2)},
                random.Float(),
                random.Pick({0.0F, 1.57F})};
    }
    const vlx_anchor_head head = {bench.Cut(count * random.Int(1, 3)),
                                  bench.Cut(7 * count),
                                  random.OneIn(4) ? vlx_value{} : bench.Cut(2 * count),
                                  anchors.data(),
                                  count,
                                  random.Pick({0.0F, 0.78539F}),
                                  random.OneIn(2),
                                  random.Pick({0.0F, 0.3F, 0.5F, 0.8F, 1.0F}),
                                  random.Pick({0, 1, 7, 100})};
    const Boxes expected = PlainAnchorHead(bench.tensors, head, bench.grid());
    const Boxes found = bench.Run(vlx_layer_anchor_head(bench.builder(), &head));
    EXPECT_TRUE(SameBoxes(found, bench.Occupied(expected), kRounding));
    boxes += expected.size();
  });
  EXPECT_GT(boxes, 100U);
}

TEST(CenterHead, MatchesTheFormulas) {
  size_t boxes = 0;
  ForEachSeed(Scaled(300, 20), [&](Random &random) {
    Bench bench = RandomBench(random);
    const int32_t classes = random.Int(1, 4);
    vlx_center_head head = bench.CutCenterHead(classes, random.OneIn(2));
    const Ints labels = random.Permutation(6);
    const float range[] = {-2, 1.75F, -1, 1, 7, 1.5F};
    head.labels = random.OneIn(2) ? labels.data() : nullptr;
    head.range = random.OneIn(2) ? range : nullptr;
    head.score_threshold = random.Pick({0.0F, 0.3F, 0.5F, 0.8F, 1.0F});
    head.max_boxes = random.Pick({0, 1, 7, 100});
    const Boxes expected = PlainCenterHead(bench.tensors, head, bench.grid(), bench.stride());
    const Boxes found = bench.Run(vlx_layer_center_head(bench.builder(), &head));
    EXPECT_TRUE(SameBoxes(found, bench.Occupied(expected), kRounding));
    boxes += expected.size();
  });
  EXPECT_GT(boxes, 100U);
}

TEST(CenterHead, ExtremeLogitsScoreZeroOrOneAndNanIsDropped) {
  for (const float logit : {3e38F, 100.0F, -200.0F, -3e38F, NAN}) {
    Bench bench = OneCell({logit, 0, 0, 0, 0, 0, 0, 1, 0});
    const vlx_center_head head = bench.CutCenterHead(1, false);
    const Boxes expected(logit > 0 ? 1 : 0, {0, 1, 0, {-2, 1.75F, 0, 1, 1, 1, 0}});
    EXPECT_TRUE(SameBoxes(bench.Run(vlx_layer_center_head(bench.builder(), &head)), expected))
        << logit;
  }
}

TEST(NmsLayer, ByClassSparesABoxOfAnotherClass) {
  for (const bool by_class : {false, true}) {
    Bench bench = OneCell({1, 2, 0, 0, 0, 0, 0, 0, 1, 0});
    const vlx_center_head head = bench.CutCenterHead(2, false);
    const vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.5F);
    const vlx_value boxes = vlx_layer_center_head(bench.builder(), &head);
    Ints labels;
    for (const Box &box : bench.Run(vlx_layer_nms(bench.builder(), boxes, &options, by_class))) {
      labels.push_back(box.label);
    }
    EXPECT_SAME(labels, by_class ? Ints{1, 0} : Ints{1});
  }
}

TEST(NmsLayer, MatchesTheQuadraticLoopOnMergedHeads) {
  size_t suppressed = 0;
  ForEachSeed(Scaled(150, 10), [&](Random &random) {
    Bench bench = RandomBench(random);
    const bool velocity = random.OneIn(2);
    Boxes merged;
    vlx_value heads[2];
    for (vlx_value &value : heads) {
      const Ints labels = random.Permutation(3);
      vlx_center_head head = bench.CutCenterHead(2, velocity);
      head.labels = labels.data();
      head.score_threshold = random.Pick({0.2F, 0.6F, 1.0F});
      head.max_boxes = 60;
      value = vlx_layer_center_head(bench.builder(), &head);
      merged =
          PlainMerge(merged, PlainCenterHead(bench.tensors, head, bench.grid(), bench.stride()));
    }
    const vlx_box_kind kind =
        random.Pick({VLX_BOX_FOOTPRINT, VLX_BOX_VOLUME, VLX_BOX_IGNORING_YAW, VLX_BOX_CENTER});
    vlx_nms_options options = vlx_nms_defaults(kind, random.Float(0.01F, 0.7F));
    options.max_candidates = random.Pick({0, 0, 20});
    options.max_kept = random.Pick({0, 0, 5});
    const bool by_class = random.OneIn(2);
    const vlx_value boxes = vlx_layer_concat(bench.builder(), heads, 2);
    const Boxes found = bench.Run(vlx_layer_nms(bench.builder(), boxes, &options, by_class));
    EXPECT_TRUE(
        SameBoxes(found, bench.Occupied(PlainSuppress(merged, options, by_class)), kRounding));
    suppressed += merged.size() - found.size();
  });
  EXPECT_GT(suppressed, 20U);
}

}  // namespace
}  // namespace vlxtest
