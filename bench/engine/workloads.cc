#include "bench/engine/workloads.h"

#include <cmath>
#include <memory>
#include <stdexcept>

#include "tests/support/environment.h"
#include "tests/support/handles.h"

namespace vlxbench {
namespace {

bool IsSynthetic(const std::string &input) { return input.find(':') != std::string::npos; }
int32_t SyntheticSize(const std::string &input) {
  return std::stoi(input.substr(input.find(':') + 1));
}

Floats ReadFragment() {
  const std::string path = vlxtest::SharedPath("scans/3dmatch_cloud_bin_0.ply");
  const char *const fields[] = {"x", "y", "z"};
  const vlx_cloud_request request = {fields, 3};
  vlxtest::Context context;
  vlxtest::Cloud cloud;
  if (vlx_context_create(nullptr, context.out()) != VLX_OK ||
      vlx_cloud_read_fields(context, path.c_str(), &request, cloud.out()) != VLX_OK) {
    throw std::runtime_error(vlx_last_error());
  }
  const vlx_points points = vlx_cloud_points(cloud);
  Floats values;
  for (int64_t i = 0; i < 3 * points.count; i++) {
    values.push_back(
        static_cast<float>(vlx_points_value(&points, i / 3, static_cast<int32_t>(i % 3))));
  }
  return values;
}

Coords Lattice(int32_t rows, int32_t spacing) {
  const auto side = static_cast<int32_t>(std::ceil(std::cbrt(rows)));
  Coords cells = {3, {}};
  for (int32_t i = 0; i < rows; i++) {
    cells.values.insert(cells.values.end(), {0, i % side * spacing, i / side % side * spacing,
                                             i / side / side * spacing});
  }
  return cells;
}

// Each patch of 32 x 32 cells goes to a random place.
Coords ScatterPatches(Coords cells) {
  constexpr int32_t kMargin = 1 << 16;
  for (size_t start = 0; start < cells.values.size(); start += cells.width()) {
    int32_t *cell = &cells.values[start + 1];
    vlxtest::Random patch(cell[0] / 32 * kMargin + cell[1] / 32);
    for (int32_t axis = 0; axis < 3; axis++) {
      cell[axis] += patch.Int(INT32_MIN + kMargin, INT32_MAX - kMargin);
    }
  }
  return cells;
}

// In 2D, its footprint; in 4D, four frames of it; in 6D, each cell with its match in a moved copy.
Coords SurfaceIn(int32_t dims, vlxtest::Random &random, int32_t rows) {
  const int32_t frames = dims == 4 ? 4 : 1;
  Coords cells = {dims, {}};
  for (int32_t frame = 0; frame < frames; frame++) {
    const Coords surface = vlxtest::Surface(random, rows / frames);
    for (int32_t i = 0; i < surface.rows(); i++) {
      const int32_t *cell = surface.row(i);
      const int32_t whole[] = {
          0, cell[1], cell[2], cell[3], dims == 4 ? frame : cell[2] + 7, -cell[1], cell[3] + 2};
      cells.values.insert(cells.values.end(), whole, whole + 1 + dims);
    }
  }
  return cells;
}

Coords Changed(Coords cells, const std::string &change) {
  if (change == "shuffled") {
    return vlxtest::Gather(cells, vlxtest::Random(1).Permutation(cells.rows()));
  }
  Coords changed = {cells.dims, {}};
  for (int32_t batch = 0; batch < (change == "batch8" ? 8 : 1); batch++) {
    for (size_t i = 0; i < cells.values.size(); i++) {
      int32_t value = cells.values[i];
      if (change == "far") value += 1000000000;
      if (change == "times1024") value *= 1024;
      changed.values.push_back(i % cells.width() == 0 ? batch : value);
    }
  }
  return changed;
}

}  // namespace

vlx_points Scan::view() const {
  return vlx_points_f32(values.data(), static_cast<int64_t>(values.size() / fields), fields);
}

Scan LoadPoints(const std::string &input) {
  if (input == "kitti_fov") return {vlxtest::LoadScan("kitti_000008_fov.bin"), 4};
  if (input == "kitti") return {vlxtest::LoadScan("kitti_000001.bin"), 4};
  if (input == "nuscenes") return {vlxtest::LoadScan("nuscenes_10sweeps.bin"), 5};
  if (input == "scannet") return {vlxtest::LoadScan("scannet.bin"), 6};
  if (input == "3dmatch") return {ReadFragment(), 3};
  vlxtest::Random random(1);
  return {vlxtest::RingScan(random, SyntheticSize(input)), 4};
}

Coords PointCells(const std::string &input) {
  vlxtest::Random random(1);
  const std::string kind = input.substr(0, input.find(':'));
  if (kind == "surface") return vlxtest::Surface(random, SyntheticSize(input));
  if (kind == "isolated") return Lattice(SyntheticSize(input), 37);
  if (kind == "block") return Lattice(SyntheticSize(input), 1);
  if (kind == "int32") return ScatterPatches(vlxtest::Surface(random, SyntheticSize(input)));
  if (kind == "2d" || kind == "4d" || kind == "6d") {
    return SurfaceIn(std::stoi(kind), random, SyntheticSize(input));
  }
  const Scan scan = LoadPoints(input);
  const float size = input == "3dmatch" ? 0.01F : kVoxelSize;
  Ints cells;
  for (size_t i = 0; i < scan.values.size(); i++) {
    if (i % scan.fields < 3)
      cells.push_back(static_cast<int32_t>(std::floor(scan.values[i] / size)));
  }
  return vlxtest::InBatch(0, 3, cells);
}

Coords UniqueCells(const std::string &input) {
  const size_t comma = input.find(',');
  Coords cells = PointCells(input.substr(0, comma));
  Maps maps;
  maps.Insert(cells);
  cells.values.resize(static_cast<size_t>(maps.Rows(maps.key)) * cells.width());
  Check(vlx_map_coords(maps.manager, &maps.key, cells.values.data()));
  if (comma == std::string::npos) return cells;
  return Changed(cells, input.substr(comma + 1));
}

Inputs Sizes(int32_t most) {
  Inputs inputs;
  for (int32_t rows = 100; rows <= most; rows *= 10) {
    inputs.push_back("surface:" + std::to_string(rows));
  }
  return inputs;
}

Inputs Shapes() {
  return {"kitti",           "kitti,shuffled", "kitti,far",   "kitti,times1024",
          "scannet",         "scannet,batch8", "3dmatch",     "surface:100000,shuffled",
          "isolated:100000", "block:100000",   "int32:100000"};
}

Matrix::Matrix(int32_t rows, int32_t channels) {
  constexpr size_t kLine = 64;
  const size_t count = static_cast<size_t>(rows) * channels;
  storage_ = vlxtest::Random(count).Floats(count + kLine / sizeof(float));
  void *start = storage_.data();
  size_t space = storage_.size() * sizeof(float);
  view_ = {static_cast<float *>(std::align(kLine, 0, start, space)), rows, channels};
}

Maps::Maps(const vlx_context *context) {
  Check(vlx_manager_create(context, nullptr, manager.out()));
}

void Maps::Insert(const Coords &coords, const vlx_insert_options *options) {
  vlx_manager_reset(manager);
  Check(vlx_key_make(coords.dims, nullptr, nullptr, &key));
  Check(vlx_insert_and_map(manager, &key, coords.values.data(), coords.rows(), options));
}

int32_t Maps::Rows(const vlx_key &map) const {
  vlx_map_info info;
  Check(vlx_map_describe(manager, &map, &info));
  return info.rows;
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

vlxtest::Builder LoadNetwork(const vlx_context *context, const std::string &name, int32_t fields) {
  vlxtest::Builder builder;
  Check(vlx_builder_load(context, ("models/" + name + ".json").c_str(), fields, builder.out()));
  return builder;
}

vlx_weights RandomWeights() {
  vlx_weights weights = {};
  weights.random = true;
  return weights;
}

void Register(const std::string &work, const Inputs &inputs, const Body &body) {
  for (const std::string &input : inputs) {
    if (!IsSynthetic(input) && !vlxtest::HaveShared()) continue;
    Register((work + "/").append(input),
             [body, input](benchmark::State &state) { body(state, input); });
  }
}

void ReportPerRow(benchmark::State &state, int32_t rows, double seconds, vlx_arena_usage arena) {
  state.counters["rows"] = rows;
  state.counters["ns_per_row"] = seconds * 1e9 / rows;
  state.counters["bytes_per_row"] = static_cast<double>(arena.high_water_bytes) / rows;
}

}  // namespace vlxbench
