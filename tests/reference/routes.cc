#include "tests/reference/routes.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace vlxtest::reference {
namespace {

Coords BatchesOnly(Coords coords) {
  for (size_t i = 0; i < coords.values.size(); i++) {
    if (i % coords.width()) coords.values[i] = 0;
  }
  return coords;
}

// Appends the corner of the point's cell whose high sides are the bits of `corner`, and gives its
// multilinear weight. Nothing if it is no coordinate.
std::optional<double> AppendCorner(const float *point, const Ints &step, int32_t corner,
                                   Coords &corners) {
  Doubles row = {point[0]};
  double weight = 1;
  for (size_t axis = 0; axis < step.size(); axis++) {
    const double x = point[1 + axis];
    row.push_back((std::floor(x / step[axis]) + (corner >> axis & 1)) * step[axis]);
    weight *= 1 - std::abs(x - row.back()) / step[axis];
  }
  for (const double x : row) {
    if (!(x >= INT32_MIN && x <= INT32_MAX)) return std::nullopt;
  }
  corners.values.insert(corners.values.end(), row.begin(), row.end());
  return weight;
}

}  // namespace

Relation RelatePool(vlx_region region, const Ints &fine_stride) {
  const auto dims = static_cast<int32_t>(fine_stride.size());
  if (region.rule == VLX_RULE_MINKOWSKI && region.shape == VLX_REGION_CUBE &&
      region.padding.count == 0 && PerAxis(region.dilation, dims, 1) == Ints(dims, 1) &&
      PerAxis(region.size, dims, 1) == PerAxis(region.stride, dims, 1)) {
    region.padding = VLX_AXES(0);
  }
  return Relate(region, fine_stride);
}

Route PoolRoute(const Coords &in, const Coords &out, const Relation &relation) {
  const Pairs pairs = KernelMap(in, out, relation);
  Route route = {in.rows(), out.rows()};
  for (size_t i = 0; i < pairs.in_rows.size(); i++) {
    route.links.push_back({pairs.in_rows[i], pairs.out_rows[i]});
  }
  return route;
}

Route IndexRoute(const Ints &index, int32_t in_rows) {
  Route route = {in_rows, static_cast<int32_t>(index.size())};
  for (int32_t out = 0; out < route.out_rows; out++) {
    if (index[out] >= 0) route.links.push_back({index[out], out});
  }
  return route;
}

Route Between(const Coords &in, const Coords &out) { return IndexRoute(Find(in, out), in.rows()); }

Route GlobalRoute(const Coords &in) { return Reverse(Between(Origin(in), BatchesOnly(in))); }

Route PointsRoute(const Coords &in, const Ints &tensor_stride, const Floats &points,
                  vlx_sampling sampling) {
  const bool linear = sampling == VLX_SAMPLE_LINEAR;
  Route route = {in.rows(), static_cast<int32_t>(points.size() / in.width())};
  Coords corners = {in.dims, {}};
  std::vector<Link> candidates;
  for (int32_t point = 0; point < route.out_rows; point++) {
    for (int32_t corner = 0; corner < (linear ? 1 << in.dims : 1); corner++) {
      const auto weight = AppendCorner(&points[point * in.width()], tensor_stride, corner, corners);
      if (weight) candidates.push_back({-1, point, linear ? *weight : 1});
    }
  }
  const Ints rows = Find(in, corners);
  for (size_t i = 0; i < rows.size(); i++) {
    if (rows[i] >= 0) route.links.push_back({rows[i], candidates[i].out, candidates[i].weight});
  }
  return route;
}

Route Reverse(Route route) {
  std::swap(route.in_rows, route.out_rows);
  for (Link &link : route.links) std::swap(link.in, link.out);
  return route;
}

Matrix Reduce(const Route &route, vlx_reduction reduction, const Matrix &in) {
  Matrix out = Matrix::Zeros(route.out_rows, in.channels);
  Ints taken(route.out_rows);
  for (const Link &link : route.links) {
    const bool first = taken[link.out]++ == 0;
    for (int32_t c = 0; c < in.channels; c++) {
      const double x = in[link.in][c];
      double &y = out[link.out][c];
      if (reduction != VLX_REDUCE_MAX) {
        y += link.weight * x;
      } else if (first || x > y || std::isnan(x)) {
        y = x;
      }
    }
  }
  for (int32_t row = 0; row < out.rows() && reduction == VLX_REDUCE_MEAN; row++) {
    for (int32_t c = 0; c < in.channels; c++) out[row][c] /= std::max(taken[row], 1);
  }
  return out;
}

Coords Origin(const Coords &in) { return Sorted(Unique(BatchesOnly(in))); }

Coords Prune(const Coords &in, const std::vector<uint8_t> &keep) {
  Ints kept;
  for (const int32_t row : AscendingOrder(in)) {
    if (keep[row]) kept.push_back(row);
  }
  return Gather(in, kept);
}

Coords TopK(const Coords &in, const Doubles &scores, int32_t k) {
  Ints ranked;
  for (const int32_t row : AscendingOrder(in)) {
    if (!std::isnan(scores[row])) ranked.push_back(row);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](int32_t a, int32_t b) { return scores[a] > scores[b]; });
  std::map<int32_t, int32_t> seen;
  std::vector<uint8_t> keep(in.rows());
  for (const int32_t row : ranked) keep[row] = seen[in.row(row)[0]]++ < k;
  return Prune(in, keep);
}

Coords Union(const std::vector<Coords> &maps) {
  Coords all = {maps[0].dims, {}};
  for (const Coords &map : maps) {
    all.values.insert(all.values.end(), map.values.begin(), map.values.end());
  }
  return Sorted(Unique(all));
}

}  // namespace vlxtest::reference
