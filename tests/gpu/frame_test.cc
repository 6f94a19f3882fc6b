// How frames run on the CUDA device, seen through the emulation's hooks.
#include <cstring>
#include <set>

#include "tests/emulation/hooks.h"
#include "tests/gpu/every_layer.h"
#include "tests/net/networks.h"

namespace vlxtest {
namespace {

using vlx::emulation::Counters;
using vlx::emulation::counters;

const char *const kNetworks[] = {
    R"({"format": "voxlace-model", "version": 1, "layout": "spconv2",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25,
            "range": [-30, -30, -30, 30, 30, 30]},
  "layers": [
    {"op": "submanifold_conv", "name": "stem", "channels": 4, "size": 3, "as": "fine"},
    {"op": "conv", "name": "down", "channels": 4, "size": 3, "stride": 2, "padding": 1,
     "as": "coarse"},
    {"op": "collapse", "axis": 0, "from": "fine", "with": ["coarse"], "as": "flat"}],
  "outputs": {"fine": "fine", "flat": "flat"}})",
    R"({"format": "voxlace-model", "version": 1, "layout": "minkowski",
  "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.25},
  "layers": [
    {"op": "conv", "name": "down", "channels": 4, "size": 2, "stride": 2, "as": "coarse"},
    {"op": "transposed_conv", "name": "up", "channels": 4, "size": 2, "stride": 2, "as": "fine"}],
  "outputs": {"fine": "fine", "coarse": "coarse"}})",
    kEveryLayer};
constexpr int kUnbounded = 1;
constexpr int kWithRoutes = 2;
constexpr int kFramesBeforeReplay = 3;

Floats Cube(uint64_t seed, size_t points, float reach) {
  return Random(seed).Floats(4 * points, -reach, reach);
}

vlx_points View(const Floats &scan) {
  return vlx_points_f32(scan.data(), static_cast<int64_t>(scan.size() / 4), 4);
}

void AppendBits(Ints &bits, const void *words, size_t count) {
  bits.resize(bits.size() + count);
  if (count > 0) std::memcpy(&bits[bits.size() - count], words, count * sizeof(int32_t));
}

// All of a frame's result.
Ints Bits(vlx_runner *runner, const std::vector<vlx_points> &scans) {
  vlx_result result;
  Check(vlx_runner_run_batch(runner, scans.data(), static_cast<int32_t>(scans.size()), &result));
  Ints bits = {result.voxels, static_cast<int32_t>(result.dropped_points)};
  for (int32_t i = 0; i < result.output_count; i++) {
    const vlx_output &output = result.outputs[i];
    bits.push_back(output.rows);
    AppendBits(bits, output.coords, size_t{1} * output.rows * (1 + output.dims));
    AppendBits(bits, output.features, size_t{1} * output.rows * output.channels);
  }
  return bits;
}

using Notes = std::vector<std::string>;

vlx_context_options LoggingTo(Notes *notes) {
  vlx_context_options options = {};
  options.logger = {
      [](void *all, const char *note) { static_cast<Notes *>(all)->emplace_back(note); }, notes};
  return options;
}

struct Network {
  Network(int which, vlx_device device, vlx_context_options options = {}) {
    options.device = device;
    options.threads = 1;
    Check(vlx_context_create(&options, context.out()));
    model = MakeModel(LoadText(context, kNetworks[which]));
    runner = MakeRunner(model);
  }

  Context context;
  Model model;
  Runner runner;
};

class GpuReplay : public testing::TestWithParam<int> {
 protected:
  void TearDown() override {
    vlx::emulation::fail_call(0);
    vlx::emulation::set_machine({});
    EXPECT_EQ(counters().live_allocations, start_.live_allocations);
    EXPECT_EQ(counters().live_handles, start_.live_handles);
  }

  Network OnGpu(const vlx_context_options &options = {}) {
    return {GetParam(), VLX_DEVICE_CUDA, options};
  }

  // Expects the CPU's bits, and says whether the frame was one replay and nothing more.
  bool Replays(vlx_runner *runner, const std::vector<vlx_points> &scans) {
    const Counters before = counters();
    EXPECT_SAME(Bits(runner, scans), Bits(cpu_.runner, scans));
    const Counters after = counters();
    return after.host_waits == before.host_waits + 1 &&
           after.graph_launches == before.graph_launches + 1 && after.launches == before.launches &&
           after.allocations == before.allocations;
  }

  void Settle(vlx_runner *runner, const std::vector<vlx_points> &scans) {
    for (int frame = 0; frame < kFramesBeforeReplay; frame++) Replays(runner, scans);
    EXPECT_TRUE(Replays(runner, scans));
  }

  Counters start_ = counters();
  Network cpu_ = {GetParam(), VLX_DEVICE_CPU};
  Floats usual_ = Cube(0, 300, 2);
};

INSTANTIATE_TEST_SUITE_P(, GpuReplay, testing::Values(0, kUnbounded),
                         [](const auto &rule) { return rule.param ? "minkowski" : "spconv"; });

TEST_P(GpuReplay, SteadyFramesReplayWithOneWait) {
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View(usual_)});
  for (const size_t points : {300, 320, 0, 1, 150})
    EXPECT_TRUE(Replays(gpu.runner, {View(Cube(points + 1, points, 2))})) << points;
}

TEST_P(GpuReplay, AnOverflowRunsAgainAndCapacitiesOnlyGrow) {
  // From a handful of voxels: more of them, then farther apart, then more points.
  const Floats scans[] = {Cube(1, 300, 0.2F), Cube(2, 300, 1), Cube(3, 100, 25), Cube(4, 700, 25)};
  const Network gpu = OnGpu();
  for (const Floats &scan : scans) {
    EXPECT_FALSE(Replays(gpu.runner, {View(scan)}));
    Settle(gpu.runner, {View(scan)});
  }
  for (const Floats &scan : scans) EXPECT_TRUE(Replays(gpu.runner, {View(scan)}));
}

using GpuReplayOfRoutes = GpuReplay;
INSTANTIATE_TEST_SUITE_P(, GpuReplayOfRoutes, testing::Values(kWithRoutes));

TEST_P(GpuReplayOfRoutes, PoolingPruningAndPointsReplayAndMayOverflow) {
  // The second outgrows only what the pruning keeps, and the third only the pairs of its routes.
  Floats scans[] = {Cube(1, 300, 4), Cube(1, 300, 4), Cube(2, 300, 0.9F), Cube(3, 500, 9)};
  for (size_t i = 3; i < scans[0].size(); i += 4) {
    scans[0][i] = -1;
    scans[1][i] = scans[2][i] = 1;
  }
  const Floats few = Cube(4, 9, 1);
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View({}), View({})});
  for (const Floats &scan : scans) {
    EXPECT_FALSE(Replays(gpu.runner, {View(few), View(scan)}));
    Settle(gpu.runner, {View(few), View(scan)});
  }
  for (const Floats &scan : scans) EXPECT_TRUE(Replays(gpu.runner, {View(few), View(scan)}));
  EXPECT_TRUE(Replays(gpu.runner, {View(few), View({})}));
}

TEST_P(GpuReplay, AnEmptyFirstFrameIsOutgrown) {
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View({})});
  Settle(gpu.runner, {View(usual_)});
}

TEST_P(GpuReplay, CellsTooFarApartToPackReplayToo) {
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View(usual_)});
  for (int i = 0; i < 3; i++) {
    usual_[i] = 4e8F;
    usual_[4 + i] = -4e8F;
  }
  Settle(gpu.runner, {View(usual_)});
}

TEST_P(GpuReplay, APointBeyondInt32IsDroppedOrNamedAsOnTheCpu) {
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View(usual_)});
  Floats bad = usual_;
  bad[4 * 17 + 1] = 1e30F;
  if (GetParam() != kUnbounded) {
    EXPECT_TRUE(Replays(gpu.runner, {View(bad)}));
    return;
  }
  EXPECT_FAILS(STATUS_OF(Bits(cpu_.runner, {View(bad)})), VLX_ERROR_RANGE, "point 17");
  const std::string message = vlx_last_error();
  EXPECT_EQ(STATUS_OF(Bits(gpu.runner, {View(bad)})), VLX_ERROR_RANGE);
  EXPECT_EQ(vlx_last_error(), message);
  Settle(gpu.runner, {View(usual_)});
}

TEST_P(GpuReplay, AnotherOriginLayoutOrCountIsRecordedAgain) {
  const Network gpu = OnGpu();
  vlx_points scan = View(usual_);
  Settle(gpu.runner, {scan});
  scan.origin[1] = 0.3;
  Settle(gpu.runner, {scan});
  const vlx_field swapped[] = {{4, VLX_F32}, {0, VLX_F32}, {8, VLX_F32}, {12, VLX_F32}};
  scan.fields = swapped;
  Settle(gpu.runner, {scan});
  scan.stride *= 2;
  scan.count /= 2;
  Settle(gpu.runner, {scan});
  Settle(gpu.runner, {scan, View({}), View(usual_)});
  Settle(gpu.runner, {scan});
}

TEST_P(GpuReplay, AFrameOfVoxelsComesBetweenReplays) {
  const Network gpu = OnGpu();
  Settle(gpu.runner, {View(usual_)});
  const int32_t coords[] = {0, 1, 2, 3};
  const vlx_matrix features = {usual_.data(), 1, 4};
  vlx_result result;
  ASSERT_OK(vlx_runner_run_voxels(gpu.runner, coords, &features, &result));
  EXPECT_EQ(result.voxels, 1);
  Settle(gpu.runner, {View(usual_)});
}

TEST_P(GpuReplay, AFixedArenaReplaysIfItHasRoomAndElseRunsExactly) {
  Notes notes;
  const Network gpu = OnGpu(LoggingTo(&notes));
  Replays(gpu.runner, {View(usual_)});
  const Runner tight =
      MakeRunner(gpu.model, {vlx_runner_memory(gpu.runner).high_water_bytes, true});
  Settle(gpu.runner, {View(usual_)});
  Settle(MakeRunner(gpu.model, {vlx_runner_memory(gpu.runner).high_water_bytes, true}),
         {View(usual_)});
  EXPECT_EQ(notes.size(), 0U);
  for (int frame = 0; frame <= kFramesBeforeReplay; frame++)
    EXPECT_FALSE(Replays(tight, {View(usual_)}));
  EXPECT_EQ(notes.size(), 1U);
  EXPECT_FAILS(STATUS_OF(Bits(tight, {View(Cube(1, 900, 9))})), VLX_ERROR_CAPACITY, "fixed arena");
}

TEST_P(GpuReplay, ASpoiledRecordingCostsNoFrame) {
  Notes notes;
  const Network gpu = OnGpu(LoggingTo(&notes));
  Replays(gpu.runner, {View(usual_)});
  const int64_t before = counters().calls;
  Replays(gpu.runner, {View(usual_)});
  // The third frame records the second's calls.
  vlx::emulation::fail_call((counters().calls - before) / 2);
  EXPECT_FALSE(Replays(gpu.runner, {View(usual_)}));
  ASSERT_EQ(notes.size(), 1U);
  EXPECT_NE(notes[0].find("without a CUDA graph"), std::string::npos) << notes[0];
  Replays(gpu.runner, {View(usual_)});
  EXPECT_TRUE(Replays(gpu.runner, {View(usual_)}));
}

struct CallersPool {
  static void *Allocate(void *user, size_t bytes, void *stream) {
    auto &self = *static_cast<CallersPool *>(user);
    void *memory = nullptr;
    EXPECT_EQ(stream, self.stream);
    EXPECT_EQ(cudaMallocAsync(&memory, bytes, self.stream), cudaSuccess);
    self.live.insert(memory);
    return memory;
  }

  static void Release(void *user, void *memory, void *stream) {
    auto &self = *static_cast<CallersPool *>(user);
    EXPECT_EQ(stream, self.stream);
    EXPECT_EQ(self.live.erase(memory), 1U);
    EXPECT_EQ(cudaFreeAsync(memory, self.stream), cudaSuccess);
  }

  cudaStream_t stream = nullptr;
  std::set<void *> live;
};

TEST_P(GpuReplay, TheCallersDeviceStreamAndAllocatorAreUsed) {
  vlx::emulation::Machine two_devices;
  two_devices.device_count = 2;
  vlx::emulation::set_machine(two_devices);
  CallersPool pool;
  const size_t bytes = usual_.size() * sizeof(float);
  void *points = nullptr;
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  ASSERT_EQ(cudaStreamCreateWithFlags(&pool.stream, cudaStreamNonBlocking), cudaSuccess);
  ASSERT_EQ(cudaMalloc(&points, bytes), cudaSuccess);
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  {
    vlx_context_options options = {};
    options.device_index = 1;
    options.stream = pool.stream;
    options.device_allocator = {CallersPool::Allocate, CallersPool::Release, &pool};
    const Network gpu = OnGpu(options);
    for (int frame = 0; frame <= kFramesBeforeReplay; frame++) {
      // Only work on the same stream is sure to come after this copy.
      const Floats scan = Cube(frame, usual_.size() / 4, 2);
      ASSERT_EQ(cudaMemcpyAsync(points, scan.data(), bytes, cudaMemcpyDefault, pool.stream),
                cudaSuccess);
      vlx_points on_device = View(scan);
      on_device.data = points;
      EXPECT_SAME(Bits(gpu.runner, {on_device}), Bits(cpu_.runner, {View(scan)}));
    }
    EXPECT_TRUE(Replays(gpu.runner, {View(usual_)}));
    EXPECT_FALSE(pool.live.empty());
  }
  EXPECT_TRUE(pool.live.empty());
  int current = -1;
  EXPECT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
  EXPECT_EQ(cudaFree(points), cudaSuccess);
  EXPECT_EQ(cudaStreamDestroy(pool.stream), cudaSuccess);
}

TEST_P(GpuReplay, WithoutAUsableDeviceTheCauseIsNamedAndTheCpuWorks) {
  const Ints expected = Bits(cpu_.runner, {View(usual_)});
  vlx_context_options second = {};
  second.device_index = 1;
  EXPECT_FAILS(STATUS_OF(OnGpu(second)), VLX_ERROR_ARGUMENT, "no CUDA device 1");
  vlx::emulation::Machine machine;
  machine.major = 7;
  vlx::emulation::set_machine(machine);
  EXPECT_FAILS(STATUS_OF(OnGpu()), VLX_ERROR_UNSUPPORTED, "sm_76", "sm_80");
  machine.device_count = 0;
  vlx::emulation::set_machine(machine);
  EXPECT_FAILS(STATUS_OF(OnGpu()), VLX_ERROR_UNSUPPORTED, "no device");
  machine.has_driver = false;
  vlx::emulation::set_machine(machine);
  EXPECT_FAILS(STATUS_OF(OnGpu()), VLX_ERROR_UNSUPPORTED, "no NVIDIA driver");
  EXPECT_SAME(Bits(Network(GetParam(), VLX_DEVICE_CPU).runner, {View(usual_)}), expected);
}

// A failure gives a status or, where the frame can do without that call, the right result.
TEST_P(GpuReplay, EachCallOfTheRuntimeMayFail) {
  const Floats scan = Cube(1, 5, 0.5F);
  const Ints expected = Bits(cpu_.runner, {View(scan)});
  int64_t reported = 0;
  for (int64_t call = 1;; call++) {
    SCOPED_TRACE(call);
    const int64_t first = counters().calls;
    Notes notes;
    vlx::emulation::fail_call(call);
    const vlx_status status = StatusOf([&] {
      const Network gpu = OnGpu(LoggingTo(&notes));
      for (int frame = 0; frame <= kFramesBeforeReplay; frame++) {
        const vlx_status ran = STATUS_OF(EXPECT_SAME(Bits(gpu.runner, {View(scan)}), expected));
        if (ran == VLX_OK) continue;
        EXPECT_EQ(STATUS_OF(EXPECT_SAME(Bits(gpu.runner, {View(scan)}), expected)), VLX_OK);
        Check(ran);
      }
    });
    reported += status != VLX_OK || !notes.empty();
    ASSERT_TRUE(status == VLX_OK || status == VLX_ERROR_DEVICE || status == VLX_ERROR_MEMORY ||
                status == VLX_ERROR_UNSUPPORTED);
    ASSERT_EQ(counters().live_allocations, start_.live_allocations);
    ASSERT_EQ(counters().live_handles, start_.live_handles);
    ASSERT_FALSE(HasFailure());
    if (counters().calls - first >= call) continue;
    EXPECT_GT(reported, call / 2);
    break;
  }
}

}  // namespace
}  // namespace vlxtest
