#include "tests/detectors/plain_layers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace vlxtest {
namespace {

int32_t At(const Ints &values, size_t axis) { return values[values.size() == 1 ? 0 : axis]; }

int32_t Product(const Ints &values) {
  return std::accumulate(values.begin(), values.end(), 1, std::multiplies<>());
}

Ints Join(Ints front, const Ints &back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Tensor Zeros(const Ints &shape, int32_t channels, int32_t dense_scans) {
  Tensor zeros = {shape, channels, dense_scans};
  for (const Ints &cell : AllCells(Join({dense_scans}, shape))) zeros.rows[cell].resize(channels);
  return zeros;
}

// Draws the kernel in its checkpoint's layout, and returns it as [taps, Cin, Cout].
Floats DrawKernel(const Tensor &in, const ConvLayer &layer, const Ints &size, Weights &weights) {
  const int32_t taps = Product(size);
  const int32_t ins = in.channels;
  const int32_t outs = layer.channels;
  Ints shape = Join(Join({outs}, size), {ins});
  Ints steps = {ins, 1, taps * ins};  // For a tap, an input channel and an output channel.
  if (layer.kind == ConvLayer::kTransposed) {
    shape = Join({ins, outs}, size);
    steps = {1, outs * taps, taps};
  } else if (in.dense_scans) {
    shape = Join({outs, ins}, size);
    steps = {1, taps, ins * taps};
  } else if (taps == 1 && Product(layer.stride) == 1) {
    steps = {0, outs, 1};  // spconv's quirk.
  }
  // Values then neither die out nor blow up over a whole network.
  const float bound = std::sqrt(4.0F / static_cast<float>(ins * taps));
  const Floats &stored = weights.Draw(layer.name + ".weight", shape, -bound, bound);
  Floats kernel;
  for (int32_t tap = 0; tap < taps; tap++) {
    for (int32_t i = 0; i < ins; i++) {
      for (int32_t o = 0; o < outs; o++) {
        kernel.push_back(stored[tap * steps[0] + i * steps[1] + o * steps[2]]);
      }
    }
  }
  return kernel;
}

// The output cell to which `tap` carries the input cell `cell`.
std::optional<Ints> Target(Ints cell, const Ints &tap, const ConvLayer &layer, const Ints &shape) {
  for (size_t axis = 0; axis < tap.size(); axis++) {
    int32_t &x = cell[1 + axis];
    const int32_t offset = tap[axis] * At(layer.dilation, axis) - At(layer.padding, axis);
    const int32_t stride = At(layer.stride, axis);
    if (layer.kind != ConvLayer::kTransposed && (x - offset) % stride != 0) return {};
    x = layer.kind == ConvLayer::kTransposed ? x * stride + offset : (x - offset) / stride;
    if (x < 0 || x >= shape[axis]) return {};
  }
  return cell;
}

void Accumulate(const Floats &in, const float *kernel, Floats &sums) {
  for (const float value : in) {
    for (float &sum : sums) sum = std::fmaf(value, *kernel++, sum);
  }
}

// A bias and a batch norm become one scale and one shift, in double.
Tensor Affine(Tensor x, const Floats &bias, const NormLayer &norm, Weights &weights) {
  std::vector<double> scale(x.channels, 1);
  std::vector<double> shift(bias.begin(), bias.end());
  if (!norm.name.empty()) {
    const Floats &mean = weights.Draw(norm.name + ".running_mean", {x.channels}, -0.2F, 0.2F);
    const Floats &variance = weights.Draw(norm.name + ".running_var", {x.channels}, 0.5F, 1.5F);
    const Floats &gamma = weights.Draw(norm.name + ".weight", {x.channels}, 0.5F, 1.5F);
    const Floats &beta = weights.Draw(norm.name + ".bias", {x.channels}, -0.2F, 0.2F);
    for (int32_t c = 0; c < x.channels; c++) {
      scale[c] = gamma[c] / std::sqrt(variance[c] + norm.eps);
      shift[c] = (shift[c] - mean[c]) * scale[c] + beta[c];
    }
  }
  for (auto &[cell, row] : x.rows) {
    for (int32_t c = 0; c < x.channels; c++) {
      row[c] = std::fmaf(row[c], static_cast<float>(scale[c]), static_cast<float>(shift[c]));
    }
  }
  return x;
}

void AddTo(Floats &sums, const Floats &row) {
  sums.resize(row.size());
  for (size_t c = 0; c < row.size(); c++) sums[c] += row[c];
}

}  // namespace

Ints Tensor::Coords() const {
  Ints coords;
  for (const auto &[cell, row] : rows) coords.insert(coords.end(), cell.begin(), cell.end());
  return coords;
}

Floats Tensor::Features() const {
  Floats features;
  for (const auto &[cell, row] : rows) features.insert(features.end(), row.begin(), row.end());
  return features;
}

const Floats &Weights::Put(const std::string &name, const Ints &shape, Floats values) {
  return (tensors_[name] = {shape, std::move(values)}).second;
}

const Floats &Weights::Draw(const std::string &name, const Ints &shape, float low, float high) {
  return Put(name, shape, random_.Floats(Product(shape), low, high));
}

std::vector<vlx_tensor> Weights::List() const {
  std::vector<vlx_tensor> list;
  for (const auto &[name, tensor] : tensors_) {
    const auto &[shape, values] = tensor;
    list.push_back({name.c_str(), VLX_F32, static_cast<int32_t>(shape.size()), {}, values.data()});
    std::copy(shape.begin(), shape.end(), list.back().shape);
  }
  return list;
}

std::vector<Ints> AllCells(const Ints &shape) {
  std::vector<Ints> cells(Product(shape), shape);
  for (size_t i = 0; i < cells.size(); i++) {
    for (size_t axis = shape.size(), rest = i; axis-- > 0; rest /= shape[axis]) {
      cells[i][axis] = static_cast<int32_t>(rest % shape[axis]);
    }
  }
  return cells;
}

Tensor PlainVoxelize(const Floats &points, int32_t fields, const vlx_voxelizer &grid,
                     const Ints &shape) {
  Tensor out = {shape, fields};
  std::map<Ints, int32_t> counts;
  for (auto point = points.begin(); point != points.end(); point += fields) {
    Ints cell(4);
    bool inside = true;
    for (int32_t axis = 0; axis < 3; axis++) {
      const float x = std::floor((point[axis] - grid.min[axis]) / grid.voxel_size[axis]);
      inside &= x >= 0 && x < std::round((grid.max[axis] - grid.min[axis]) / grid.voxel_size[axis]);
      cell[3 - axis] = static_cast<int32_t>(x);
    }
    if (!inside || counts[cell] == grid.max_points) continue;
    counts[cell]++;
    AddTo(out.rows[cell], Floats(point, point + fields));
  }
  for (auto &[cell, row] : out.rows) {
    for (float &value : row) value /= static_cast<float>(counts[cell]);
  }
  return out;
}

Ints PlainConvShape(const Ints &shape, const ConvLayer &layer) {
  Ints out;
  for (size_t axis = 0; axis < shape.size(); axis++) {
    const int32_t span = At(layer.dilation, axis) * (At(layer.size, axis) - 1) + 1;
    const int32_t pads = 2 * At(layer.padding, axis);
    const int32_t stride = At(layer.stride, axis);
    const int32_t room = shape[axis] + pads - span;
    if (layer.kind == ConvLayer::kTransposed) {
      out.push_back((shape[axis] - 1) * stride - pads + span + At(layer.output_padding, axis));
    } else {
      out.push_back(room < 0 ? 0 : room / stride + 1);
    }
  }
  return out;
}

Tensor PlainConv(const Tensor &in, const ConvLayer &layer, Weights &weights) {
  Tensor out = Zeros(PlainConvShape(in.shape, layer), layer.channels, in.dense_scans);
  Ints size;
  for (size_t axis = 0; axis < in.shape.size(); axis++) size.push_back(At(layer.size, axis));
  const Floats kernel = DrawKernel(in, layer, size, weights);
  const float *tap_kernel = kernel.data();
  for (const Ints &tap : AllCells(size)) {
    for (const auto &[cell, row] : in.rows) {
      const std::optional<Ints> target = Target(cell, tap, layer, out.shape);
      if (!target || (layer.kind == ConvLayer::kSubmanifold && !in.rows.count(*target))) continue;
      Accumulate(row, tap_kernel, out.rows.try_emplace(*target, layer.channels).first->second);
    }
    tap_kernel += in.channels * layer.channels;
  }
  Floats bias(layer.channels);
  if (layer.bias) bias = weights.Draw(layer.name + ".bias", {layer.channels}, -0.2F, 0.2F);
  return Affine(std::move(out), bias, layer.norm, weights);
}

Tensor PlainNorm(Tensor in, const NormLayer &norm, Weights &weights) {
  const Floats no_bias(in.channels);
  return Affine(std::move(in), no_bias, norm, weights);
}

Tensor PlainRelu(Tensor in) {
  for (auto &[cell, row] : in.rows) {
    for (float &value : row) value = value > 0 ? value : 0;
  }
  return in;
}

Tensor PlainAdd(Tensor a, const Tensor &b) {
  for (auto &[cell, row] : a.rows) AddTo(row, b.rows.at(cell));
  return a;
}

Tensor PlainConcat(Tensor a, const Tensor &b) {
  a.channels += b.channels;
  for (auto &[cell, row] : a.rows) {
    const Floats &more = b.rows.at(cell);
    row.insert(row.end(), more.begin(), more.end());
  }
  return a;
}

Tensor PlainCollapse(const std::vector<Tensor> &levels, int32_t axis) {
  Tensor out = {levels[0].shape, levels[0].channels};
  out.shape.erase(out.shape.begin() + axis);
  for (size_t level = 0; level < levels.size(); level++) {
    for (const auto &[cell, row] : levels[level].rows) {
      Ints kept = cell;
      kept.erase(kept.begin() + 1 + axis);
      for (size_t i = 1; i < kept.size(); i++) kept[i] <<= level;
      AddTo(out.rows[kept], row);
    }
  }
  return out;
}

Tensor PlainToDense(const Tensor &in, int32_t scans) {
  const bool flat = in.shape.size() == 2;
  const int32_t depth = flat ? 1 : in.shape[0];
  Tensor out = Zeros(Ints(in.shape.end() - 2, in.shape.end()), in.channels * depth, scans);
  for (const auto &[cell, row] : in.rows) {
    Floats &column = out.rows.at({cell[0], cell[cell.size() - 2], cell.back()});
    for (int32_t c = 0; c < in.channels; c++) column[c * depth + (flat ? 0 : cell[1])] = row[c];
  }
  return out;
}

Tensor PlainToSparse(const Tensor &in) {
  Tensor out = {in.shape, in.channels};
  for (const auto &[cell, row] : in.rows) {
    if (row != Floats(in.channels)) out.rows[cell] = row;
  }
  return out;
}

}  // namespace vlxtest
