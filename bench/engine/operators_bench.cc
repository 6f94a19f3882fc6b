// The operators that memory bounds, with their routes cached. "of_copy" is their time over that of
// a parallel memcpy which reads and writes as many bytes as their inputs and outputs hold.
#include <cstring>
#include <deque>

#include "bench/engine/workloads.h"

namespace vlxbench {
namespace {

// The map, and the matrices that one operator reads or writes.
class Operands {
 public:
  Operands(const std::string &scan, int32_t width, bool is_backward)
      : input(scan), channels(width), backward(is_backward) {
    const Coords cells = PointCells(input);
    point_rows.resize(cells.rows());
    const vlx_insert_options options = {{}, nullptr, point_rows.data()};
    maps.Insert(cells, &options);
    manager = maps.manager;
    key = &maps.key;
    rows = maps.Rows(*key);
  }

  // `passes` is 2 for a matrix that is both read and written.
  const vlx_matrix *New(int32_t count, int32_t passes = 1) {
    bytes += sizeof(float) * count * channels * passes;
    return matrices_.emplace_back(count, channels).view();
  }

  // Two rows of every three.
  vlx_key Pruned(int32_t dropped) const {
    std::vector<uint8_t> keep(rows);
    for (int32_t row = 0; row < rows; row++) keep[row] = row % 3 != dropped;
    vlx_key pruned;
    Check(vlx_map_prune(manager, key, keep.data(), &pruned));
    return pruned;
  }

  std::string input;
  int32_t channels;
  bool backward;
  Maps maps;
  vlx_manager *manager;
  const vlx_key *key;
  int32_t rows;
  Ints point_rows;
  size_t bytes = 0;

 private:
  std::deque<Matrix> matrices_;
};

using Route = const vlx_route *;

vlx_route_info Ends(Route route) {
  vlx_route_info info;
  Check(vlx_route_describe(route, &info));
  return info;
}

Route Reversed(Route route) {
  Check(vlx_route_reverse(route, &route));
  return route;
}

Route Pool(const Operands &on, int32_t size, int32_t stride) {
  vlx_region region = Cube(VLX_RULE_MINKOWSKI, size);
  region.stride = VLX_AXES(stride);
  vlx_key out;
  Route route = nullptr;
  Check(vlx_region_output(on.manager, on.key, &region, &out, nullptr));
  Check(vlx_route_pool(on.manager, on.key, &out, &region, &route));
  return route;
}

Route Halve(const Operands &on) { return Pool(on, 2, 2); }
Route Neighbours(const Operands &on) { return Pool(on, 3, 1); }
Route Unpool(const Operands &on) { return Reversed(Halve(on)); }

Route Global(const Operands &on) {
  Route route = nullptr;
  Check(vlx_route_global(on.manager, on.key, nullptr, &route));
  return route;
}

Route Between(const Operands &on, const vlx_key &in, const vlx_key &out) {
  Route route = nullptr;
  Check(vlx_route_between(on.manager, &in, &out, &route));
  return route;
}

Route Prune(const Operands &on) { return Between(on, *on.key, on.Pruned(0)); }

Route ToPoints(const Operands &on) {
  Route route = nullptr;
  const auto count = static_cast<int32_t>(on.point_rows.size());
  Check(vlx_route_index(on.manager, on.point_rows.data(), count, on.rows, &route));
  return route;
}

Route ToVoxels(const Operands &on) { return Reversed(ToPoints(on)); }

Route Interpolate(const Operands &on) {
  const Scan scan = LoadPoints(on.input);
  Floats points;
  for (size_t i = 0; i < scan.values.size(); i++) {
    if (i % scan.fields == 0) points.push_back(0);
    if (i % scan.fields < 3) points.push_back(scan.values[i] / kVoxelSize);
  }
  Route route = nullptr;
  const auto count = static_cast<int32_t>(points.size() / 4);
  Check(vlx_route_points(on.manager, on.key, points.data(), count, VLX_SAMPLE_LINEAR, &route));
  return route;
}

// Takes its matrices from the operands, and returns the forward or the backward call on them.
using Operator = std::function<Work(Operands &)>;

Operator Reduce(Route (*make)(const Operands &), vlx_reduction reduction) {
  return [=](Operands &on) -> Work {
    const Route route = make(on);
    const vlx_matrix *in = on.New(Ends(route).in_rows);
    const vlx_matrix *out = on.New(Ends(route).out_rows);
    if (!on.backward) return [=] { Check(vlx_reduce(route, reduction, in, out)); };
    const vlx_matrix *features = reduction == VLX_REDUCE_MAX ? on.New(in->rows) : nullptr;
    return [=] { Check(vlx_reduce_backward(route, reduction, features, out, in)); };
  };
}

Work Combine(Operands &on, vlx_arithmetic arithmetic, Route first, Route second) {
  const auto operand = [&](Route route) {
    // Only a product's gradient reads the operands.
    const int32_t passes = !on.backward || arithmetic == VLX_MULTIPLY ? 1 : 0;
    return vlx_operand{*on.New(route ? Ends(route).in_rows : on.rows, passes), route};
  };
  const vlx_operand a = operand(first);
  const vlx_operand b = operand(second);
  const vlx_matrix *out = on.New(on.rows);
  vlx_manager *manager = on.manager;
  if (!on.backward) return [=] { Check(vlx_combine(manager, arithmetic, &a, &b, out)); };
  const vlx_matrix *of_a = on.New(a.matrix.rows);
  const vlx_matrix *of_b = on.New(b.matrix.rows);
  return [=] { Check(vlx_combine_backward(manager, arithmetic, &a, &b, out, of_a, of_b)); };
}

Operator Arithmetic(vlx_arithmetic arithmetic) {
  return [=](Operands &on) { return Combine(on, arithmetic, nullptr, nullptr); };
}

Operator Broadcast(vlx_arithmetic arithmetic) {
  return [=](Operands &on) { return Combine(on, arithmetic, nullptr, Reversed(Global(on))); };
}

Work Union(Operands &on) {
  const vlx_key parts[] = {on.Pruned(0), on.Pruned(1)};
  vlx_key whole;
  Check(vlx_map_union(on.manager, parts, 2, &whole));
  return Combine(on, VLX_ADD, Between(on, parts[0], whole), Between(on, parts[1], whole));
}

Work Depthwise(Operands &on) {
  vlx_conv_options options = {3, Cube(VLX_RULE_MINKOWSKI, 3), on.channels, on.channels};
  options.kernel = on.New(27)->data;
  options.groups = on.channels;
  const vlx_kernel_map *kernel_map = on.maps.KernelMap(options.region);
  const vlx_matrix *in = on.New(on.rows);
  const vlx_matrix *out = on.New(on.rows);
  if (!on.backward) return [=] { Check(vlx_conv_forward(&options, kernel_map, in, out)); };
  const vlx_conv_gradients gradients = {on.New(on.rows), on.New(27)->data};
  return [=] { Check(vlx_conv_backward(&options, kernel_map, in, out, &gradients)); };
}

Operator Norm(vlx_norm_kind kind, bool training = false) {
  return [=](Operands &on) -> Work {
    const auto vector = [&] { return kind == VLX_NORM_L2 ? nullptr : on.New(1)->data; };
    float *mean = on.New(1)->data;
    float *variance = on.New(1)->data;
    const vlx_norm norm = {kind, 1e-5F, vector(), vector(), mean, variance, training};
    const vlx_matrix *in = on.New(on.rows);
    const vlx_matrix *out = on.New(on.rows);
    vlx_manager *manager = on.manager;
    const vlx_key *key = on.key;
    Check(vlx_moments(manager, key, in, mean, variance));
    if (on.backward) {
      const vlx_norm_gradients gradients = {on.New(on.rows), vector(), vector()};
      return [=] { Check(vlx_normalize_backward(manager, key, &norm, in, out, &gradients)); };
    }
    return [=] {
      if (training) Check(vlx_moments(manager, key, in, mean, variance));
      Check(vlx_normalize(manager, key, &norm, in, out));
    };
  };
}

Operator Activation(vlx_activation activation) {
  return [=](Operands &on) -> Work {
    constexpr float kAlpha = 0.1F;
    const vlx_matrix *in = on.New(on.rows);
    const vlx_matrix *out = on.New(on.rows);
    vlx_manager *manager = on.manager;
    if (!on.backward) return [=] { Check(vlx_activate(manager, activation, kAlpha, in, out)); };
    const vlx_matrix *of_in = on.New(on.rows);
    return [=] { Check(vlx_activate_backward(manager, activation, kAlpha, in, out, of_in)); };
  };
}

Work AdamW(Operands &on) {
  const vlx_adamw_tensor tensor = {int64_t{on.rows} * on.channels, on.New(on.rows, 2)->data,
                                   on.New(on.rows)->data, on.New(on.rows, 2)->data,
                                   on.New(on.rows, 2)->data};
  std::fill_n(tensor.second_moment, tensor.count, 1.0F);
  const vlx_adamw adamw = vlx_adamw_defaults(1e-3F);
  return [=, manager = on.manager] { Check(vlx_adamw_step(manager, &adamw, 100, &tensor)); };
}

double CopySeconds(size_t bytes_moved) {
  const int32_t threads = vlx_context_threads(SharedContext());
  const auto floats = static_cast<int32_t>(bytes_moved / 2 / sizeof(float) / threads);
  const Matrix from(threads, floats);
  const Matrix to(threads, floats);
  const auto copy = [&] {
#pragma omp parallel for num_threads(threads)
    for (int64_t i = 0; i < threads; i++) {
      std::memcpy(to.view()->data + i * floats, from.view()->data + i * floats,
                  floats * sizeof(float));
    }
  };
  return Sample(copy, nullptr, 5).front();
}

void RegisterPass(const std::string &name, const Operator &make, bool backward) {
  for (const int32_t channels : {32, 128}) {
    const auto body = [=](benchmark::State &state, const std::string &input) {
      Operands operands(input, channels, backward);
      const double seconds = Report(state, Sample(make(operands), nullptr, 5));
      const double copy = CopySeconds(operands.bytes);
      state.counters["copy_GB/s"] = static_cast<double>(operands.bytes) / copy / 1e9;
      state.counters["of_copy"] = seconds / copy;
    };
    Register("op/" + name + "/channels:" + std::to_string(channels), {"kitti", "rings:10000"},
             body);
  }
}

[[maybe_unused]] const bool kRegistered = [] {
  const std::pair<std::string, Operator> operators[] = {
      {"max_pool_2", Reduce(Halve, VLX_REDUCE_MAX)},
      {"mean_pool_2", Reduce(Halve, VLX_REDUCE_MEAN)},
      {"max_pool_3", Reduce(Neighbours, VLX_REDUCE_MAX)},
      {"sum_pool_3", Reduce(Neighbours, VLX_REDUCE_SUM)},
      {"unpool_2", Reduce(Unpool, VLX_REDUCE_MEAN)},
      {"global_max", Reduce(Global, VLX_REDUCE_MAX)},
      {"global_mean", Reduce(Global, VLX_REDUCE_MEAN)},
      {"broadcast_add", Broadcast(VLX_ADD)},
      {"broadcast_multiply", Broadcast(VLX_MULTIPLY)},
      {"prune", Reduce(Prune, VLX_REDUCE_SUM)},
      {"union", Union},
      {"add", Arithmetic(VLX_ADD)},
      {"multiply", Arithmetic(VLX_MULTIPLY)},
      {"interpolate", Reduce(Interpolate, VLX_REDUCE_SUM)},
      {"to_points", Reduce(ToPoints, VLX_REDUCE_SUM)},
      {"to_voxels", Reduce(ToVoxels, VLX_REDUCE_MEAN)},
      {"depthwise_3", Depthwise},
      {"batch_norm", Norm(VLX_NORM_BATCH)},
      {"batch_norm_training", Norm(VLX_NORM_BATCH, true)},
      {"instance_norm", Norm(VLX_NORM_INSTANCE)},
      {"layer_norm", Norm(VLX_NORM_LAYER)},
      {"l2_norm", Norm(VLX_NORM_L2)},
      {"relu", Activation(VLX_RELU)},
      {"leaky_relu", Activation(VLX_LEAKY_RELU)},
      {"elu", Activation(VLX_ELU)},
      {"gelu", Activation(VLX_GELU)},
      {"silu", Activation(VLX_SILU)},
      {"sigmoid", Activation(VLX_SIGMOID)},
      {"tanh", Activation(VLX_TANH)},
      {"softmax", Activation(VLX_SOFTMAX)},
  };
  for (const auto &[name, make] : operators) {
    RegisterPass(name + "/forward", make, false);
    RegisterPass(name + "/backward", make, true);
  }
  RegisterPass("adamw/step", AdamW, false);
  return true;
}();

}  // namespace
}  // namespace vlxbench
