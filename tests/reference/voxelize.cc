#include "tests/reference/voxelize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace vlxtest::reference {
namespace {

template <typename T>
T Load(const unsigned char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// A 16-bit float with this many bits of fraction.
double DecodeShortFloat(uint16_t bits, int fraction_bits) {
  const int top_exponent = 0x7fff >> fraction_bits;
  const int exponent = (bits & 0x7fff) >> fraction_bits;
  const int fraction = bits & ((1 << fraction_bits) - 1);
  const double sign = bits & 0x8000 ? -1 : 1;
  if (exponent == top_exponent) return fraction ? NAN : sign * INFINITY;
  return sign * std::ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                           std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
}

Floats ReadPoint(const Points &points, int32_t index, int32_t dims) {
  Floats point(points.field_count);
  for (int32_t i = 0; i < points.field_count; i++) {
    const vlx_field field =
        points.fields.empty() ? vlx_field{i * sizeof(float), VLX_F32} : points.fields[i];
    const double value = Decode(&points.bytes[index * points.stride + field.offset], field.type);
    point[i] = static_cast<float>(i < dims ? value - points.origin[i] : value);
  }
  return point;
}

// Empty for a dropped point.
Ints Cell(const vlx_voxelizer &voxelizer, const Floats &point) {
  Ints cell;
  for (int32_t axis = 0; axis < voxelizer.dims; axis++) {
    if (!std::isfinite(point[axis])) return {};
    const float size = voxelizer.voxel_size[axis];
    const float min = voxelizer.bounded ? voxelizer.min[axis] : 0;
    const float index = std::floor((point[axis] - min) / size);
    if (voxelizer.bounded &&
        (index < 0 || index >= std::round((voxelizer.max[axis] - min) / size))) {
      return {};
    }
    cell.insert(voxelizer.bounded ? cell.begin() : cell.end(), static_cast<int32_t>(index));
  }
  return cell;
}

void Keep(const vlx_voxelizer &voxelizer, const Floats &point, size_t voxel, Voxels &voxels) {
  const int32_t slot = voxels.point_counts[voxel];
  if (slot == voxelizer.max_points) return;
  voxels.point_counts[voxel]++;
  for (size_t i = 0; i < point.size(); i++) {
    if (voxelizer.max_points != VLX_NO_LIMIT) {
      voxels.points[(voxel * voxelizer.max_points + slot) * point.size() + i] = point[i];
    }
    float &feature = voxels.features[voxel * point.size() + i];
    if (slot == 0) {
      feature = point[i];
    } else if (voxelizer.reduction == VLX_REDUCE_MAX) {
      feature = std::max(feature, point[i]);
    } else if (voxelizer.reduction != VLX_REDUCE_FIRST) {
      feature += point[i];
    }
  }
}

}  // namespace

double Decode(const unsigned char *bytes, vlx_dtype type) {
  switch (type) {
    case VLX_F32:
      return Load<float>(bytes);
    case VLX_F64:
      return Load<double>(bytes);
    case VLX_F16:
      return DecodeShortFloat(Load<uint16_t>(bytes), 10);
    case VLX_BF16:
      return DecodeShortFloat(Load<uint16_t>(bytes), 7);
    case VLX_I8:
      return Load<int8_t>(bytes);
    case VLX_U8:
      return Load<uint8_t>(bytes);
    case VLX_I16:
      return Load<int16_t>(bytes);
    case VLX_U16:
      return Load<uint16_t>(bytes);
    case VLX_I32:
      return Load<int32_t>(bytes);
    case VLX_U32:
      return Load<uint32_t>(bytes);
    case VLX_I64:
      return static_cast<double>(Load<int64_t>(bytes));
    case VLX_U64:
      return static_cast<double>(Load<uint64_t>(bytes));
  }
  return NAN;
}

Voxels Voxelize(const vlx_voxelizer &voxelizer, const Points &points, const Ints &point_labels,
                int32_t ignore_label) {
  const size_t fields = points.field_count;
  Voxels voxels;
  voxels.point_to_voxel.assign(points.count, -1);
  std::map<Ints, int32_t> numbers;
  for (int32_t i = 0; i < points.count; i++) {
    const Floats point = ReadPoint(points, i, voxelizer.dims);
    const Ints cell = Cell(voxelizer, point);
    if (cell.empty()) {
      voxels.dropped++;
      continue;
    }
    if (!numbers.count(cell)) {
      if (voxels.count == voxelizer.max_voxels) continue;
      numbers[cell] = voxels.count++;
      voxels.coords.insert(voxels.coords.end(), cell.begin(), cell.end());
      voxels.features.resize(voxels.count * fields);
      voxels.points.resize(voxels.count * fields * std::max(voxelizer.max_points, 0));
      voxels.point_counts.push_back(0);
      voxels.first_point.push_back(i);
      if (!point_labels.empty()) voxels.labels.push_back(point_labels[i]);
    }
    const int32_t voxel = voxels.point_to_voxel[i] = numbers[cell];
    Keep(voxelizer, point, voxel, voxels);
    if (!point_labels.empty() && point_labels[i] != voxels.labels[voxel]) {
      voxels.labels[voxel] = ignore_label;
    }
  }
  for (size_t i = 0; i < voxels.features.size() && voxelizer.reduction == VLX_REDUCE_MEAN; i++) {
    voxels.features[i] /= static_cast<float>(voxels.point_counts[i / fields]);
  }
  return voxels;
}

Ints VoxelizeDynamic(const vlx_voxelizer &voxelizer, const Points &points) {
  Ints coords;
  for (int32_t i = 0; i < points.count; i++) {
    Ints cell = Cell(voxelizer, ReadPoint(points, i, voxelizer.dims));
    cell.resize(voxelizer.dims, -1);
    coords.insert(coords.end(), cell.begin(), cell.end());
  }
  return coords;
}

}  // namespace vlxtest::reference
