#include "bench/engine/clock.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>

#include "tests/support/handles.h"

namespace vlxbench {
namespace {

double seconds_per_benchmark = 0.5;

}  // namespace

void Check(vlx_status status) {
  if (status == VLX_OK) return;
  const std::string kind = status == VLX_ERROR_UNSUPPORTED ? "unsupported: " : "";
  throw std::runtime_error(kind + vlx_last_error());
}

vlx_context *SharedContext(const std::string &setting) {
  static std::map<std::string, vlxtest::Context> contexts;
  vlxtest::Context &context = contexts[setting];
  if (context) return context;
  vlx_context_options options = {};
  if (setting == "bf16") options.precision = VLX_PRECISION_BF16;
  if (setting == "avx2") options.isa = VLX_ISA_AVX2;
  if (setting == "threads:1") options.threads = 1;
  Check(vlx_context_create(&options, context.out()));
  return context;
}

// The benchmark library owns what it registers.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
void Register(const std::string &name, const std::function<void(benchmark::State &)> &body) {
  const auto run = [body](benchmark::State &state) {
    try {
      body(state);
    } catch (const std::runtime_error &error) {
      state.SkipWithError(error.what());
    }
  };
  // The library's own search for a count of iterations would repeat the setup several times.
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

double Seconds(const Work &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::vector<double> Sample(const Work &work, const Work &prepare, size_t least_runs) {
  const auto once = [&] {
    if (prepare) prepare();
    return Seconds(work);
  };
  // The first frame grows the arena, and the second touches its final pages.
  once();
  once();
  std::vector<double> seconds;
  for (double spent = 0; seconds.size() < least_runs || spent < seconds_per_benchmark;) {
    spent += Seconds([&] { seconds.push_back(once()); });
  }
  std::sort(seconds.begin(), seconds.end());
  return seconds;
}

double Report(benchmark::State &state, const std::vector<double> &seconds) {
  while (state.KeepRunning()) state.SetIterationTime(seconds.front());
  state.counters["best_ms"] = seconds.front() * 1e3;
  state.counters["median_ms"] = seconds[seconds.size() / 2] * 1e3;
  return seconds.front();
}

void ReportRate(benchmark::State &state, const vlx_context *context, double operations,
                double seconds) {
  double peak = 0;
  Check(vlx_context_measure_peak(context, &peak));
  state.counters["peak"] = peak;
  state.counters["GFLOP/s"] = operations / seconds / 1e9;
  state.counters["of_peak"] = operations / seconds / 1e9 / peak;
}

}  // namespace vlxbench

int main(int argc, char **argv) {
  static constexpr char kFlag[] = "--benchmark_min_time=";
  for (int i = 1; i < argc; i++) {
    if (std::strncmp(argv[i], kFlag, std::strlen(kFlag)) == 0) {
      vlxbench::seconds_per_benchmark = std::strtod(argv[i] + std::strlen(kFlag), nullptr);
    }
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}
