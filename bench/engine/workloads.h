// The benchmarks' inputs. A benchmark is named WORK/INPUT, and an input is one of these:
//
//   kitti, kitti_fov, scannet, nuscenes, 3dmatch    real scans, which exist only beside ../shared
//   rings:N                                         a synthetic scan of N points
//   surface:N, isolated:N, block:N                  N cells: on rolling ground, apart, or solid
//   int32:N                                         patches of a surface all over the int32 range
//   2d:N, 4d:N, 6d:N                                surfaces in other dimensions
//
// Distinct cells may then be changed, as in "kitti,shuffled": shuffled, far (a billion cells from
// the origin), times1024, or batch8.
#ifndef VOXLACE_BENCH_ENGINE_WORKLOADS_H
#define VOXLACE_BENCH_ENGINE_WORKLOADS_H

#include "bench/engine/clock.h"
#include "tests/support/coords.h"
#include "tests/support/handles.h"
#include "voxlace/train.h"

namespace vlxbench {

using vlxtest::Coords;
using vlxtest::Floats;
using vlxtest::Ints;
using Inputs = std::vector<std::string>;
using Trainer = vlxtest::Handle<vlx_trainer, vlx_trainer_destroy>;

constexpr float kVoxelSize = 0.05F;  // But 1 cm for 3DMatch.

struct Scan {
  Floats values;
  int32_t fields;
  vlx_points view() const;
};
Scan LoadPoints(const std::string &input);
// The cell of each point; and the distinct ones, in scan order.
Coords PointCells(const std::string &input);
Coords UniqueCells(const std::string &input);

// Surfaces from 100 cells up to `most`, by powers of ten.
Inputs Sizes(int32_t most);
// 3D cells that nobody tuned to, and the plain ones to compare them with.
Inputs Shapes();

// Random values that start on a cache line, as a framework's tensors do.
class Matrix {
 public:
  Matrix(int32_t rows, int32_t channels);
  Matrix(const Matrix &) = delete;
  Matrix &operator=(const Matrix &) = delete;
  const vlx_matrix *view() const { return &view_; }

 private:
  Floats storage_;
  vlx_matrix view_;
};

// A manager whose frames hold one inserted map.
struct Maps {
  explicit Maps(const vlx_context *context = SharedContext());
  // Starts a frame.
  void Insert(const Coords &coords, const vlx_insert_options *options = nullptr);
  int32_t Rows(const vlx_key &map) const;
  // From the inserted map to the one that `region` reaches.
  const vlx_kernel_map *KernelMap(const vlx_region &region) const;

  vlxtest::Manager manager;
  vlx_key key = {};
};

vlx_region Cube(vlx_rule rule, int32_t size);
vlx_kernel_map_info Describe(const vlx_kernel_map *kernel_map);
// models/NAME.json, for points of so many fields.
vlxtest::Builder LoadNetwork(const vlx_context *context, const std::string &name, int32_t fields);
vlx_weights RandomWeights();

using Body = std::function<void(benchmark::State &, const std::string &input)>;
void Register(const std::string &work, const Inputs &inputs, const Body &body);

// Reports "rows", "ns_per_row" and the arena's "bytes_per_row".
void ReportPerRow(benchmark::State &state, int32_t rows, double seconds, vlx_arena_usage arena);

}  // namespace vlxbench

#endif
