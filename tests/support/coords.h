// Coordinate rows on the host, and seeded sets of them.
#ifndef VOXLACE_TESTS_SUPPORT_COORDS_H
#define VOXLACE_TESTS_SUPPORT_COORDS_H

#include <cstdint>
#include <vector>

#include "tests/support/random.h"

namespace vlxtest {

using Ints = std::vector<int32_t>;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;

// Rows of (batch, x1 ... xD).
struct Coords {
  int32_t dims = 0;
  Ints values;

  int32_t width() const { return 1 + dims; }
  int32_t rows() const { return static_cast<int32_t>(values.size() / width()); }
  const int32_t *row(int32_t index) const {
    return values.data() + static_cast<size_t>(index) * width();
  }
};

// Puts a batch index before each row of `cells` [rows, dims].
Coords InBatch(int32_t batch, int32_t dims, const Ints &cells);

// The row numbers in ascending order of their coordinates.
Ints AscendingOrder(const Coords &coords);
Coords Sorted(const Coords &coords);

// Row i of the result is row order[i] of the input.
Coords Gather(const Coords &coords, const Ints &order);
Floats Gather(const Floats &matrix, int32_t channels, const Ints &order);

// Distinct 3D rows on rolling ground with holes, in scan order, none negative.
Coords Surface(Random &random, int32_t rows);
// `count` points of (x, y, z, intensity) on rings around a sensor, within 50 m.
Floats RingScan(Random &random, int32_t count);

}  // namespace vlxtest

#endif
