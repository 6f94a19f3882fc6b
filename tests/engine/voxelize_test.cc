// Voxelization against the plain reference.
#include "tests/reference/voxelize.h"

#include <cmath>
#include <cstring>

#include "tests/support/voxels.h"

namespace vlxtest {
namespace {

template <typename T>
void Store(unsigned char *bytes, T value) {
  std::memcpy(bytes, &value, sizeof value);
}

// Stores about `value`; or, in a 16-bit float, a random number below 32.
void Encode(Random &random, double value, vlx_dtype type, unsigned char *bytes) {
  const int32_t sign = random.OneIn(4) ? 0x8000 : 0;
  if (type == VLX_F32) {
    Store(bytes, static_cast<float>(value));
  } else if (type == VLX_F64) {
    Store(bytes, value);
  } else if (type == VLX_F16) {
    Store(bytes, static_cast<uint16_t>(sign | random.Int(1, 0x4fff)));
  } else if (type == VLX_BF16) {
    Store(bytes, static_cast<uint16_t>(sign | random.Int(0x3c00, 0x41ff)));
  } else {
    // Negative values wrap, and so reach the top half of the narrow unsigned types.
    const double bounded = std::isfinite(value) ? value : 0;
    const auto whole =
        static_cast<int64_t>(type == VLX_U64 || type == VLX_U32 ? std::abs(bounded) : bounded);
    std::memcpy(bytes, &whole, vlx_dtype_size(type));
  }
}

// Typed fields in any order and at any alignment, with padding, as in a ROS message.
void DrawLayout(Random &random, int32_t dims, Points &points) {
  const vlx_dtype position_type = random.Pick({VLX_F32, VLX_F64});
  const bool mixed = random.OneIn(3);
  points.fields.resize(points.field_count);
  points.stride = 0;
  for (const int32_t i : random.Permutation(points.field_count)) {
    const auto any_type = static_cast<vlx_dtype>(random.Int(0, VLX_U64));
    points.stride += random.Pick({0, 0, 1, 4});
    points.fields[i] = {points.stride, i < dims && !mixed ? position_type : any_type};
    points.stride += vlx_dtype_size(points.fields[i].type);
  }
  points.stride += random.Pick({0, 3, 12});
}

struct Problem {
  vlx_voxelizer voxelizer;
  Points points;
  VoxelRequest request;

  Voxels Expected() const {
    return reference::Voxelize(voxelizer, points, request.point_labels, request.ignore_label);
  }
};

vlx_voxelizer RandomVoxelizer(Random &random, int32_t dims, int32_t count) {
  Floats size(dims);
  Floats range(2 * size.size());
  const bool vast = random.OneIn(6);  // More cells than 64 bits can number, from three axes up.
  for (int32_t axis = 0; axis < dims; axis++) {
    size[axis] = random.Pick({0.05F, 0.075F, 0.16F, 0.3F, 1.0F, 4.0F});
    range[axis] = vast ? -1e5F : random.Pick({0.0F, -3.0F, -39.68F});
    range[dims + axis] = vast ? 3e5F : random.Pick({4.0F, 10.1F, 70.4F});
  }
  vlx_voxelizer voxelizer =
      random.OneIn(3) ? vlx_voxelizer_unbounded(dims, size[0]) : Grid(size, range);
  if (random.OneIn(2)) voxelizer.max_points = random.Int(1, 6);
  if (random.OneIn(3)) voxelizer.max_voxels = random.Int(1, count / 3 + 1);
  voxelizer.reduction = static_cast<vlx_reduction>(random.Int(0, VLX_REDUCE_FIRST));
  return voxelizer;
}

// Often on a cell's edge or at the end of the range, where roundings decide.
double RandomPosition(Random &random, const vlx_voxelizer &voxelizer, int32_t axis, int32_t reach) {
  if (random.OneIn(60 * voxelizer.dims)) return random.Pick({NAN, INFINITY, -INFINITY});
  const float size = voxelizer.voxel_size[axis];
  const float low = voxelizer.bounded ? voxelizer.min[axis] : -4;
  const float high = voxelizer.bounded ? voxelizer.max[axis] : 1e5F;
  const double anchor = random.OneIn(4 * voxelizer.dims) ? random.Pick({low, high}) : 0;
  const int32_t cell = random.Int(0, reach - 1) - random.OneIn(4 * voxelizer.dims);
  const double fraction = random.OneIn(3) ? 0 : random.Float(0, 1);
  return anchor + (cell + fraction) * size;
}

Problem RandomProblem(Random &random, int32_t count) {
  const int32_t dims = random.OneIn(2) ? 3 : random.Int(1, VLX_MAX_DIMS);
  Problem problem = {RandomVoxelizer(random, dims, count)};
  Points &points = problem.points;
  const int32_t fields =
      random.OneIn(30) && count < 1000 ? VLX_MAX_FIELDS : dims + random.Int(0, 3);
  points = {{}, count, (fields + random.Pick({0, 0, 2})) * sizeof(float), fields};
  if (random.OneIn(2)) DrawLayout(random, dims, points);
  const auto field = [&](int32_t i) {
    return points.fields.empty() ? vlx_field{i * sizeof(float), VLX_F32} : points.fields[i];
  };
  const bool moved = random.OneIn(3);
  for (int32_t axis = 0; axis < dims && moved; axis++) {
    points.origin[axis] = field(axis).type == VLX_F64 ? 6210000.37 : random.Float(-2, 2) / 3.0;
  }

  const auto reach = static_cast<int32_t>(std::pow(count / random.Pick({1, 8}), 1.0 / dims)) + 1;
  points.bytes.assign(count * points.stride, 0xff);
  for (size_t at = 0; at < points.bytes.size(); at += points.stride) {
    for (int32_t i = 0; i < fields; i++) {
      const double value =
          i < dims ? points.origin[i] + RandomPosition(random, problem.voxelizer, i, reach)
                   : random.Float(-100, 100);
      Encode(random, value, field(i).type, &points.bytes[at + field(i).offset]);
    }
  }
  if (problem.voxelizer.max_points == VLX_NO_LIMIT && random.OneIn(2)) {
    problem.request.ignore_label = random.Pick({-100, 1});
    for (int32_t i = 0; i < count; i++)
      problem.request.point_labels.push_back(random.Int(0, 7) / 6);
  }
  return problem;
}

void CheckProblem(Random &random, int32_t count) {
  Problem problem = RandomProblem(random, count);
  const vlx_voxelizer &voxelizer = problem.voxelizer;
  const Points &points = problem.points;
  const std::vector<vlx_isa> isas = SupportedIsas();
  const vlx_isa isa = isas[random.Bits() % isas.size()];
  const Context context = MakeContext(random.Int(1, 5), isa);
  SCOPED_TRACE(testing::Message() << count << " points, " << voxelizer.dims << " dims, "
                                  << points.fields.size() << " typed fields, bounded "
                                  << voxelizer.bounded << ", " << vlx_isa_name(isa));
  const Voxels expected = problem.Expected();
  ASSERT_SAME(Voxelize(context, voxelizer, points, problem.request), expected);

  // Again with only some outputs, no spare rows, and a workspace of exactly the stated size.
  problem.request.omitted = random.Int(0, 127);
  problem.request.capacity = expected.count;
  ASSERT_OK(vlx_voxelize_workspace_size(context, &voxelizer, count + random.Pick({0, 0, 7}),
                                        &problem.request.workspace_bytes));
  problem.request.workspace_bytes += random.Pick({0, 1, 13});  // Moves its alignment.
  ASSERT_SAME(Voxelize(context, voxelizer, points, problem.request), expected,
              problem.request.omitted);

  if (!voxelizer.bounded) return;
  int32_t dropped = -1;
  ASSERT_SAME(VoxelizeDynamic(context, voxelizer, points, &dropped),
              reference::VoxelizeDynamic(voxelizer, points));
  EXPECT_EQ(dropped, expected.dropped);
}

TEST(VoxelizeProperty, SmallCloudsMatchTheReference) {
  ForEachSeed(Scaled(800, 120), [](Random &random) {
    CheckProblem(random, random.Int(0, random.Pick({3, 70, 700})));
  });
}

TEST(VoxelizeProperty, LargeCloudsMatchTheReference) {
  ForEachSeed(Scaled(16, 3),
              [](Random &random) { CheckProblem(random, random.Int(4000, Scaled(80000, 20000))); });
}

TEST(Voxelize, AScanInSensorOrderMatchesTheReference) {
  Random random(1);
  const Points points = FloatPoints(RingScan(random, Scaled(70000, 9000)), 4);
  for (const vlx_voxelizer &voxelizer :
       {Grid({0.05F, 0.05F, 0.1F}, {0, -40, -3, 70.4F, 40, 1}, 5, Scaled(9000, 1000)),
        Grid({0.5F, 0.5F, 4}, {-54, -54, -3, 54, 54, 1}, 20), vlx_voxelizer_unbounded(3, 0.05F)}) {
    EXPECT_SAME(Voxelize(MakeContext(3), voxelizer, points),
                reference::Voxelize(voxelizer, points));
  }
}

TEST(Voxelize, DefaultsAreThoseOfEachPeer) {
  const Points points = FloatPoints({1.25F, 2.5F, 10, 1.75F, 2.5F, 20}, 3);
  const Floats size = {1, 1};
  const Floats range = {0, 0, 4, 8};
  const vlx_voxelizer grid = vlx_voxelizer_grid(2, size.data(), range.data());
  const Voxels mean = Voxelize(MakeContext(), grid, points);
  EXPECT_SAME(mean.coords, {2, 1});
  EXPECT_SAME(mean.features, {1.5F, 2.5F, 15});
  Ints shape(2);
  ASSERT_OK(vlx_grid_shape(&grid, shape.data()));
  EXPECT_SAME(shape, {4, 8});

  const Voxels first = Voxelize(MakeContext(), vlx_voxelizer_unbounded(2, 1), points);
  EXPECT_SAME(first.coords, {1, 2});
  EXPECT_SAME(first.features, {1.25F, 2.5F, 10});
  EXPECT_SAME(first.point_counts, {2});
}

TEST(Voxelize, TooFewRowsIsAStatusAndWritesNothing) {
  const Points points = FloatPoints({0, 1, 2, 1}, 1);
  EXPECT_FAILS(
      STATUS_OF(Voxelize(MakeContext(), Grid({1}, {0, 4}, 2), points, {{1, 1, 1, 1}, 0, 2})),
      VLX_ERROR_CAPACITY, "3", "2");
}

TEST(Voxelize, TheWorkspaceGrowsNoFasterThanThePoints) {
  const vlx_voxelizer grid = Grid({0.01F, 0.01F, 0.01F}, {0, 0, 0, 1e4F, 1e4F, 1e4F}, 35);
  const Context context = MakeContext(2);
  size_t previous = 0;
  for (int64_t points = 0; points <= VLX_MAX_ROWS; points += points / 3 + 1) {
    size_t bytes = 0;
    ASSERT_OK(vlx_voxelize_workspace_size(context, &grid, points, &bytes));
    ASSERT_GE(bytes, previous) << points;
    ASSERT_LE(bytes, static_cast<size_t>(128 * points + (32 << 10))) << points;
    previous = bytes;
  }
}

}  // namespace
}  // namespace vlxtest
