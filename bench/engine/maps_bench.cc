// Coordinate maps and kernel maps, up to a map that is ready for convolution.
#include <algorithm>
#include <stdexcept>

#include "bench/engine/workloads.h"
#include "bench/plain/plain_map.h"

namespace vlxbench {
namespace {

void InsertAndMap(benchmark::State &state, const std::string &input) {
  const Coords cells = PointCells(input);
  Ints unique_map(cells.rows());
  Ints inverse_map(cells.rows());
  const vlx_insert_options options = {{}, unique_map.data(), inverse_map.data()};
  Maps maps;
  Time(state, [&] { maps.Insert(cells, &options); });
  state.counters["points"] = cells.rows();
}

void Stride(benchmark::State &state, const std::string &input) {
  const Coords cells = UniqueCells(input);
  Maps maps;
  vlx_key coarse;
  Time(
      state, [&] { Check(vlx_map_stride(maps.manager, &maps.key, VLX_AXES(2), &coarse, nullptr)); },
      [&] { maps.Insert(cells); });
  state.counters["rows"] = cells.rows();
}

void TimeKernelMap(benchmark::State &state, const Coords &cells, const vlx_region &region,
                   const vlx_insert_options &options = {}, const std::string &setting = "") {
  Maps maps(SharedContext(setting));
  const double seconds = Time(state, [&] {
    maps.Insert(cells, &options);
    maps.KernelMap(region);
  });
  ReportPerRow(state, cells.rows(), seconds, vlx_manager_memory(maps.manager));
  state.counters["pairs"] = static_cast<double>(Describe(maps.KernelMap(region)).pairs);
}

// Within a spatial shape, aligned as a network with four strides would need it.
void SpconvStride(benchmark::State &state, const std::string &input) {
  constexpr int32_t kAlignment = 16;
  Coords cells = UniqueCells(input);
  vlx_insert_options options = {VLX_AXES(0, 0, 0)};
  for (size_t axis = 0; axis < 3; axis++) {
    int32_t low = INT32_MAX;
    for (int32_t row = 0; row < cells.rows(); row++) low = std::min(low, cells.row(row)[1 + axis]);
    int32_t &extent = options.spatial_shape.values[axis];
    for (size_t i = 1 + axis; i < cells.values.size(); i += cells.width()) {
      cells.values[i] -= low & -kAlignment;
      extent = std::max(extent, (cells.values[i] / kAlignment + 1) * kAlignment);
    }
  }
  vlx_region region = Cube(VLX_RULE_SPCONV, 3);
  region.stride = VLX_AXES(2);
  region.padding = VLX_AXES(1);
  TimeKernelMap(state, cells, region, options);
}

void PlainKernelMap(benchmark::State &state, const std::string &input) {
  const Coords cells = UniqueCells(input);
  Ints offsets;
  for (int32_t tap = 0; tap < 27; tap++) {
    offsets.insert(offsets.end(), {tap % 3 - 1, tap / 3 % 3 - 1, tap / 9 - 1});
  }
  int64_t pairs = 0;
  Time(state, [&] {
    plain_map *map = plain_map_create(3, cells.values.data(), cells.rows(), nullptr);
    plain_kernel_map kernel_map;
    const bool made =
        map && plain_kernel_map_create(map, map, nullptr, offsets.data(), 27, &kernel_map);
    plain_map_destroy(map);
    if (!made) throw std::runtime_error("out of memory");
    pairs = kernel_map.starts[27];
    plain_kernel_map_destroy(&kernel_map);
  });
  state.counters["pairs"] = static_cast<double>(pairs);
}

void RegisterKernelMap(const std::string &work, const Inputs &inputs, const vlx_region &region,
                       const std::string &setting = "") {
  Register(work, inputs, [=](benchmark::State &state, const std::string &input) {
    TimeKernelMap(state, UniqueCells(input), region, {}, setting);
  });
}

[[maybe_unused]] const bool kRegistered = [] {
  const Inputs inputs = {"kitti", "scannet", "surface:10000", "surface:1000000"};
  Register("insert_and_map", inputs, InsertAndMap);
  Register("stride_2", inputs, Stride);
  for (const int32_t size : {2, 3, 5, 7}) {
    RegisterKernelMap("insert_and_kernel_map_" + std::to_string(size), inputs,
                      Cube(VLX_RULE_MINKOWSKI, size));
  }
  Register("insert_and_spconv_k3_s2_p1", inputs, SpconvStride);
  Register("uthash_insert_and_kernel_map_3", {"kitti", "scannet", "surface:100000"},
           PlainKernelMap);

  vlx_region region = Cube(VLX_RULE_MINKOWSKI, 3);
  RegisterKernelMap("insert_and_kernel_map_3/avx2", {"kitti"}, region, "avx2");
  RegisterKernelMap("insert_and_kernel_map_3/threads:1", {"kitti"}, region, "threads:1");
  RegisterKernelMap("scale_map", Sizes(10000000), region);
  RegisterKernelMap("shape_map", Shapes(), region);
  RegisterKernelMap("shape_map", {"surface:100000", "2d:100000", "4d:100000", "6d:100000"}, region);
  region.dilation = VLX_AXES(2);
  RegisterKernelMap("insert_and_kernel_map_3_dilated", {"kitti"}, region);
  return true;
}();

}  // namespace
}  // namespace vlxbench
