// What threads may share. ThreadSanitizer cannot see into libgomp, so workers here are pthreads.
#include <atomic>
#include <thread>

#include "tests/trust/tours.h"

namespace vlxtest {
namespace {

constexpr int32_t kSize = 20000;  // Enough for loops to be split.
constexpr vlx_context_options kOneThread = {1};

// Three workers, whose loops are counted. The count is relaxed, so as to order nothing.
vlx_context_options WithWorkers(std::atomic<int> *loops, vlx_isa isa = VLX_ISA_AUTO) {
  const auto run = [](void *count, int32_t workers, void (*work)(void *, int32_t), void *job) {
    static_cast<std::atomic<int> *>(count)->fetch_add(1, std::memory_order_relaxed);
    PthreadExecutor().run(nullptr, workers, work, job);
  };
  return {3, isa, {}, {run, loops}};
}

void OnTwoThreads(const std::function<void(int thread)> &job) {
  std::thread other([&] { EXPECT_OK(STATUS_OF(job(1))); });
  EXPECT_OK(STATUS_OF(job(0)));
  other.join();
}

using EveryTour = testing::TestWithParam<Tour>;

// The sanitizer misses some vector instructions' accesses, and sees all of the portable code's.
TEST_P(EveryTour, GivesTheSameBitsInTwoContextsAtOnce) {
  std::atomic<int> loops = 0;
  Log logs[] = {Log(WithWorkers(&loops)), Log(WithWorkers(&loops, VLX_ISA_PORTABLE))};
  OnTwoThreads([&](int thread) { GetParam().take(logs[thread], kSize); });
  EXPECT_TRUE(logs[0].bytes == logs[1].bytes);
  EXPECT_TRUE(loops > 0 || GetParam().take == TourFiles) << "no loop was split";
}

INSTANTIATE_TEST_SUITE_P(, EveryTour, testing::ValuesIn(kTours), TourName);

// The threads are the first to use the model, in case it finishes anything on first use.
TEST(Threads, ShareAModelWithARunnerEach) {
  for (const auto make : {MakeSegmenter, MakeDetector, LoadLocal}) {
    std::atomic<int> loops = 0;
    Log alone(WithWorkers(&loops));
    const Context context = alone.NewContext();
    const Model model = make(alone, context);
    Log logs[] = {Log(kOneThread), Log(kOneThread)};
    OnTwoThreads([&](int thread) { RunFrames(logs[thread], model, kSize / 4); });
    RunFrames(alone, model, kSize / 4);
    for (const Log &log : logs) EXPECT_TRUE(log.bytes == alone.bytes);
  }
}

TEST(Threads, ShareAContextAnOpenFileAndAPath) {
  const Context context = MakeContext(kOneThread);
  const std::string path = TempPath("shared.safetensors");
  const Floats values = TourScan(1, 1000);
  const vlx_tensor tensor = {"a", VLX_F32, 1, {4000}, values.data()};
  TensorFile file;
  ASSERT_OK(vlx_tensor_file_write(path.c_str(), &tensor, 1, nullptr, 0));
  ASSERT_OK(vlx_tensor_file_open(context, path.c_str(), file.out()));
  const std::string whole = ReadFile(path);
  OnTwoThreads([&](int thread) {
    const std::string absent = "absent" + std::to_string(thread);
    Log log(kOneThread);
    for (int round = 0; round < 10; round++) {
      Floats read(values.size());
      const vlx_status status = vlx_tensor_file_read(file, absent.c_str(), VLX_F32, read.data());
      Check(vlx_tensor_file_read(file, "a", VLX_F32, read.data()));
      Check(vlx_tensor_file_write(path.c_str(), &tensor, 1, nullptr, 0));
      LoadLocal(log, context);
      EXPECT_FAILS(status, VLX_ERROR_NOT_FOUND, absent);
      EXPECT_SAME(read, values);
      EXPECT_TRUE(ReadFile(path) == whole);
    }
  });
}

}  // namespace
}  // namespace vlxtest
