#include "tests/reference/maps.h"

#include <memory>
#include <new>

#include "bench/plain/plain_map.h"

namespace vlxtest::reference {
namespace {

using PlainMap = std::unique_ptr<plain_map, void (*)(plain_map *)>;

PlainMap Insert(const Coords &coords) {
  PlainMap map(plain_map_create(coords.dims, coords.values.data(), coords.rows(), nullptr),
               plain_map_destroy);
  if (!map) throw std::bad_alloc();
  return map;
}

bool FitsInt32(int64_t value) { return value >= INT32_MIN && value <= INT32_MAX; }

// [taps, dims], before dilation and padding.
Ints PlainOffsets(const vlx_region &region, const Ints &size) {
  const size_t dims = size.size();
  if (region.shape == VLX_REGION_CUSTOM) {
    return {region.offsets, region.offsets + region.offset_count * dims};
  }
  Ints offsets;
  if (region.shape == VLX_REGION_CROSS) {
    offsets.resize(dims);
    for (size_t axis = 0; axis < dims; axis++) {
      for (int32_t step = 1; step < size[axis]; step++) {
        offsets.resize(offsets.size() + dims);
        offsets[offsets.size() - dims + axis] = step <= size[axis] / 2 ? step : step - size[axis];
      }
    }
    return offsets;
  }
  int32_t taps = 1;
  for (const int32_t k : size) taps *= k;
  for (int32_t tap = 0; tap < taps; tap++) {
    const Ints position = TapPosition(tap, size, region.rule == VLX_RULE_MINKOWSKI);
    offsets.insert(offsets.end(), position.begin(), position.end());
  }
  return offsets;
}

Ints Padding(const vlx_region &region, const Ints &size, const Ints &dilation) {
  const auto dims = static_cast<int32_t>(size.size());
  const bool submanifold = region.rule == VLX_RULE_SUBMANIFOLD;
  if (region.padding.count > 0 && !submanifold) return PerAxis(region.padding, dims, 0);
  Ints padding(dims);
  for (int32_t axis = 0; axis < dims && region.shape == VLX_REGION_CUBE; axis++) {
    const bool centred = submanifold || (region.rule == VLX_RULE_MINKOWSKI && size[axis] % 2);
    if (centred) padding[axis] = size[axis] / 2 * dilation[axis];
  }
  return padding;
}

}  // namespace

Coords Unique(const Coords &coords) {
  const PlainMap map = Insert(coords);
  const int32_t *values = plain_map_coords(map.get());
  const size_t rows = plain_map_rows(map.get());
  return {coords.dims, Ints(values, values + rows * coords.width())};
}

Ints Find(const Coords &map, const Coords &queries) {
  const PlainMap plain = Insert(map);
  Ints rows(queries.rows());
  for (int32_t i = 0; i < queries.rows(); i++)
    rows[i] = plain_map_find(plain.get(), queries.row(i));
  return rows;
}

std::optional<Coords> Stride(const Coords &map, const Ints &step) {
  Coords cells = map;
  for (size_t i = 0; i < cells.values.size(); i++) {
    const size_t column = i % map.width();
    if (column == 0) continue;
    const int64_t size = step[column - 1];
    const int64_t corner = map.values[i] - (map.values[i] % size + size) % size;
    if (!FitsInt32(corner)) return std::nullopt;
    cells.values[i] = static_cast<int32_t>(corner);
  }
  return Sorted(Unique(cells));
}

Ints TapPosition(int32_t tap, const Ints &size, bool first_axis_fastest) {
  Ints position(size.size());
  for (size_t i = 0; i < size.size(); i++) {
    const size_t axis = first_axis_fastest ? i : size.size() - 1 - i;
    position[axis] = tap % size[axis];
    tap /= size[axis];
  }
  return position;
}

Relation Relate(const vlx_region &region, const Ints &fine_stride) {
  const auto dims = static_cast<int32_t>(fine_stride.size());
  const Ints size = PerAxis(region.size, dims, 1);
  const Ints dilation = PerAxis(region.dilation, dims, 1);
  const Ints padding = Padding(region, size, dilation);
  Relation relation = {
      PerAxis(region.rule == VLX_RULE_SPCONV ? region.stride : vlx_axes{}, dims, 1),
      PlainOffsets(region, size), region.direction == VLX_TRANSPOSED};
  for (size_t i = 0; i < relation.offsets.size(); i++) {
    const size_t axis = i % dims;
    const int32_t unit = region.rule == VLX_RULE_MINKOWSKI ? fine_stride[axis] : 1;
    relation.offsets[i] = (relation.offsets[i] * dilation[axis] - padding[axis]) * unit;
  }
  return relation;
}

Ints OutputShape(const vlx_region &region, const Ints &shape) {
  const auto dims = static_cast<int32_t>(shape.size());
  Ints result(dims);
  for (int32_t axis = 0; axis < dims; axis++) {
    const int32_t k = PerAxis(region.size, dims, 1)[axis];
    const int32_t s = PerAxis(region.stride, dims, 1)[axis];
    const int32_t d = PerAxis(region.dilation, dims, 1)[axis];
    const int32_t p = PerAxis(region.padding, dims, 0)[axis];
    const int32_t extra = PerAxis(region.output_padding, dims, 0)[axis];
    result[axis] = region.direction == VLX_TRANSPOSED
                       ? (shape[axis] - 1) * s - 2 * p + k + extra
                       : (shape[axis] + 2 * p - d * (k - 1) - 1 + s) / s;
  }
  return result;
}

std::optional<Coords> Reach(const Coords &in, const Relation &relation, const Ints &step,
                            const Ints &shape) {
  Coords reached = {in.dims, {}};
  Ints point(in.width());
  for (int32_t row = 0; row < in.rows(); row++) {
    for (int32_t tap = 0; tap < relation.taps(); tap++) {
      bool exists = true;
      bool fits = true;
      point[0] = in.row(row)[0];
      for (int32_t axis = 0; axis < in.dims; axis++) {
        const int64_t c = in.row(row)[1 + axis];
        const int64_t offset = relation.offset(tap)[axis];
        const int64_t scale = relation.scale[axis];
        const int64_t x = relation.transposed ? c * scale + offset : (c - offset) / scale;
        exists &= relation.transposed || (c - offset) % scale == 0;
        exists &= x % step[axis] == 0 && (shape.empty() || (x >= 0 && x < shape[axis]));
        fits &= FitsInt32(x);
        point[1 + axis] = static_cast<int32_t>(x);
      }
      if (exists && !fits) return std::nullopt;
      if (exists) reached.values.insert(reached.values.end(), point.begin(), point.end());
    }
  }
  return Sorted(Unique(reached));
}

Pairs KernelMap(const Coords &in, const Coords &out, const Relation &relation) {
  const Coords &fine = relation.transposed ? out : in;
  const Coords &coarse = relation.transposed ? in : out;
  const Ints order = AscendingOrder(coarse);
  plain_kernel_map plain;
  if (!plain_kernel_map_create(Insert(fine).get(), Insert(Gather(coarse, order)).get(),
                               relation.scale.data(), relation.offsets.data(), relation.taps(),
                               &plain)) {
    throw std::bad_alloc();
  }
  Pairs pairs = {Ints(plain.starts, plain.starts + relation.taps() + 1)};
  for (int32_t i = 0; i < pairs.starts.back(); i++) {
    pairs.in_rows.push_back(plain.in_rows[i]);
    pairs.out_rows.push_back(order[plain.out_rows[i]]);
  }
  plain_kernel_map_destroy(&plain);
  if (relation.transposed) pairs.in_rows.swap(pairs.out_rows);
  return pairs;
}

}  // namespace vlxtest::reference
