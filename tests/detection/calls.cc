#include "tests/detection/calls.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace vlxtest {
namespace {

vlx_matrix View(const DeviceArray<float> &values, int32_t columns) {
  return {values.data(), static_cast<int32_t>(values.size()) / columns, columns};
}

// The first `count` values, having checked that no other was written.
template <typename T>
std::vector<T> Written(const DeviceArray<T> &array, size_t count) {
  std::vector<T> values = array.Read();
  EXPECT_TRUE(std::all_of(values.begin() + count, values.end(),
                          [](T value) { return value == static_cast<T>(kUnwritten); }));
  values.resize(count);
  return values;
}

std::array<float, 7> AwkwardBox(Random &random, float field) {
  std::array<float, 7> box{};
  const bool on_grid = random.OneIn(2);
  for (int i = 0; i < 6; i++) {
    const float value = i < 2 ? random.Float(0, field) : random.Float(0.1F, 4);
    box[i] = on_grid ? std::round(value) : value;
  }
  box[6] = on_grid ? random.Pick({0.0F, 0.0F, 1.5707964F, 3.1415927F}) : random.Float(-7, 7);
  if (random.OneIn(12)) {
    const int column = random.Int(0, 6);
    box[column] = random.Pick({0.0F, -1.0F, 1e-6F, 1e3F, -1e7F, 1e30F, INFINITY, NAN});
  }
  return box;
}

}  // namespace

int32_t Columns(vlx_box_kind kind) { return kind == VLX_BOX_2D ? 4 : 7; }

Floats Iou(vlx_context *context, const vlx_iou_options &options, const Floats &a, const Floats &b,
           const vlx_workspace *workspace) {
  const DeviceArray<float> a_values(a);
  const DeviceArray<float> b_values(b);
  const vlx_matrix a_view = View(a_values, Columns(options.kind));
  const vlx_matrix b_view = View(b_values, Columns(options.kind));
  const DeviceArray<float> out(size_t{1} * a_view.rows * (options.aligned ? 1 : b_view.rows));
  Check(vlx_box_iou(context, &options, &a_view, &b_view, workspace, out.data()));
  return out.Read();
}

Containment PointsInBoxes(vlx_context *context, const Floats &xyz, const Floats &boxes,
                          bool with_inside, const vlx_workspace *workspace) {
  const DeviceArray<float> point_values(xyz);
  const DeviceArray<float> box_values(boxes);
  const vlx_matrix points = View(point_values, 3);
  const vlx_matrix view = View(box_values, 7);
  const DeviceArray<int32_t> first(points.rows);
  const DeviceArray<uint8_t> inside(with_inside ? size_t{1} * points.rows * view.rows : 0);
  Check(vlx_points_in_boxes(context, &points, &view, workspace, first.data(),
                            with_inside ? inside.data() : nullptr));
  const std::vector<uint8_t> flags = inside.Read();
  return {first.Read(), Ints(flags.begin(), flags.end())};
}

Kept Nms(vlx_context *context, vlx_nms_options options, const Floats &boxes, const Floats &scores,
         const Ints &labels, const vlx_workspace *workspace) {
  const DeviceArray<float> box_values(boxes);
  const DeviceArray<float> score_values(scores);
  const DeviceArray<int32_t> label_values(labels);
  const vlx_matrix view = View(box_values, Columns(options.kind));
  if (!labels.empty()) options.labels = label_values.data();

  vlx_kept_boxes kept = {std::max(view.rows, options.max_kept)};
  const DeviceArray<int32_t> indices(kept.capacity);
  const DeviceArray<float> kept_scores(kept.capacity);
  const DeviceArray<int32_t> group_sizes(kept.capacity);
  const DeviceArray<int32_t> members(view.rows);
  kept.indices = indices.data();
  if (!scores.empty()) kept.scores = kept_scores.data();
  if (!IsSoft(options)) {
    kept.group_sizes = group_sizes.data();
    kept.members = members.data();
  }
  Check(vlx_nms(context, &options, &view, scores.empty() ? nullptr : score_values.data(), workspace,
                &kept));

  const int32_t length = options.pad ? options.max_kept : kept.count;
  Kept result = {Written(indices, length), Written(kept_scores, scores.empty() ? 0 : length),
                 Written(group_sizes, IsSoft(options) ? 0 : length)};
  result.members =
      Written(members, std::accumulate(result.group_sizes.begin(), result.group_sizes.end(), 0));
  EXPECT_EQ(std::count(result.indices.begin(), result.indices.end(), -1), length - kept.count);
  return result;
}

vlx_nms_options NmsOptions(vlx_box_kind kind, vlx_nms_method method, float threshold) {
  vlx_nms_options options = vlx_nms_defaults(kind, threshold);
  options.method = method;
  return options;
}

bool IsSoft(const vlx_nms_options &options) { return options.method >= VLX_NMS_SOFT_NAIVE; }

Floats AwkwardBoxes(Random &random, vlx_box_kind kind, int32_t count, float field) {
  Floats boxes;
  std::array<float, 7> box{};
  for (int32_t i = 0; i < count; i++) {
    if (i == 0 || random.OneIn(2)) {
      box = AwkwardBox(random, field);
    } else {  // The last box again, or nearly.
      const float change = random.Pick({0.0F, 1e-6F, 0.03F, -0.3F, 1.0F});
      box[random.Int(0, 6)] += change;
    }
    if (kind == VLX_BOX_2D) {
      boxes.insert(boxes.end(), {box[0], box[1], box[0] + box[3], box[1] + box[4]});
    } else {
      boxes.insert(boxes.end(), box.begin(), box.end());
    }
  }
  return boxes;
}

}  // namespace vlxtest
