#include "tests/support/coords.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace vlxtest {
namespace {

template <typename T>
std::vector<T> GatherRows(const std::vector<T> &values, size_t width, const Ints &order) {
  std::vector<T> result(order.size() * width);
  for (size_t i = 0; i < order.size(); i++) {
    std::copy_n(&values.at(order[i] * width), width, &result[i * width]);
  }
  return result;
}

int32_t Zigzag(int32_t x, int32_t period) { return std::abs(x % (2 * period) - period); }

}  // namespace

Coords InBatch(int32_t batch, int32_t dims, const Ints &cells) {
  Coords coords = {dims, {}};
  for (size_t i = 0; i < cells.size(); i++) {
    if (i % dims == 0) coords.values.push_back(batch);
    coords.values.push_back(cells[i]);
  }
  return coords;
}

Ints AscendingOrder(const Coords &coords) {
  Ints order(coords.rows());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int32_t a, int32_t b) {
    return std::lexicographical_compare(coords.row(a), coords.row(a + 1), coords.row(b),
                                        coords.row(b + 1));
  });
  return order;
}

Coords Sorted(const Coords &coords) { return Gather(coords, AscendingOrder(coords)); }

Coords Gather(const Coords &coords, const Ints &order) {
  return {coords.dims, GatherRows(coords.values, coords.width(), order)};
}

Floats Gather(const Floats &matrix, int32_t channels, const Ints &order) {
  return GatherRows(matrix, channels, order);
}

Coords Surface(Random &random, int32_t rows) {
  const auto side = static_cast<int32_t>(std::sqrt(rows * 1.5)) + 1;
  Coords coords = {3, {}};
  for (int32_t cell = 0; coords.rows() < rows; cell++) {
    if (random.OneIn(3)) continue;
    const int32_t x = cell % side;
    const int32_t y = cell / side;
    coords.values.insert(coords.values.end(), {0, x, y, (Zigzag(x, 40) + Zigzag(y, 25)) / 3});
  }
  return coords;
}

Floats RingScan(Random &random, int32_t count) {
  constexpr int32_t kRings = 32;
  const int32_t per_ring = count / kRings + 1;
  Floats points;
  for (int32_t i = 0; i < count; i++) {
    const int32_t ring = i / per_ring;
    const double angle = 2 * M_PI * (i % per_ring) / per_ring;
    const double range = 3 + 0.04 * ring * ring + random.Float(0, 0.05F);
    points.push_back(static_cast<float>(range * std::cos(angle)));
    points.push_back(static_cast<float>(range * std::sin(angle)));
    points.push_back(static_cast<float>(-1.5 + 0.3 * std::sin(5 * angle)));
    points.push_back(random.Float(0, 1));
  }
  return points;
}

}  // namespace vlxtest
