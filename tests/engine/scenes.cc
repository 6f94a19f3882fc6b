#include "tests/engine/scenes.h"

#include <algorithm>
#include <cmath>

namespace vlxtest {
namespace {

int64_t RandomCentre(Random &random, Spread spread) {
  if (spread == Spread::kCompact || random.OneIn(4)) return random.Int(-9, 9);
  if (spread == Spread::kFarFlung && random.OneIn(3)) return random.Pick({INT32_MIN, INT32_MAX});
  const int64_t power = int64_t{1} << random.Int(4, spread == Spread::kWide ? 28 : 30);
  return random.OneIn(2) ? power : -power;
}

// No values, one, or one per axis.
vlx_axes RandomAxes(Random &random, int32_t dims, std::initializer_list<int32_t> choices) {
  return Axes(RandomInts(random, random.Pick({0, 1, 1, dims, dims, dims}), choices));
}

int32_t Taps(const vlx_region &region, int32_t dims) {
  return reference::Relate(region, Ints(dims, 1)).taps();
}

void DrawTaps(Random &random, int32_t max_taps, Scene &scene) {
  const int32_t dims = scene.coords.dims;
  vlx_region &region = scene.region;
  region.shape =
      random.OneIn(3) ? random.Pick({VLX_REGION_CROSS, VLX_REGION_CUSTOM}) : VLX_REGION_CUBE;
  if (region.shape == VLX_REGION_CUSTOM) {
    Ints offsets = RandomInts(random, dims * (max_taps - 2), {-5, -2, -1, -1, 0, 0, 0, 1, 1, 3});
    offsets.resize(static_cast<size_t>(dims) * std::min(max_taps - 2, random.Int(0, 12)));
    offsets.insert(offsets.end(), dims, 1);
    offsets.insert(offsets.end(), dims, 0);
    scene.offsets = std::make_shared<Ints>(reference::Unique({dims - 1, offsets}).values);
    region.offsets = scene.offsets->data();
    region.offset_count = static_cast<int32_t>(scene.offsets->size()) / dims;
    return;
  }
  const bool cross = region.shape == VLX_REGION_CROSS;
  Ints size = cross ? RandomInts(random, dims, {1, 3, 3, 5, 7})
                    : RandomInts(random, dims, {1, 2, 2, 3, 3, 3, 4, 5});
  if (random.OneIn(2)) size.assign(dims, std::min(size[0], dims > 4 ? 3 : 7));
  for (region.size = Axes(size); Taps(region, dims) > max_taps; region.size = Axes(size)) {
    size[random.Int(0, dims - 1)] = 1;
  }
}

// Moves the rows to the positive side and encloses them, often with no room to spare.
void DrawShape(Random &random, Scene &scene) {
  Coords &coords = scene.coords;
  for (int32_t axis = 0; axis < coords.dims; axis++) {
    int32_t low = 0;
    int32_t high = 0;
    for (int32_t row = 0; row < coords.rows(); row++) {
      low = std::min(row ? low : INT32_MAX, coords.row(row)[1 + axis]);
      high = std::max(row ? high : INT32_MIN, coords.row(row)[1 + axis]);
    }
    for (size_t i = 1 + axis; i < coords.values.size(); i += coords.width())
      coords.values[i] -= low;
    scene.shape.push_back(high - low + random.Pick({1, 1, 2, 5}));
  }
  for (int32_t axis = 0; axis < coords.dims; axis++) {
    while (reference::OutputShape(scene.region, scene.shape)[axis] < 1) scene.shape[axis]++;
  }
}

Ints Stride(const Scene &scene) { return PerAxis(scene.region.stride, scene.coords.dims, 1); }

Ints Times(Ints a, const Ints &b) {
  for (size_t i = 0; i < a.size(); i++) a[i] *= b[i];
  return a;
}

std::string Text(const char *name, const Ints &values) {
  std::string text = std::string(" ") + name + "=";
  for (const int32_t value : values) text += std::to_string(value) + ",";
  return values.empty() ? "" : text;
}

std::string Text(const char *name, const vlx_axes &axes) {
  return Text(name, Ints(axes.values, axes.values + axes.count));
}

}  // namespace

Ints RandomInts(Random &random, int32_t count, std::initializer_list<int32_t> choices) {
  Ints values(count);
  for (int32_t &value : values) value = random.Pick(choices);
  return values;
}

Coords RandomCoords(Random &random, int32_t rows, const Ints &step, Spread spread) {
  Coords coords = {static_cast<int32_t>(step.size()), {}};
  const int32_t clusters = spread == Spread::kCompact ? 1 : random.Int(2, 4);
  std::vector<int64_t> centres(clusters * step.size());
  for (int64_t &centre : centres) centre = RandomCentre(random, spread);
  const int32_t batch_count = random.Int(1, 3);
  const Ints batches = spread == Spread::kCompact
                           ? RandomInts(random, batch_count, {0, 0, 1, 3})
                           : RandomInts(random, batch_count, {0, 0, 1, 31, 70000, 1 << 30});
  const int32_t cells = rows / clusters * random.Pick({1, 2, 8});
  int32_t extent = 2;
  while (std::pow(extent + 0.5, coords.dims) < cells) extent++;

  for (int32_t row = 0; row < rows; row++) {
    const size_t cluster = random.Int(0, clusters - 1);
    coords.values.push_back(batches[random.Int(0, batch_count - 1)]);
    for (int32_t axis = 0; axis < coords.dims; axis++) {
      const int64_t first = centres[cluster * coords.dims + axis] / step[axis] - extent / 2;
      const int64_t cell = std::clamp<int64_t>(first + random.Int(0, extent - 1),
                                               INT32_MIN / step[axis], INT32_MAX / step[axis]);
      coords.values.push_back(static_cast<int32_t>(cell * step[axis]));
    }
  }
  return random.OneIn(4) ? Sorted(coords) : coords;
}

Scene RandomScene(Random &random, int32_t dims, int32_t rows, Spread spread, int32_t max_taps) {
  Scene scene = {{dims, {}}};
  vlx_region &region = scene.region;
  region.rule = random.Pick({VLX_RULE_MINKOWSKI, VLX_RULE_MINKOWSKI, VLX_RULE_SPCONV,
                             VLX_RULE_SPCONV, VLX_RULE_SUBMANIFOLD});
  DrawTaps(random, max_taps, scene);
  region.stride = RandomAxes(random, dims, {1, 1, 2, 2, 2, 3, 4});
  if (random.OneIn(3)) region.dilation = RandomAxes(random, dims, {1, 2, 3});
  if (random.OneIn(region.rule == VLX_RULE_SPCONV ? 1 : 4)) {
    region.padding = RandomAxes(random, dims, {0, 1, 1, 2});
  }
  if (region.rule != VLX_RULE_SUBMANIFOLD) {
    if (random.OneIn(4)) region.direction = VLX_TRANSPOSED;
    scene.returns = region.direction == VLX_FORWARD && random.OneIn(3);
  }
  if (region.rule == VLX_RULE_MINKOWSKI) {
    scene.tensor_stride = PerAxis(RandomAxes(random, dims, {1, 1, 2, 3, 4}), dims, 1);
    if (region.direction == VLX_TRANSPOSED) {
      scene.tensor_stride = Times(scene.tensor_stride, Stride(scene));
    }
    region.expand = !scene.returns && random.OneIn(3);
  }
  scene.coords = reference::Unique(RandomCoords(random, rows, scene.tensor_stride, spread));
  if (region.rule == VLX_RULE_SPCONV) {
    const bool cube = region.shape == VLX_REGION_CUBE;
    scene.returns &= cube;
    if (cube && spread != Spread::kFarFlung && !random.OneIn(3)) {
      if (region.direction == VLX_TRANSPOSED) {
        region.output_padding = RandomAxes(random, dims, {0, 1});
        if (spread == Spread::kWide) return scene;  // Its output's shape could pass int32.
      }
      DrawShape(random, scene);
    }
  }
  return scene;
}

std::string Text(const Scene &scene) {
  const vlx_region &region = scene.region;
  return Text("dims,rows", Ints{scene.coords.dims, scene.coords.rows()}) +
         Text("rule,direction,shape,expand,returns",
              Ints{region.rule, region.direction, region.shape, region.expand, scene.returns}) +
         Text("tensor_stride", scene.tensor_stride) + Text("spatial_shape", scene.shape) +
         Text("size", region.size) + Text("stride", region.stride) +
         Text("dilation", region.dilation) + Text("padding", region.padding) +
         Text("output_padding", region.output_padding) +
         Text("offsets", scene.offsets ? *scene.offsets : Ints()) +
         Text("coords", scene.coords.rows() <= 4 ? scene.coords.values : Ints());
}

vlx_region LastRegion(const Scene &scene) {
  if (!scene.returns) return scene.region;
  return scene.region.rule == VLX_RULE_SPCONV ? Inverse(scene.region) : Transposed(scene.region);
}

Ints FineStride(const Scene &scene) {
  Ints fine = scene.tensor_stride;
  if (scene.region.rule == VLX_RULE_MINKOWSKI && scene.region.direction == VLX_TRANSPOSED) {
    for (size_t i = 0; i < fine.size(); i++) fine[i] /= Stride(scene)[i];
  }
  return fine;
}

std::optional<ExpectedStep> Expect(const Scene &scene) {
  const vlx_region &region = scene.region;
  const Ints ones(scene.coords.dims, 1);
  ExpectedStep step = {reference::Relate(region, FineStride(scene)), scene.coords};
  std::optional<Coords> out = scene.coords;
  if (region.rule == VLX_RULE_SPCONV) {
    step.out_shape = reference::OutputShape(region, scene.shape);
    out = reference::Reach(scene.coords, step.relation, ones, step.out_shape);
  } else if (region.rule == VLX_RULE_MINKOWSKI && (region.expand || Stride(scene) != ones)) {
    const bool forward = region.direction == VLX_FORWARD;
    const Ints out_stride = forward ? Times(scene.tensor_stride, Stride(scene)) : FineStride(scene);
    out = forward && !region.expand ? reference::Stride(scene.coords, out_stride)
                                    : reference::Reach(scene.coords, step.relation, out_stride, {});
  }
  if (!out) return std::nullopt;
  step.out = *out;
  if (scene.returns) {
    std::swap(step.in, step.out);
    step.relation.transposed = true;
    step.out_shape = scene.shape;
  }
  return step;
}

Step Build(const Frame &frame, const Scene &scene) {
  vlx_key in = MakeKey(scene.coords.dims, Axes(scene.tensor_stride));
  in = frame.Insert(scene.coords, in, Axes(scene.shape));
  if (scene.returns) in = frame.Output(in, scene.region);
  const vlx_key out = frame.Output(in, LastRegion(scene));
  return {in, out, frame.KernelMap(in, out, LastRegion(scene))};
}

Layer RandomLayer(Random &random, int32_t dims, const vlx_region &region, int32_t in_channels,
                  int32_t out_channels) {
  Layer layer = {dims, region, in_channels, out_channels};
  layer.kernel =
      random.Floats(static_cast<size_t>(Taps(region, dims)) * in_channels * out_channels);
  layer.layout = static_cast<vlx_layout>(random.Int(0, VLX_LAYOUT_TORCH_TRANSPOSED));
  if (random.OneIn(2)) layer.bias = random.Floats(out_channels);
  if (random.OneIn(2)) {
    layer.mean = random.Floats(out_channels);
    layer.variance = random.Floats(out_channels, 0, 4);
    if (!random.OneIn(4)) layer.norm_weight = random.Floats(out_channels, -2, 2);
    if (!random.OneIn(4)) layer.norm_bias = random.Floats(out_channels);
    layer.eps = random.Pick({1e-3, 1e-5});
  }
  layer.activation = random.Pick({VLX_IDENTITY, VLX_RELU});
  return layer;
}

testing::AssertionResult Same(const Pairs &actual, const Pairs &expected) {
  if (auto same = Same(actual.starts, expected.starts); !same) return same << " in starts";
  if (auto same = Same(actual.in_rows, expected.in_rows); !same) return same << " in in_rows";
  return Same(actual.out_rows, expected.out_rows) << " in out_rows";
}

}  // namespace vlxtest
