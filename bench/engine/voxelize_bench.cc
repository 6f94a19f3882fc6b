// Voxelization on the grids of the KITTI and nuScenes backbones, and without a grid.
#include <algorithm>

#include "bench/engine/workloads.h"

namespace vlxbench {
namespace {

vlx_voxelizer Grid(const std::string &input) {
  const bool kitti = input == "kitti";
  const Floats size = kitti ? Floats{0.05F, 0.05F, 0.1F} : Floats{0.075F, 0.075F, 0.2F};
  const Floats range = kitti ? Floats{0, -40, -3, 70.4F, 40, 1} : Floats{-54, -54, -5, 54, 54, 3};
  vlx_voxelizer grid = vlx_voxelizer_grid(3, size.data(), range.data());
  grid.max_points = kitti ? 5 : 10;
  grid.max_voxels = kitti ? 40000 : 160000;
  return grid;
}

// Writes coordinates, counts, and either every kept point, as mmcv does, or their reduction.
void TimeVoxelize(benchmark::State &state, const std::string &input, const vlx_voxelizer &voxelizer,
                  bool keep_points) {
  const Scan scan = LoadPoints(input);
  const vlx_points points = scan.view();
  vlx_voxels voxels = {static_cast<int32_t>(points.count)};
  if (voxelizer.bounded) voxels.capacity = std::min(voxels.capacity, voxelizer.max_voxels);
  const size_t rows = voxels.capacity;
  Ints coords(rows * 3);
  Ints counts(rows);
  Floats values(rows * scan.fields * (keep_points ? voxelizer.max_points : 1));
  voxels.coords = coords.data();
  voxels.point_counts = counts.data();
  (keep_points ? voxels.points : voxels.features) = values.data();
  Time(state, [&] { Check(vlx_voxelize(SharedContext(), &voxelizer, &points, nullptr, &voxels)); });
  state.counters["points"] = static_cast<double>(points.count);
  state.counters["voxels"] = voxels.count;
}

void Hard(benchmark::State &state, const std::string &input) {
  TimeVoxelize(state, input, Grid(input), true);
}

void Mean(benchmark::State &state, const std::string &input) {
  TimeVoxelize(state, input, Grid(input), false);
}

void Quantize(benchmark::State &state, const std::string &input) {
  TimeVoxelize(state, input, vlx_voxelizer_unbounded(3, kVoxelSize), false);
}

void Dynamic(benchmark::State &state, const std::string &input) {
  const Scan scan = LoadPoints(input);
  const vlx_points points = scan.view();
  const vlx_voxelizer grid = Grid(input);
  Ints coords(points.count * 3);
  Time(state, [&] {
    Check(vlx_voxelize_dynamic(SharedContext(), &grid, &points, coords.data(), nullptr));
  });
  state.counters["points"] = static_cast<double>(points.count);
}

[[maybe_unused]] const bool kRegistered = [] {
  const Inputs inputs = {"kitti", "nuscenes", "rings:10000", "rings:100000", "rings:1000000"};
  Register("hard_voxelize", inputs, Hard);
  Register("mean_voxelize", inputs, Mean);
  Register("dynamic_voxelize", inputs, Dynamic);
  Register("quantize", inputs, Quantize);
  return true;
}();

}  // namespace
}  // namespace vlxbench
