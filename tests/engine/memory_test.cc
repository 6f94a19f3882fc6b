// Arenas, workspaces and refused allocations.
#include "tests/engine/pipeline.h"

namespace vlxtest {
namespace {

constexpr int32_t kRows = 6000;

// A frame of maps and a convolution whose weights are packed beforehand.
class MapJob {
 public:
  explicit MapJob(const vlx_context *context)
      : conv_(MakeConv(context, {3, region_, 1, 1, Floats(27, 1)})) {}

  Floats Run(const Frame &frame, int32_t rows) const {
    Random random(1);
    const Coords coords = Surface(random, rows);
    const vlx_key fine = frame.InsertAndMap(coords, MakeKey(3)).key;
    const vlx_key coarse = frame.Output(fine, region_);
    frame.Find(frame.Stride(fine, VLX_AXES(2)), coords);
    ReadPairs(frame.KernelMap(fine, fine, Region(VLX_RULE_MINKOWSKI, {3})));
    const DeviceArray<float> in(random.Floats(rows));
    const DeviceArray<float> out(frame.Describe(coarse).rows);
    const vlx_matrix in_view = {in.data(), rows, 1};
    const vlx_matrix out_view = {out.data(), frame.Describe(coarse).rows, 1};
    Check(
        vlx_conv_run(conv_, frame.KernelMap(fine, coarse, region_), &in_view, nullptr, &out_view));
    return out.Read();
  }

 private:
  vlx_region region_ = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  Conv conv_;
};

Floats RunMapJob(const Frame &frame, int32_t rows) {
  return MapJob(frame.context()).Run(frame, rows);
}

size_t HighWater(int32_t rows) {
  const Frame frame;
  RunMapJob(frame, rows);
  return vlx_manager_memory(frame.manager()).high_water_bytes;
}

Voxels VoxelizeScan(vlx_context *context, int32_t count, size_t workspace_bytes = 0) {
  Random random(2);
  return Voxelize(context, vlx_voxelizer_unbounded(3, 0.1F),
                  FloatPoints(RingScan(random, count), 4), {{}, 0, -1, workspace_bytes});
}

TEST(ManagerArena, AFrameUnderTheHighWaterMarkAllocatesNothing) {
  TestAllocator allocator;
  const Frame frame(allocator.options());
  const MapJob job(frame.context());
  const Floats first = job.Run(frame, kRows);
  vlx_manager_reset(frame.manager());
  const vlx_arena_usage usage = vlx_manager_memory(frame.manager());
  EXPECT_GT(usage.high_water_bytes, 0U);
  EXPECT_GE(usage.capacity_bytes, usage.high_water_bytes);

  const int64_t requests = allocator.requests();
  for (const int32_t rows : {kRows, kRows / 2, 0, 10}) {
    job.Run(frame, rows);
    vlx_manager_reset(frame.manager());
  }
  EXPECT_SAME(job.Run(frame, kRows), first);
  EXPECT_EQ(allocator.requests(), requests);
  EXPECT_EQ(vlx_manager_memory(frame.manager()).high_water_bytes, usage.high_water_bytes);
}

TEST(ManagerArena, RepeatedCallsWithinAFrameTakeNoMoreMemory) {
  const Frame frame;
  Random random(3);
  const Coords coords = Surface(random, 2000);
  const vlx_key key = frame.Insert(coords);
  const Layer layer = {3, Region(VLX_RULE_SPCONV, {2}, {2}), 1, 1, Floats(8, 1)};
  size_t high_water = 0;
  for (int repeat = 0; repeat < 30; repeat++) {
    const vlx_key out = Convolve(frame, layer, {key, Floats(2000, 1)}).key;
    ReadPairs(frame.KernelMap(key, out, layer.region));
    frame.Find(key, coords);
    frame.BatchRows(key, 0);
    if (repeat == 1) high_water = vlx_manager_memory(frame.manager()).high_water_bytes;
  }
  EXPECT_EQ(vlx_manager_memory(frame.manager()).high_water_bytes, high_water);
}

TEST(ManagerArena, ReservingTheHighWaterMarkServesTheFirstFrame) {
  for (const bool fixed : {false, true}) {
    TestAllocator allocator;
    const Frame frame(allocator.options(), {HighWater(kRows), fixed});
    const MapJob job(frame.context());
    const int64_t requests = allocator.requests();
    job.Run(frame, kRows);
    EXPECT_EQ(allocator.requests(), requests);
  }
}

TEST(ManagerArena, AFixedOneGivesAStatusWhereverItRunsOutAndStaysUsable) {
  const size_t enough = HighWater(kRows);
  const Floats expected = RunMapJob(Frame(), 10);
  for (size_t bytes = HighWater(10); bytes < enough; bytes += enough / Scaled(40, 8)) {
    TestAllocator allocator;
    const Frame frame(allocator.options(), {bytes, true});
    const MapJob job(frame.context());
    const int64_t requests = allocator.requests();
    EXPECT_FAILS(STATUS_OF(job.Run(frame, kRows)), VLX_ERROR_CAPACITY, "arena|capacity|reserve");
    vlx_manager_reset(frame.manager());
    EXPECT_SAME(job.Run(frame, 10), expected);
    ASSERT_EQ(allocator.requests(), requests);
  }
}

TEST(ContextArena, ACloudUnderTheHighWaterMarkAllocatesNothing) {
  TestAllocator allocator;
  const Context context = MakeContext(allocator.options());
  const Voxels first = VoxelizeScan(context, 20000);
  const int64_t requests = allocator.requests();
  EXPECT_SAME(VoxelizeScan(context, 20000), first);
  VoxelizeScan(context, 500);
  EXPECT_EQ(allocator.requests(), requests);
}

TEST(ContextArena, AFixedOneServesWhatFits) {
  const Context growing = MakeContext();
  const Voxels expected = VoxelizeScan(growing, 2000);
  vlx_context_options options = {};
  options.arena = {vlx_context_memory(growing).high_water_bytes, true};
  const Context fixed = MakeContext(options);
  EXPECT_FAILS(STATUS_OF(VoxelizeScan(fixed, 20000)), VLX_ERROR_CAPACITY, "arena|capacity|reserve");
  EXPECT_SAME(VoxelizeScan(fixed, 2000), expected);
}

TEST(Workspace, LeavesTheContextUntouched) {
  TestAllocator allocator;
  const Context context = MakeContext(allocator.options());
  const int64_t requests = allocator.requests();
  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(3, 0.1F);
  size_t bytes = 0;
  ASSERT_OK(vlx_voxelize_workspace_size(context, &voxelizer, 20000, &bytes));
  EXPECT_SAME(VoxelizeScan(context, 20000, bytes), VoxelizeScan(MakeContext(), 20000));
  EXPECT_FAILS(STATUS_OF(VoxelizeScan(context, 20000, 1000)), VLX_ERROR_CAPACITY, "workspace");
  VoxelizeDynamic(context, Grid({1}, {0, 4}), FloatPoints(Floats(20000, 1), 1));
  EXPECT_EQ(allocator.requests(), requests);
  EXPECT_EQ(vlx_context_memory(context).high_water_bytes, 0U);
}

TEST(RefusedAllocation, LeaksNothingAndLeavesEveryObjectUsable) {
  for (const bool far_flung : {false, true}) {
    const Pipeline pipeline(Scaled(500, 100), far_flung);
    const Pipeline::Result expected = pipeline.Run(Frame());
    const int failures = FailEachAllocation([&](TestAllocator &allocator) {
      const Frame frame(allocator.options());
      const vlx_status status = STATUS_OF(EXPECT_SAME(pipeline.Run(frame), expected));
      vlx_manager_reset(frame.manager());
      EXPECT_SAME(pipeline.Run(frame), expected);
      Check(status);
    });
    EXPECT_GT(failures, 8);
  }
}

TEST(RefusedAllocation, TheSameCallSucceedsAfterwardsWithoutAReset) {
  Random random(4);
  const Coords coords = Surface(random, Scaled(20000, 3000));
  const vlx_region region = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  const ExpectedStep step = Expect({coords, region}).value();
  const Pairs expected = reference::KernelMap(step.in, step.out, step.relation);
  FailEachAllocation([&](TestAllocator &allocator) {
    const Frame frame(allocator.options(), {4096});
    const auto retried = [](const std::function<void()> &call) {
      if (StatusOf(call) != VLX_OK) call();
    };
    vlx_key in;
    vlx_key out;
    retried([&] { in = frame.Insert(coords); });
    EXPECT_STREQ(in.id, "");
    retried([&] { out = frame.Output(in, region); });
    retried([&] { EXPECT_SAME(ReadPairs(frame.KernelMap(in, out, region)), expected); });
  });
}

}  // namespace
}  // namespace vlxtest
