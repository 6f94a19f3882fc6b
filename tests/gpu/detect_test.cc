// Voxels, planes and boxes on the device against the CPU, at the sizes where the device changes
// its method, and over frames that are replayed or outgrow their capacities.
#include <cmath>

#include "tests/support/harness.h"

namespace vlxtest {
namespace {

// Cars in heaps, so that suppression runs in chains from one round into the next.
Floats HeapedBoxes(Random &random, int32_t count, float field) {
  Floats boxes;
  for (int32_t i = 0; i < count; i++) {
    const Floats at = random.Floats(3, 0, field);
    boxes.insert(boxes.end(), {at[0], at[1], 0, 4, 2, 1.5F, at[2]});
  }
  return boxes;
}

void ExpectCpuNms(vlx_nms_options options, Floats boxes, const Floats &scores, const Ints &labels) {
  const auto count = static_cast<int32_t>(scores.size());
  const bool grouped = options.method < VLX_NMS_SOFT_NAIVE;
  Ints indices(count, kUnwritten);
  Floats kept_scores(count, kUnwritten);
  Ints sizes = indices;
  Ints members = indices;
  vlx_kept_boxes expected = {count, indices.data(), kept_scores.data(),
                             grouped ? sizes.data() : nullptr, grouped ? members.data() : nullptr};
  vlx_matrix view = {boxes.data(), count, 7};
  options.labels = labels.empty() ? nullptr : labels.data();
  ASSERT_OK(vlx_nms(MakeCpuContext(), &options, &view, scores.data(), nullptr, &expected));

  const DeviceArray<float> device_boxes(boxes);
  const DeviceArray<float> device_scores(scores);
  const DeviceArray<int32_t> device_labels(labels);
  const DeviceArray<int32_t> found_indices(count);
  const DeviceArray<float> found_scores(count);
  const DeviceArray<int32_t> found_sizes(count);
  const DeviceArray<int32_t> found_members(count);
  vlx_kept_boxes found = {count, found_indices.data(), found_scores.data(),
                          grouped ? found_sizes.data() : nullptr,
                          grouped ? found_members.data() : nullptr};
  view.data = device_boxes.data();
  options.labels = labels.empty() ? nullptr : device_labels.data();
  ASSERT_OK(vlx_nms(MakeContext(), &options, &view, device_scores.data(), nullptr, &found));
  EXPECT_EQ(found.count, expected.count);
  EXPECT_SAME(found_indices.Read(), indices);
  EXPECT_SAME(found_scores.Read(), kept_scores);
  EXPECT_SAME(found_sizes.Read(), sizes);
  EXPECT_SAME(found_members.Read(), members);
}

TEST(GpuNms, EqualsTheCpuAcrossRoundsAndSorts) {
  Random random(0);
  for (const int32_t count : {1023, 1024, 1025, 2100, 4096, 8193}) {
    for (const int32_t max_kept : {0, 150}) {
      SCOPED_TRACE(testing::Message() << count << " boxes, at most " << max_kept);
      const vlx_box_kind kind = random.Pick({VLX_BOX_FOOTPRINT, VLX_BOX_VOLUME, VLX_BOX_CENTER});
      vlx_nms_options options = vlx_nms_defaults(kind, random.Pick({0.01F, 0.3F, 0.7F}));
      options.max_kept = max_kept;
      options.score_threshold = count > 4000 ? 0.1F : 0;
      const Floats boxes = HeapedBoxes(random, count, random.Pick({25.0F, 70.0F}));
      Floats scores = random.Floats(count, 0, 1);
      for (float &score : scores) score = std::round(500 * score) / 500;
      Ints labels(random.OneIn(2) ? count : 0);
      for (int32_t &label : labels) label = random.Int(0, 1);
      ExpectCpuNms(options, boxes, scores, labels);
    }
  }
}

// Each box overlaps only the next, so that no decision can be made before the one before it.
TEST(GpuNms, FollowsAChainThroughEveryLaneAndRound) {
  Floats boxes;
  for (int32_t i = 0; i < 2100; i++) {
    boxes.insert(boxes.end(), {3 * static_cast<float>(i), 0, 0, 4, 2, 1, 0});
  }
  ExpectCpuNms(vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.1F), boxes, Floats(2100, 1), {});
}

TEST(GpuNms, SoftMethodsEqualTheCpuWithSeveralBoxesForEachThread) {
  Random random(0);
  for (const auto method : {VLX_NMS_SOFT_NAIVE, VLX_NMS_SOFT_LINEAR, VLX_NMS_SOFT_GAUSSIAN}) {
    vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.2F);
    options.method = method;
    options.min_score = method == VLX_NMS_SOFT_LINEAR ? 0 : 0.1F;
    Floats scores = random.Floats(1100, 0, 1);
    scores[7] = -0.0F;
    scores[8] = INFINITY;
    ExpectCpuNms(options, HeapedBoxes(random, 1100, 40), scores, {});
  }
}

// A network with random weights, on the device and on the CPU.
class Twins {
 public:
  explicit Twins(const std::function<void(vlx_builder *)> &build) {
    const vlx_weights weights = {nullptr, nullptr, 0, true};
    for (int i = 0; i < 2; i++) {
      Builder builder;
      Check(vlx_builder_create(contexts_[i], VLX_LAYOUT_SPCONV2, builder.out()));
      build(builder);
      Check(vlx_model_create(builder, &weights, models_[i].out()));
      Check(vlx_runner_create(models_[i], nullptr, runners_[i].out()));
    }
  }

  // Returns the CPU's result, which is empty if both fail alike.
  vlx_result ExpectSame(const std::vector<Floats> &scans) const {
    std::vector<vlx_points> views;
    views.reserve(scans.size());
    for (const Floats &scan : scans) {
      views.push_back(vlx_points_f32(scan.data(), static_cast<int64_t>(scan.size() / 4), 4));
    }
    vlx_result results[2] = {};
    std::string messages[2];
    for (int i = 0; i < 2; i++) {
      const auto count = static_cast<int32_t>(views.size());
      if (vlx_runner_run_batch(runners_[i], views.data(), count, &results[i]) == VLX_OK) continue;
      messages[i] = vlx_last_error();
      results[i] = {};
    }
    EXPECT_EQ(messages[0], messages[1]);
    EXPECT_SAME(IntsOf(results[0]), IntsOf(results[1]));
    EXPECT_SAME(FloatsOf(results[0]), FloatsOf(results[1]));
    return results[1];
  }

 private:
  template <typename T>
  static void Append(std::vector<T> &all, const T *values, int64_t count) {
    if (values) all.insert(all.end(), values, values + count);
  }

  static Ints IntsOf(const vlx_result &result) {
    Ints all = {result.voxels, static_cast<int32_t>(result.dropped_points),
                static_cast<int32_t>(result.skipped_points)};
    Append(all, result.detections.labels, result.detections.count);
    Append(all, result.detections.batch, result.detections.count);
    for (int32_t i = 0; i < result.output_count; i++) {
      const vlx_output &output = result.outputs[i];
      Append(all, output.coords, int64_t{output.rows} * (1 + output.dims));
    }
    return all;
  }

  static Floats FloatsOf(const vlx_result &result) {
    Floats all;
    Append(all, result.detections.boxes, int64_t{7} * result.detections.count);
    Append(all, result.detections.scores, result.detections.count);
    Append(all, result.detections.velocities, int64_t{2} * result.detections.count);
    for (int32_t i = 0; i < result.output_count; i++) {
      const vlx_output &output = result.outputs[i];
      Append(all, output.features, int64_t{output.rows} * output.channels);
    }
    return all;
  }

  Context contexts_[2] = {MakeContext(), MakeCpuContext()};
  Model models_[2];
  Runner runners_[2];
};

// Points in a square of side `field`, some of them outside the grid.
Floats Scan(Random &random, size_t points, float field) {
  Floats scan = random.Floats(4 * points, -0.1F, 2);
  for (size_t i = 0; i < points; i++) {
    for (size_t axis = 0; axis < 2; axis++) scan[4 * i + axis] *= field / 2;
  }
  return scan;
}

vlx_value Convolve(vlx_builder *builder, vlx_value in, const char *name, int32_t channels,
                   int32_t size = 1, vlx_rule rule = VLX_RULE_SPCONV) {
  vlx_conv_layer layer = {name, channels, {rule}, true};
  layer.region.size = {1, {size}};
  layer.region.padding = {1, {size / 2}};
  return vlx_layer_conv(builder, in, &layer);
}

// A plane of 48 x 48 cells with two branches.
vlx_value BirdsEyeView(vlx_builder *builder) {
  const float size[] = {0.25F, 0.25F, 1};
  const float range[] = {0, 0, 0, 12, 12, 2};
  vlx_input input = {{"x", "y", "z", "intensity"}, vlx_voxelizer_grid(3, size, range)};
  input.voxelizer.max_points = 3;
  input.voxelizer.max_voxels = 2000;
  const vlx_value plane = vlx_layer_to_dense(builder, vlx_layer_input(builder, &input));
  const vlx_value branches[] = {Convolve(builder, plane, "wide", 4, 3), plane};
  return vlx_layer_activation(builder, vlx_layer_concat(builder, branches, 2), VLX_RELU);
}

// The same points spread ever wider, so that each count overflows in turn, and then fewer of them.
void ExpectSameFrames(const Twins &twins) {
  Random random(0);
  int32_t boxes = 0;
  int64_t skipped = 0;
  for (const size_t scans : {1, 2}) {
    for (const float field : {1.0F, 1.0F, 1.0F, 12.0F, 12.0F, 12.0F, 3.0F, -1.0F, 11.0F}) {
      SCOPED_TRACE(testing::Message() << scans << " scans over " << field);
      std::vector<Floats> batch = {Scan(random, field < 0 ? 0 : 4000, field)};
      if (scans > 1) batch.push_back(Scan(random, 200, 4));
      const vlx_result result = twins.ExpectSame(batch);
      boxes += result.detections.count;
      skipped += result.skipped_points;
    }
  }
  EXPECT_GT(boxes, 100);
  EXPECT_GT(skipped, 0);
}

TEST(GpuDetectors, AnAnchorDetectorEqualsTheCpu) {
  ExpectSameFrames(Twins([](vlx_builder *builder) {
    const vlx_value plane = BirdsEyeView(builder);
    const std::vector<vlx_anchor> anchors(4, {{0.3F, 0.2F, 1}, 1, 0.5F});
    vlx_anchor_head head = {Convolve(builder, plane, "scores", 12)};
    head.deltas = Convolve(builder, plane, "deltas", 28);
    head.directions = Convolve(builder, plane, "directions", 8);
    head.anchors = anchors.data();
    head.anchor_count = 4;
    head.score_threshold = 0.6F;
    head.max_boxes = 1200;
    const vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, 0.1F);
    const vlx_value boxes = vlx_layer_anchor_head(builder, &head);
    vlx_builder_output(builder, "boxes", vlx_layer_nms(builder, boxes, &options, true));
  }));
}

TEST(GpuDetectors, MergedCenterHeadsOnSparseCellsEqualTheCpu) {
  ExpectSameFrames(Twins([](vlx_builder *builder) {
    const vlx_value cells = vlx_layer_to_sparse(builder, BirdsEyeView(builder));
    const auto cut = [&](const char *name, int32_t channels) {
      return Convolve(builder, cells, name, channels, 1, VLX_RULE_SUBMANIFOLD);
    };
    const float range[] = {1, 0, -50, 11, 10, 50};
    vlx_center_head head = {{},
                            cut("center", 2),
                            cut("height", 1),
                            cut("size", 3),
                            cut("rotation", 2),
                            cut("velocity", 2)};
    head.range = range;
    head.score_threshold = 0.5F;
    head.max_boxes = 700;
    vlx_nms_options options = vlx_nms_defaults(VLX_BOX_CENTER, 0.3F);
    options.max_kept = 83;
    vlx_value lists[2];
    for (int i = 0; i < 2; i++) {
      head.heatmap = cut(i ? "trucks" : "cars", 3);
      lists[i] = vlx_layer_nms(builder, vlx_layer_center_head(builder, &head), &options, false);
    }
    vlx_builder_output(builder, "boxes", vlx_layer_concat(builder, lists, 2));
  }));
}

TEST(GpuDetectors, UnboundedVoxelsEqualTheCpuWhenCrowdedFarOrTooFar) {
  const Twins twins([](vlx_builder *builder) {
    vlx_input input = {{"x", "y", "z", "intensity"}, vlx_voxelizer_unbounded(3, 4)};
    input.voxelizer.reduction = VLX_REDUCE_MEAN;
    vlx_builder_output(builder, "voxels", vlx_layer_input(builder, &input));
  });
  Random random(0);
  for (const float stray : {1.0F, 1.0F, 1.0F, 1e6F, 1.0F, NAN, 1.0F, -1e20F, 1.0F}) {
    Floats scan = random.Floats(4L * 20000, 0, 3);
    scan[4L * 777] = stray;
    const int32_t voxels = stray == -1e20F ? 0 : 1 + (stray == 1e6F);
    EXPECT_EQ(twins.ExpectSame({scan}).voxels, voxels) << stray;
  }
}

}  // namespace
}  // namespace vlxtest
