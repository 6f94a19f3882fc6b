#include "tests/support/operands.h"

namespace vlxtest {

vlx_axes Axes(const Ints &values) {
  vlx_axes axes = {};
  for (const int32_t value : values) axes.values[axes.count++] = value;
  return axes;
}

Ints PerAxis(const vlx_axes &axes, int32_t dims, int32_t fallback) {
  if (axes.count > 1) return {axes.values, axes.values + axes.count};
  Ints values(dims, axes.count ? axes.values[0] : fallback);
  return values;
}

vlx_region Region(vlx_rule rule, const Ints &size, const Ints &stride, const Ints &padding) {
  vlx_region region = {};
  region.rule = rule;
  region.size = Axes(size);
  region.stride = Axes(stride);
  region.padding = Axes(padding);
  return region;
}

vlx_region Transposed(vlx_region region) {
  region.direction = VLX_TRANSPOSED;
  return region;
}

vlx_region Expanding(vlx_region region) {
  region.expand = true;
  return region;
}

vlx_region Inverse(const vlx_region &region) { return {region.rule, VLX_INVERSE, region.size}; }

Points FloatPoints(const Floats &values, int32_t fields) {
  const auto *bytes = reinterpret_cast<const unsigned char *>(values.data());
  return {{bytes, bytes + values.size() * sizeof(float)},
          static_cast<int32_t>(values.size() / fields),
          fields * sizeof(float),
          fields};
}

}  // namespace vlxtest
