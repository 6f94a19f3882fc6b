#include "tests/support/voxels.h"

#include <algorithm>

namespace vlxtest {
namespace {

enum Array { kCoords, kFeatures, kPoints, kPointCounts, kFirstPoint, kPointToVoxel, kLabels };

template <typename T>
class Buffer {
 public:
  Buffer(bool wanted, size_t rows, size_t width)
      : wanted_(wanted), width_(wanted ? width : 0), array_(rows * width_) {}

  T *data() const { return wanted_ ? array_.data() : nullptr; }

  std::vector<T> Read(size_t rows) const {
    std::vector<T> values = array_.Read();
    const size_t written = std::min(rows * width_, values.size());
    EXPECT_TRUE(std::all_of(values.begin() + written, values.end(),
                            [](T value) { return value == kUnwritten; }))
        << "more than " << rows << " rows were written";
    values.resize(written);
    return values;
  }

 private:
  bool wanted_;
  size_t width_;
  DeviceArray<T> array_;
};

}  // namespace

vlx_voxelizer Grid(const Floats &size, const Floats &range, int32_t max_points,
                   int32_t max_voxels) {
  vlx_voxelizer grid =
      vlx_voxelizer_grid(static_cast<int32_t>(size.size()), size.data(), range.data());
  grid.max_points = max_points;
  grid.max_voxels = max_voxels;
  return grid;
}

DevicePoints::DevicePoints(const Points &points)
    : bytes_(points.bytes),
      fields_(points.fields),
      view_{bytes_.data(), points.count, points.stride, points.field_count,
            fields_.empty() ? nullptr : fields_.data()} {
  std::copy(points.origin.begin(), points.origin.end(), view_.origin);
}

Voxels Voxelize(vlx_context *context, const vlx_voxelizer &voxelizer, const Points &points,
                const VoxelRequest &request) {
  const auto wants = [&](Array array) { return !(request.omitted >> array & 1); };
  const int32_t enough =
      voxelizer.max_voxels < 0 ? points.count : std::min(points.count, voxelizer.max_voxels);
  const int32_t rows = request.capacity < 0 ? enough : request.capacity;
  const size_t fields = points.field_count;
  const int32_t slots = std::max(voxelizer.max_points, 0);
  const Buffer<int32_t> coords(wants(kCoords), rows, voxelizer.dims);
  const Buffer<float> features(wants(kFeatures), rows, fields);
  const Buffer<float> kept(wants(kPoints) && slots > 0, rows, slots * fields);
  const Buffer<int32_t> point_counts(wants(kPointCounts), rows, 1);
  const Buffer<int32_t> first_point(wants(kFirstPoint), rows, 1);
  const Buffer<int32_t> point_to_voxel(wants(kPointToVoxel), points.count, 1);
  const Buffer<int32_t> labels(wants(kLabels) && !request.point_labels.empty(), rows, 1);
  const DeviceArray<int32_t> point_labels(request.point_labels);
  const DeviceArray<unsigned char> scratch(request.workspace_bytes);
  const vlx_workspace workspace = {scratch.data(), scratch.size()};

  vlx_voxels voxels = {rows,
                       coords.data(),
                       features.data(),
                       kept.data(),
                       point_counts.data(),
                       first_point.data(),
                       point_to_voxel.data(),
                       point_labels.size() ? point_labels.data() : nullptr,
                       request.ignore_label,
                       labels.data()};
  const vlx_status status = vlx_voxelize(context, &voxelizer, &DevicePoints(points).view(),
                                         scratch.size() ? &workspace : nullptr, &voxels);
  const int32_t count = status == VLX_OK ? voxels.count : 0;
  Voxels result = {count,
                   voxels.dropped,
                   coords.Read(count),
                   features.Read(count),
                   kept.Read(count),
                   point_counts.Read(count),
                   first_point.Read(count),
                   point_to_voxel.Read(status == VLX_OK ? points.count : 0),
                   labels.Read(count)};
  Check(status);
  return result;
}

Ints VoxelizeDynamic(const vlx_context *context, const vlx_voxelizer &voxelizer,
                     const Points &points, int32_t *dropped) {
  const DeviceArray<int32_t> coords(static_cast<size_t>(points.count) * voxelizer.dims);
  Check(vlx_voxelize_dynamic(context, &voxelizer, &DevicePoints(points).view(), coords.data(),
                             dropped));
  return coords.Read();
}

testing::AssertionResult Same(const Voxels &actual, const Voxels &expected, unsigned omitted) {
  auto result = Same(Ints{actual.count, actual.dropped}, Ints{expected.count, expected.dropped})
                << " in (count, dropped)";
  const auto compare = [&](Array array, const char *name, auto member) {
    if (result && !(omitted >> array & 1)) {
      result = Same(actual.*member, expected.*member) << " in " << name;
    }
  };
  compare(kCoords, "coords", &Voxels::coords);
  compare(kFeatures, "features", &Voxels::features);
  compare(kPoints, "points", &Voxels::points);
  compare(kPointCounts, "point_counts", &Voxels::point_counts);
  compare(kFirstPoint, "first_point", &Voxels::first_point);
  compare(kPointToVoxel, "point_to_voxel", &Voxels::point_to_voxel);
  compare(kLabels, "labels", &Voxels::labels);
  return result;
}

}  // namespace vlxtest
