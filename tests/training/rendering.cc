#include "tests/training/rendering.h"

#include <cmath>

namespace vlxtest {

Doubles InRowsOf(const Output &actual, const PlainTensor &expected) {
  if (expected.tensor_stride.empty()) {
    EXPECT_SAME(actual.coords.values, expected.coords.values) << actual.name;
  } else {
    EXPECT_SAME(Sorted(actual.coords).values, Sorted(expected.coords).values) << actual.name;
  }
  return plain::Carry(expected, actual.coords).values;
}

namespace plain {

using reference::Matrix;

PlainTensor Voxelize(Rendering &r, const Scans &scans, bool bounded) {
  Coords cells = {3, {}};
  r.fields.channels = 4;
  for (int32_t scan = 0; scan < static_cast<int32_t>(scans.size()); scan++) {
    for (int32_t point = 0; point < static_cast<int32_t>(scans[scan].size() / 4); point++) {
      const float *p = &scans[scan][4 * point];
      Floats position = {static_cast<float>(scan)};
      bool kept = true;
      for (int axis = 0; axis < 3; axis++) {
        const float x = bounded ? (p[2 - axis] + kReach) / kCell : p[axis] / kCell;
        kept &= bounded ? x >= 0 && x < kSide : std::isfinite(x);
        position.push_back(x);
      }
      r.all_points.values.insert(r.all_points.values.end(), {scan, point});
      if (!kept) continue;
      r.kept_points.values.insert(r.kept_points.values.end(), {scan, point});
      r.positions.insert(r.positions.end(), position.begin(), position.end());
      r.fields.values.insert(r.fields.values.end(), p, p + 4);
      for (const float x : position) cells.values.push_back(static_cast<int32_t>(std::floor(x)));
    }
  }
  const Coords voxels = reference::Unique(cells);
  const Matrix means =
      Reduce(Reverse(reference::Between(voxels, cells)), VLX_REDUCE_MEAN, r.fields);
  return {voxels, FeaturesOf(means), Ints(3, 1), Ints(bounded ? 3 : 0, kSide)};
}

PlainTensor With(PlainTensor tensor, Matrix features) {
  tensor.features = std::move(features);
  return tensor;
}

Matrix Carry(const PlainTensor &from, const Coords &onto) {
  return Reduce(reference::Between(from.coords, onto), VLX_REDUCE_SUM, from.features);
}

Matrix Spread(const PlainTensor &global, const Coords &onto) {
  Coords origins = onto;
  for (size_t i = 0; i < origins.values.size(); i++) origins.values[i] *= i % onto.width() == 0;
  return Carry(global, origins);
}

Matrix FeaturesOf(Matrix fields) {
  for (int32_t row = 0; row < fields.rows(); row++) {
    double *p = fields[row];
    const double features[] = {p[3], 1, std::hypot(p[0], p[1]), p[2]};
    std::copy_n(features, 4, p);
  }
  return fields;
}

PlainTensor Densify(const PlainTensor &in, int32_t scans) {
  const int32_t side = in.shape[0];
  const int32_t depth = in.coords.dims == 3 ? side : 1;
  PlainTensor out = {{2, {}},
                     Matrix::Zeros(scans * side * side, in.features.channels * depth),
                     Ints(2, in.tensor_stride[0]),
                     Ints(2, side)};
  for (int32_t cell = 0; cell < out.features.rows(); cell++) {
    out.coords.values.insert(out.coords.values.end(),
                             {cell / side / side, cell / side % side, cell % side});
  }
  for (int32_t row = 0; row < in.coords.rows(); row++) {
    const int32_t *at = in.coords.row(row);
    const int32_t *yx = at + in.coords.dims - 1;
    double *cell = out.features[(at[0] * side + yx[0]) * side + yx[1]];
    for (int32_t c = 0; c < in.features.channels; c++) {
      cell[c * depth + (depth > 1 ? at[1] : 0)] = in.features[row][c];
    }
  }
  return out;
}

Reached Reach(const Rendering &r, int32_t from, int32_t onto, vlx_region region, bool pool) {
  if (region.direction == VLX_INVERSE) {
    region = Transposed(Region(region.rule, {region.size.values[0]}, {2}, {1}));
  }
  const PlainTensor &in = r.tensors[from];
  const int32_t dims = in.coords.dims;
  const int32_t stride = PerAxis(region.stride, dims, 1)[0];
  const bool forward = region.direction == VLX_FORWARD;
  PlainTensor out = in;
  for (int32_t &step : out.tensor_stride) step = forward ? step * stride : step / stride;
  const Ints &fine = forward ? in.tensor_stride : out.tensor_stride;
  const reference::Relation relation =
      pool ? reference::RelatePool(region, fine) : reference::Relate(region, fine);
  if (onto >= 0) return {r.tensors[onto], relation};
  if (region.rule == VLX_RULE_SPCONV) {
    out.shape = reference::OutputShape(region, in.shape);
    out.coords = reference::Reach(in.coords, relation, Ints(dims, 1), out.shape).value();
  } else if (region.expand) {
    out.coords = reference::Reach(in.coords, relation, out.tensor_stride, {}).value();
  } else if (stride > 1) {
    out.coords = reference::Stride(in.coords, out.tensor_stride).value();
  }
  return {out, relation};
}

reference::Route RouteToPoints(const Rendering &r, const PlainTensor &in, vlx_sampling sampling) {
  Coords in_cells = in.coords;  // spconv's rule counts a level's own cells.
  for (size_t i = 0; i < in_cells.values.size() && !in.shape.empty(); i++) {
    if (i % 4) in_cells.values[i] *= in.tensor_stride[i % 4 - 1];
  }
  return reference::PointsRoute(in_cells, in.tensor_stride, r.positions, sampling);
}

Doubles WeightOrNone(const Rendering &r, const std::string &name) {
  return r.weights.count(name) ? r.weights.at(name) : Doubles();
}

Matrix Standardize(Rendering &r, const PlainTensor &in, vlx_norm_kind kind,
                   const std::string &module) {
  if (kind == VLX_NORM_INSTANCE) return InstanceNorm(in.features, in.coords, kEps);
  if (kind == VLX_NORM_LAYER) return LayerNorm(in.features, kEps);
  if (kind == VLX_NORM_L2) return L2Norm(in.features, kEps);
  if (!r.training) {
    return BatchNorm(in.features,
                     {r.weights.at(module + "running_mean"), r.weights.at(module + "running_var")},
                     kEps);
  }
  r.batches.push_back({module, MomentsOf(in.features), in.features.rows()});
  return BatchNorm(in.features, r.batches.back().moments, kEps);
}

}  // namespace plain
}  // namespace vlxtest
