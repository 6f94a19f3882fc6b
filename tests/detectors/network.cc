#include "tests/detectors/network.h"

#include <algorithm>

namespace vlxtest {
namespace {

Tensor CopyTensor(const vlx_output &output) {
  Tensor tensor = {{}, output.channels};
  for (int64_t row = 0; row < output.rows; row++) {
    const int32_t *cell = output.coords + row * (1 + output.dims);
    const float *values = output.features + row * output.channels;
    const auto placed = tensor.rows.emplace(Ints(cell, cell + 1 + output.dims),
                                            Floats(values, values + output.channels));
    if (!placed.second || std::next(placed.first) != tensor.rows.end()) {
      throw std::runtime_error(std::string("the rows of ") + output.name + " do not ascend");
    }
  }
  return tensor;
}

Boxes CopyBoxes(const vlx_detections &found) {
  Boxes boxes;
  for (int64_t i = 0; i < found.count; i++) {
    Floats values(found.boxes + 7 * i, found.boxes + 7 * (i + 1));
    for (int32_t axis = 0; axis < 2 && found.velocities; axis++) {
      values.push_back(found.velocities[2 * i + axis]);
    }
    boxes.push_back({found.batch[i], found.scores[i], found.labels[i], values});
  }
  return boxes;
}

Outputs Copy(const vlx_result &result) {
  Outputs copy = {{}, CopyBoxes(result.detections), result.dropped_points};
  for (int32_t i = 0; i < result.output_count; i++) {
    copy.tensors[result.outputs[i].name] = CopyTensor(result.outputs[i]);
  }
  for (int32_t i = 0; i < result.layer_count; i++) copy.pairs += result.layers[i].pairs;
  return copy;
}

vlx_axes ToAxes(const Ints &values) {
  vlx_axes axes = {static_cast<int32_t>(values.size())};
  std::copy(values.begin(), values.end(), axes.values);
  return axes;
}

}  // namespace

testing::AssertionResult SameTensor(const Tensor &actual, const Tensor &expected) {
  testing::AssertionResult same = Same(actual.Coords(), expected.Coords());
  return same ? Same(actual.Features(), expected.Features()) : same << " in the coordinates";
}

Network::Network(const vlx_builder *builder, const vlx_weights &weights,
                 const vlx_runner_options &options) {
  Create(builder, weights, options);
}

Network::Network(const vlx_builder *builder, const Weights &weights,
                 const vlx_runner_options &options) {
  const std::vector<vlx_tensor> list = weights.List();
  Create(builder, {nullptr, list.data(), static_cast<int32_t>(list.size()), list.empty()}, options);
}

void Network::Create(const vlx_builder *builder, const vlx_weights &weights,
                     const vlx_runner_options &options) {
  Check(vlx_model_create(builder, &weights, model_.out()));
  Check(vlx_runner_create(model_, &options, runner_.out()));
}

Outputs Network::Run(const std::vector<Floats> &scans) const {
  const int32_t fields = vlx_model_describe(model_)->field_count;
  std::vector<vlx_points> views;
  for (const Floats &scan : scans) {
    const auto count = static_cast<int64_t>(scan.size() / fields);
    views.push_back(vlx_points_f32(scan.data(), count, fields));
  }
  const auto count = static_cast<int32_t>(views.size());
  vlx_result result;
  Check(count == 1 ? vlx_runner_run(runner_, views[0], &result)
                   : vlx_runner_run_batch(runner_, views.data(), count, &result));
  return Copy(result);
}

Outputs Network::RunVoxels(const Tensor &voxels) const {
  const Ints coords = voxels.Coords();
  Floats features = voxels.Features();
  const vlx_matrix matrix = {features.data(), static_cast<int32_t>(voxels.rows.size()),
                             voxels.channels};
  vlx_result result;
  Check(vlx_runner_run_voxels(runner_, coords.data(), &matrix, &result));
  return Copy(result);
}

Builder MakeBuilder(const vlx_context *context) {
  Builder builder;
  Check(vlx_builder_create(context, VLX_LAYOUT_SPCONV2, builder.out()));
  return builder;
}

vlx_voxelizer GridOf(const Tensor &voxels) {
  const auto dims = static_cast<int32_t>(voxels.shape.size());
  const float sizes[] = {0.5F, 0.75F, 2};
  const float corner[] = {-3, 1, -2};
  float range[6] = {};
  for (int32_t axis = 0; axis < dims; axis++) {
    const auto cells = static_cast<float>(voxels.shape[dims - 1 - axis]);
    range[axis] = corner[axis];
    range[dims + axis] = corner[axis] + sizes[axis] * cells;
  }
  return vlx_voxelizer_grid(dims, sizes, range);
}

vlx_value AddInput(vlx_builder *builder, const Tensor &voxels) {
  vlx_input input = {{"x", "y", "z"}, GridOf(voxels)};
  std::fill_n(input.features, voxels.channels, "x");  // Only their number matters.
  return vlx_layer_input(builder, &input);
}

vlx_value AddConv(vlx_builder *builder, vlx_value in, const ConvLayer &layer) {
  const bool transposed = layer.kind == ConvLayer::kTransposed;
  const vlx_region region = {
      layer.kind == ConvLayer::kSubmanifold ? VLX_RULE_SUBMANIFOLD : VLX_RULE_SPCONV,
      transposed ? VLX_TRANSPOSED : VLX_FORWARD,
      ToAxes(layer.size),
      ToAxes(layer.stride),
      ToAxes(layer.dilation),
      ToAxes(layer.padding),
      ToAxes(transposed ? layer.output_padding : Ints())};
  const vlx_conv_layer conv = {layer.name.c_str(), layer.channels, region, layer.bias};
  const vlx_value out = vlx_layer_conv(builder, in, &conv);
  if (layer.norm.name.empty()) return out;
  return vlx_layer_batch_norm(builder, out, layer.norm.name.c_str(), layer.norm.eps);
}

Tensor RandomVoxels(Random &random, const Ints &shape, int32_t channels, int32_t scans,
                    int32_t rarity) {
  Tensor voxels = {shape, channels};
  const std::vector<Ints> cells = AllCells(shape);
  for (int32_t scan = 0; scan < scans; scan++) {
    if (scan < scans - 1 && random.OneIn(3)) continue;
    const size_t certain = random.Bits() % cells.size();
    for (size_t i = 0; i < cells.size(); i++) {
      if (!random.OneIn(rarity) && i != certain) continue;
      Ints cell = cells[i];
      cell.insert(cell.begin(), scan);
      voxels.rows[cell] = random.Floats(channels);
    }
  }
  return voxels;
}

std::string Description(const std::string &name) { return ReadFile("models/" + name + ".json"); }

std::string Edit(std::string text, const std::string &from, const std::string &to) {
  const size_t at = text.find(from);
  if (at == std::string::npos) throw std::runtime_error("the description has no " + from);
  return text.replace(at, from.size(), to);
}

Builder LoadDescription(const vlx_context *context, const std::string &text) {
  const std::string path = TempPath("detector.json");
  WriteFile(path, text);
  Builder builder;
  Check(vlx_builder_load(context, path.c_str(), 0, builder.out()));
  return builder;
}

}  // namespace vlxtest
