// The answers of mmcv and of exact geometry.
#include <jansson.h>

#include "tests/detection/calls.h"
#include "tests/support/golden.h"

namespace vlxtest {
namespace {

void ExpectNear(const Floats &actual, const Floats &expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); i++) ASSERT_NEAR(actual[i], expected[i], 1e-6) << i;
}

vlx_nms_options OptionsOf(const Golden &golden, vlx_box_kind kind, vlx_nms_method method) {
  vlx_nms_options options = NmsOptions(kind, method, golden.Numbers("iou_threshold")[0]);
  if (golden.HasParameter("offset")) options.offset = static_cast<int32_t>(golden.Number("offset"));
  if (golden.HasParameter("sigma")) options.sigma = golden.Numbers("sigma")[0];
  if (golden.HasParameter("min_score")) options.min_score = golden.Numbers("min_score")[0];
  return options;
}

Kept NmsOf(const Golden &golden, vlx_box_kind kind, vlx_nms_method method = VLX_NMS_HARD) {
  return Nms(MakeContext(), OptionsOf(golden, kind, method), golden.ReadFloats("boxes"),
             golden.ReadFloats("scores"));
}

TEST(BoxGolden, ExactIou) {
  SKIP_WITHOUT_SHARED();
  const Golden golden("ops/exact_iou");
  const Floats boxes = golden.ReadFloats("boxes");
  const Context context = MakeContext();
  ExpectNear(Iou(context, {VLX_BOX_FOOTPRINT}, boxes, boxes), golden.ReadFloats("iou_bev"));
  ExpectNear(Iou(context, {VLX_BOX_VOLUME}, boxes, boxes), golden.ReadFloats("iou_3d"));
  ExpectNear(Iou(context, {VLX_BOX_FOOTPRINT, false, true}, boxes, boxes),
             golden.ReadFloats("overlap_bev"));
}

Floats BoxOf(const json_t *pair, const char *name) {
  Floats box(7);
  for (size_t i = 0; i < box.size(); i++) {
    box[i] = static_cast<float>(json_number_value(json_array_get(json_object_get(pair, name), i)));
  }
  return box;
}

TEST(BoxGolden, RotatedHardCases) {
  SKIP_WITHOUT_SHARED();
  const std::string path = SharedPath("golden/rotated_iou_hard_cases.json");
  const std::shared_ptr<json_t> pairs(json_load_file(path.c_str(), 0, nullptr), json_decref);
  ASSERT_GT(json_array_size(pairs.get()), 0U);
  const Context context = MakeContext();
  for (size_t i = 0; i < json_array_size(pairs.get()); i++) {
    const json_t *pair = json_array_get(pairs.get(), i);
    SCOPED_TRACE(json_string_value(json_object_get(pair, "what")));
    const Floats exact = {static_cast<float>(json_number_value(json_object_get(pair, "iou")))};
    ExpectNear(Iou(context, {VLX_BOX_VOLUME}, BoxOf(pair, "a"), BoxOf(pair, "b")), exact);
    ExpectNear(Iou(context, {VLX_BOX_VOLUME}, BoxOf(pair, "b"), BoxOf(pair, "a")), exact);
  }
}

TEST(BoxGolden, Nms3d) {
  SKIP_WITHOUT_SHARED();
  for (const char *name : {"ops/exact_nms3d_0.01", "ops/exact_nms3d_0.5"}) {
    const Golden golden(name);
    EXPECT_SAME(NmsOf(golden, VLX_BOX_FOOTPRINT).indices, golden.ReadInts("keep_bev"));
    EXPECT_SAME(NmsOf(golden, VLX_BOX_VOLUME).indices, golden.ReadInts("keep_3d"));
    EXPECT_SAME(NmsOf(golden, VLX_BOX_IGNORING_YAW).indices, golden.ReadInts("keep_ignoring_yaw"));
  }
}

TEST(BoxGolden, Nms) {
  SKIP_WITHOUT_SHARED();
  for (const char *name : {"ops/mmcv_nms_offset0", "ops/mmcv_nms_offset1"}) {
    const Golden golden(name);
    EXPECT_SAME(NmsOf(golden, VLX_BOX_2D).indices, golden.ReadInts("keep"));
  }
}

TEST(BoxGolden, NmsMatch) {
  SKIP_WITHOUT_SHARED();
  const Golden golden("ops/mmcv_nms_match");
  const Kept kept = NmsOf(golden, VLX_BOX_2D, VLX_NMS_MATCH);
  EXPECT_SAME(kept.group_sizes, golden.ReadInts("group_sizes"));
  EXPECT_SAME(kept.members, golden.ReadInts("members"));
}

TEST(BoxGolden, SoftNms) {
  SKIP_WITHOUT_SHARED();
  for (const auto &[name, method] :
       {std::pair{"ops/mmcv_soft_nms_naive", VLX_NMS_SOFT_NAIVE},
        std::pair{"ops/mmcv_soft_nms_linear", VLX_NMS_SOFT_LINEAR},
        std::pair{"ops/mmcv_soft_nms_gaussian", VLX_NMS_SOFT_GAUSSIAN}}) {
    const Golden golden(name);
    const Kept kept = NmsOf(golden, VLX_BOX_2D, method);
    EXPECT_SAME(kept.indices, golden.ReadInts("keep"));
    const Floats detections = golden.ReadFloats("dets");
    Floats scores;
    for (size_t i = 4; i < detections.size(); i += 5) scores.push_back(detections[i]);
    ExpectNear(kept.scores, scores);
  }
}

}  // namespace
}  // namespace vlxtest
