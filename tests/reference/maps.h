// Coordinate maps, regions and kernel maps, by brute force over the plain uthash map.
#ifndef VOXLACE_TESTS_REFERENCE_MAPS_H
#define VOXLACE_TESTS_REFERENCE_MAPS_H

#include <optional>

#include "tests/support/operands.h"

namespace vlxtest::reference {

// The distinct rows, by first appearance.
Coords Unique(const Coords &coords);
// The row of each query, or -1.
Ints Find(const Coords &map, const Coords &queries);

// floor(c / step) step, ascending; nothing if that leaves int32.
std::optional<Coords> Stride(const Coords &map, const Ints &step);

// fine = coarse * scale + offsets[tap]. The input is the fine map unless `transposed`.
struct Relation {
  Ints scale;
  Ints offsets;  // [taps, dims]
  bool transposed = false;

  int32_t dims() const { return static_cast<int32_t>(scale.size()); }
  int32_t taps() const { return static_cast<int32_t>(offsets.size() / scale.size()); }
  const int32_t *offset(int32_t tap) const { return &offsets[tap * scale.size()]; }
};

// Of a forward or transposed region whose finer map has this tensor stride.
Relation Relate(const vlx_region &region, const Ints &fine_stride);

// The place, from 0 on each axis, of tap number `tap` in a cube.
Ints TapPosition(int32_t tap, const Ints &size, bool first_axis_fastest);

// The spatial shape that a spconv cube makes of `shape`.
Ints OutputShape(const vlx_region &region, const Ints &shape);

// The multiples of `step` that `in` reaches, ascending, within `shape` unless that is empty;
// nothing if one leaves int32.
std::optional<Coords> Reach(const Coords &in, const Relation &relation, const Ints &step,
                            const Ints &shape);

Pairs KernelMap(const Coords &in, const Coords &out, const Relation &relation);

}  // namespace vlxtest::reference

#endif
