// The clock of the C benchmarks, and their main(). A benchmark is set up once and then repeats its
// work for --benchmark_min_time seconds. Its time is the best, by which the targets are stated.
#ifndef VOXLACE_BENCH_ENGINE_CLOCK_H
#define VOXLACE_BENCH_ENGINE_CLOCK_H

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

#include "voxlace/context.h"

namespace vlxbench {

using Work = std::function<void()>;

// Throws, which ends the benchmark with the library's message.
void Check(vlx_status status);

// `setting` is "" for the defaults, "bf16", "avx2" or "threads:1". OMP_NUM_THREADS sets the threads
// of the others.
vlx_context *SharedContext(const std::string &setting = "");

void Register(const std::string &name, const std::function<void(benchmark::State &)> &body);

double Seconds(const Work &work);
// The seconds of warm runs, ascending. Each comes after an untimed `prepare`.
std::vector<double> Sample(const Work &work, const Work &prepare = nullptr, size_t least_runs = 2);
// Reports "best_ms" and "median_ms", and returns the best in seconds.
double Report(benchmark::State &state, const std::vector<double> &seconds);
inline double Time(benchmark::State &state, const Work &work, const Work &prepare = nullptr) {
  return Report(state, Sample(work, prepare));
}

// Reports "GFLOP/s", the context's "peak" as it is now, and the share "of_peak".
void ReportRate(benchmark::State &state, const vlx_context *context, double operations,
                double seconds);

}  // namespace vlxbench

#endif
