// What only a context with a vendor's back end does: mixes, reports, strictness and its table.
#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

#include "examples/street/street.h"
#include "tests/engine/pipeline.h"
#include "tests/fallback/toy_backend.h"
#include "voxlace/backend/boxes.h"

namespace vlxtest {
namespace {

using Strings = std::vector<std::string>;

class Fallback : public testing::Test {
 protected:
  vlx_context_options Options(bool strict = false, vlx_context_options options = {}) {
    options.backend = &toy.table;
    options.strict = strict;
    options.logger.user = this;
    options.logger.log = [](void *user, const char *message) {
      auto *self = static_cast<Fallback *>(user);
      const std::lock_guard<std::mutex> lock(self->mutex_);
      self->log.emplace_back(message);
    };
    return options;
  }

  Strings LogOf(const std::string &name) const {
    Strings found;
    for (const std::string &message : log) {
      if (message.find(name) != std::string::npos) found.push_back(message);
    }
    return found;
  }

  void Decline(const std::string &declined) {
    toy.accepts = [declined](const std::string &name, int32_t) { return name != declined; };
  }

  // Takes every primitive from the toy.
  void Strip() {
    toy.coords = {};
    toy.kernel_maps = {};
    toy.table.features = nullptr;
  }

  Toy toy{ToyMemory()};
  Strings log;

 private:
  std::mutex mutex_;
};

const Layer kSumOfThree = {1, Region(VLX_RULE_MINKOWSKI, {3}), 1, 1, Floats(3, 1)};

// Needs insert, join, pack and convolve.
void ConvolveALine(const Frame &frame) {
  const vlx_key key = frame.Insert({1, {0, 2, 0, 0, 0, 1}});
  const vlx_kernel_map *kernel_map = frame.KernelMap(key, key, kSumOfThree.region);
  const DeviceArray<float> in(Floats{4, 1, 2});
  const DeviceArray<float> out(3);
  const vlx_matrix in_view = {in.data(), 3, 1};
  const vlx_matrix out_view = {out.data(), 3, 1};
  const Conv conv = MakeConv(frame.context(), kSumOfThree);
  Check(vlx_conv_run(conv, kernel_map, &in_view, nullptr, &out_view));
  EXPECT_SAME(out.Read(), {6, 3, 7});
}

TEST_F(Fallback, EveryMixOfLackingAndDecliningGivesTheSameBits) {
  const Pipeline pipeline(300);
  Strip();
  const Pipeline::Result expected = pipeline.Run(Frame(Options()));  // All by the CPU.
  const Strings names = {"insert", "join", "pack", "convolve"};
  for (int mix = 0; mix < 3 * 3 * 3 * 3; mix++) {
    SCOPED_TRACE(mix);
    enum { kTakes, kLacks, kDeclines };
    const int ways[] = {mix % 3, mix / 3 % 3, mix / 9 % 3, mix / 27};
    AddOperators(toy);
    if (ways[0] == kLacks) toy.table.coords = nullptr;
    if (ways[1] == kLacks) toy.kernel_maps.join = nullptr;
    if (ways[2] == kLacks) toy.features.pack = nullptr;
    if (ways[3] == kLacks) toy.features.convolve = nullptr;
    toy.accepts = [&](const std::string &name, int32_t) {
      return ways[std::find(names.begin(), names.end(), name) - names.begin()] != kDeclines;
    };
    ASSERT_SAME(pipeline.Run(Frame(Options())), expected);
  }
}

TEST_F(Fallback, WhatTheVendorTakesIsNeitherCopiedNorReported) {
  ConvolveALine(Frame(Options(true)));
  ConvolveALine(Frame(Options()));
  EXPECT_EQ(toy.calls, 2 * 4);
  EXPECT_EQ(toy.copies, 0);
  EXPECT_EQ(log, Strings());
}

TEST_F(Fallback, ReportsEachOperatorOncePerContext) {
  toy.kernel_maps.join = nullptr;
  toy.coords.insert = [](auto...) { return VLX_ERROR_UNSUPPORTED; };
  Decline("convolve");
  vlx_backend_fail(VLX_ERROR_IO, "an earlier %s", "failure");
  for (int context = 0; context < 2; context++) {
    log.clear();
    const Frame frame(Options());
    for (int call = 0; call < 3; call++) ConvolveALine(frame);
    const std::string start = "the back end \"toy\" ";
    EXPECT_EQ(log,
              Strings({start + "declined coords.insert (it gave no reason), so the CPU runs it",
                       start + "lacks kernel_maps.join, so the CPU runs it",
                       start + "declined features.convolve (a size of 3), so the CPU runs it"}));
  }
  EXPECT_STREQ(vlx_last_error(), "an earlier failure");
}

TEST_F(Fallback, ThreadsShareTheOneReport) {
  Strip();
  const Context context = MakeContext(Options());
  std::vector<std::thread> threads(8);
  for (std::thread &thread : threads) {
    thread = std::thread([&] {
      Manager manager;
      ASSERT_OK(vlx_manager_create(context, nullptr, manager.out()));
      vlx_key key = MakeKey(1);
      EXPECT_OK(vlx_insert_and_map(manager, &key, nullptr, 0, nullptr));
    });
  }
  for (std::thread &thread : threads) thread.join();
  EXPECT_EQ(log.size(), 1U);
}

TEST_F(Fallback, WeightsThatTheVendorDidNotPackStayOnTheCpu) {
  Decline("pack");
  ConvolveALine(Frame(Options()));
  EXPECT_EQ(LogOf("declined features.pack (a size of 1)").size(), 1U);
  EXPECT_EQ(LogOf("cannot take features.convolve (it did not pack the weights)").size(), 1U);
}

TEST_F(Fallback, StrictMakesItAnErrorAndLeavesTheContextUsable) {
  const Frame frame(Options(true));
  for (const char *name : {"insert", "join", "pack", "convolve"}) {
    Decline(name);
    EXPECT_FAILS(STATUS_OF(ConvolveALine(frame)), VLX_ERROR_UNSUPPORTED, "\"toy\" declined", name,
                 "a size of", "strict");
  }
  Decline("");
  ConvolveALine(frame);
  EXPECT_FAILS(STATUS_OF(frame.Stride(MakeKey(1), VLX_AXES(2))), VLX_ERROR_UNSUPPORTED,
               "\"toy\" lacks coords.derive", "strict");
  EXPECT_EQ(log, Strings());
}

TEST_F(Fallback, AnyOtherFailureOfTheVendorIsTheCallers) {
  toy.kernel_maps.join = [](auto...) { return vlx_backend_fail(VLX_ERROR_RANGE, "%d °C", 120); };
  EXPECT_FAILS(STATUS_OF(ConvolveALine(Frame(Options()))), VLX_ERROR_RANGE, "120 °C");
  EXPECT_EQ(log, Strings());
}

TEST_F(Fallback, WhatADecliningPrimitiveTookIsFreed) {
  constexpr size_t kBytes = 1 << 20;
  toy.coords.insert = [](const vlx_queue *queue, auto...) {
    void *block = nullptr;
    EXPECT_OK(vlx_backend_take(queue, kBytes, 1, VLX_BLOCK_KEPT, &block));
    return VLX_ERROR_UNSUPPORTED;
  };
  const Frame frame(Options());
  for (int call = 0; call < 3; call++) ConvolveALine(frame);
  EXPECT_GE(vlx_manager_memory(frame.manager()).high_water_bytes, vlx_backend_footprint(kBytes));
  EXPECT_LT(vlx_manager_memory(frame.manager()).high_water_bytes, 2 * kBytes);
}

TEST_F(Fallback, TheHostKeepsWeightsOnlyIfItMayNeedThem) {
  const Layer layer = {1, {}, 256, 256, Floats(size_t{256} * 256, 1)};
  const auto host_copies = [&](bool strict) {
    TestAllocator allocator;
    const Context context = MakeContext(Options(strict, allocator.options()));
    const Conv conv = MakeConv(context, layer);
    return allocator.live_bytes() / (size_t{256} * 256 * sizeof(float));
  };
  EXPECT_EQ(host_copies(false), 1U);
  EXPECT_EQ(host_copies(true), 0U);
  toy.table.convolves_all_it_packs = true;
  EXPECT_EQ(host_copies(false), 0U);
  Decline("convolve");
  EXPECT_FAILS(STATUS_OF(ConvolveALine(Frame(Options()))), VLX_ERROR_UNSUPPORTED,
               "convolves_all_it_packs");

  toy.calls = 0;
  toy.features.convolve = nullptr;
  EXPECT_EQ(host_copies(false), 1U);
  EXPECT_EQ(toy.calls, 0);
}

TEST_F(Fallback, NamesAVendorsBreachOfTheContract) {
  static const auto join = toy.kernel_maps.join;
  toy.kernel_maps.join = [](auto queue, auto fine, auto coarse, auto relation, auto pairing) {
    const vlx_status status = join(queue, fine, coarse, relation, pairing);
    pairing->table = nullptr;
    return status;
  };
  Decline("convolve");
  EXPECT_FAILS(STATUS_OF(ConvolveALine(Frame(Options()))), VLX_ERROR_ARGUMENT, "toy", "`table`");

  static const auto insert = toy.coords.insert;
  toy.coords.insert = [](auto queue, auto coords, auto rows, auto shape, auto unique, auto inverse,
                         auto set) {
    const vlx_status status = insert(queue, coords, rows, shape, unique, inverse, set);
    set->rows.actual = set->caller_rows;  // Holds 1.
    return status;
  };
  Decline("join");
  EXPECT_FAILS(STATUS_OF(ConvolveALine(Frame(Options()))), VLX_ERROR_ARGUMENT, "toy",
               "1 rows a capacity of 3");
}

TEST_F(Fallback, AWorkspaceOfTheQueriedSizeServesWhicheverSideRuns) {
  vlx_box_ops boxes = {};
  boxes.footprint = [](const vlx_context *, int32_t) { return vlx_backend_footprint(1 << 20); };
  boxes.iou = [](const vlx_queue *queue, auto...) {
    void *block = nullptr;
    const vlx_status status = vlx_backend_take(queue, 1 << 20, 1, 0, &block);
    return status == VLX_OK ? VLX_ERROR_UNSUPPORTED : status;
  };
  toy.table.boxes = &boxes;
  const Context context = MakeContext(Options());
  size_t bytes = 0;
  ASSERT_OK(vlx_boxes_workspace_size(context, 1, &bytes));
  const DeviceArray<char> memory(bytes);
  const vlx_workspace workspace = {memory.data(), bytes};
  const DeviceArray<float> box(Floats{0, 0, 0, 2, 1, 1, 0});
  const DeviceArray<float> iou(1);
  const vlx_matrix view = {box.data(), 1, 7};
  ASSERT_OK(vlx_box_iou(context, nullptr, &view, &view, &workspace, iou.data()));
  EXPECT_SAME(iou.Read(), {1});
  EXPECT_EQ(vlx_context_memory(context).high_water_bytes, 0U);
}

TEST_F(Fallback, StagingSurvivesEveryRefusedAllocationAndThenNeedsNone) {
  toy.uses_contexts_allocator = true;
  toy.accepts = AcceptsSome;
  const Pipeline pipeline(60);
  const Pipeline::Result expected = pipeline.Run(Frame(Options()));
  const int failures = FailEachAllocation([&](TestAllocator &allocator) {
    EXPECT_SAME(pipeline.Run(Frame(Options(false, allocator.options()))), expected);
  });
  EXPECT_GT(failures, 50);

  TestAllocator allocator;
  Strip();
  const Frame frame(Options(false, allocator.options()));
  const auto requests_of_a_frame = [&] {
    const int64_t before = allocator.requests();
    const vlx_key key = frame.Insert({1, {0, 2, 0, 0, 0, 1}});
    ReadPairs(frame.KernelMap(key, frame.Stride(key, VLX_AXES(2)), kSumOfThree.region));
    vlx_manager_reset(frame.manager());
    return allocator.requests() - before;
  };
  EXPECT_GT(requests_of_a_frame(), 0);
  EXPECT_EQ(requests_of_a_frame(), 0);
}

TEST_F(Fallback, TheTableIsChecked) {
  const auto create = [](const std::function<void(vlx_backend &)> &change) {
    Toy own(Memory::kOwn);
    change(own.table);
    vlx_context_options options = {};
    options.backend = &own.table;
    return STATUS_OF(MakeContext(options));
  };
#define CREATE(...) create([](vlx_backend &table) { __VA_ARGS__; })
  EXPECT_FAILS(CREATE(table.version = 0), VLX_ERROR_UNSUPPORTED, "is 0", "VLX_BACKEND_VERSION");
  EXPECT_FAILS(CREATE(table.version++), VLX_ERROR_UNSUPPORTED, "version");
  EXPECT_FAILS(CREATE(table.name = nullptr), VLX_ERROR_ARGUMENT, "`name`");
  EXPECT_FAILS(CREATE(table.copy = nullptr), VLX_ERROR_ARGUMENT, "toy", "needs `copy`");
  EXPECT_FAILS(CREATE(table.wait = nullptr), VLX_ERROR_ARGUMENT, "toy", "needs `wait`");
  EXPECT_FAILS(CREATE(table.open = nullptr), VLX_ERROR_ARGUMENT, "`close` needs `open`");
  EXPECT_FAILS(CREATE(table.forget_frame = [](auto) {}), VLX_ERROR_ARGUMENT, "`run_frame`");
  EXPECT_FAILS(CREATE(
                   table = {table.version, "bare"}, table.release = [](auto...) {}),
               VLX_ERROR_ARGUMENT, "bare", "needs `upload`");
  EXPECT_FAILS(
      CREATE(table.open = [](auto...) { return vlx_backend_fail(VLX_ERROR_IO, "no card"); }),
      VLX_ERROR_IO, "no card");
  EXPECT_OK(CREATE(table = {table.version, "bare"}));
}

TEST_F(Fallback, TheTableNeedNotOutliveTheContext) {
  const Frame frame(Options(true));
  Strip();
  toy.features = {};
  toy.table.release = nullptr;
  ConvolveALine(frame);
}

// All that a model gives for a batch of two small scans, as bits.
struct Outcome {
  Floats reals;
  Ints integers;
};

Outcome RunModel(const vlx_context_options &options, const std::string &path) {
  Context context;
  Builder builder;
  Model model;
  Runner runner;
  Check(vlx_context_create(&options, context.out()));
  Check(vlx_builder_load(context, path.c_str(), 0, builder.out()));
  vlx_weights weights = {};
  weights.random = true;
  Check(vlx_model_create(builder, &weights, model.out()));
  Check(vlx_runner_create(model, nullptr, runner.out()));

  static const std::unique_ptr<street_scan, void (*)(void *)> street(street_cast(1), std::free);
  Floats points;
  for (int32_t i = 0; i < street->point_count; i += 7) {
    const float *point = street->points[i];
    if (point[0] < 5 || point[0] > 9 || std::abs(point[1]) > 2) continue;
    points.insert(points.end(), {point[0], point[1], point[2], point[3], 0, 1});
  }
  const int64_t half = static_cast<int64_t>(points.size()) / 12;
  const vlx_points scans[] = {vlx_points_f32(points.data(), half, 6),
                              vlx_points_f32(points.data() + 6 * half, half, 6)};
  vlx_result result;
  Check(vlx_runner_run_batch(runner, scans, 2, &result));

  Outcome outcome = {{}, {result.voxels}};
  const auto append = [](auto &to, const auto *from, size_t count) {
    if (from) to.insert(to.end(), from, from + count);
  };
  const vlx_detections &found = result.detections;
  append(outcome.reals, found.boxes, size_t{7} * found.count);
  append(outcome.reals, found.scores, found.count);
  append(outcome.reals, found.velocities, size_t{2} * found.count);
  append(outcome.integers, found.labels, found.count);
  append(outcome.integers, found.batch, found.count);
  for (int32_t i = 0; i < result.output_count; i++) {
    const vlx_output &output = result.outputs[i];
    append(outcome.reals, output.features, size_t{1} * output.rows * output.channels);
    append(outcome.integers, output.coords, size_t{1} * output.rows * (1 + output.dims));
  }
  return outcome;
}

constexpr char kUNet[] = "models/minkunet_slim.json";

// What no shipped model has.
constexpr char kThereAndBack[] = R"({"format": "voxlace-model", "version": 1, "layout": "spconv2",
  "input": {"fields": ["x", "y", "z"], "voxel_size": 0.5, "range": [0, -8, -3, 16, 8, 1]},
  "layers": [{"op": "to_dense"}, {"op": "conv", "name": "a", "channels": 3, "size": 3},
             {"op": "relu"}, {"op": "to_sparse"}]})";

TEST_F(Fallback, WholeNetworksGiveTheBitsOfTheCpu) {
  toy.accepts = AcceptsSome;
  const std::string there_and_back = TempPath("there_and_back.json");
  WriteFile(there_and_back, kThereAndBack);
  for (const std::string &name :
       Strings{"models/second_lite.json", "models/centerpoint_nuscenes.json",
               "models/voxelnext_nuscenes.json", kUNet, there_and_back}) {
    SCOPED_TRACE(name);
    const Outcome expected = RunModel({}, name);
    ASSERT_GT(expected.reals.size(), 20U);
    toy.calls = 0;
    const Outcome mixed = RunModel(Options(), name);
    EXPECT_GT(toy.calls, 0);
    EXPECT_SAME(mixed.reals, expected.reals);
    EXPECT_SAME(mixed.integers, expected.integers);
  }
}

TEST_F(Fallback, ThePeakIsTheCpusIfTheVendorMeasuresNone) {
  double gflops = 0;
  ASSERT_OK(vlx_context_measure_peak(MakeContext(Options()), &gflops));
  EXPECT_GT(gflops, 0);
  EXPECT_EQ(LogOf("lacks features.measure_peak").size(), 1U);
}

TEST_F(Fallback, AFrameThatTheCpuMayShareIsNotRecorded) {
  toy.accepts = AcceptsSome;
  toy.table.run_frame = [](auto...) { return vlx_backend_fail(VLX_ERROR_IO, "recording"); };
  toy.table.forget_frame = [](auto) {};
  EXPECT_SAME(RunModel(Options(), kUNet).reals, RunModel({}, kUNet).reals);
}

}  // namespace
}  // namespace vlxtest
