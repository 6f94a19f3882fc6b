// Refused allocations in every public call, and memory over many frames.
#include <jansson.h>

#include <cerrno>
#include <filesystem>

#include "tests/trust/tours.h"

namespace vlxtest {
namespace {

constexpr int32_t kSize = 64;
constexpr vlx_context_options kOneThread = {1};

vlx_context_options With(TestAllocator &allocator) { return {1, VLX_ISA_AUTO, allocator.get()}; }

// Takes the tour once for each request that `make_log` leads to the allocator, refusing that one.
void ExpectSameBitsAfterEachRefusal(void (*tour)(Log &, int32_t),
                                    const std::function<Log(TestAllocator &)> &make_log) {
  Log expected(kOneThread);
  tour(expected, kSize);
  int failures = 0;
  FailEachAllocation([&](TestAllocator &allocator) {
    Log log = make_log(allocator);
    tour(log, kSize);
    EXPECT_TRUE(log.bytes == expected.bytes);
    failures += log.failures;
  });
  EXPECT_GT(failures, 5);
}

using EveryTour = testing::TestWithParam<Tour>;

TEST_P(EveryTour, ARefusedCallLeaksNothingAndSucceedsWhenRepeated) {
  ExpectSameBitsAfterEachRefusal(
      GetParam().take, [](TestAllocator &allocator) { return Log(With(allocator), &allocator); });
}

INSTANTIATE_TEST_SUITE_P(, EveryTour, testing::ValuesIn(kTours), TourName);

// jansson has one allocator for the process, which a library must leave to its host.
class RefusedJson : public testing::Test {
 protected:
  ~RefusedJson() override { json_set_alloc_funcs(std::malloc, std::free); }

  static Log MakeLog(TestAllocator &allocator) {
    static vlx_allocator current;
    current = allocator.get();
    json_set_alloc_funcs(
        [](size_t bytes) {
          void *memory = current.allocate(current.user, bytes);
          if (!memory) errno = ENOMEM;
          return memory;
        },
        [](void *memory) { current.release(current.user, memory); });
    return Log(kOneThread, &allocator);
  }
};

TEST_F(RefusedJson, InTensorFiles) { ExpectSameBitsAfterEachRefusal(TourFiles, MakeLog); }

TEST_F(RefusedJson, InDescriptions) {
  ExpectSameBitsAfterEachRefusal(
      [](Log &log, int32_t size) {
        const Context context = log.NewContext();
        RunFrames(log, LoadLocal(log, context), size);
      },
      MakeLog);
}

// The names that follow `start` in the headers of the public interface, but for the back ends'.
std::set<std::string> Declared(const std::string &start) {
  std::set<std::string> names;
  for (const auto &entry : std::filesystem::directory_iterator("include/voxlace")) {
    if (entry.is_directory() || entry.path().stem() == "backend") continue;
    const std::string text = ReadFile(entry.path());
    for (size_t at = text.find(start); at != std::string::npos; at = text.find(start, at + 1)) {
      const size_t name = text.find("vlx_", at + start.size());
      names.insert(text.substr(name, text.find('(', name) - name));
    }
  }
  EXPECT_GT(names.size(), 20U) << start;
  return names;
}

// Only a status can report a refusal; a layer leaves that to vlx_model_create().
TEST(Tours, MakeEveryCallThatCanFail) {
  Log log(kOneThread);
  for (const Tour &tour : kTours) tour.take(log, kSize);
  log.calls.insert("vlx_context_measure_peak");  // It takes too long, and has a test below.
  for (const std::string &name : Declared("VLX_API vlx_status")) {
    EXPECT_TRUE(log.calls.count(name)) << "no tour calls " << name;
  }
  const std::string source = ReadFile("tests/trust/network_tours.cc");
  for (const std::string &name : Declared("VLX_API vlx_value")) {
    EXPECT_NE(source.find(name + "("), std::string::npos) << "no tour calls " << name;
  }
}

TEST(Peak, IsMeasuredWithoutAllocating) {
  TestAllocator allocator;
  const Context context = MakeContext(With(allocator));
  allocator.RefuseAfter(0);
  double gflops = 0;
  EXPECT_OK(vlx_context_measure_peak(context, &gflops));
  EXPECT_FALSE(allocator.refused());
}

// A thousand different frames, ten times over. Only the first round may allocate.
void ExpectFlatMemory(const TestAllocator &allocator,
                      const std::function<void(Random &, int32_t size, int number)> &frame) {
  int64_t requests = 0;
  size_t bytes = 0;
  for (int number = 0; number < 10000; number++) {
    if (number == 1000) {
      requests = allocator.requests();
      bytes = allocator.live_bytes();
    }
    Random random(number % 1000);
    frame(random, random.Int(0, random.OneIn(100) ? 2000 : 48), number);
  }
  EXPECT_EQ(allocator.requests(), requests);
  EXPECT_EQ(allocator.live_bytes(), bytes);
}

TEST(TenThousandFrames, LeaveARunnersMemoryFlat) {
  TestAllocator allocator;
  Log log(With(allocator));
  const Context context = log.NewContext();
  const Model model = MakeSegmenter(log, context);
  Runner runner;
  ASSERT_OK(vlx_runner_create(model, nullptr, runner.out()));
  ExpectFlatMemory(allocator, [&](Random &random, int32_t size, int number) {
    Floats scan = TourScan(random.Bits(), size);
    const bool bad = size > 0 && number % 100 == 99;  // A frame that fails must leave nothing.
    if (bad) scan[0] = 1e30F;
    vlx_result result;
    ASSERT_EQ(vlx_runner_run(runner, vlx_points_f32(scan.data(), size, 4), &result),
              bad ? VLX_ERROR_RANGE : VLX_OK);
  });
}

TEST(TenThousandFrames, LeaveAManagersMemoryFlat) {
  TestAllocator allocator;
  const Context context = MakeContext(With(allocator));
  Manager manager;
  ASSERT_OK(vlx_manager_create(context, nullptr, manager.out()));
  const vlx_region region = {VLX_RULE_SPCONV, VLX_FORWARD, VLX_AXES(3), VLX_AXES(2)};
  ExpectFlatMemory(allocator, [&](Random &random, int32_t size, int number) {
    const Coords coords = Surface(random, size);
    vlx_key in;
    vlx_key out;
    const vlx_kernel_map *kernel_map = nullptr;
    const vlx_route *route = nullptr;
    // A new name each time, so that no cache can hide behind one key.
    Check(vlx_key_make(3, nullptr, std::to_string(number).c_str(), &in));
    Check(vlx_insert_and_map(manager, &in, coords.values.data(), coords.rows(), nullptr));
    Check(vlx_region_output(manager, &in, &region, &out, nullptr));
    Check(vlx_kernel_map_get(manager, &in, &out, &region, &kernel_map));
    Check(vlx_route_global(manager, &out, nullptr, &route));
    vlx_manager_reset(manager);
  });
}

}  // namespace
}  // namespace vlxtest
