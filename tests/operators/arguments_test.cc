// A call that breaks a rule gets a status and a message that names the cause, and writes nothing.
#include <cmath>

#include "tests/operators/calls.h"

#define EXPECT_BAD(call, ...) EXPECT_TRUE(Refused(call, {__VA_ARGS__}))

namespace vlxtest {
namespace {

// Holds matrices of three rows and two channels, on one map.
class BadOperand : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_SAME(inputs.Read(), Floats(inputs.size(), 1));
    EXPECT_SAME(outputs.Read(), Floats(outputs.size(), kUnwritten));
  }

  // `good`, spoiled in each way, with what the message must hold.
  static std::vector<std::pair<vlx_matrix, std::string>> Spoiled(const vlx_matrix &good) {
    return {{{good.data, 4, 2}, "row"},
            {{good.data, -1, 2}, "row"},
            {{good.data, 3, 5}, "channel"},
            {{good.data, 3, 2, 1}, "pitch"},
            {{nullptr, 3, 2}, "NULL|data"}};
  }

  // Gives the call each bad input and each bad output.
  void ExpectChecks(const std::function<vlx_status(const vlx_matrix *, const vlx_matrix *)> &call) {
    for (const auto &[matrix, text] : Spoiled(in)) EXPECT_BAD(call(&matrix, &out), text);
    for (const auto &[matrix, text] : Spoiled(out)) EXPECT_BAD(call(&in, &matrix), text);
    EXPECT_BAD(call(nullptr, &out), "NULL");
    const vlx_matrix shifted = {out.data + 1, 3, 2};
    EXPECT_BAD(call(&shifted, &out), "overlap|share");
  }

  const OperatorFrame frame{};
  vlx_manager *const manager = frame.manager();
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1, 0, 2}});
  const vlx_key absent = MakeKey(1, {}, "absent");
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {3});
  const DeviceArray<float> inputs{Floats(64, 1)};
  const DeviceArray<float> outputs{64};
  const vlx_matrix in = {inputs.data(), 3, 2};
  const vlx_matrix other = {inputs.data() + 32, 3, 2};
  const vlx_matrix out = {outputs.data(), 3, 2};
  float *const sums = outputs.data() + 32;
};

TEST_F(BadOperand, OfARoute) {
  const std::function<void()> calls[] = {
      [&] { frame.PoolRoute(absent, key, region); },
      [&] { frame.PoolRoute(key, absent, region); },
      [&] { frame.Between(absent, key); },
      [&] { frame.Between(key, absent); },
      [&] { frame.GlobalRoute(absent); },
      [&] { frame.PointsRoute(absent, {}, VLX_SAMPLE_CELL); },
      [&] { frame.Prune(absent, {}); },
      [&] { frame.TopK(absent, {}, 1); },
      [&] {
        frame.Union({key, absent});
      },
      [&] { frame.Normalize(&absent, {VLX_NORM_INSTANCE}, {}); }};
  for (const auto &call : calls) EXPECT_FAILS(StatusOf(call), VLX_ERROR_NOT_FOUND, "absent");

  const vlx_key flat = frame.Insert({2, {0, 0, 0}});
  const vlx_route *route = nullptr;
  EXPECT_REFUSED(frame.Between(key, flat), "dim");
  EXPECT_REFUSED(frame.PoolRoute(key, flat, region), "dim");
  EXPECT_REFUSED(frame.PoolRoute(key, key, Region(VLX_RULE_MINKOWSKI, {-3})), "size", "-3");
  EXPECT_REFUSED(frame.PointsRoute(key, {0, 0}, static_cast<vlx_sampling>(-1)), "sampling");
  EXPECT_BAD(vlx_route_points(manager, &key, in.data, -1, VLX_SAMPLE_CELL, &route), "-1");
  EXPECT_BAD(vlx_route_points(manager, &key, nullptr, 1, VLX_SAMPLE_CELL, &route), "NULL");
  EXPECT_REFUSED(frame.IndexRoute({0, 3}, 3), "3");
  EXPECT_REFUSED(frame.IndexRoute({-2}, 3), "ind");
  EXPECT_REFUSED(frame.IndexRoute({}, -1), "-1");
  EXPECT_BAD(vlx_route_index(manager, nullptr, 1, 3, &route), "NULL");
  EXPECT_BAD(vlx_route_between(nullptr, &key, &key, &route), "NULL");
  EXPECT_BAD(vlx_route_between(manager, &key, &key, nullptr), "NULL");
  EXPECT_BAD(vlx_route_pool(manager, &key, &key, nullptr, &route), "NULL");
  EXPECT_REFUSED(Reverse(nullptr), "NULL");
  EXPECT_BAD(vlx_route_describe(frame.Between(key, key), nullptr), "NULL");
  EXPECT_EQ(route, nullptr);
}

TEST_F(BadOperand, OfADerivedMap) {
  vlx_key made = absent;
  EXPECT_BAD(vlx_map_prune(manager, &key, nullptr, &made), "NULL");
  EXPECT_BAD(vlx_map_top_k(manager, &key, &in, 1, &made), "channel");
  EXPECT_BAD(vlx_map_top_k(manager, &key, nullptr, 1, &made), "NULL");
  EXPECT_BAD(vlx_map_union(manager, &key, 0, &made), "0");
  EXPECT_EQ(KeyText(made), KeyText(absent));
  EXPECT_REFUSED(frame.TopK(key, {1, 2}, 1), "row");
  EXPECT_REFUSED(frame.TopK(key, {1, 2, 3}, -1), "-1");
  EXPECT_REFUSED(frame.Union(std::vector<vlx_key>(VLX_MAX_UNION + 1, key)), "257");
  const vlx_key coarse = frame.Stride(key, VLX_AXES(2));
  const vlx_key flat = frame.Insert({2, {0, 0, 0}});
  EXPECT_REFUSED((frame.Union({key, coarse})), "stride");
  EXPECT_REFUSED((frame.Union({key, flat})), "dim|stride");
}

TEST_F(BadOperand, OfAReduction) {
  const vlx_route *route = frame.PoolRoute(key, key, region);
  ExpectChecks([&](auto *x, auto *y) { return vlx_reduce(route, VLX_REDUCE_SUM, x, y); });
  ExpectChecks(
      [&](auto *x, auto *y) { return vlx_reduce_backward(route, VLX_REDUCE_MEAN, nullptr, x, y); });
  ExpectChecks(
      [&](auto *x, auto *y) { return vlx_reduce_backward(route, VLX_REDUCE_MAX, x, &other, y); });
  EXPECT_BAD(vlx_reduce(nullptr, VLX_REDUCE_SUM, &in, &out), "NULL");
  EXPECT_BAD(vlx_reduce(route, VLX_REDUCE_SUM, &out, &out), "overlap|share");
  EXPECT_BAD(vlx_reduce(route, VLX_REDUCE_FIRST, &in, &out), "reduction");
  const vlx_route *linear = frame.PointsRoute(key, Floats(6), VLX_SAMPLE_LINEAR);
  EXPECT_BAD(vlx_reduce(linear, VLX_REDUCE_MAX, &in, &out), "sum");
  EXPECT_BAD(vlx_reduce(Reverse(linear), VLX_REDUCE_MEAN, &in, &out), "sum");
  EXPECT_BAD(vlx_reduce_backward(linear, VLX_REDUCE_MEAN, &in, &other, &out), "sum");
}

TEST_F(BadOperand, OfAnActivation) {
  ExpectChecks([&](auto *x, auto *y) { return vlx_activate(manager, VLX_TANH, 0, x, y); });
  ExpectChecks([&](auto *x, auto *y) {
    return vlx_activate_backward(manager, VLX_SOFTMAX, 0, x, &other, y);
  });
  ExpectChecks(
      [&](auto *x, auto *y) { return vlx_activate_backward(manager, VLX_ELU, 1, &other, x, y); });
  EXPECT_BAD(vlx_activate(manager, static_cast<vlx_activation>(12), 0, &in, &out), "activation");
  EXPECT_BAD(vlx_activate(manager, VLX_LEAKY_RELU, NAN, &in, &out), "alpha");
  EXPECT_BAD(vlx_activate(nullptr, VLX_RELU, 0, &in, &out), "NULL");
}

TEST_F(BadOperand, OfArithmetic) {
  const vlx_operand plain = {other};
  for (const vlx_route *route :
       {frame.Between(key, key), static_cast<const vlx_route *>(nullptr)}) {
    ExpectChecks([&](auto *x, auto *y) {
      const vlx_operand b = {x ? *x : in, route};
      return vlx_combine(manager, VLX_ADD, &plain, x ? &b : nullptr, y);
    });
    const vlx_operand a = {other, route};
    ExpectChecks([&](auto *x, auto *y) {
      const vlx_matrix first = {sums, 3, 2};
      return vlx_combine_backward(manager, VLX_MULTIPLY, &plain, &a, x, &first, y);
    });
  }
  EXPECT_BAD(vlx_combine(manager, static_cast<vlx_arithmetic>(3), &plain, &plain, &out),
             "arithmetic");
  EXPECT_BAD(vlx_combine_backward(manager, VLX_ADD, &plain, &plain, &in, &out, &out),
             "overlap|share");
  const vlx_operand pooled = {in, frame.PoolRoute(key, key, region)};
  EXPECT_BAD(vlx_combine(manager, VLX_ADD, &plain, &pooled, &out), "more than one|several");
  const vlx_operand routed_output = {out, frame.IndexRoute({2, 1, 0}, 3)};
  EXPECT_BAD(vlx_combine(manager, VLX_ADD, &plain, &routed_output, &out), "overlap|share");
  const OperatorFrame stranger;
  const vlx_operand foreign = {in, stranger.IndexRoute({2, 1, 0}, 3)};
  EXPECT_BAD(vlx_combine(manager, VLX_ADD, &plain, &foreign, &out), "manager");
}

TEST_F(BadOperand, OfANorm) {
  const vlx_norm layer = {VLX_NORM_LAYER, 1e-5F};
  const auto backward = [&](const vlx_norm &norm, const vlx_matrix *x, const vlx_matrix *dy,
                            const vlx_matrix *dx) {
    const vlx_norm_gradients gradients = {dx, sums, sums + 8};
    return vlx_normalize_backward(manager, &key, &norm, x, dy, &gradients);
  };
  ExpectChecks([&](auto *x, auto *y) { return vlx_normalize(manager, &key, &layer, x, y); });
  ExpectChecks([&](auto *x, auto *y) { return backward(layer, x, &other, y); });
  ExpectChecks([&](auto *x, auto *y) { return backward(layer, &other, x, y); });
  const std::pair<vlx_norm, const char *> norms[] = {
      {{static_cast<vlx_norm_kind>(-1), 1e-5F}, "kind|norm"},
      {{VLX_NORM_LAYER, -1}, "eps"},
      {{VLX_NORM_LAYER, NAN}, "eps"},
      {{VLX_NORM_L2, 1e-5F, in.data}, "weight"},
      {{VLX_NORM_BATCH, 1e-5F}, "mean"},
      {{VLX_NORM_BATCH, 1e-5F, nullptr, nullptr, in.data}, "variance"}};
  for (const auto &[norm, text] : norms) {
    EXPECT_BAD(vlx_normalize(manager, &key, &norm, &in, &out), text);
    EXPECT_BAD(backward(norm, &in, &other, &out), text);
  }
  const vlx_norm instance = {VLX_NORM_INSTANCE, 1e-5F};
  EXPECT_BAD(vlx_normalize(manager, nullptr, &instance, &in, &out), "key|map");
  EXPECT_BAD(vlx_normalize(manager, &key, nullptr, &in, &out), "NULL");
  EXPECT_BAD(vlx_normalize_backward(manager, &key, &layer, &in, &other, nullptr), "NULL");
  const vlx_matrix shorter = {in.data, 2, 2};
  EXPECT_BAD(vlx_moments(manager, &key, &shorter, sums, sums + 8), "row");
  EXPECT_BAD(vlx_moments(manager, &key, &in, sums, nullptr), "NULL");

  const vlx_norm batch = {VLX_NORM_BATCH, 1e-5F, nullptr, nullptr, in.data, in.data, true};
  const vlx_norm_gradients half = {&out, nullptr, nullptr, in.data, nullptr, 9};
  const vlx_norm_gradients too_few = {&out, nullptr, nullptr, in.data, in.data, 2};
  EXPECT_BAD(vlx_normalize_backward(manager, &key, &batch, &in, &other, &half), "total");
  EXPECT_BAD(vlx_normalize_backward(manager, &key, &batch, &in, &other, &too_few), "total");
}

TEST_F(BadOperand, OfAConvolution) {
  const vlx_kernel_map *map = frame.KernelMap(key, key, region);
  const vlx_conv_options good = {1, region, 2, 2, VLX_LAYOUT_MINKOWSKI, other.data};
  const auto backward = [&](const vlx_conv_options &options, const vlx_matrix *x,
                            const vlx_matrix *dy, const vlx_matrix *dx) {
    const vlx_conv_gradients gradients = {dx, sums, sums + 16};
    return vlx_conv_backward(&options, map, x, dy, &gradients);
  };
  ExpectChecks([&](auto *x, auto *y) { return vlx_conv_forward(&good, map, x, y); });
  ExpectChecks([&](auto *x, auto *y) { return backward(good, &other, x, y); });
  for (const auto &[matrix, text] : Spoiled(in))
    EXPECT_BAD(backward(good, &matrix, &other, &out), text);
  EXPECT_BAD(backward(good, nullptr, &other, &out), "NULL");

  const auto expect_bad = [&](const char *text,
                              const std::function<void(vlx_conv_options &)> &spoil) {
    vlx_conv_options options = good;
    spoil(options);
    EXPECT_BAD(vlx_conv_forward(&options, map, &in, &out), text);
    EXPECT_BAD(backward(options, &in, &other, &out), text);
  };
  expect_bad("group", [](vlx_conv_options &o) { o.groups = 3; });
  expect_bad("group", [](vlx_conv_options &o) { o.groups = -1; });
  expect_bad("kernel", [](vlx_conv_options &o) { o.kernel = nullptr; });
  expect_bad("layout", [](vlx_conv_options &o) { o.layout = static_cast<vlx_layout>(7); });
  expect_bad("region|tap", [](vlx_conv_options &o) { o.region.size = VLX_AXES(2); });
  expect_bad("activation", [](vlx_conv_options &o) { o.activation = VLX_RELU; });
  expect_bad("norm", [](vlx_conv_options &o) { o.norm = {o.kernel, o.kernel}; });
  EXPECT_BAD(vlx_conv_forward(&good, nullptr, &in, &out), "NULL");
  EXPECT_BAD(vlx_conv_backward(&good, map, &in, &other, nullptr), "NULL");

  Layer layer = {1, region, 4, 6, Floats(72)};
  layer.groups = 4;
  EXPECT_REFUSED(MakeConv(frame.context(), layer), "group");
  layer.groups = 1;
  layer.activation = VLX_GELU;
  EXPECT_REFUSED(MakeConv(frame.context(), layer), "activation");
}

TEST_F(BadOperand, OfALoss) {
  float value = kUnwritten;
  const vlx_loss l1 = {VLX_LOSS_L1, nullptr, other};
  ExpectChecks([&](auto *x, auto *y) { return vlx_loss_run(manager, &l1, x, y, &value); });
  const DeviceArray<int32_t> labels(Ints{0, 1, 2});
  const vlx_matrix narrow = {in.data, 3, 1};
  const std::pair<vlx_loss, const char *> losses[] = {
      {{static_cast<vlx_loss_kind>(3)}, "kind|loss"},
      {{VLX_LOSS_CROSS_ENTROPY}, "label"},
      {{VLX_LOSS_CROSS_ENTROPY, labels.data()}, "label"},
      {{VLX_LOSS_L1}, "target"},
      {{VLX_LOSS_L1, nullptr, narrow}, "target"},
      {{VLX_LOSS_L1, nullptr, other, narrow}, "weight"},
      {{VLX_LOSS_FOCAL, nullptr, other, {}, -1}, "gamma"},
      {{VLX_LOSS_FOCAL, nullptr, other, {}, 2, NAN}, "beta"},
      {{VLX_LOSS_L1, nullptr, other, {}, 0, 0, INFINITY}, "scale"}};
  for (const auto &[loss, text] : losses)
    EXPECT_BAD(vlx_loss_run(manager, &loss, &in, &out, &value), text);
  EXPECT_BAD(vlx_loss_run(manager, nullptr, &in, &out, &value), "NULL");
  EXPECT_EQ(value, kUnwritten);
}

TEST_F(BadOperand, OfTheOptimizer) {
  const vlx_adamw good = vlx_adamw_defaults(0.1F);
  const vlx_adamw_tensor tensor = {4, out.data, in.data, sums, sums + 8};
  const std::pair<vlx_adamw, const char *> settings[] = {
      {{NAN, 0.9F, 0.9F, 1e-8F}, "rate"}, {{-1, 0.9F, 0.9F, 1e-8F}, "rate"},
      {{1, 1, 0.9F, 1e-8F}, "beta"},      {{1, 0.9F, -0.1F, 1e-8F}, "beta"},
      {{1, 0.9F, 0.9F, -1}, "eps"},       {{1, 0.9F, 0.9F, 1e-8F, -1}, "decay"}};
  for (const auto &[adamw, text] : settings)
    EXPECT_BAD(vlx_adamw_step(manager, &adamw, 1, &tensor), text);
  EXPECT_BAD(vlx_adamw_step(manager, &good, 0, &tensor), "step");
  const vlx_adamw_tensor negative = {-1, out.data, in.data, sums, sums + 8};
  const vlx_adamw_tensor partial = {4, out.data, in.data, sums};
  EXPECT_BAD(vlx_adamw_step(manager, &good, 1, &negative), "-1");
  EXPECT_BAD(vlx_adamw_step(manager, &good, 1, &partial), "NULL");
  EXPECT_BAD(vlx_adamw_step(manager, nullptr, 1, &tensor), "NULL");
}

}  // namespace
}  // namespace vlxtest
