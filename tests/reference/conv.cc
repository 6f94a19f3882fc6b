#include "tests/reference/conv.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace vlxtest::reference {
namespace {

int32_t Taps(const Layer &layer) {
  return static_cast<int32_t>(layer.kernel.size() * layer.groups / layer.in_channels /
                              layer.out_channels);
}

int32_t StoredTap(const Layer &layer, int32_t tap) {
  if (layer.region.shape != VLX_REGION_CUBE) return tap;
  const Ints size = PerAxis(layer.region.size, layer.dims, 1);
  const Ints position = TapPosition(tap, size, layer.region.rule == VLX_RULE_MINKOWSKI);
  const bool first_axis_fastest = layer.layout == VLX_LAYOUT_MINKOWSKI ||
                                  (layer.layout == VLX_LAYOUT_TORCHSPARSE && Taps(layer) % 2);
  int32_t stored = 0;
  for (int32_t i = 0; i < layer.dims; i++) {
    const int32_t axis = first_axis_fastest ? layer.dims - 1 - i : i;
    stored = stored * size[axis] + position[axis];
  }
  return stored;
}

bool IsPointwise(const Layer &layer) {
  return Taps(layer) == 1 && (layer.region.rule == VLX_RULE_SUBMANIFOLD ||
                              PerAxis(layer.region.stride, layer.dims, 1) == Ints(layer.dims, 1));
}

bool InOneGroup(const Layer &layer, int32_t in, int32_t out) {
  return in / (layer.in_channels / layer.groups) == out / (layer.out_channels / layer.groups);
}

size_t StoredIndex(const Layer &layer, size_t tap, size_t in, size_t out) {
  const size_t taps = Taps(layer);
  const size_t group_in = layer.in_channels / layer.groups;
  const size_t group_out = layer.out_channels / layer.groups;
  if (layer.layout == VLX_LAYOUT_TORCH_TRANSPOSED) {
    return (in * group_out + out % group_out) * taps + tap;
  }
  if (layer.layout == VLX_LAYOUT_SPCONV2 && !(taps == 1 && IsPointwise(layer))) {
    return (out * taps + tap) * group_in + in % group_in;
  }
  if (layer.layout == VLX_LAYOUT_TORCH) return (out * group_in + in % group_in) * taps + tap;
  return (tap * group_in + in % group_in) * layer.out_channels + out;
}

// [in_channels, out_channels], zero between groups.
template <typename T>
std::vector<T> TapWeights(const Layer &layer, const std::vector<T> &kernel, int32_t tap) {
  const int32_t stored = StoredTap(layer, tap);
  std::vector<T> weights;
  for (int32_t in = 0; in < layer.in_channels; in++) {
    for (int32_t out = 0; out < layer.out_channels; out++) {
      weights.push_back(InOneGroup(layer, in, out) ? kernel[StoredIndex(layer, stored, in, out)]
                                                   : 0);
    }
  }
  return weights;
}

double ValueOr(const Floats &values, size_t index, double fallback) {
  return values.empty() ? fallback : values[index];
}

double NormScale(const Layer &layer, size_t channel) {
  if (layer.mean.empty()) return 1;
  return ValueOr(layer.norm_weight, channel, 1) / std::sqrt(layer.variance[channel] + layer.eps);
}

// The bias and the batch norm, applied to `sum`.
double Normalize(const Layer &layer, size_t channel, double sum) {
  const double biased = sum + ValueOr(layer.bias, channel, 0);
  if (layer.mean.empty()) return biased;
  return (biased - layer.mean[channel]) * NormScale(layer, channel) +
         ValueOr(layer.norm_bias, channel, 0);
}

template <typename T>
T Finish(const Layer &layer, T value, const Floats &residual, size_t index) {
  if (!residual.empty()) value += residual[index];
  return layer.activation == VLX_RELU && value < 0 ? 0 : value;
}

// Features on every lattice point of the rows' bounding box, zero where there is no row.
class DenseGrid {
 public:
  DenseGrid(const Coords &coords, const Floats &features, size_t channels)
      : channels_(channels), axes_(coords.width()) {
    size_t cells = 1;
    for (int32_t column = 0; column < coords.width(); column++) {
      Axis &axis = axes_[column];
      for (int32_t row = 0; row < coords.rows(); row++) {
        const int64_t x = coords.row(row)[column];
        axis.low = row ? std::min(axis.low, x) : x;
        axis.high = row ? std::max(axis.high, x) : x;
        axis.step = std::gcd(axis.step, x - coords.row(0)[column]);
      }
      axis.step = std::max<int64_t>(axis.step, 1);
      cells *= axis.Count();
    }
    values_.resize(cells * channels);
    for (int32_t row = 0; row < coords.rows(); row++) {
      const std::vector<int64_t> point(coords.row(row), coords.row(row + 1));
      std::copy_n(&features[row * channels], channels, At(point));
    }
  }

  // NULL off the lattice.
  double *At(const std::vector<int64_t> &point) {
    size_t cell = 0;
    for (size_t column = 0; column < axes_.size(); column++) {
      const Axis &axis = axes_[column];
      const int64_t x = point[column];
      if (x < axis.low || x > axis.high || (x - axis.low) % axis.step) return nullptr;
      cell = cell * axis.Count() + (x - axis.low) / axis.step;
    }
    return &values_[cell * channels_];
  }

 private:
  struct Axis {
    int64_t low = 0;
    int64_t high = 0;
    int64_t step = 0;
    size_t Count() const { return (high - low) / step + 1; }
  };

  size_t channels_;
  std::vector<Axis> axes_;
  std::vector<double> values_;
};

// The input point that a tap of output `out` reads; false if it falls between points.
bool InputPoint(const Relation &relation, int32_t tap, const int32_t *out,
                std::vector<int64_t> &point) {
  point[0] = out[0];
  for (int32_t axis = 0; axis < relation.dims(); axis++) {
    const int64_t x = out[1 + axis];
    const int64_t offset = relation.offset(tap)[axis];
    const int64_t scale = relation.scale[axis];
    if (relation.transposed && (x - offset) % scale) return false;
    point[1 + axis] = relation.transposed ? (x - offset) / scale : x * scale + offset;
  }
  return true;
}

}  // namespace

size_t WeightIndex(const Layer &layer, int32_t tap, int32_t in_channel, int32_t out_channel) {
  return StoredIndex(layer, StoredTap(layer, tap), in_channel, out_channel);
}

std::vector<double> DenseConv(const Layer &layer, const Relation &relation, const Coords &in_coords,
                              const Coords &out_coords, const Floats &in, const Floats &residual) {
  const size_t channels = layer.out_channels;
  DenseGrid grid(in_coords, in, layer.in_channels);
  std::vector<double> out(out_coords.rows() * channels);
  std::vector<int64_t> point(in_coords.width());
  for (int32_t tap = 0; tap < relation.taps(); tap++) {
    const Floats weights = TapWeights(layer, layer.kernel, tap);
    for (int32_t row = 0; row < out_coords.rows(); row++) {
      if (!InputPoint(relation, tap, out_coords.row(row), point)) continue;
      const double *cell = grid.At(point);
      for (int32_t i = 0; cell && i < layer.in_channels; i++) {
        for (size_t o = 0; o < channels; o++) {
          out[row * channels + o] += cell[i] * weights[i * channels + o];
        }
      }
    }
  }
  for (size_t i = 0; i < out.size(); i++) {
    out[i] = Finish(layer, Normalize(layer, i % channels, out[i]), residual, i);
  }
  return out;
}

Matrix PairConv(const Layer &layer, const Doubles &kernel, const Pairs &pairs, int32_t out_rows,
                const Matrix &in) {
  Matrix out = Matrix::Zeros(out_rows, layer.out_channels);
  for (int32_t tap = 0; tap < Taps(layer); tap++) {
    if (pairs.starts[tap] == pairs.starts[tap + 1]) continue;
    const Matrix weights = {TapWeights(layer, kernel, tap), out.channels};
    for (int32_t pair = pairs.starts[tap]; pair < pairs.starts[tap + 1]; pair++) {
      const double *x = in[pairs.in_rows[pair]];
      double *y = out[pairs.out_rows[pair]];
      for (int32_t i = 0; i < in.channels; i++) {
        for (int32_t o = 0; o < out.channels; o++) y[o] += x[i] * weights[i][o];
      }
    }
  }
  return out;
}

Floats ChainConv(const Layer &layer, const Relation &relation, const Coords &in_coords,
                 const Coords &out_coords, const Floats &in, const Floats &residual) {
  const size_t in_channels = layer.in_channels;
  const size_t channels = layer.out_channels;
  const Pairs pairs = KernelMap(in_coords, out_coords, relation);
  Floats out(out_coords.rows() * channels);
  for (const int32_t tap : AscendingOrder({relation.dims() - 1, relation.offsets})) {
    const Floats weights = TapWeights(layer, layer.kernel, tap);
    for (int32_t pair = pairs.starts[tap]; pair < pairs.starts[tap + 1]; pair++) {
      const float *x = &in[pairs.in_rows[pair] * in_channels];
      float *sum = &out[pairs.out_rows[pair] * channels];
      for (size_t i = 0; i < in_channels; i++) {
        for (size_t o = 0; o < channels; o++)
          sum[o] = fmaf(x[i], weights[i * channels + o], sum[o]);
      }
    }
  }
  for (size_t i = 0; i < out.size(); i++) {
    const auto scale = static_cast<float>(NormScale(layer, i % channels));
    const auto shift = static_cast<float>(Normalize(layer, i % channels, 0));
    out[i] = Finish(layer, fmaf(out[i], scale, shift), residual, i);
  }
  return out;
}

}  // namespace vlxtest::reference
