// The benchmarks' inputs and their clock. A benchmark is named WORK/INPUT; those on real scans
// exist only beside ../shared. OMP_NUM_THREADS sets the threads.
#ifndef VOXLACE_BENCH_ENGINE_WORKLOADS_H
#define VOXLACE_BENCH_ENGINE_WORKLOADS_H

#include <benchmark/benchmark.h>

#include <functional>
#include <string>

#include "tests/support/coords.h"
#include "tests/support/handles.h"

namespace vlxbench {

using vlxtest::Coords;
using vlxtest::Floats;
using vlxtest::Ints;

// Throws, which ends the benchmark with the library's message.
void Check(vlx_status status);
vlx_context *SharedContext();

// Inputs are "kitti", "kitti_fov", "scannet", "nuscenes", or synthetic ones with their size:
// "rings:100000" is a scan, and "surface:100000" is cells only.
struct Scan {
  Floats values;
  int32_t fields;
  vlx_points view() const;
};
Scan LoadPoints(const std::string &input);
// The cell of each point at 5 cm; and the distinct ones, in scan order.
Coords PointCells(const std::string &input);
Coords UniqueCells(const std::string &input);

// A manager whose frames hold one inserted 3D map.
struct Maps {
  Maps();
  // Starts a frame.
  void Insert(const Coords &coords, const vlx_insert_options *options = nullptr);
  // From the inserted map to the one that `region` reaches.
  const vlx_kernel_map *KernelMap(const vlx_region &region) const;

  vlxtest::Manager manager;
  vlx_key key = {};
};

vlx_region Cube(vlx_rule rule, int32_t size);
vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map);

using Body = std::function<void(benchmark::State &, const std::string &input)>;
void Register(const std::string &work, const std::vector<std::string> &inputs, const Body &body);

// Times `work` when warm, each time after an untimed `prepare`. Reports "best_ms", by which the
// targets are stated, and returns it in seconds.
double Time(benchmark::State &state, const std::function<void()> &work,
            const std::function<void()> &prepare = nullptr);
// Reports "GFLOP/s", and "of_peak": its share of a peak that is measured now.
void ReportRate(benchmark::State &state, double operations, double seconds);

}  // namespace vlxbench

#endif
