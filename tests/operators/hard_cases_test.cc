// Small inputs with known answers: ties, edges and values at the ends of float32.
#include <cfloat>
#include <cmath>

#include "tests/operators/calls.h"
#include "tests/reference/formulas.h"

namespace vlxtest {
namespace {

using reference::Widen;

Floats Pool(const OperatorFrame &frame, SparseTensor &tensor, const vlx_region &region,
            vlx_reduction reduction) {
  const vlx_key out = frame.Output(tensor.key, region);
  tensor = {out,
            frame.Reduce(frame.PoolRoute(tensor.key, out, region), reduction, {tensor.features})};
  return tensor.features;
}

TEST(OperatorHardCase, AMaskMayPruneEveryRow) {
  const OperatorFrame frame;
  const vlx_key full = frame.Insert({1, {0, 0, 0, 1}});
  const vlx_key none = frame.Prune(full, {0, 0});
  const vlx_route *route = frame.Between(full, none);
  const SparseTensor pruned = {none, frame.Reduce(route, VLX_REDUCE_SUM, {{1, 2}})};
  const Layer layer = {1, Region(VLX_RULE_MINKOWSKI, {3}, {2}), 1, 1, Floats(3, 1)};
  EXPECT_EQ(frame.Describe(Convolve(frame, layer, pruned).key).rows, 0);
  EXPECT_SAME(frame.ReduceBackward(route, VLX_REDUCE_MAX, {{1, 2}}, {}), {0, 0});
  EXPECT_SAME(frame.Reduce(frame.Between(none, full), VLX_REDUCE_MEAN, {}), {0, 0});
  EXPECT_SAME(frame.Reduce(frame.PointsRoute(none, {0, 0}, VLX_SAMPLE_LINEAR), VLX_REDUCE_SUM, {}),
              {0});
  EXPECT_EQ(frame.Describe(frame.Union({none, full})).rows, 2);
}

TEST(OperatorHardCase, DownAndUpReturnsToThePrunedMap) {
  const OperatorFrame frame;
  const vlx_key full = frame.Insert({1, {0, 0, 0, 1, 0, 2, 0, 3}});
  frame.Stride(full, VLX_AXES(2));
  const vlx_key pruned = frame.Prune(full, {1, 1, 1, 0});
  EXPECT_EQ(KeyText(frame.Describe(pruned).parent), KeyText(full));
  const vlx_region down = Region(VLX_RULE_MINKOWSKI, {2}, {2});
  SparseTensor tensor = {pruned, {1, 2, 4}};
  Pool(frame, tensor, down, VLX_REDUCE_SUM);
  EXPECT_SAME(Pool(frame, tensor, Transposed(down), VLX_REDUCE_SUM), {3, 3, 4});
  EXPECT_EQ(KeyText(tensor.key), KeyText(pruned));
}

TEST(OperatorHardCase, EachMaskMakesAMapOfItsOwn) {
  const OperatorFrame frame;
  const vlx_key full = frame.Insert({1, {0, 5, 0, 3}}, MakeKey(1), VLX_AXES(8));
  const vlx_key first = frame.Prune(full, {1, 0});
  const vlx_key second = frame.Prune(full, {0, 255});
  EXPECT_SAME(frame.ReadCoords(frame.TopK(full, {1, 2}, 1)).values, {0, 3});
  EXPECT_SAME(frame.ReadCoords(frame.TopK(full, {2, 1}, 1)).values, {0, 5});
  EXPECT_SAME(frame.ReadCoords(first).values, {0, 5});
  EXPECT_SAME(frame.ReadCoords(second).values, {0, 3});
  EXPECT_SAME(PerAxis(frame.Describe(second).spatial_shape, 1, 0), {8});
}

TEST(OperatorHardCase, AProductAcrossMapsIsZeroWhereEitherIsAbsent) {
  const OperatorFrame frame;
  const vlx_key a = frame.Insert({2, {0, 0, 0, 0, 2, 1}});
  const vlx_key b = frame.Insert({2, {0, 0, 0, 0, 2, 2}});
  const vlx_key both = frame.Union({a, b});
  const Features left = {{3, 1}, 1, frame.Between(a, both)};
  const Features right = {{3, 1}, 1, frame.Between(b, both)};
  EXPECT_SAME(frame.Combine(VLX_MULTIPLY, left, right), {9, 0, 0});
  EXPECT_SAME(frame.Combine(VLX_SUBTRACT, left, right), {0, 1, -1});
}

TEST(OperatorHardCase, AMaximumMayBeNegativeAndAnEmptyWindowGivesZero) {
  const OperatorFrame frame;
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1, 0, 3}});
  for (const vlx_rule rule : {VLX_RULE_MINKOWSKI, VLX_RULE_SPCONV}) {
    SparseTensor tensor = {key, {-3, -1, -INFINITY}};
    EXPECT_SAME(Pool(frame, tensor, Region(rule, {2}, {2}), VLX_REDUCE_MAX), {-1, -INFINITY});
  }
  SparseTensor tensor = {key, {-3, -1, -2}};
  EXPECT_SAME(Pool(frame, tensor, Region(VLX_RULE_MINKOWSKI, {1}, {2}), VLX_REDUCE_MAX), {-3, 0});
}

TEST(OperatorHardCase, AnOddWindowOfItsStridesSizeCoversTheCell) {
  const OperatorFrame frame;
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {3}, {3});
  SparseTensor tensor = {frame.Insert({1, {0, -1, 0, 0, 0, 2, 0, 3}}), {1, 2, 4, 8}};
  frame.KernelMap(tensor.key, frame.Output(tensor.key, region), region);  // That one is centred.
  EXPECT_SAME(Pool(frame, tensor, region, VLX_REDUCE_MEAN), {1, 3, 8});
  EXPECT_SAME(Pool(frame, tensor, Transposed(region), VLX_REDUCE_SUM), {1, 3, 3, 8});
}

TEST(OperatorHardCase, PoolingMayPassInt32InBatchTimesVolume) {
  const OperatorFrame frame;
  SparseTensor tensor = {frame.Insert({2, {31, 65535, 65535}}, MakeKey(2), VLX_AXES(65536)), {-7}};
  EXPECT_SAME(Pool(frame, tensor, Region(VLX_RULE_SPCONV, {2}, {2}), VLX_REDUCE_MAX), {-7});
  EXPECT_SAME(frame.ReadCoords(tensor.key).values, {31, 32767, 32767});
}

TEST(OperatorHardCase, AMaximumsGradientGoesToItsFirstRowByCoordinateAndNaNWins) {
  const OperatorFrame frame;
  for (const int32_t rows : {4, 1000}) {
    Coords descending = {1, {}};
    for (int32_t x = rows; x > 0; x--) descending.values.insert(descending.values.end(), {0, x});
    const vlx_key key = frame.Insert(descending, MakeKey(1, {}, rows == 4 ? "few" : "many"));
    const vlx_route *route = frame.GlobalRoute(key);
    Features in = {Floats(size_t{2} * rows, 5), 2};
    in.values[1] = in.values[3] = NAN;
    in.values[5] = INFINITY;
    Floats expected(in.values.size());
    expected[2 * (rows - 1)] = 10;
    expected[3] = 20;
    EXPECT_SAME(frame.Reduce(route, VLX_REDUCE_MAX, in), {5, NAN});
    EXPECT_SAME(frame.ReduceBackward(route, VLX_REDUCE_MAX, in, {10, 20}), expected);
  }
}

TEST(OperatorHardCase, GlobalPoolingSkipsAbsentBatchesAndStridesShareItsOrigin) {
  const OperatorFrame frame;
  const vlx_key fine = frame.Insert({1, {INT32_MAX - 1, 1, 0, 4, INT32_MAX - 1, 0}});
  vlx_key origins[2];
  const vlx_route *route = frame.GlobalRoute(fine, &origins[0]);
  frame.GlobalRoute(frame.Stride(fine, VLX_AXES(2)), &origins[1]);
  EXPECT_EQ(KeyText(origins[0]), KeyText(origins[1]));
  EXPECT_SAME(frame.ReadCoords(origins[0]).values, {0, 0, INT32_MAX - 1, 0});
  EXPECT_SAME(frame.Reduce(route, VLX_REDUCE_MEAN, {{1, 7, 3}}), {7, 2});
  EXPECT_LT(vlx_manager_memory(frame.manager()).high_water_bytes, 1U << 22);
}

TEST(OperatorHardCase, PointsFallInTheirCellAtTheEdges) {
  const OperatorFrame frame;
  const Coords coords = {1, {0, -3, 0, 0, 0, 16777215, 0, 16777218, 0, INT32_MIN + 2}};
  const vlx_key key = frame.Insert(coords, MakeKey(1, VLX_AXES(3)));
  const Floats points = {
      0,           -1e-30F, 0,       -0.0F, 0, std::nextafter(3.0F, 0.0F), 0, 3, 0, 16777216.0F, 0,
      16777218.0F, 0,       0x1p31F, -1,    0};
  EXPECT_SAME(frame.Reduce(frame.PointsRoute(key, points, VLX_SAMPLE_CELL), VLX_REDUCE_SUM,
                           {{1, 2, 3, 4, 5}}),
              {1, 2, 2, 0, 3, 4, 0, 0});
}

TEST(OperatorHardCase, PointsFindTheCellsOfASpconvLevel) {
  const OperatorFrame frame;
  const vlx_key fine = frame.Insert({1, {0, 1, 0, 4}}, MakeKey(1), VLX_AXES(8));
  const vlx_key coarse = frame.Output(fine, Region(VLX_RULE_SPCONV, {2}, {2}));
  const vlx_route *route = frame.PointsRoute(coarse, {0, 1.5F, 0, 2.5F, 0, 5.5F}, VLX_SAMPLE_CELL);
  EXPECT_SAME(frame.Reduce(route, VLX_REDUCE_SUM, {{10, 20}}), {10, 0, 20});
}

TEST(OperatorHardCase, WhatIsCachedComesBack) {
  const OperatorFrame frame;
  const vlx_key a = frame.Insert({1, {0, 0, 0, 1}});
  const vlx_key b = frame.Insert({1, {0, 1, 0, 2}});
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {3});
  EXPECT_EQ(frame.PoolRoute(a, b, region), frame.PoolRoute(a, b, region));
  EXPECT_EQ(frame.Between(a, b), frame.Between(a, b));
  EXPECT_NE(frame.Between(a, b), frame.Between(b, a));
  EXPECT_EQ(frame.GlobalRoute(a), frame.GlobalRoute(a));
  EXPECT_EQ(Reverse(frame.Between(a, b)), Reverse(frame.Between(a, b)));
  EXPECT_EQ(KeyText(frame.Union({a, b})), KeyText(frame.Union({a, b})));
  EXPECT_SAME(frame.Reduce(Reverse(Reverse(frame.Between(a, b))), VLX_REDUCE_SUM, {{1, 2}}),
              {2, 0});
  EXPECT_EQ(frame.Describe(frame.Union(std::vector<vlx_key>(VLX_MAX_UNION, a))).rows, 2);
}

// Every matrix is a column of one whose last row lies 2^31 floats in.
TEST(OperatorHardCase, AMatrixMayPassTwoGibibytes) {
  constexpr int64_t kPitch = int64_t{1} << 30;
  constexpr size_t kBytes = (2 * kPitch + 2) * sizeof(float);
  const OperatorFrame frame;
  const vlx_key key = frame.Insert({1, {0, 2, 0, 0, 0, 1}});
  const vlx_region region = Region(VLX_RULE_MINKOWSKI, {3});
  auto *wide = static_cast<float *>(DeviceAllocate(kBytes));
  const float values[] = {4, -1, 3};
  for (int row = 0; row < 3; row++) CopyToDevice(wide + row * kPitch, &values[row], sizeof(float));
  const vlx_operand in = {{wide, 3, 1, kPitch}};
  const vlx_matrix out = {wide + 1, 3, 1, kPitch};
  const auto read = [&] {
    return Floats{Download(out.data, 1)[0], Download(out.data + kPitch, 1)[0],
                  Download(out.data + 2 * kPitch, 1)[0]};
  };
  EXPECT_OK(vlx_reduce(frame.PoolRoute(key, key, region), VLX_REDUCE_SUM, &in.matrix, &out));
  EXPECT_SAME(read(), {7, 2, 6});
  EXPECT_OK(vlx_activate(frame.manager(), VLX_RELU, 0, &in.matrix, &out));
  EXPECT_SAME(read(), {4, 0, 3});
  EXPECT_OK(vlx_combine(frame.manager(), VLX_MULTIPLY, &in, &in, &out));
  EXPECT_SAME(read(), {16, 1, 9});

  const DeviceArray<float> sums(5);
  EXPECT_OK(vlx_moments(frame.manager(), &key, &in.matrix, sums.data(), sums.data() + 1));
  const DeviceArray<float> kernel(Floats(3, 1));
  const vlx_conv_options options = {1, region, 1, 1, VLX_LAYOUT_MINKOWSKI, kernel.data()};
  const vlx_conv_gradients gradients = {&out, sums.data() + 2};
  EXPECT_OK(vlx_conv_backward(&options, frame.KernelMap(key, key, region), &in.matrix, &in.matrix,
                              &gradients));
  EXPECT_SAME(read(), {7, 2, 6});
  EXPECT_LT(RelativeError(sums.Read(), Doubles{2, 14.0 / 3, 9, 26, 9}), 1e-6);
  DeviceRelease(wide, kBytes);
}

// Both signs of every scale, and a fine sweep over the range where the functions bend.
Floats EveryScale() {
  Floats values = {FLT_MAX, -FLT_MAX};
  for (int exponent = -140; exponent < 127; exponent++) {
    values.insert(values.end(), {std::ldexp(1.3F, exponent), std::ldexp(-1.7F, exponent)});
  }
  for (int i = -4000; i < 4000; i++) values.push_back((i + 0.5F) * (i % 2 ? 0.0021F : 0.027F));
  return values;
}

double Activated(vlx_activation activation, double x) {
  return reference::Activate(activation, 0.25, {{x}, 1}).values[0];
}

TEST(Activation, IsAccurateAtEveryScaleAndSoIsItsSlope) {
  const OperatorFrame frame;
  const Floats in = EveryScale();
  for (int kind = VLX_IDENTITY; kind < VLX_SOFTMAX; kind++) {
    const auto activation = static_cast<vlx_activation>(kind);
    const Floats out = frame.Activate(activation, 0.25F, {in});
    const Floats slopes = frame.ActivateBackward(activation, 0.25F, {in}, Floats(in.size(), 1));
    for (size_t i = 0; i < in.size(); i++) {
      const double x = in[i];
      const double y = Activated(activation, x);
      // In float32, GELU's 1 + erf() keeps only absolute precision below zero.
      const double floor = activation == VLX_GELU ? 2e-7 * std::min(std::abs(x), 6.0) : 0;
      ASSERT_NEAR(out[i], y, 1e-6 * std::abs(y) + floor + 1e-35) << "kind " << kind << " at " << x;
      const double step =
          1e-5 * (activation == VLX_SIGMOID ? std::max(std::abs(x), 1.0) : std::abs(x));
      const double slope =
          (Activated(activation, x + step) - Activated(activation, x - step)) / (2 * step);
      ASSERT_NEAR(slopes[i], slope, 2e-6) << "kind " << kind << " at " << x;
    }
  }
}

TEST(Activation, PassesNaNOnAndTakesInfinityToItsLimit) {
  const OperatorFrame frame;
  for (int kind = VLX_IDENTITY; kind < VLX_SOFTMAX; kind++) {
    SCOPED_TRACE(kind);
    const auto activation = static_cast<vlx_activation>(kind);
    const Floats out = frame.Activate(activation, 0.25F, {{NAN, INFINITY, -INFINITY}});
    EXPECT_TRUE(std::isnan(out[0]));
    EXPECT_EQ(out[1], Activated(activation, INFINITY));
    const double low = Activated(activation, -INFINITY);  // NaN where it is infinity times zero.
    EXPECT_TRUE(std::isnan(low) ? std::isnan(out[2]) || out[2] == 0 : out[2] == low) << out[2];
  }
}

TEST(Activation, HasPyTorchsSlopeAtZeroAndReluTakesItsOutput) {
  const OperatorFrame frame;
  EXPECT_SAME(frame.ActivateBackward(VLX_RELU, 0, {{0, 2, 0}}, {3, 3, INFINITY}), {0, 3, 0});
  EXPECT_SAME(frame.ActivateBackward(VLX_LEAKY_RELU, 0.25F, {{0}}, {4}), {1});
  EXPECT_SAME(frame.ActivateBackward(VLX_ELU, 0.25F, {{0}}, {4}), {1});
}

TEST(Activation, SoftmaxTakesHugeAndMaskedLogits) {
  const Features in = {
      {1e30F, 1e30F, -1e30F, FLT_MAX, -FLT_MAX, 0, -1000, -INFINITY, -1000, 0, NAN, 1}, 3};
  EXPECT_SAME(OperatorFrame().Activate(VLX_SOFTMAX, 0, in),
              {0.5F, 0.5F, 0, 1, 0, 0, 0.5F, 0, 0.5F, NAN, NAN, NAN});
}

TEST(Norm, OfConstantRowsIsTheBiasAndOfZerosIsZero) {
  const OperatorFrame frame;
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1, 0, 2, 4, 0}});
  const Features in = {Floats(8, 1000.5F), 2};
  for (const vlx_norm_kind kind : {VLX_NORM_BATCH, VLX_NORM_INSTANCE, VLX_NORM_LAYER}) {
    Norm norm = {kind, 1e-8F, {2, 3}, {5, 7}};
    frame.Moments(&key, in, norm);
    EXPECT_SAME(frame.Normalize(&key, norm, in), {5, 7, 5, 7, 5, 7, 5, 7}) << kind;
  }
  const Norm l2 = {VLX_NORM_L2, 0.5F};
  EXPECT_SAME(frame.Normalize(nullptr, l2, {{0, 0}, 2}), {0, 0});
  EXPECT_SAME(frame.NormalizeBackward(nullptr, l2, {{0, 0}, 2}, {1, 3})[0], {2, 6});
}

TEST(Norm, MomentsKeepTheirPrecisionOverManyRowsAndAreZeroWithoutAny) {
  const OperatorFrame frame;
  const Features in = {Random(1).Floats(Scaled(600000, 30000), 9999, 10001), 3};
  const reference::Moments expected = reference::MomentsOf({Widen(in.values), 3});
  Norm norm;
  frame.Moments(nullptr, in, norm);
  EXPECT_LT(RelativeError(norm.mean, expected.mean), 2e-7);
  EXPECT_LT(RelativeError(norm.variance, expected.variance), 1e-5);
  frame.Moments(nullptr, {{}, 2}, norm);
  EXPECT_SAME(norm.mean, {0, 0});
  EXPECT_SAME(norm.variance, {0, 0});
}

TEST(Norm, AcrossProcessesGivesTheGradientOfTheWhole) {
  const OperatorFrame frame;
  Random random(2);
  const Features in = {random.Floats(1000), 2};
  const Floats gradient = random.Floats(1000, 0, 1);
  Norm norm = {VLX_NORM_BATCH, 1e-5F, {2, -3}};
  norm.training = true;
  frame.Moments(nullptr, in, norm);

  const int cuts[] = {0, 0, 300, 1000};  // One process has no rows.
  const auto backward = [&](int part, const NormTotals &totals) {
    const auto share = [&](const Floats &all) {
      return Floats(all.begin() + cuts[part], all.begin() + cuts[part + 1]);
    };
    return frame.NormalizeBackward(nullptr, norm, {share(in.values), 2}, share(gradient), totals);
  };
  NormTotals totals = {Floats(2), Floats(2), in.rows()};
  for (int part = 0; part < 3; part++) {
    const Gradients sums = backward(part, {});
    for (int c = 0; c < 2; c++) {
      totals.weight[c] += sums[1][c];
      totals.bias[c] += sums[2][c];
    }
  }
  Floats joined;
  for (int part = 0; part < 3; part++) {
    const Floats share = backward(part, totals)[0];
    joined.insert(joined.end(), share.begin(), share.end());
  }
  EXPECT_LT(RelativeError(joined, frame.NormalizeBackward(nullptr, norm, in, gradient)[0]), 1e-5);
}

TEST(Losses, StayFiniteForLogitsThatAreFarOff) {
  const OperatorFrame frame;
  const Features in = {{-200, 200, 1e4F, -1e4F}, 2};
  Floats gradient;
  EXPECT_FLOAT_EQ(frame.RunLoss({VLX_LOSS_CROSS_ENTROPY, {0, 0}}, in, &gradient), 200);
  EXPECT_LT(RelativeError(gradient, Doubles{-0.5, 0.5, 0, 0}), 1e-6);
  for (const float gamma : {0.0F, 0.5F, 2.0F}) {
    const Loss focal = {VLX_LOSS_FOCAL, {}, {1, 0, 1, 0}, {}, gamma, 4, 1};
    EXPECT_FLOAT_EQ(frame.RunLoss(focal, in, &gradient), 400);
    EXPECT_LT(RelativeError(gradient, Doubles{-1, 1, 0, 0}), 1e-6) << gamma;
  }
}

TEST(Losses, TakeNothingFromWhatIsLeftOut) {
  const OperatorFrame frame;
  const Features in = {{NAN, INFINITY}, 2};
  for (const Loss &loss : {Loss{VLX_LOSS_CROSS_ENTROPY, {-1}}, Loss{VLX_LOSS_FOCAL, {}, {NAN, NAN}},
                           Loss{VLX_LOSS_L1, {}, {NAN, NAN}}}) {
    Floats gradient;
    EXPECT_EQ(frame.RunLoss(loss, in, &gradient), 0);
    EXPECT_EQ(gradient, Floats(2));
  }
  Floats gradient;
  EXPECT_EQ(frame.RunLoss({VLX_LOSS_L1, {}, {3, 1}}, {{3, 5}}, &gradient), 2);
  EXPECT_EQ(gradient, (Floats{0, 0.5F}));
}

TEST(AdamW, FollowsItsFormula) {
  const vlx_adamw defaults = vlx_adamw_defaults(0.5F);
  EXPECT_SAME(Floats{defaults.learning_rate, defaults.beta1, defaults.beta2, defaults.eps,
                     defaults.weight_decay},
              {0.5F, 0.9F, 0.999F, 1e-8F, 0.01F});
  const OperatorFrame frame;
  ForEachSeed(Scaled(12, 4), [&](Random &random) {
    const int32_t count = random.Pick({0, 1, 33, 20001});
    const vlx_adamw adamw =
        random.Pick({defaults, {0.1F, 0.5F, 0.8F, 0.01F, 0.3F}, {0.1F, 0, 0, 1e-3F, 0}});
    const Floats start = random.Floats(count);
    reference::AdamW expected = {Widen(start)};
    const DeviceArray<float> values(start);
    const DeviceArray<float> first{Floats(count)};
    const DeviceArray<float> second{Floats(count)};
    for (const int64_t step : {1LL, 2LL, 3LL, 1000LL, 1LL << 40}) {
      Floats gradient = random.Floats(count);
      for (float &g : gradient) g *= random.Pick({0.0F, 1e-9F, 1.0F, 1e3F});
      const DeviceArray<float> device(gradient);
      const vlx_adamw_tensor tensor = {count, values.data(), device.data(), first.data(),
                                       second.data()};
      ASSERT_OK(vlx_adamw_step(frame.manager(), &adamw, step, &tensor));
      expected.Step(adamw, step, Widen(gradient));
      EXPECT_LT(RelativeError(values.Read(), expected.values), 2e-6) << "step " << step;
      EXPECT_LT(RelativeError(first.Read(), expected.first_moment), 2e-6);
      EXPECT_LT(RelativeError(second.Read(), expected.second_moment), 2e-6);
    }
  });
}

}  // namespace
}  // namespace vlxtest
