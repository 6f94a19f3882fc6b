#include "tests/training/twin.h"

#include <cmath>
#include <numeric>

#include "tests/reference/conv.h"

namespace vlxtest {
namespace {

using namespace plain;
using reference::Matrix;

const char *const kReductions[] = {"mean", "sum", "max"};
const char *const kSamplings[] = {"cell", "linear"};

std::string Label(Twin::Value value) { return value ? "v" + std::to_string(value) : "input"; }
std::string Key(const std::string &key, const std::string &json) {
  return ", \"" + key + "\": " + json;
}
std::string Text(const std::string &key, const std::string &text) {
  return Key(key, '"' + text + '"');
}
std::string Number(const std::string &key, double value) {
  return Key(key, testing::PrintToString(value));
}
std::string Flag(const std::string &key, bool value) { return Key(key, value ? "true" : "false"); }

std::string RegionKeys(const vlx_region &region, Twin::Value onto) {
  std::string keys = Number("size", region.size.values[0]);
  if (region.stride.count) keys += Number("stride", region.stride.values[0]);
  if (region.padding.count) keys += Number("padding", region.padding.values[0]);
  if (region.expand) keys += Flag("expand", true);
  if (onto != Twin::kNone && region.direction == VLX_FORWARD) keys += Text("onto", Label(onto));
  return keys;
}

std::vector<int64_t> KernelShape(const Layer &layer) {
  const int64_t size = layer.region.size.values[0];
  const int64_t in = layer.in_channels / layer.groups;
  const int64_t out = layer.out_channels;
  if (layer.layout == VLX_LAYOUT_TORCH) return {out, in, size, size};
  if (layer.layout == VLX_LAYOUT_TORCH_TRANSPOSED)
    return {layer.in_channels, out / layer.groups, size, size};
  if (layer.layout == VLX_LAYOUT_SPCONV2) {
    if (layer.dims == 2) return {out, size, size, in};
    return {out, size, size, size, in};
  }
  if (layer.groups > 1 && layer.groups == out) return {size * size * size, out};
  if (size == 1) return {in, out};
  return {size * size * size, in, out};
}

}  // namespace

Twin::Twin(const vlx_context *context, vlx_layout layout)
    : layout_(layout), builder_(MakeBuilder(context, layout)) {
  vlx_input input = {{"x", "y", "z", "intensity"},
                     vlx_voxelizer_unbounded(3, kCell),
                     {"intensity", "1", "hypot(x, y)", "z"}};
  if (layout != VLX_LAYOUT_MINKOWSKI) {
    input.voxelizer = Grid(Floats(3, kCell), {-kReach, -kReach, -kReach, kReach, kReach, kReach});
  }
  input.voxelizer.reduction = VLX_REDUCE_MEAN;
  nodes_.push_back({vlx_layer_input(builder_, &input)});
}

std::string Twin::Json() const {
  const bool minkowski = layout_ == VLX_LAYOUT_MINKOWSKI;
  return R"({"format": "voxlace-model", "version": 1)" +
         Text("layout", minkowski ? "minkowski" : "spconv2") +
         R"json(, "input": {"fields": ["x", "y", "z", "intensity"], "voxel_size": 0.5,
                "reduce": "mean", "features": ["intensity", "1", "hypot(x, y)", "z"])json" +
         (minkowski ? "" : Key("range", "[-4, -4, -4, 4, 4, 4]")) + "}" +
         Key("layers", "[" + layers_json_.substr(1) + "]") +
         Key("outputs", "{" + outputs_json_.substr(1) + "}") + "}";
}

Twin::Value Twin::Add(vlx_value value, const std::string &op, Value in, const std::string &keys,
                      const Formula &formula) {
  const auto added = static_cast<Value>(nodes_.size());
  if (value.id == 0) MakeModel(builder_);  // Throws the builder's mistake.
  nodes_.push_back({value, formula, nodes_[in].global, nodes_[in].dims, nodes_[in].dense});
  layers_json_ +=
      ",\n{\"op\": \"" + op + '"' + Text("from", Label(in)) + keys + Text("as", Label(added)) + "}";
  return added;
}

void Twin::AddWeight(const std::string &name, const std::vector<int64_t> &shape, float low,
                     float high) {
  size_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  checkpoint.tensors[name] = {shape, random_.Floats(count, low, high)};
}

Twin::Value Twin::Conv(Value in, const std::string &name, int32_t channels,
                       const vlx_region &region, bool bias, int32_t groups, Value onto) {
  const bool minkowski = layout_ == VLX_LAYOUT_MINKOWSKI;
  const std::string kernel = name + (minkowski ? ".kernel" : ".weight");
  Layer layer = {nodes_[in].dims, region, Channels(in), channels, {}, layout_};
  layer.groups = groups;
  if (nodes_[in].dense) {
    layer.layout = region.direction == VLX_FORWARD ? VLX_LAYOUT_TORCH : VLX_LAYOUT_TORCH_TRANSPOSED;
  }
  AddWeight(kernel, KernelShape(layer), -0.4F, 0.4F);
  layer.kernel = checkpoint.tensors[kernel].values;
  if (bias)
    AddWeight(name + ".bias",
              minkowski ? std::vector<int64_t>{1, channels} : std::vector<int64_t>{channels}, -1,
              1);

  const char *const ops[] = {"conv", "transposed_conv", "inverse_conv"};
  const vlx_conv_layer built = {
      name.c_str(), channels, region,
      bias,         groups,   Built(region.direction == VLX_FORWARD ? onto : kNone)};
  return Add(vlx_layer_conv(builder_, Built(in), &built),
             region.rule == VLX_RULE_SUBMANIFOLD ? "submanifold_conv" : ops[region.direction], in,
             Text("name", name) + Number("channels", channels) + RegionKeys(region, onto) +
                 Flag("bias", bias) + Number("groups", groups),
             [=](Rendering &r) {
               const auto [out, relation] = Reach(r, in, onto, region, false);
               const Pairs pairs = KernelMap(r.tensors[in].coords, out.coords, relation);
               const Matrix sums = PairConv(layer, r.weights.at(kernel), pairs, out.coords.rows(),
                                            r.tensors[in].features);
               return With(out, Affine(sums, {}, WeightOrNone(r, name + ".bias")));
             });
}

Twin::Value Twin::Pool(Value in, vlx_reduction reduction, const vlx_region &region, Value onto) {
  const bool forward = region.direction == VLX_FORWARD;
  const vlx_pool_layer built = {reduction, region, Built(forward ? onto : kNone)};
  return Add(vlx_layer_pool(builder_, Built(in), &built), forward ? "pool" : "transposed_pool", in,
             Text("reduce", kReductions[reduction]) + RegionKeys(region, onto), [=](Rendering &r) {
               const auto [out, relation] = Reach(r, in, onto, region, true);
               const PlainTensor &x = r.tensors[in];
               return With(
                   out, Reduce(PoolRoute(x.coords, out.coords, relation), reduction, x.features));
             });
}

Twin::Value Twin::Linear(Value in, const std::string &name, int32_t channels, bool bias) {
  const std::string module = name + (layout_ == VLX_LAYOUT_MINKOWSKI ? ".linear." : ".");
  AddWeight(module + "weight", {channels, Channels(in)}, -1, 1);
  if (bias) AddWeight(module + "bias", {channels}, -1, 1);
  return Add(vlx_layer_linear(builder_, Built(in), name.c_str(), channels, bias), "linear", in,
             Text("name", name) + Number("channels", channels) + Flag("bias", bias),
             [=](Rendering &r) {
               const Matrix &x = r.tensors[in].features;
               const Matrix weight = {r.weights.at(module + "weight"), x.channels};
               Matrix y = Matrix::Zeros(x.rows(), channels);
               for (int32_t row = 0; row < x.rows(); row++) {
                 for (int32_t o = 0; o < channels; o++) {
                   y[row][o] = std::inner_product(x[row], x[row + 1], weight[o], 0.0);
                 }
               }
               return With(r.tensors[in], Affine(y, {}, WeightOrNone(r, module + "bias")));
             });
}

Twin::Value Twin::Norm(Value in, vlx_norm_kind kind, const std::string &name) {
  const bool batch = kind == VLX_NORM_BATCH;
  const bool affine = !name.empty();
  const std::string module = name + (batch && layout_ == VLX_LAYOUT_MINKOWSKI ? ".bn." : ".");
  std::vector<int64_t> shape = {Channels(in)};
  if (kind == VLX_NORM_INSTANCE && layout_ == VLX_LAYOUT_MINKOWSKI) shape = {1, Channels(in)};
  if (affine) AddWeight(module + "weight", shape, 0.5F, 1.5F);
  if (affine) AddWeight(module + "bias", shape, -0.5F, 0.5F);
  if (batch) AddWeight(module + "running_mean", shape, -0.5F, 0.5F);
  if (batch) AddWeight(module + "running_var", shape, 0.5F, 2);

  const auto by_rows = kind == VLX_NORM_LAYER ? vlx_layer_layer_norm : vlx_layer_instance_norm;
  const vlx_value built =
      batch ? vlx_layer_batch_norm(builder_, Built(in), name.c_str(), kEps)
      : kind == VLX_NORM_L2
          ? vlx_layer_l2_norm(builder_, Built(in), kEps)
          : by_rows(builder_, Built(in), affine ? name.c_str() : nullptr, kEps, affine);
  const char *const ops[] = {"batch_norm", "instance_norm", "layer_norm", "l2_norm"};
  const std::string keys = affine                ? Text("name", name)
                           : kind == VLX_NORM_L2 ? ""
                                                 : Flag("affine", false);
  return Add(built, ops[kind], in, keys + Number("eps", kEps), [=](Rendering &r) {
    return With(r.tensors[in],
                Affine(Standardize(r, r.tensors[in], kind, module),
                       WeightOrNone(r, module + "weight"), WeightOrNone(r, module + "bias")));
  });
}

Twin::Value Twin::Activate(Value in, vlx_activation activation, float alpha) {
  const char *const ops[] = {"",     "relu",    "leaky_relu", "elu",    "gelu",
                             "silu", "sigmoid", "tanh",       "softmax"};
  const bool leaky = activation == VLX_LEAKY_RELU;
  const auto with_alpha = leaky ? vlx_layer_leaky_relu : vlx_layer_elu;
  const double used = alpha != 0 ? alpha : leaky ? 0.01 : 1;
  return Add(alpha != 0 ? with_alpha(builder_, Built(in), alpha)
                        : vlx_layer_activation(builder_, Built(in), activation),
             ops[activation], in, alpha != 0 ? Number(leaky ? "slope" : "alpha", alpha) : "",
             [=](Rendering &r) {
               return With(r.tensors[in],
                           reference::Activate(activation, used, r.tensors[in].features));
             });
}

Twin::Value Twin::GlobalPool(Value in, vlx_reduction reduction) {
  const Value out =
      Add(vlx_layer_global_pool(builder_, Built(in), reduction), "global_pool", in,
          Text("reduce", kReductions[reduction]), [=](Rendering &r) {
            const PlainTensor &x = r.tensors[in];
            return PlainTensor{reference::Origin(x.coords),
                               Reduce(reference::GlobalRoute(x.coords), reduction, x.features),
                               x.tensor_stride};
          });
  nodes_[out].global = true;
  return out;
}

Twin::Value Twin::Broadcast(Value global, Value onto) {
  const Value out =
      Add(vlx_layer_broadcast(builder_, Built(global), Built(onto)), "broadcast", global,
          Text("onto", Label(onto)), [=](Rendering &r) {
            return With(r.tensors[onto], Spread(r.tensors[global], r.tensors[onto].coords));
          });
  nodes_[out].global = false;
  return out;
}

Twin::Value Twin::Prune(Value in, Value scores, float threshold, int32_t top_k) {
  return Add(vlx_layer_prune(builder_, Built(in), Built(scores), threshold, top_k), "prune", in,
             Text("scores", Label(scores)) + Number("threshold", threshold) +
                 (top_k ? Number("top_k", top_k) : ""),
             [=](Rendering &r) {
               Doubles ranked = r.tensors[scores].features.values;
               for (double &score : ranked) score = score > threshold ? score : NAN;
               PlainTensor out = r.tensors[in];
               out.coords = reference::TopK(out.coords, ranked, top_k ? top_k : INT32_MAX);
               return With(out, Carry(r.tensors[in], out.coords));
             });
}

Twin::Value Twin::Combine(vlx_arithmetic arithmetic, Value a, Value b) {
  const char *const ops[] = {"union", "subtract", "multiply"};
  const bool spread_a = nodes_[a].global && !nodes_[b].global;
  const bool spread_b = nodes_[b].global && !nodes_[a].global;
  const Value out =
      Add(vlx_layer_combine(builder_, arithmetic, Built(a), Built(b)), ops[arithmetic], a,
          Text("with", Label(b)), [=](Rendering &r) {
            const PlainTensor &x = r.tensors[a];
            const PlainTensor &y = r.tensors[b];
            PlainTensor z = spread_a ? y : x;
            if (!spread_a && !spread_b && x.coords.values != y.coords.values) {
              z.coords = reference::Union({x.coords, y.coords});
            }
            return With(z, reference::Combine(arithmetic, (spread_a ? Spread : Carry)(x, z.coords),
                                              (spread_b ? Spread : Carry)(y, z.coords)));
          });
  nodes_[out].global &= nodes_[b].global;
  return out;
}

Twin::Value Twin::Residual(Value a, Value b) {
  return Add(vlx_layer_add(builder_, Built(a), Built(b)), "add", a, Text("with", Label(b)),
             [=](Rendering &r) {
               const PlainTensor &x = r.tensors[a];
               return With(x,
                           reference::Combine(VLX_ADD, x.features, Carry(r.tensors[b], x.coords)));
             });
}

Twin::Value Twin::Slice(Value in, int32_t first, int32_t count) {
  return Add(vlx_layer_slice(builder_, Built(in), first, count), "slice", in,
             Number("first", first) + Number("channels", count), [=](Rendering &r) {
               return With(r.tensors[in], reference::Slice(r.tensors[in].features, first, count));
             });
}

Twin::Value Twin::Concat(Value a, Value b) {
  const vlx_value parts[] = {Built(a), Built(b)};
  return Add(
      vlx_layer_concat(builder_, parts, 2), "concat", a, Text("with", Label(b)), [=](Rendering &r) {
        return With(r.tensors[a], reference::Concat(r.tensors[a].features,
                                                    Carry(r.tensors[b], r.tensors[a].coords)));
      });
}

Twin::Value Twin::Collapse(Value a, Value b) {
  const vlx_value parts[] = {Built(a), Built(b)};
  const Value out =
      Add(vlx_layer_collapse(builder_, parts, 2, 0), "collapse", a, Text("with", Label(b)),
          [=](Rendering &r) {
            const PlainTensor &first = r.tensors[a];
            Coords flat = {2, {}};
            Matrix all = {{}, first.features.channels};
            for (const PlainTensor &part : {first, r.tensors[b]}) {
              const int32_t scale = part.tensor_stride[1] / first.tensor_stride[1];
              for (int32_t row = 0; row < part.coords.rows(); row++) {
                const int32_t *c = part.coords.row(row);
                flat.values.insert(flat.values.end(), {c[0], c[2] * scale, c[3] * scale});
              }
              all.values.insert(all.values.end(), part.features.values.begin(),
                                part.features.values.end());
            }
            const Coords cells = reference::Union({flat});
            return PlainTensor{
                cells, Reduce(Reverse(reference::Between(cells, flat)), VLX_REDUCE_SUM, all),
                Ints(2, first.tensor_stride[1]), Ints(2, first.shape[1])};
          });
  nodes_[out].dims = 2;
  return out;
}

Twin::Value Twin::ToDense(Value in) {
  const Value out = Add(vlx_layer_to_dense(builder_, Built(in)), "to_dense", in, "",
                        [=](Rendering &r) { return Densify(r.tensors[in], r.scans); });
  nodes_[out].dims = 2;
  nodes_[out].dense = true;
  return out;
}

Twin::Value Twin::ToSparse(Value in) {
  const Value out =
      Add(vlx_layer_to_sparse(builder_, Built(in)), "to_sparse", in, "", [=](Rendering &r) {
        PlainTensor sparse = r.tensors[in];
        const Matrix &x = sparse.features;
        std::vector<uint8_t> keep(x.rows());
        for (size_t i = 0; i < x.values.size(); i++) keep[i / x.channels] |= x.values[i] != 0;
        sparse.coords = reference::Prune(sparse.coords, keep);
        return With(sparse, Carry(r.tensors[in], sparse.coords));
      });
  nodes_[out].dense = false;
  return out;
}

Twin::Value Twin::PointFeatures() {
  return Add(vlx_layer_points(builder_), "points", kInput, "", [](Rendering &r) {
    return PlainTensor{r.kept_points, FeaturesOf(r.fields)};
  });
}

Twin::Value Twin::ToPoints(Value in, vlx_sampling sampling) {
  return Add(vlx_layer_to_points(builder_, Built(in), sampling), "to_points", in,
             Text("sampling", kSamplings[sampling]), [=](Rendering &r) {
               const PlainTensor &x = r.tensors[in];
               return PlainTensor{r.kept_points, Reduce(RouteToPoints(r, x, sampling),
                                                        VLX_REDUCE_SUM, x.features)};
             });
}

Twin::Value Twin::ToVoxels(Value points, Value onto, vlx_sampling sampling,
                           vlx_reduction reduction) {
  return Add(vlx_layer_to_voxels(builder_, Built(points), Built(onto), sampling, reduction),
             "to_voxels", points,
             Text("onto", Label(onto)) + Text("sampling", kSamplings[sampling]) +
                 Text("reduce", kReductions[reduction]),
             [=](Rendering &r) {
               const reference::Route route = Reverse(RouteToPoints(r, r.tensors[onto], sampling));
               return With(r.tensors[onto], Reduce(route, reduction, r.tensors[points].features));
             });
}

void Twin::Emit(const std::string &name, Value value) {
  vlx_builder_output(builder_, name.c_str(), Built(value));
  outputs_.push_back(value);
  outputs_json_ += Text(name, Label(value));
}

WeightValues Twin::Weights() const {
  WeightValues weights;
  for (const auto &[name, tensor] : checkpoint.tensors)
    weights[name] = reference::Widen(tensor.values);
  return weights;
}

Rendering Twin::Render(const Scans &scans, const WeightValues &weights, bool training) const {
  Rendering r = {weights, training, static_cast<int32_t>(scans.size())};
  r.tensors.push_back(Voxelize(r, scans, layout_ != VLX_LAYOUT_MINKOWSKI));
  for (size_t i = 1; i < nodes_.size(); i++) r.tensors.push_back(nodes_[i].formula(r));
  for (const Value value : outputs_) {
    const PlainTensor &out = r.tensors[value];
    r.outputs.push_back(
        out.tensor_stride.empty() ? PlainTensor{r.all_points, Carry(out, r.all_points)} : out);
  }
  return r;
}

}  // namespace vlxtest
