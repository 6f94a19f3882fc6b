#include "bench/engine/workloads.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <stdexcept>

#include "tests/support/environment.h"

namespace vlxbench {
namespace {

constexpr float kVoxelSize = 0.05F;

bool IsSynthetic(const std::string &input) { return input.find(':') != std::string::npos; }
bool IsSurface(const std::string &input) { return input.rfind("surface:", 0) == 0; }
int32_t SyntheticSize(const std::string &input) {
  return std::stoi(input.substr(input.find(':') + 1));
}

}  // namespace

void Check(vlx_status status) {
  if (status != VLX_OK) throw std::runtime_error(vlx_last_error());
}

vlx_context *SharedContext() {
  static vlxtest::Context context;
  if (!context) Check(vlx_context_create(nullptr, context.out()));
  return context;
}

vlx_points Scan::view() const {
  return vlx_points_f32(values.data(), static_cast<int64_t>(values.size() / fields), fields);
}

Scan LoadPoints(const std::string &input) {
  if (input == "kitti_fov") return {vlxtest::LoadScan("kitti_000008_fov.bin"), 4};
  if (input == "kitti") return {vlxtest::LoadScan("kitti_000001.bin"), 4};
  if (input == "nuscenes") return {vlxtest::LoadScan("nuscenes_10sweeps.bin"), 5};
  if (input == "scannet") return {vlxtest::LoadScan("scannet.bin"), 6};
  vlxtest::Random random(1);
  return {vlxtest::RingScan(random, SyntheticSize(input)), 4};
}

Coords PointCells(const std::string &input) {
  vlxtest::Random random(1);
  if (IsSurface(input)) return vlxtest::Surface(random, SyntheticSize(input));
  const Scan scan = LoadPoints(input);
  Ints cells;
  for (size_t i = 0; i < scan.values.size(); i++) {
    if (i % scan.fields < 3) {
      cells.push_back(static_cast<int32_t>(std::floor(scan.values[i] / kVoxelSize)));
    }
  }
  return vlxtest::InBatch(0, 3, cells);
}

Coords UniqueCells(const std::string &input) {
  Coords cells = PointCells(input);
  Maps maps;
  maps.Insert(cells);
  vlx_map_info info;
  Check(vlx_map_describe(maps.manager, &maps.key, &info));
  cells.values.resize(static_cast<size_t>(info.rows) * cells.width());
  Check(vlx_map_coords(maps.manager, &maps.key, cells.values.data()));
  return cells;
}

Maps::Maps() { Check(vlx_manager_create(SharedContext(), nullptr, manager.out())); }

void Maps::Insert(const Coords &coords, const vlx_insert_options *options) {
  vlx_manager_reset(manager);
  Check(vlx_key_make(3, nullptr, nullptr, &key));
  Check(vlx_insert_and_map(manager, &key, coords.values.data(), coords.rows(), options));
}

const vlx_kernel_map *Maps::KernelMap(const vlx_region &region) const {
  vlx_key out;
  const vlx_kernel_map *kernel_map = nullptr;
  Check(vlx_region_output(manager, &key, &region, &out, nullptr));
  Check(vlx_kernel_map_get(manager, &key, &out, &region, &kernel_map));
  return kernel_map;
}

vlx_region Cube(vlx_rule rule, int32_t size) { return {rule, VLX_FORWARD, VLX_AXES(size)}; }

vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map) {
  vlx_kernel_map_info info;
  Check(vlx_kernel_map_describe(kernel_map, &info));
  return info;
}

// The benchmark library owns what it registers.
// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks)
void Register(const std::string &work, const std::vector<std::string> &inputs, const Body &body) {
  for (const std::string &input : inputs) {
    if (!IsSynthetic(input) && !vlxtest::HaveShared()) continue;
    const auto run = [body, input](benchmark::State &state) {
      try {
        body(state, input);
      } catch (const std::runtime_error &error) {
        state.SkipWithError(error.what());
      }
    };
    const std::string name = (work + "/").append(input);
    benchmark::RegisterBenchmark(name.c_str(), run)->UseManualTime()->Unit(benchmark::kMillisecond);
  }
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

double Time(benchmark::State &state, const std::function<void()> &work,
            const std::function<void()> &prepare) {
  const auto once = [&] {
    if (prepare) prepare();
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // The first frame grows the arena, and the second touches its final pages.
  once();
  once();
  double best = INFINITY;
  while (state.KeepRunning()) {
    const double seconds = once();
    state.SetIterationTime(seconds);
    best = std::min(best, seconds);
  }
  state.counters["best_ms"] = best * 1e3;
  return best;
}

void ReportRate(benchmark::State &state, double operations, double seconds) {
  double peak = 0;
  Check(vlx_context_measure_peak(SharedContext(), &peak));
  state.counters["GFLOP/s"] = operations / seconds / 1e9;
  state.counters["of_peak"] = operations / seconds / 1e9 / peak;
}

}  // namespace vlxbench
