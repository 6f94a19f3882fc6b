#include "tests/operators/problems.h"

#include <cmath>
#include <numeric>

#include "tests/engine/scenes.h"
#include "tests/reference/formulas.h"
#include "tests/reference/routes.h"

namespace vlxtest {
namespace {

using Arguments = std::vector<Doubles>;
using reference::Matrix;
using reference::Route;

Rows On(const Coords &coords, int32_t channels) { return {AscendingOrder(coords), channels}; }

Rows Plain(int32_t rows, int32_t channels) {
  Rows plain = {Ints(rows), channels};
  std::iota(plain.order.begin(), plain.order.end(), 0);
  return plain;
}

void Add(Problem &problem, Random &random, const Rows &shape, float low = -1, float high = 1) {
  problem.shapes.push_back(shape);
  problem.arguments.push_back(shape.Draw(random, low, high));
}

void SetOutput(Problem &problem, Random &random, const Rows &shape, const Ints &choices) {
  problem.out = shape;
  problem.out_gradient = shape.Draw(random);
  problem.text += " out=" + std::to_string(shape.order.size()) + "x" +
                  std::to_string(shape.channels) + " choices=" + testing::PrintToString(choices);
}

int32_t DrawChannels(Random &random, ProblemSize size) {
  return size.rows > 1000 ? random.Pick({1, 3, 17}) : random.Pick({1, 3, 16, 20, 33, 100});
}

Coords Numbered(const Coords &coords, ProblemSize size) {
  return size.shuffled ? Gather(coords, Random(7).Permutation(coords.rows())) : coords;
}

Coords DrawCoords(Random &random, ProblemSize size, const Ints &step, Spread spread) {
  return Numbered(reference::Unique(RandomCoords(random, size.rows, step, spread)), size);
}

// In one to four dimensions.
Coords DrawCoords(Random &random, ProblemSize size) {
  const Ints step(random.Int(1, 4), 1);
  return DrawCoords(random, size, step, random.Pick({Spread::kCompact, Spread::kWide}));
}

Scene DrawScene(Random &random, ProblemSize size) {
  const int32_t dims = random.Int(1, 4);
  const Spread spread = random.OneIn(4) ? Spread::kWide : Spread::kCompact;
  Scene scene = RandomScene(random, dims, size.rows, spread, size.rows > 1000 ? 9 : 27);
  scene.coords = Numbered(scene.coords, size);
  return scene;
}

Ints DrawIndex(Random &random, int32_t count, int32_t in_rows) {
  const int32_t used = random.OneIn(3) ? std::min(in_rows, 2) : in_rows;  // Long lists, reversed.
  Ints index(count);
  for (int32_t &row : index) row = random.OneIn(5) ? -1 : random.Int(-1, used - 1);
  return index;
}

Problem ConvolutionOver(Random &random, const Scene &scene, int32_t groups, int32_t group_in,
                        int32_t group_out) {
  const ExpectedStep step = Expect(scene).value();
  Layer layer = {scene.coords.dims, LastRegion(scene), groups * group_in, groups * group_out};
  layer.groups = groups;
  layer.layout = static_cast<vlx_layout>(random.Int(0, VLX_LAYOUT_TORCH_TRANSPOSED));
  // Whether a 1x1 inverse layer has spconv's quirk depends on a stride that it is not given.
  if (layer.region.direction == VLX_INVERSE && step.relation.taps() == 1) {
    layer.layout = VLX_LAYOUT_TORCH;
  }
  Problem problem = {Text(scene)};
  Add(problem, random, On(step.in, layer.in_channels));
  Add(problem, random, Plain(step.relation.taps() * group_in, layer.out_channels));
  Add(problem, random, Plain(1, layer.out_channels));
  SetOutput(problem, random, On(step.out, layer.out_channels), {layer.layout, groups, group_in});
  layer.kernel = problem.arguments[1];
  layer.bias = problem.arguments[2];

  const Pairs pairs = reference::KernelMap(step.in, step.out, step.relation);
  problem.step = 1;  // It is linear in each argument.
  problem.reference = [=](const Arguments &x) {
    const Matrix sums =
        reference::PairConv(layer, x[1], pairs, step.out.rows(), {x[0], layer.in_channels});
    return reference::Affine(sums, {}, x[2]).values;
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    const vlx_kernel_map *kernel_map = Build(frame, scene).kernel_map;
    const Floats out = frame.ConvForward(layer, kernel_map, p.arguments[0]);
    EXPECT_SAME(Convolve(frame.context(), layer, kernel_map, p.arguments[0]), out)
        << "vlx_conv_run() differs from vlx_conv_forward()";
    return {out, frame.ConvBackward(layer, kernel_map, p.arguments[0], p.out_gradient)};
  };
  return problem;
}

Problem Convolution(Random &random, ProblemSize size) {
  const int32_t in = DrawChannels(random, size);
  const int32_t out = DrawChannels(random, size);
  if (in * out > 700) size.rows = std::min(size.rows, 40);
  return ConvolutionOver(random, DrawScene(random, size), 1, in, out);
}

Problem Grouped(Random &random, ProblemSize size) {
  const int32_t groups = random.Pick({2, 3});
  const int32_t in = size.rows > 1000 ? 2 : random.Pick({1, 3, 16});
  const int32_t out = size.rows > 1000 ? 3 : random.Pick({1, 2, 20});
  return ConvolutionOver(random, DrawScene(random, size), groups, in, out);
}

Problem Depthwise(Random &random, ProblemSize size) {
  const int32_t channels = std::max(DrawChannels(random, size), 2);
  if (channels > 20) size.rows = std::min(size.rows, 40);
  return ConvolutionOver(random, DrawScene(random, size), channels, 1, 1);
}

// A route by the reference and by the library, with the rows at its two ends.
struct BothRoutes {
  Route expected;
  std::function<const vlx_route *(const OperatorFrame &)> make;
  Rows in;
  Rows out;
};

BothRoutes Reversed(const BothRoutes &routes) {
  const auto make = [=](const OperatorFrame &frame) { return Reverse(routes.make(frame)); };
  return {reference::Reverse(routes.expected), make, routes.out, routes.in};
}

// Along the route or against it.
Problem Reduction(Random &random, ProblemSize size, BothRoutes routes, bool only_sums = false) {
  const bool reversed = random.OneIn(2);
  if (reversed) routes = Reversed(routes);
  const vlx_reduction reduction =
      only_sums ? VLX_REDUCE_SUM : random.Pick({VLX_REDUCE_MEAN, VLX_REDUCE_SUM, VLX_REDUCE_MAX});
  const int32_t channels = routes.in.channels = routes.out.channels = DrawChannels(random, size);
  Problem problem;
  Add(problem, random, routes.in, -2, 1);
  SetOutput(problem, random, routes.out, {reduction, reversed});
  if (reduction != VLX_REDUCE_MAX) problem.step = 1;
  problem.reference = [=](const Arguments &x) {
    return reference::Reduce(routes.expected, reduction, {x[0], channels}).values;
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    const vlx_route *route = routes.make(frame);
    return {frame.Reduce(route, reduction, p.Argument(0)),
            {frame.ReduceBackward(route, reduction, p.Argument(0), p.out_gradient)}};
  };
  return problem;
}

Problem Pooling(Random &random, ProblemSize size) {
  Scene scene = DrawScene(random, size);
  if (random.OneIn(2) && scene.region.rule == VLX_RULE_MINKOWSKI && scene.coords.dims < 4 &&
      scene.region.shape == VLX_REGION_CUBE && !scene.region.expand) {
    scene.region.size = scene.region.stride;
  }
  const ExpectedStep step = Expect(scene).value();
  reference::Relation relation = reference::RelatePool(scene.region, FineStride(scene));
  relation.transposed = step.relation.transposed;
  const auto make = [=](const OperatorFrame &frame) {
    const Step built = Build(frame, scene);
    return frame.PoolRoute(built.in, built.out, LastRegion(scene));
  };
  Problem problem = Reduction(
      random, size,
      {reference::PoolRoute(step.in, step.out, relation), make, On(step.in, 1), On(step.out, 1)});
  problem.text += Text(scene);
  return problem;
}

BothRoutes GlobalRoutes(const Coords &coords) {
  const Coords origin = reference::Origin(coords);
  const auto make = [=](const OperatorFrame &frame) {
    vlx_key key = frame.Insert(coords);
    const vlx_route *route = frame.GlobalRoute(key, &key);
    EXPECT_SAME(frame.ReadCoords(key).values, origin.values);
    return route;
  };
  return {reference::GlobalRoute(coords), make, On(coords, 1), On(origin, 1)};
}

Problem GlobalPooling(Random &random, ProblemSize size) {
  return Reduction(random, size, GlobalRoutes(DrawCoords(random, size)));
}

// By a mask or by scores, many of them equal.
Problem Pruning(Random &random, ProblemSize size) {
  const Coords coords = DrawCoords(random, size);
  const int32_t k = random.OneIn(2) ? 0 : random.Pick({1, 7, 1 + size.rows / 4, INT32_MAX});
  const float values[] = {0, -0.0F, 0, 1, 2, -3, 1e-40F, INFINITY, -INFINITY, NAN};
  Floats scores = On(coords, 1).Draw(random, 0, 15);
  std::vector<uint8_t> keep;
  for (float &score : scores) {
    keep.push_back(score < 8 ? 0 : static_cast<uint8_t>(score * 16));
    if (score < 10) score = values[static_cast<int>(score)];
  }
  const Coords kept =
      k ? reference::TopK(coords, reference::Widen(scores), k) : reference::Prune(coords, keep);
  const auto make = [=](const OperatorFrame &frame) {
    const vlx_key in = frame.Insert(coords);
    const vlx_key out = k ? frame.TopK(in, scores, k) : frame.Prune(in, keep);
    EXPECT_SAME(frame.ReadCoords(out).values, kept.values) << "k is " << k;
    return frame.Between(in, out);
  };
  return Reduction(random, size,
                   {reference::Between(coords, kept), make, On(coords, 1), On(kept, 1)});
}

Problem Sampling(Random &random, ProblemSize size) {
  const int32_t dims = random.Int(1, 4);
  const Ints step = RandomInts(random, dims, {1, 1, 2, 3});
  const Coords coords = DrawCoords(random, size, step, Spread::kCompact);
  const Coords sorted = Sorted(coords);
  const vlx_sampling sampling = random.Pick({VLX_SAMPLE_CELL, VLX_SAMPLE_LINEAR});
  Floats points;
  for (int32_t i = 0; i < size.rows; i++) {
    const int32_t *row = sorted.row(random.Int(0, sorted.rows() - 1));
    points.push_back(random.OneIn(20) ? 2 : row[0]);
    for (int32_t axis = 0; axis < dims; axis++) {
      points.push_back(row[1 + axis] + (random.OneIn(5) ? 0 : step[axis] * random.Float(-1, 2)));
    }
    if (i > 0 && random.OneIn(20)) {
      const float wild = random.Pick({NAN, INFINITY, -INFINITY, 1e30F, -3e9F});
      points[points.size() - 1 - random.Int(0, dims)] = wild;
    }
  }
  const auto make = [=](const OperatorFrame &frame) {
    return frame.PointsRoute(frame.Insert(coords, MakeKey(dims, Axes(step))), points, sampling);
  };
  const Route expected = reference::PointsRoute(coords, step, points, sampling);
  return Reduction(random, size, {expected, make, On(coords, 1), Plain(size.rows, 1)},
                   sampling == VLX_SAMPLE_LINEAR);
}

BothRoutes IndexRoutes(Random &random, int32_t in_rows, int32_t out_rows) {
  const Ints index = DrawIndex(random, out_rows, in_rows);
  const auto make = [=](const OperatorFrame &frame) { return frame.IndexRoute(index, in_rows); };
  return {reference::IndexRoute(index, in_rows), make, Plain(in_rows, 1), Plain(out_rows, 1)};
}

Problem Indexing(Random &random, ProblemSize size) {
  return Reduction(random, size, IndexRoutes(random, (size.rows + 2) / 3, size.rows));
}

BothRoutes NoRoute(const Rows &rows) {
  const Ints index = Plain(static_cast<int32_t>(rows.order.size()), 1).order;
  const auto make = [](const OperatorFrame &) -> const vlx_route * { return nullptr; };
  return {reference::IndexRoute(index, static_cast<int32_t>(index.size())), make, rows, rows};
}

Problem Combination(Random &random, ProblemSize size, BothRoutes a, BothRoutes b) {
  if (random.OneIn(2)) std::swap(a, b);
  const vlx_arithmetic arithmetic = random.Pick({VLX_ADD, VLX_SUBTRACT, VLX_MULTIPLY});
  const int32_t channels = DrawChannels(random, size);
  Problem problem;
  Add(problem, random, {a.in.order, channels});
  Add(problem, random, {b.in.order, channels});
  SetOutput(problem, random, {a.out.order, channels}, {arithmetic});
  problem.step = 1;
  problem.reference = [=](const Arguments &x) {
    return reference::Combine(arithmetic, Reduce(a.expected, VLX_REDUCE_SUM, {x[0], channels}),
                              Reduce(b.expected, VLX_REDUCE_SUM, {x[1], channels}))
        .values;
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    const Features left = {p.arguments[0], channels, a.make(frame)};
    const Features right = {p.arguments[1], channels, b.make(frame)};
    return {frame.Combine(arithmetic, left, right),
            frame.CombineBackward(arithmetic, left, right, p.out_gradient)};
  };
  return problem;
}

Problem Arithmetic(Random &random, ProblemSize size) {
  const BothRoutes plain = NoRoute(Plain(size.rows, 1));
  return Combination(random, size, plain,
                     random.OneIn(2) ? plain : IndexRoutes(random, (size.rows + 2) / 3, size.rows));
}

Problem Broadcast(Random &random, ProblemSize size) {
  const Coords coords = DrawCoords(random, size);
  return Combination(random, size, NoRoute(On(coords, 1)), Reversed(GlobalRoutes(coords)));
}

Problem Union(Random &random, ProblemSize size) {
  const Ints step(random.Int(1, 4), random.Pick({1, 2}));
  std::vector<Coords> maps(random.Int(2, 4));
  for (Coords &map : maps) {
    map = DrawCoords(random, size, step, random.OneIn(4) ? Spread::kFarFlung : Spread::kCompact);
  }
  const Coords all = reference::Union(maps);
  const auto routes = [&](size_t index) -> BothRoutes {
    const auto make = [=](const OperatorFrame &frame) {
      std::vector<vlx_key> keys(maps.size(), MakeKey(all.dims, Axes(step)));
      for (size_t i = 0; i < maps.size(); i++) keys[i] = frame.Insert(maps[i], keys[i]);
      const vlx_key out = frame.Union(keys);
      EXPECT_SAME(frame.ReadCoords(out).values, all.values);
      return frame.Between(keys[index], out);
    };
    return {reference::Between(maps[index], all), make, On(maps[index], 1), On(all, 1)};
  };
  return Combination(random, size, routes(0), routes(maps.size() - 1));
}

Problem Activation(Random &random, ProblemSize size) {
  const auto activation = static_cast<vlx_activation>(random.Int(0, VLX_SOFTMAX));
  const float alpha = random.Pick({0.01F, 1.0F, 1.5F});
  const Rows rows = Plain(size.rows, DrawChannels(random, size));
  Problem problem;
  Add(problem, random, rows, -4, 4);
  SetOutput(problem, random, rows, {activation});
  problem.gradient_floor = 0.1;
  problem.reference = [=](const Arguments &x) {
    return reference::Activate(activation, alpha, {x[0], rows.channels}).values;
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    return {frame.Activate(activation, alpha, p.Argument(0)),
            {frame.ActivateBackward(activation, alpha, p.Argument(0), p.out_gradient)}};
  };
  return problem;
}

Matrix Standardize(const Norm &norm, const Coords &coords, const Matrix &in) {
  if (norm.kind == VLX_NORM_INSTANCE) return reference::InstanceNorm(in, coords, norm.eps);
  if (norm.kind == VLX_NORM_LAYER) return reference::LayerNorm(in, norm.eps);
  if (norm.kind == VLX_NORM_L2) return reference::L2Norm(in, norm.eps);
  const reference::Moments given = {reference::Widen(norm.mean), reference::Widen(norm.variance)};
  return reference::BatchNorm(in, norm.training ? reference::MomentsOf(in) : given, norm.eps);
}

Problem Normalization(Random &random, ProblemSize size, Norm norm) {
  const Coords coords = DrawCoords(random, size);
  const int32_t channels = DrawChannels(random, size);
  const bool l2 = norm.kind == VLX_NORM_L2;
  const bool affine = !l2 && !random.OneIn(3);
  // A variance from the sum of squares would be lost beside this mean.
  const float mean = !l2 && coords.rows() > 30 && channels > 3 && random.OneIn(2) ? 1000 : 0;
  const bool keyed = norm.kind == VLX_NORM_INSTANCE || size.rows > 1000 || random.OneIn(2);
  norm.eps = l2 ? random.Pick({1e-12F, 0.9F}) : random.Pick({1e-3F, 0.1F});
  norm.mean = random.Floats(channels, mean - 1, mean + 1);
  norm.variance = random.Floats(channels, 0, 4);

  Problem problem;
  Add(problem, random, On(coords, channels), mean - 1, mean + 1);
  if (!l2) {
    Add(problem, random, Plain(1, channels), affine ? -2 : 1, affine ? 2 : 1);
    Add(problem, random, Plain(1, channels), affine ? -1 : 0, affine ? 1 : 0);
  }
  if (affine) {
    norm.weight = problem.arguments[1];
    norm.bias = problem.arguments[2];
  }
  SetOutput(problem, random, On(coords, channels), {affine, keyed, mean != 0});
  if (!l2) problem.step = 0x1p-16;
  if (mean != 0) problem.tolerance = 2e-4;  // Float32 holds that mean to 3e-5.
  problem.gradient_floor = 1;
  problem.reference = [=](const Arguments &x) {
    const Matrix standard = Standardize(norm, coords, {x[0], channels});
    return l2 ? standard.values : reference::Affine(standard, x[1], x[2]).values;
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    const vlx_key inserted = frame.Insert(coords);
    const vlx_key *key = keyed ? &inserted : nullptr;
    Norm used = norm;
    if (norm.training) frame.Moments(key, p.Argument(0), used);
    return {frame.Normalize(key, used, p.Argument(0)),
            frame.NormalizeBackward(key, used, p.Argument(0), p.out_gradient)};
  };
  return problem;
}

Problem BatchNorm(Random &random, ProblemSize size) {
  Norm norm;
  norm.training = !random.OneIn(3);
  return Normalization(random, size, norm);
}

Problem InstanceNorm(Random &random, ProblemSize size) {
  return Normalization(random, size, {VLX_NORM_INSTANCE});
}

Problem RowNorm(Random &random, ProblemSize size) {
  return Normalization(random, size, {random.Pick({VLX_NORM_LAYER, VLX_NORM_L2})});
}

Loss DrawLoss(Random &random, const Features &in) {
  Loss loss = {random.Pick({VLX_LOSS_CROSS_ENTROPY, VLX_LOSS_FOCAL, VLX_LOSS_L1})};
  loss.scale = random.Pick({0.0F, 0.0F, 1.0F, 0.3F});
  if (loss.kind == VLX_LOSS_CROSS_ENTROPY) {
    loss.labels.resize(in.rows());
    for (int32_t &label : loss.labels)
      label = random.OneIn(5) ? -100 : random.Int(0, in.channels - 1);
    return loss;
  }
  loss.gamma = random.Pick({0.0F, 0.5F, 1.0F, 2.0F});
  loss.beta = random.Pick({0.0F, 1.5F, 4.0F});
  if (random.OneIn(2)) loss.weights = random.Floats(in.values.size(), 0, 2);
  for (const float x : in.values) {
    const float soft = random.Float(0.01F, 0.99F);
    loss.targets.push_back(loss.kind == VLX_LOSS_L1 ? random.Pick({x - soft, x + soft, NAN})
                                                    : random.Pick({0.0F, 1.0F, soft, NAN}));
  }
  return loss;
}

Problem Losses(Random &random, ProblemSize size) {
  const int32_t channels = DrawChannels(random, size);
  Problem problem;
  Add(problem, random, Plain(size.rows, channels), -5, 5);
  const Loss loss = DrawLoss(random, problem.Argument(0));
  SetOutput(problem, random, Plain(1, 1), {loss.kind, loss.scale != 0, !loss.weights.empty()});
  problem.out_gradient = {1};
  problem.step = 0x1p-12;
  problem.reference = [=](const Arguments &x) {
    return Doubles{reference::LossOf(loss, {x[0], channels})};
  };
  problem.library = [=](const OperatorFrame &frame, const Problem &p) -> Answer {
    Floats gradient;
    const float value = frame.RunLoss(loss, p.Argument(0), &gradient);
    return {{frame.one_by_one ? frame.RunLoss(loss, p.Argument(0)) : value}, {gradient}};
  };
  return problem;
}

}  // namespace

Floats Rows::Draw(Random &random, float low, float high) const {
  Floats values(order.size() * channels);
  for (const size_t row : order) {
    for (int32_t c = 0; c < channels; c++) values[row * channels + c] = random.Float(low, high);
  }
  return values;
}

const std::vector<ProblemKind> &ProblemKinds() {
  static const std::vector<ProblemKind> kinds = {{"Convolution", Convolution},
                                                 {"Grouped", Grouped},
                                                 {"Depthwise", Depthwise},
                                                 {"Pooling", Pooling},
                                                 {"GlobalPooling", GlobalPooling},
                                                 {"Pruning", Pruning},
                                                 {"Sampling", Sampling},
                                                 {"Indexing", Indexing},
                                                 {"Arithmetic", Arithmetic},
                                                 {"Broadcast", Broadcast},
                                                 {"Union", Union},
                                                 {"Activation", Activation},
                                                 {"BatchNorm", BatchNorm},
                                                 {"InstanceNorm", InstanceNorm},
                                                 {"RowNorm", RowNorm},
                                                 {"Losses", Losses}};
  return kinds;
}

std::string KindName(const testing::TestParamInfo<ProblemKind> &info) { return info.param.name; }

testing::AssertionResult Same(const Answer &actual, const Answer &expected) {
  for (size_t i = 0; i < expected.gradients.size(); i++) {
    auto same = Same(actual.gradients.at(i), expected.gradients[i]);
    if (!same) return same << " in gradient " << i;
  }
  return Same(actual.out, expected.out) << " in the output";
}

}  // namespace vlxtest
