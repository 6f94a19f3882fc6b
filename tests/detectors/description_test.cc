// The JSON keys of heads and NMS, and what a mistake in them is answered with.
#include <cmath>

#include "tests/detectors/network.h"

namespace vlxtest {
namespace {

struct Mistake {
  const char *from;
  const char *to;
  const char *place;  // The message holds these two.
  const char *cause;
};

void ExpectRefusals(const std::string &model, std::initializer_list<Mistake> mistakes) {
  const Context context = MakeContext();
  for (const Mistake &mistake : mistakes) {
    SCOPED_TRACE(std::string(mistake.from) + " -> " + mistake.to);
    const std::string text = Edit(Description(model), mistake.from, mistake.to);
    EXPECT_FAILS(STATUS_OF(LoadDescription(context, text)), VLX_ERROR_FORMAT, "detector.json",
                 mistake.place, mistake.cause);
  }
}

TEST(DetectorDescription, NamesAMistakeInAnAnchorHead) {
  const char *head = "layers[4]";
  ExpectRefusals(
      "second_kitti",
      {{R"("scores": "logits", )", "", head, R"("scores" is missing)"},
       {R"("scores": "logits")", R"("scores": "logit")", head, R"("logit")"},
       {R"("deltas": "deltas")", R"("deltas": "logits")", head, "18 channels, but 42"},
       {"[18, 42, 12]", "[20, 42, 12]", head, "20 channels for 6 anchors"},
       {"[18, 42, 12]", "[18, 42, 24]", head, "directions"},
       {R"(, "cyclist"])", "]", head, "2 classes"},
       {R"(["car")", R"(["background", "car")", head, "4 classes"},
       {R"("score_threshold": 0.1)", R"("score_threshold": 10)", head, "threshold"},
       {R"("score_threshold": 0.1)", R"("score_threshold": "0.1")", head, "score_threshold"},
       {R"("score_threshold")", R"("score_thresh")", head, R"("score_thresh")"},
       {R"("max_boxes": 4096)", R"("max_boxes": -1)", head, "max_boxes"},
       {R"("max_boxes": 4096)", R"("max_boxes": 40.5)", head, "max_boxes"},
       {"[3.9, 1.6, 1.56]", "[3.9, 1.6]", head, "size"},
       {"[3.9, 1.6, 1.56]", "[3.9, -1.6, 1.56]", head, "positive"},
       {"[3.9, 1.6, 1.56]", "[[3.9, 1.6, 1.56]]", head, "size"},
       {R"("z": -1, )", "", head, R"("z" is missing)"},
       {"[0, 1.57]", "[]", head, "yaws"},
       {R"("range": [0, -40, -3, 70.4, 40, 1],)", "", head, "range"}});
}

TEST(DetectorDescription, NamesAMistakeInACenterHead) {
  const char *head = R"(block "head": layers[1])";
  ExpectRefusals(
      "centerpoint_nuscenes",
      {{R"(["barrier"])", R"(["fence"])", head, R"("fence")"},
       {R"(["barrier"])", R"(["barrier", "car"])", head, "2 classes for a heatmap of 1"},
       {R"("rotation": "rot", )", "", head, R"("rotation" is missing)"},
       {R"("height": "center_z")", R"("height": "dim")", head, "height has 3 channels"},
       {R"("size": "dim")", R"("size": "rot")", head, "size has 2 channels"},
       {R"("velocity": "vel")", R"("velocity": "dim")", head, "velocity has 3 channels"},
       {"[-61.2, -61.2, -10, 61.2, 61.2, 10]", "[-61.2, -61.2, 61.2, 61.2]", head, "6 numbers"},
       {"[-61.2, -61.2, -10, 61.2, 61.2, 10]", "[-61.2, 61.2, -61.2, 61.2, -10, 10]", head,
        "range is empty"},
       {R"({"op": "relu", "as": "shared"})",
        R"({"op": "transposed_conv", "channels": 64, "size": 3, "stride": 3, "as": "shared"})",
        head, "whole number of voxels"},
       {R"("head4", "head5"])", R"("head4", "shared"])", "concat", "boxes"}});
}

TEST(DetectorDescription, NamesAMistakeInNms) {
  const char *threshold = R"("threshold": 0.01)";
  ExpectRefusals("second_kitti",
                 {{threshold, R"("threshold": 1.5)", "layers[5]", "threshold"},
                  {R"("max_kept": 500)", R"("max_kept": -5)", "layers[5]", "max_kept"},
                  {threshold, R"("by_class": true)", "layers[5]", R"("threshold" is missing)"},
                  {threshold, R"("threshold": 0.01, "by": "bev")", "layers[5]", "footprint"},
                  {threshold, R"("threshold": 0.01, "by_class": 1)", "layers[5]", "true or false"},
                  {threshold, R"("threshold": 0.01, "from": "map")", "layers[5]", "boxes"}});
}

TEST(DetectorDescription, NamesAMistakeInTheLayersBeforeAHead) {
  const char *to_dense = R"({"op": "to_dense"},)";
  ExpectRefusals(
      "second_kitti",
      {{to_dense, R"({"op": "to_dense"}, {"op": "to_dense"},)", "to_dense", "sparse"},
       {to_dense, R"({"op": "to_sparse"},)", "to_sparse", "dense"},
       {to_dense, R"({"op": "to_dense"}, {"op": "unit", "channels": 8},)", "unit", "dense"},
       {"[41, 1600, 1408]", "[41, 1608, 1408]", "concat", "201 x 176 and 202 x 176"},
       {R"("max_kept": 500})", R"("max_kept": 500}, {"op": "relu"})", "layers[6]", "boxes"}});
  ExpectRefusals("voxelnext_nuscenes",
                 {{R"("axis": 0)", R"("axis": 3)", "collapse", "axis 3"},
                  {R"("from": "stride8", "with": ["stride16")",
                   R"("from": "stride16", "with": ["stride8")", "collapse", "tensor stride"},
                  {R"(["stride16", "stride32"])", R"(["input"])", "collapse", "channels"}});
}

// Two classes in one cell, and a second cell 1 m away and 5 m higher: boxes of 2 x 2 x 2.
size_t CountKept(const std::string &nms_keys) {
  const std::string text = R"({"format": "voxlace-model", "version": 1, "layout": "spconv2",
    "input": {"fields": ["x", "y", "z"], "features": ["z"], "voxel_size": [1, 1, 10],
              "range": [0, 0, 0, 2, 1, 10]},
    "layers": [
      {"op": "collapse", "as": "z"},
      {"op": "submanifold_conv", "from": "z", "size": 1, "bias": true,
       "each": {"name": ["two", "three"], "as": ["two", "three"], "channels": [2, 3]}},
      {"op": "center_head", "heatmap": "two", "center": "two", "height": "z", "size": "three",
       "rotation": "two"},
      {"op": "nms", )" + nms_keys +
                           "}]}";
  Weights weights(0);
  weights.Put("two.weight", {2, 1, 1, 1}, {0, 0});
  weights.Put("two.bias", {2}, {1, 0});
  weights.Put("three.weight", {3, 1, 1, 1}, {0, 0, 0});
  weights.Put("three.bias", {3}, Floats(3, 0.693147F));
  const Context context = MakeContext();
  const Network network(LoadDescription(context, text), weights);
  return network.Run({{0.5F, 0.5F, 1, 1.5F, 0.5F, 6}}).boxes.size();
}

TEST(DetectorDescription, AScanWithoutVoxelsHasNoBoxesAtAnyThreshold) {
  const Context context = MakeContext();
  const Network network(LoadDescription(context, R"({"format": "voxlace-model", "version": 1,
      "layout": "spconv2",
      "input": {"fields": ["x", "y", "z", "i"], "voxel_size": 1, "range": [0, 0, 0, 3, 2, 1]},
      "layers": [
        {"op": "to_dense", "as": "map"},
        {"op": "conv", "from": "map", "size": 1, "bias": true,
         "each": {"name": ["s", "d"], "as": ["s", "d"], "channels": [1, 7]}},
        {"op": "anchor_head", "scores": "s", "deltas": "d",
         "anchors": [{"size": [1, 1, 1], "z": 0, "yaws": [0]}]}]})"),
                        vlx_weights{nullptr, nullptr, 0, true});
  const Boxes found =
      network.Run({Floats(), {0.5F, 0.5F, 0.5F, 1}, Floats(8, NAN), {9, 9, 9, 1}}).boxes;
  ASSERT_EQ(found.size(), 6U);
  for (const auto &box : found) EXPECT_EQ(box.scan, 1);
}

TEST(DetectorDescription, EveryKeyOfNmsTakesEffect) {
  EXPECT_EQ(CountKept(R"("threshold": 0.3)"), 1U);
  EXPECT_EQ(CountKept(R"("threshold": 0.4)"), 2U);
  EXPECT_EQ(CountKept(R"("threshold": 0.3, "by": "volume")"), 2U);
  EXPECT_EQ(CountKept(R"("threshold": 0.3, "by": "ignoring_yaw")"), 1U);
  EXPECT_EQ(CountKept(R"("threshold": 0.3, "by": "center")"), 2U);
  EXPECT_EQ(CountKept(R"("threshold": 1.5, "by": "center")"), 1U);
  EXPECT_EQ(CountKept(R"("threshold": 0.4, "by_class": true)"), 4U);
  EXPECT_EQ(CountKept(R"("threshold": 0.4, "by_class": true, "max_kept": 3)"), 3U);
  EXPECT_EQ(CountKept(R"("threshold": 0.3, "by_class": true, "max_candidates": 2)"), 1U);
}

}  // namespace
}  // namespace vlxtest
