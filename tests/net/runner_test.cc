// Frames: batches, odd scans, memory and threads.
#include <cmath>
#include <cstring>
#include <thread>

#include "tests/net/networks.h"

namespace vlxtest {
namespace {

// A small U-Net under each rule. The grid takes part of a ring scan, and its voxel limit bites.
const char *const kNetworks[] = {
    R"({"format": "voxlace-model", "version": 1, "layout": "spconv2",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25,
            "range": [-10, -30, -3, 30, 30, 1], "max_points": 2, "max_voxels": 2000},
  "layers": [
    {"op": "submanifold_conv", "name": "stem", "channels": 8, "size": 3, "as": "skip"},
    {"op": "conv", "name": "down", "channels": 16, "size": 3, "stride": 2, "padding": 1},
    {"op": "batch_norm", "name": "norm"}, {"op": "relu", "as": "coarse"},
    {"op": "inverse_conv", "name": "up", "channels": 8, "size": 3, "bias": true},
    {"op": "add", "with": "skip", "as": "fine"}],
  "outputs": {"fine": "fine", "coarse": "coarse"}})",
    R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25},
  "layers": [
    {"op": "conv", "name": "stem", "channels": 8, "size": 3, "as": "skip"},
    {"op": "conv", "name": "down", "channels": 16, "size": 2, "stride": 2},
    {"op": "batch_norm", "name": "norm"}, {"op": "relu", "as": "coarse"},
    {"op": "transposed_conv", "name": "up", "channels": 5, "size": 2, "stride": 2, "bias": true},
    {"op": "concat", "with": "skip", "as": "fine"}],
  "outputs": {"fine": "fine", "coarse": "coarse"}})"};

Points Rings(uint64_t seed, int32_t count) {
  Random random(seed);
  return FloatPoints(RingScan(random, count), 4);
}

template <typename T>
void Append(std::vector<T> &to, const std::vector<T> &values) {
  to.insert(to.end(), values.begin(), values.end());
}

class Frames : public testing::TestWithParam<int> {
 protected:
  TestAllocator allocator_;
  Context context_ = MakeContext(allocator_.options());
  Model model_ = MakeModel(LoadText(context_, kNetworks[GetParam()]));
  Runner runner_ = MakeRunner(model_);
};

INSTANTIATE_TEST_SUITE_P(, Frames, testing::Values(0, 1),
                         [](const auto &rule) { return rule.param ? "minkowski" : "spconv"; });

TEST_P(Frames, PointsGiveTheResultOfTheirVoxels) {
  Points scan = Rings(1, 9000);
  scan.origin = {0.1, -0.2, 0.3};
  const Voxels voxels = Voxelize(context_, vlx_model_describe(model_)->input->voxelizer, scan);
  const Result result = RunScan(runner_, scan);
  EXPECT_EQ(result.raw.voxels, voxels.count);
  EXPECT_EQ(result.raw.dropped_points, voxels.dropped);
  int64_t left_out = 0;
  for (const int32_t voxel : voxels.point_to_voxel) left_out += voxel < 0;
  EXPECT_EQ(result.raw.skipped_points, left_out - voxels.dropped);

  const Coords coords = InBatch(0, 3, voxels.coords);
  EXPECT_SAME(result.outputs.at(0).coords.values, coords.values);
  EXPECT_SAME(result.outputs.at(1).coords.values, Sorted(result.outputs.at(1).coords).values);
  EXPECT_SAME(RunVoxels(runner_, coords, voxels.features, 4), result);
}

TEST_P(Frames, ABatchGivesTheBitsOfItsScansAlone) {
  const std::vector<Points> scans = {Rings(1, 9000), Rings(2, 0), Rings(3, 700), Rings(1, 9000),
                                     Rings(4, 0)};
  Result joined = {{{"", {3, {}}}, {"", {3, {}}}}, {}};
  for (size_t batch = 0; batch < scans.size(); batch++) {
    Result alone = RunScan(runner_, scans[batch]);
    for (size_t i = 0; i < 2; i++) {
      Ints &coords = alone.outputs.at(i).coords.values;
      for (size_t at = 0; at < coords.size(); at += 4) coords[at] = static_cast<int32_t>(batch);
      Append(joined.outputs[i].coords.values, coords);
      Append(joined.outputs[i].features, alone.outputs[i].features);
    }
    joined.raw.voxels += alone.raw.voxels;
    joined.raw.dropped_points += alone.raw.dropped_points;
    joined.raw.skipped_points += alone.raw.skipped_points;
  }
  const Result result = RunBatch(runner_, scans);
  EXPECT_SAME(result, joined);
  EXPECT_EQ(result.raw.voxels, joined.raw.voxels);
  EXPECT_EQ(result.raw.dropped_points, joined.raw.dropped_points);
  EXPECT_EQ(result.raw.skipped_points, joined.raw.skipped_points);
}

TEST_P(Frames, EmptyAndAllNanScansGiveEmptyOutputs) {
  const Result before = RunScan(runner_, Rings(1, 500));
  for (const int32_t count : {0, 100}) {
    const Result result = RunScan(runner_, FloatPoints(Floats(size_t{4} * count, NAN), 4));
    EXPECT_SAME(result, {{{}, {}}});
    EXPECT_EQ(result.outputs.at(1).channels, 16);
    EXPECT_EQ(result.raw.dropped_points, count);
  }
  EXPECT_SAME(RunVoxels(runner_, {3, {}}, {}, 4), {{{}, {}}});
  EXPECT_SAME(RunScan(runner_, Rings(1, 500)), before);
}

TEST_P(Frames, APointWithAGapInAFieldIsDropped) {
  Random random(1);
  Floats gapped = RingScan(random, 3000);
  Floats whole;
  for (auto point = gapped.begin(); point != gapped.end(); point += 4) {
    if (random.OneIn(20)) {
      point[3] = random.Pick({NAN, INFINITY, -INFINITY});
    } else {
      whole.insert(whole.end(), point, point + 4);
    }
  }
  const Result expected = RunScan(runner_, FloatPoints(whole, 4));
  const Result result = RunScan(runner_, FloatPoints(gapped, 4));
  EXPECT_SAME(result, expected);
  EXPECT_EQ(result.raw.dropped_points - expected.raw.dropped_points,
            static_cast<int64_t>(gapped.size() - whole.size()) / 4);
}

TEST(Frame, AGapInAFieldThatNoFeatureReadsDropsNothing) {
  const Context context = MakeContext();
  const Builder builder =
      LoadText(context, R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
    "input": {"fields": ["x", "y", "z", "a", "b"], "features": ["b"], "voxel_size": 1},
    "layers": [{"op": "relu"}]})");
  vlx_builder_per_point(builder, VLX_SAMPLE_CELL);
  const Result result = RunScan(MakeModel(builder),
                                FloatPoints({0, 0, 0, NAN, 2, 0, 0, 0, 1, NAN, 5, 0, 0, 1, 3}, 5));
  EXPECT_EQ(result.raw.dropped_points, 1);
  EXPECT_SAME(result.outputs.at(0).features, (Floats{2, 0, 3}));
}

TEST_P(Frames, AScanThatNeedsAnOriginIsRefusedWithoutOne) {
  const double values[] = {1, 6210000.1, 0, 1, 1, 6210000.3, 0, 1};
  const vlx_field fields[] = {{0, VLX_F64}, {8, VLX_F64}, {16, VLX_F64}, {24, VLX_F64}};
  vlx_points scan = {values, 2, 32, 4, fields};
  vlx_result result;
  EXPECT_FAILS(vlx_runner_run(runner_, scan, &result), VLX_ERROR_RANGE, "axis 1", "origin");
  scan.origin[1] = 6210000;
  ASSERT_OK(vlx_runner_run(runner_, scan, &result));
  EXPECT_EQ(result.voxels, 2);
}

TEST_P(Frames, FurtherFieldsAreNotRead) {
  const Points plain = Rings(1, 500);
  Points ros = {std::vector<unsigned char>(size_t{23} * plain.count, 0xff), plain.count, 23, 5};
  ros.fields = {{3, VLX_F32}, {7, VLX_F32}, {11, VLX_F32}, {15, VLX_F32}, {19, VLX_F32}};
  for (size_t i = 0; i < 500; i++) std::memcpy(&ros.bytes[23 * i + 3], &plain.bytes[16 * i], 16);
  const Result expected = RunScan(runner_, plain);
  EXPECT_SAME(RunScan(runner_, ros), expected);
}

TEST_P(Frames, ABadFrameIsNamedAndLeavesTheRunnerUsable) {
  const Result before = RunScan(runner_, Rings(1, 500));
  EXPECT_FAILS(STATUS_OF(RunScan(runner_, FloatPoints({1, 1, 0}, 3))), VLX_ERROR_ARGUMENT,
               "intensity");
  EXPECT_FAILS(STATUS_OF(RunBatch(runner_, {Rings(1, 9), FloatPoints({1, 1, 0}, 3)})),
               VLX_ERROR_ARGUMENT, "intensity", "scan 1");
  EXPECT_FAILS(STATUS_OF(RunVoxels(runner_, {3, {0, 1, 1, 1}}, Floats(5), 5)), VLX_ERROR_ARGUMENT,
               "channels", "5", "4");
  EXPECT_FAILS(STATUS_OF(RunVoxels(runner_, {3, {0, 1, 1, 1, 0, 1, 1, 1}}, Floats(8), 4)),
               VLX_ERROR_ARGUMENT, "distinct|duplicate|repeat");
  vlx_result result;
  EXPECT_FAILS(vlx_runner_run_batch(runner_, nullptr, 1, &result), VLX_ERROR_ARGUMENT, "scans");
  EXPECT_FAILS(vlx_runner_run(runner_, vlx_points_f32(nullptr, 0, 4), nullptr), VLX_ERROR_ARGUMENT,
               "result");
  EXPECT_SAME(RunScan(runner_, Rings(1, 500)), before);
}

TEST_P(Frames, UnderTheHighWaterMarkNothingIsAllocated) {
  const Result first = RunScan(runner_, Rings(1, 9000));
  RunScan(runner_, Rings(1, 9000));  // Until now, the first result has had to stay where it was.
  const vlx_arena_usage usage = vlx_runner_memory(runner_);
  EXPECT_GE(usage.capacity_bytes, usage.high_water_bytes);
  const int64_t requests = allocator_.requests();
  for (const int32_t count : {1000, 0, 10}) RunScan(runner_, Rings(2, count));
  RunBatch(runner_, {Rings(2, 300), Rings(3, 300)});
  EXPECT_SAME(RunScan(runner_, Rings(1, 9000)), first);
  EXPECT_EQ(allocator_.requests(), requests);
  EXPECT_EQ(vlx_runner_memory(runner_).high_water_bytes, usage.high_water_bytes);
}

TEST_P(Frames, TheSecondOfTwoEqualFramesAllocatesNothing) {
  RunScan(runner_, Rings(1, 9000));
  const int64_t requests = allocator_.requests();
  RunScan(runner_, Rings(1, 9000));
  EXPECT_EQ(allocator_.requests(), requests);
}

TEST_P(Frames, AFixedArenaServesWhatFitsAndRefusesTheRest) {
  const Result small = RunScan(runner_, Rings(2, 20));
  const size_t least = vlx_runner_memory(runner_).high_water_bytes;
  const Result large = RunScan(runner_, Rings(1, 3000));
  const size_t enough = vlx_runner_memory(runner_).high_water_bytes;
  for (size_t part = 0; part <= 16; part++) {
    const Runner fixed = MakeRunner(model_, {least + (enough - least) * part / 16, true});
    const int64_t requests = allocator_.requests();
    if (part < 16) {
      EXPECT_FAILS(STATUS_OF(RunScan(fixed, Rings(1, 3000))), VLX_ERROR_CAPACITY,
                   "arena|capacity|reserve");
    } else {
      EXPECT_SAME(RunScan(fixed, Rings(1, 3000)), large);
    }
    EXPECT_SAME(RunScan(fixed, Rings(2, 20)), small);
    ASSERT_EQ(allocator_.requests(), requests);
  }
}

TEST_P(Frames, ARefusedAllocationLeavesTheRunnerUsable) {
  const Result expected = RunScan(runner_, Rings(1, 3000));
  for (int granted = 0; granted == 0 || allocator_.refused(); granted++) {
    const Runner runner = MakeRunner(model_);
    allocator_.RefuseAfter(granted);
    const vlx_status status = STATUS_OF(EXPECT_SAME(RunScan(runner, Rings(1, 3000)), expected));
    if (status == VLX_OK) continue;
    EXPECT_FAILS(status, VLX_ERROR_MEMORY, "memory|alloc");
    ASSERT_SAME(RunScan(runner, Rings(1, 3000)), expected);
  }
}

TEST_P(Frames, ThreadsMayShareAModel) {
  const Points scans[] = {Rings(1, 5000), Rings(2, 3000)};
  const Result expected[] = {RunScan(runner_, scans[0]), RunScan(runner_, scans[1])};
  for (const vlx_executor &executor : {vlx_executor{}, PthreadExecutor()}) {
    const Context context = MakeContext({2, VLX_ISA_AUTO, {}, executor});
    const Model model = MakeModel(LoadText(context, kNetworks[GetParam()]));
    const auto run = [&](int first) {
      const Runner runner = MakeRunner(model);
      for (int frame = first; frame < first + 10; frame++) {
        ASSERT_SAME(RunScan(runner, scans[frame % 2]), expected[frame % 2]);
      }
    };
    std::thread other(run, 1);
    run(0);
    other.join();
  }
}

}  // namespace
}  // namespace vlxtest
