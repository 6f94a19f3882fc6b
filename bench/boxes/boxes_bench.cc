// IoU, NMS and points in boxes: on a detector's proposals, and on 100,000 boxes in awkward layouts.
#include <cmath>
#include <vector>

#include "bench/engine/clock.h"
#include "tests/support/handles.h"
#include "tests/support/random.h"
#include "voxlace/boxes.h"

namespace vlxbench {
namespace {

using vlxtest::Random;

struct Layout {
  int32_t boxes;
  int32_t clusters;
  float field;  // The side of the square that holds the clusters.
  int32_t huge_boxes;
};

// The distribution on which ../shared/peers/peers_bench.py times mmcv.
constexpr Layout kProposals = {4096, 80, 70, 0};
constexpr Layout kSpread = {100000, 100000, 3000, 0};
constexpr Layout kHeaped = {100000, 1, 1, 0};
constexpr Layout kSomeHuge = {100000, 100000, 3000, 100};

float Normal(Random &random) {
  const float radius = std::sqrt(-2 * std::log(random.Float(1e-7F, 1)));
  return radius * std::cos(random.Float(0, 6.2831853F));
}

// Cars around the clusters' centres, with uniform scores.
class Scene {
 public:
  Scene(Layout layout, vlx_box_kind kind) : columns_(kind == VLX_BOX_2D ? 4 : 7) {
    Random random(0);
    const std::vector<float> centres = random.Floats(2L * layout.clusters, 0, layout.field);
    for (int32_t i = 0; i < layout.boxes; i++) {
      const size_t cluster = random.Int(0, layout.clusters - 1);
      const float scale = i < layout.huge_boxes ? layout.field : 1;
      const float x = centres[2 * cluster] + 0.5F * Normal(random);
      const float y = centres[2 * cluster + 1] + 0.5F * Normal(random);
      const float dx = scale * 3.9F * (1 + 0.1F * Normal(random));
      const float dy = scale * 1.6F * (1 + 0.1F * Normal(random));
      const float yaw = random.Float(0, 6.28F);
      if (kind == VLX_BOX_2D) {
        values_.insert(values_.end(), {x - dx / 2, y - dy / 2, x + dx / 2, y + dy / 2});
      } else {
        values_.insert(values_.end(), {x, y, 0, dx, dy, 1.5F, yaw});
      }
    }
    scores_ = random.Floats(layout.boxes, 0, 1);
  }

  vlx_matrix Rows(int64_t first, int32_t count) {
    return {values_.data() + first * columns_, count, columns_};
  }
  const float *scores() const { return scores_.data(); }

 private:
  int32_t columns_;
  std::vector<float> values_;
  std::vector<float> scores_;
};

// Times `call` on a default context.
template <typename Call>
void Run(benchmark::State &state, Call call) {
  vlxtest::Context context;
  Check(vlx_context_create(nullptr, context.out()));
  Time(state, [&] { Check(call(context)); });
  state.counters["scratch_bytes"] =
      static_cast<double>(vlx_context_memory(context).high_water_bytes);
}

void RotatedIou1024x1024(benchmark::State &state) {
  Scene scene(kProposals, VLX_BOX_FOOTPRINT);
  const vlx_matrix a = scene.Rows(0, 1024);
  const vlx_matrix b = scene.Rows(1024, 1024);
  std::vector<float> out(1024L * 1024);
  Run(state, [&](vlx_context *context) {
    return vlx_box_iou(context, nullptr, &a, &b, nullptr, out.data());
  });
}

void Nms(benchmark::State &state, Layout layout, vlx_box_kind kind, vlx_nms_method method,
         float threshold) {
  Scene scene(layout, kind);
  const vlx_matrix boxes = scene.Rows(0, layout.boxes);
  vlx_nms_options options = vlx_nms_defaults(kind, threshold);
  options.method = method;
  std::vector<int32_t> indices(layout.boxes);
  std::vector<int32_t> members(layout.boxes);
  vlx_kept_boxes kept = {layout.boxes, indices.data()};
  if (method == VLX_NMS_MATCH) kept.members = members.data();
  Run(state, [&](vlx_context *context) {
    return vlx_nms(context, &options, &boxes, scene.scores(), nullptr, &kept);
  });
  state.counters["kept"] = kept.count;
}

// As many points as boxes, over the same square.
void PointsInBoxes(benchmark::State &state, Layout layout) {
  Scene scene(layout, VLX_BOX_VOLUME);
  const vlx_matrix boxes = scene.Rows(0, layout.boxes);
  std::vector<float> xyz = Random(1).Floats(3L * layout.boxes, -5, layout.field + 5);
  for (size_t z = 2; z < xyz.size(); z += 3) xyz[z] = 0;
  const vlx_matrix points = {xyz.data(), layout.boxes, 3};
  std::vector<int32_t> first(layout.boxes);
  Run(state, [&](vlx_context *context) {
    return vlx_points_in_boxes(context, &points, &boxes, nullptr, first.data(), nullptr);
  });
}

void RegisterNms(const std::string &name, Layout layout, vlx_box_kind kind, vlx_nms_method method,
                 float threshold) {
  Register("nms/" + name,
           [=](benchmark::State &state) { Nms(state, layout, kind, method, threshold); });
}

void RegisterLarge(const std::string &name, Layout layout) {
  RegisterNms("rotated_at_70/" + name, layout, VLX_BOX_FOOTPRINT, VLX_NMS_HARD, 0.7F);
  RegisterNms("rotated_at_90/" + name, layout, VLX_BOX_FOOTPRINT, VLX_NMS_HARD, 0.9F);
  RegisterNms("volume_at_99/" + name, layout, VLX_BOX_VOLUME, VLX_NMS_HARD, 0.99F);
  RegisterNms("2d/" + name, layout, VLX_BOX_2D, VLX_NMS_HARD, 0.5F);
  RegisterNms("match/" + name, layout, VLX_BOX_2D, VLX_NMS_MATCH, 0.9F);
  RegisterNms("circle/" + name, layout, VLX_BOX_CENTER, VLX_NMS_HARD, 0.1F);
  RegisterNms("soft_linear/" + name, layout, VLX_BOX_2D, VLX_NMS_SOFT_LINEAR, 0.3F);
  RegisterNms("soft_gaussian/" + name, layout, VLX_BOX_2D, VLX_NMS_SOFT_GAUSSIAN, 0);
  Register("points_in_boxes/" + name,
           [=](benchmark::State &state) { PointsInBoxes(state, layout); });
}

[[maybe_unused]] const bool kRegistered = [] {
  Register("rotated_iou/1024x1024", RotatedIou1024x1024);
  RegisterNms("rotated_at_01/4096", kProposals, VLX_BOX_FOOTPRINT, VLX_NMS_HARD, 0.01F);
  RegisterNms("rotated_at_70/4096", kProposals, VLX_BOX_FOOTPRINT, VLX_NMS_HARD, 0.7F);
  RegisterNms("2d/4096", kProposals, VLX_BOX_2D, VLX_NMS_HARD, 0.5F);
  RegisterNms("soft_linear/4096", kProposals, VLX_BOX_2D, VLX_NMS_SOFT_LINEAR, 0.3F);
  RegisterLarge("spread", kSpread);
  RegisterLarge("heaped", kHeaped);
  RegisterLarge("some_huge", kSomeHuge);
  return true;
}();

}  // namespace
}  // namespace vlxbench
