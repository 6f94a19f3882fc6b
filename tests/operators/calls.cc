#include "tests/operators/calls.h"

#include <cmath>
#include <optional>

#include "tests/support/gapped_matrix.h"

namespace vlxtest {
namespace {

class Source {
 public:
  Source(const Floats &values, int32_t channels, int32_t gap)
      : values_(values), matrix_(values, channels, gap, NAN) {}
  Source(const Features &features, int32_t gap) : Source(features.values, features.channels, gap) {}
  explicit Source(const Floats &values) : Source(values, 1, 0) {}
  ~Source() {
    if (overwritten_) return;
    EXPECT_SAME(matrix_.Read(), values_) << "an input was written";
  }

  const vlx_matrix *view() const { return matrix_.view(); }
  const float *OrNull() const { return values_.empty() ? nullptr : view()->data; }
  const GappedMatrix &Overwrite() {
    overwritten_ = true;
    return matrix_;
  }

 private:
  const Floats &values_;
  GappedMatrix matrix_;
  bool overwritten_ = false;
};

// Starts as NaN, so that a result which is added to, or skipped, shows.
class Target {
 public:
  Target(size_t rows, int32_t channels, int32_t gap)
      : matrix_(&own_.emplace(Floats(rows * channels, NAN), channels, 2 * gap, kUnwritten)) {}
  explicit Target(size_t count) : Target(count, 1, 0) {}
  // Shaped like `like` or, `in_place`, the same matrix.
  Target(Source &like, int32_t gap, bool in_place)
      : Target(like.view()->rows, like.view()->channels, gap) {
    if (in_place) matrix_ = &like.Overwrite();
  }

  const vlx_matrix *view() const { return matrix_->view(); }
  float *data() const { return view()->data; }
  Floats Read() const { return matrix_->Read(); }

 private:
  std::optional<GappedMatrix> own_;
  const GappedMatrix *matrix_;
};

struct DeviceNorm {
  explicit DeviceNorm(const Norm &from)
      : weight(from.weight),
        bias(from.bias),
        mean(from.mean),
        variance(from.variance),
        norm{from.kind,     from.eps,          weight.OrNull(), bias.OrNull(),
             mean.OrNull(), variance.OrNull(), from.training} {}

  Source weight, bias, mean, variance;
  vlx_norm norm;
};

struct DeviceLayer {
  explicit DeviceLayer(const Layer &from)
      : kernel(from.kernel), bias(from.bias), options{from.dims,        from.region,
                                                      from.in_channels, from.out_channels,
                                                      from.layout,      kernel.OrNull(),
                                                      bias.OrNull()} {
    options.groups = from.groups;
  }

  Source kernel, bias;
  vlx_conv_options options;
};

// Calls `ask` with the gradients wanted of each call, as bits. The first gradient comes last,
// because it may overwrite the output's.
void AskFor(int count, bool one_by_one, const std::function<void(int)> &ask) {
  if (!one_by_one) ask((1 << count) - 1);
  for (int i = count - 1; i >= 0 && one_by_one; i--) ask(1 << i);
}

}  // namespace

vlx_route_info Describe(const vlx_route *route) {
  vlx_route_info info;
  Check(vlx_route_describe(route, &info));
  return info;
}

const vlx_route *Reverse(const vlx_route *route) {
  const vlx_route *reversed = nullptr;
  Check(vlx_route_reverse(route, &reversed));
  return reversed;
}

const vlx_route *OperatorFrame::PoolRoute(const vlx_key &in, const vlx_key &out,
                                          const vlx_region &region) const {
  const vlx_route *route = nullptr;
  Check(vlx_route_pool(manager(), &in, &out, &region, &route));
  return route;
}

const vlx_route *OperatorFrame::Between(const vlx_key &in, const vlx_key &out) const {
  const vlx_route *route = nullptr;
  Check(vlx_route_between(manager(), &in, &out, &route));
  return route;
}

const vlx_route *OperatorFrame::GlobalRoute(const vlx_key &in, vlx_key *origin) const {
  const vlx_route *route = nullptr;
  Check(vlx_route_global(manager(), &in, origin, &route));
  return route;
}

const vlx_route *OperatorFrame::PointsRoute(const vlx_key &in, const Floats &points,
                                            vlx_sampling sampling) const {
  const Source rows(points, 1 + in.dims, 0);
  const vlx_route *route = nullptr;
  Check(vlx_route_points(manager(), &in, rows.view()->data, rows.view()->rows, sampling, &route));
  return route;
}

const vlx_route *OperatorFrame::IndexRoute(const Ints &index, int32_t in_rows) const {
  const DeviceArray<int32_t> rows(index);
  const vlx_route *route = nullptr;
  Check(
      vlx_route_index(manager(), rows.data(), static_cast<int32_t>(index.size()), in_rows, &route));
  return route;
}

vlx_key OperatorFrame::Prune(const vlx_key &key, const std::vector<uint8_t> &keep) const {
  vlx_key out = key;
  Check(vlx_map_prune(manager(), in_place ? &out : &key, DeviceArray<uint8_t>(keep).data(), &out));
  return out;
}

vlx_key OperatorFrame::TopK(const vlx_key &key, const Floats &scores, int32_t k) const {
  vlx_key out = key;
  Check(vlx_map_top_k(manager(), in_place ? &out : &key, Source(scores, 1, gap).view(), k, &out));
  return out;
}

vlx_key OperatorFrame::Union(const std::vector<vlx_key> &keys) const {
  std::vector<vlx_key> slots = keys;
  if (!in_place) slots.emplace_back();
  Check(vlx_map_union(manager(), slots.data(), static_cast<int32_t>(keys.size()), &slots.back()));
  return slots.back();
}

Floats OperatorFrame::Reduce(const vlx_route *route, vlx_reduction reduction,
                             const Features &in) const {
  const Source x(in, gap);
  const Target y(vlxtest::Describe(route).out_rows, in.channels, gap);
  Check(vlx_reduce(route, reduction, x.view(), y.view()));
  return y.Read();
}

Floats OperatorFrame::ReduceBackward(const vlx_route *route, vlx_reduction reduction,
                                     const Features &in, const Floats &out_gradient) const {
  const Source x(in, gap);
  const Source dy(out_gradient, in.channels, 3 * gap);
  const Target dx(in.rows(), in.channels, gap);
  const bool without_input = one_by_one && reduction != VLX_REDUCE_MAX;
  Check(vlx_reduce_backward(route, reduction, without_input ? nullptr : x.view(), dy.view(),
                            dx.view()));
  return dx.Read();
}

Floats OperatorFrame::Activate(vlx_activation activation, float alpha, const Features &in) const {
  Source x(in, gap);
  const Target y(x, gap, in_place);
  Check(vlx_activate(manager(), activation, alpha, x.view(), y.view()));
  return y.Read();
}

Floats OperatorFrame::ActivateBackward(vlx_activation activation, float alpha, const Features &in,
                                       const Floats &out_gradient) const {
  Source x(in, gap);
  Source dy(out_gradient, in.channels, 3 * gap);
  const Target dx(one_by_one ? x : dy, gap, in_place);
  Check(vlx_activate_backward(manager(), activation, alpha, x.view(), dy.view(), dx.view()));
  return dx.Read();
}

Floats OperatorFrame::Combine(vlx_arithmetic arithmetic, const Features &a,
                              const Features &b) const {
  Source left(a, gap);
  Source right(b, 3 * gap);
  const Target y = a.route && b.route ? Target(vlxtest::Describe(a.route).out_rows, a.channels, gap)
                                      : Target(b.route ? left : right, gap, in_place);
  const vlx_operand operands[] = {{*left.view(), a.route}, {*right.view(), b.route}};
  Check(vlx_combine(manager(), arithmetic, &operands[0], &operands[1], y.view()));
  return y.Read();
}

Gradients OperatorFrame::CombineBackward(vlx_arithmetic arithmetic, const Features &a,
                                         const Features &b, const Floats &out_gradient) const {
  const Source left(a, gap);
  const Source right(b, 3 * gap);
  const Source dy(out_gradient, a.channels, 4 * gap);
  const Target da(a.rows(), a.channels, gap);
  const Target db(b.rows(), b.channels, 3 * gap);
  const vlx_operand operands[] = {{*left.view(), a.route}, {*right.view(), b.route}};
  AskFor(2, one_by_one, [&](int wanted) {
    Check(vlx_combine_backward(manager(), arithmetic, &operands[0], &operands[1], dy.view(),
                               wanted & 1 ? da.view() : nullptr, wanted & 2 ? db.view() : nullptr));
  });
  return {da.Read(), db.Read()};
}

void OperatorFrame::Moments(const vlx_key *key, const Features &in, Norm &norm) const {
  const Source x(in, gap);
  const Target mean(in.channels);
  const Target variance(in.channels);
  Check(vlx_moments(manager(), key, x.view(), mean.data(), variance.data()));
  norm.mean = mean.Read();
  norm.variance = variance.Read();
}

Floats OperatorFrame::Normalize(const vlx_key *key, const Norm &norm, const Features &in) const {
  const DeviceNorm device(norm);
  Source x(in, gap);
  const Target y(x, gap, in_place);
  Check(vlx_normalize(manager(), key, &device.norm, x.view(), y.view()));
  return y.Read();
}

Gradients OperatorFrame::NormalizeBackward(const vlx_key *key, const Norm &norm, const Features &in,
                                           const Floats &out_gradient,
                                           const NormTotals &totals) const {
  const DeviceNorm device(norm);
  const Source total_weight(totals.weight);
  const Source total_bias(totals.bias);
  const Source x(in, gap);
  Source dy(out_gradient, in.channels, 3 * gap);
  const Target dx(dy, gap, in_place);
  const Target weight(in.channels);
  const Target bias(in.channels);
  const int count = norm.kind == VLX_NORM_L2 || totals.rows ? 1 : 3;
  AskFor(count, one_by_one, [&](int wanted) {
    const vlx_norm_gradients gradients = {wanted & 1 ? dx.view() : nullptr,
                                          wanted & 2 ? weight.data() : nullptr,
                                          wanted & 4 ? bias.data() : nullptr,
                                          total_weight.OrNull(),
                                          total_bias.OrNull(),
                                          totals.rows};
    Check(vlx_normalize_backward(manager(), key, &device.norm, x.view(), dy.view(), &gradients));
  });
  if (count == 1) return {dx.Read()};
  return {dx.Read(), weight.Read(), bias.Read()};
}

Floats OperatorFrame::ConvForward(const Layer &layer, const vlx_kernel_map *kernel_map,
                                  const Floats &in) const {
  const DeviceLayer device(layer);
  const Source x(in, layer.in_channels, gap);
  const Target y(vlxtest::Describe(kernel_map).out_rows, layer.out_channels, gap);
  Check(vlx_conv_forward(&device.options, kernel_map, x.view(), y.view()));
  return y.Read();
}

Gradients OperatorFrame::ConvBackward(const Layer &layer, const vlx_kernel_map *kernel_map,
                                      const Floats &in, const Floats &out_gradient) const {
  const DeviceLayer device(layer);
  const Source x(in, layer.in_channels, gap);
  const Source dy(out_gradient, layer.out_channels, 3 * gap);
  const Target dx(x.view()->rows, layer.in_channels, gap);
  const Target kernel(layer.kernel.size());
  const Target bias(layer.out_channels);
  AskFor(3, one_by_one, [&](int wanted) {
    const vlx_conv_gradients gradients = {wanted & 1 ? dx.view() : nullptr,
                                          wanted & 2 ? kernel.data() : nullptr,
                                          wanted & 4 ? bias.data() : nullptr};
    Check(vlx_conv_backward(&device.options, kernel_map, wanted & 2 ? x.view() : nullptr, dy.view(),
                            &gradients));
  });
  return {dx.Read(), kernel.Read(), bias.Read()};
}

float OperatorFrame::RunLoss(const Loss &loss, const Features &in, Floats *gradient) const {
  const DeviceArray<int32_t> labels(loss.labels);
  const Source targets(loss.targets, in.channels, 3 * gap);
  const Source weights(loss.weights, in.channels, 4 * gap);
  const Source x(in, gap);
  const Target dx(in.rows(), in.channels, gap);
  vlx_loss device = {loss.kind, nullptr, {}, {}, loss.gamma, loss.beta, loss.scale};
  if (!loss.labels.empty()) device.labels = labels.data();
  if (loss.kind != VLX_LOSS_CROSS_ENTROPY) device.targets = *targets.view();
  if (!loss.weights.empty()) device.weights = *weights.view();
  float value = NAN;
  Check(vlx_loss_run(manager(), &device, x.view(), gradient ? dx.view() : nullptr, &value));
  if (gradient) *gradient = dx.Read();
  return value;
}

}  // namespace vlxtest
