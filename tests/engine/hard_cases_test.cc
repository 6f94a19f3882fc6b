// Small inputs on which other libraries have failed their users.
#include <cmath>
#include <numeric>

#include "tests/support/frame.h"
#include "tests/support/voxels.h"

namespace vlxtest {
namespace {

// One channel, and every weight 1.
Layer Ones(int32_t dims, const vlx_region &region) {
  int32_t taps = 0;
  Check(vlx_region_taps(&region, dims, &taps));
  return {dims, region, 1, 1, Floats(taps, 1)};
}

TEST(HardCase, NoRowsPassThroughEveryOperator) {
  const Frame frame;
  const Coords none = {3, {}};
  const vlx_key key = frame.InsertAndMap(none, MakeKey(3)).key;
  EXPECT_EQ(frame.Describe(key).batch_count, 0);
  EXPECT_SAME(frame.Find(key, {3, {0, 0, 0, 0}}), {-1});
  EXPECT_SAME(frame.Find(key, none), {});
  EXPECT_SAME(frame.BatchRows(key, 0), {});
  EXPECT_SAME(frame.ReadCoords(frame.Stride(key, VLX_AXES(2))).values, {});

  const vlx_region down = Region(VLX_RULE_MINKOWSKI, {2}, {2});
  const vlx_region padded = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  SparseTensor tensor = {key, {}};
  for (const vlx_region &region :
       {down, Transposed(down), Expanding(down), Expanding(Transposed(down)), padded,
        Region(VLX_RULE_SUBMANIFOLD, {3}), Inverse(padded), Transposed(padded)}) {
    tensor = Convolve(frame, Ones(3, region), tensor);
    EXPECT_EQ(frame.Describe(tensor.key).rows, 0);
  }

  const vlx_voxelizer grid = Grid({1, 1, 1}, {0, 0, 0, 4, 4, 4}, 5);
  EXPECT_EQ(Voxelize(frame.context(), grid, FloatPoints({}, 4)).count, 0);
  EXPECT_EQ(Voxelize(frame.context(), vlx_voxelizer_unbounded(3, 1), FloatPoints({}, 4)).count, 0);
  EXPECT_SAME(VoxelizeDynamic(frame.context(), grid, FloatPoints({}, 4)), {});
}

TEST(HardCase, EmptyArraysMayBeNull) {
  const Frame frame;
  vlx_key key = MakeKey(3);
  ASSERT_OK(vlx_insert_and_map(frame.manager(), &key, nullptr, 0, nullptr));
  EXPECT_OK(vlx_map_coords(frame.manager(), &key, nullptr));
  EXPECT_OK(vlx_map_find(frame.manager(), &key, nullptr, 0, nullptr));

  const Layer layer = Ones(3, Region(VLX_RULE_MINKOWSKI, {3}));
  const vlx_kernel_map *kernel_map = frame.KernelMap(key, key, layer.region);
  EXPECT_OK(vlx_kernel_map_pairs(kernel_map, DeviceArray<int64_t>(28).data(), nullptr, nullptr));
  const vlx_matrix none = {nullptr, 0, 1};
  EXPECT_OK(vlx_conv_run(MakeConv(frame.context(), layer), kernel_map, &none, nullptr, &none));

  const vlx_voxelizer voxelizer = vlx_voxelizer_unbounded(3, 1);
  const vlx_points points = vlx_points_f32(nullptr, 0, 3);
  vlx_voxels voxels = {};
  EXPECT_OK(vlx_voxelize(frame.context(), &voxelizer, &points, nullptr, &voxels));
}

TEST(HardCase, OutputsOfAnEmptyInputHoldTheBias) {
  const Frame frame;
  Layer layer = Ones(1, Region(VLX_RULE_MINKOWSKI, {3}));
  layer.bias = {7};
  const vlx_key in = frame.Insert({1, {}});
  const vlx_key out = frame.Insert({1, {0, 1, 0, 2}});
  EXPECT_SAME(Convolve(frame.context(), layer, frame.KernelMap(in, out, layer.region), {}), {7, 7});
}

TEST(HardCase, StrideIsExactOverAllOfInt32) {
  const Frame frame;
  const vlx_key key = frame.Insert({1, {0, 16777219, 0, -1, 0, INT32_MIN}});
  EXPECT_SAME(frame.ReadCoords(frame.Stride(key, VLX_AXES(2))).values,
              {0, INT32_MIN, 0, -2, 0, 16777218});
  EXPECT_FAILS(STATUS_OF(frame.Stride(key, VLX_AXES(3))), VLX_ERROR_RANGE, "int32");
}

TEST(HardCase, TheEndsOfInt32AreNotNeighbours) {
  for (int32_t column = 1; column <= 3; column++) {
    const Frame frame;
    Coords coords = {3, Ints(8)};
    coords.values[column] = INT32_MAX;
    coords.values[4 + column] = INT32_MIN;
    const Layer layer = Ones(3, Region(VLX_RULE_MINKOWSKI, {3}));
    EXPECT_SAME(Convolve(frame, layer, {frame.Insert(coords), {1, 10}}).features, {1, 10});
  }
}

TEST(HardCase, AnEvenKernelExpandsToEveryOutputThatItReaches) {
  const Frame frame;
  const SparseTensor out = Convolve(frame, Ones(2, Expanding(Region(VLX_RULE_MINKOWSKI, {2}))),
                                    {frame.Insert({2, {0, 0, 1, 0, 1, 0, 0, 1, 1}}), {2, 1, 3}});
  EXPECT_SAME(frame.ReadCoords(out.key).values,
              {0, -1, 0, 0, -1, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 1, -1, 0, 1, 0, 0, 1, 1});
  EXPECT_SAME(out.features, {2, 2, 1, 6, 5, 1, 4, 3});
}

TEST(HardCase, AStridedOutputThatNoInputReachesStays) {
  const Frame frame;
  const SparseTensor out = Convolve(frame, Ones(1, Region(VLX_RULE_MINKOWSKI, {1}, {2})),
                                    {frame.Insert({1, {0, 0, 0, 1, 0, 3}}), {1, 2, 4}});
  EXPECT_SAME(frame.ReadCoords(out.key).values, {0, 0, 0, 2});
  EXPECT_SAME(out.features, {1, 0});
}

TEST(HardCase, AnotherKernelShapeGetsAnotherMap) {
  for (const vlx_rule rule : {VLX_RULE_MINKOWSKI, VLX_RULE_SUBMANIFOLD}) {
    const Frame frame;
    const SparseTensor in = {frame.Insert({3, {0, 0, 0, 0, 0, 1, 0, 0}}), {1, 10}};
    EXPECT_SAME(Convolve(frame, Ones(3, Region(rule, {1, 3, 3})), in).features, {1, 10});
    EXPECT_SAME(Convolve(frame, Ones(3, Region(rule, {3, 3, 3})), in).features, {11, 11});
  }
}

TEST(HardCase, TapsRunWithTheFirstAxisFastest) {
  const Frame frame;
  Layer layer = Ones(3, Region(VLX_RULE_MINKOWSKI, {3}));
  std::iota(layer.kernel.begin(), layer.kernel.end(), 0.0F);
  const vlx_key in = frame.Insert({3, {0, 1, 0, 0}});
  const vlx_key out = frame.Insert({3, {0, 0, 0, 0}});
  EXPECT_SAME(Convolve(frame.context(), layer, frame.KernelMap(in, out, layer.region), {1}), {14});
}

TEST(HardCase, AGenerativeLayerMakesItsWholeKernel) {
  const Frame frame;
  const vlx_key voxel = frame.Insert({3, {0, 0, 0, 0}}, MakeKey(3, VLX_AXES(2)));
  for (const Ints &side : {Ints{0, 1}, Ints{-1, 0, 1}}) {
    Ints cube;
    for (const int32_t x : side) {
      for (const int32_t y : side) {
        for (const int32_t z : side) cube.insert(cube.end(), {0, x, y, z});
      }
    }
    const vlx_region region = Region(VLX_RULE_MINKOWSKI, {static_cast<int32_t>(side.size())}, {2});
    EXPECT_SAME(frame.ReadCoords(frame.Output(voxel, Expanding(Transposed(region)))).values, cube);
  }
}

TEST(HardCase, DownAndUpReturnsToThePrunedMap) {
  const Frame frame;
  frame.Stride(frame.Insert({1, {0, 0, 0, 1, 0, 2, 0, 3}}), VLX_AXES(2));
  const SparseTensor pruned = {frame.Insert({1, {0, 2, 0, 0, 0, 1}}), {4, 1, 2}};
  const vlx_region down = Region(VLX_RULE_MINKOWSKI, {2}, {2});
  const SparseTensor up =
      Convolve(frame, Ones(1, Transposed(down)), Convolve(frame, Ones(1, down), pruned));
  EXPECT_EQ(KeyText(up.key), KeyText(pruned.key));
  EXPECT_SAME(up.features, {4, 3, 3});
}

TEST(HardCase, BatchesMayBeMissingOrInterleaved) {
  const Frame frame;
  const vlx_key gapped = frame.Insert({1, {0, 5, 2, 5}});
  EXPECT_EQ(frame.Describe(gapped).batch_count, 3);
  EXPECT_SAME(frame.BatchRows(gapped, 1), {});
  EXPECT_SAME(frame.BatchRows(gapped, 2), {1});

  const vlx_key mixed = frame.Insert({1, {1, 9, 0, 8, 1, 7, 0, 6}});
  EXPECT_SAME(frame.BatchRows(mixed, 0), {1, 3});
  EXPECT_SAME(frame.BatchRows(mixed, 1), {0, 2});
}

TEST(HardCase, QueriesMayRepeatOrMiss) {
  const Frame frame;
  const vlx_key key = frame.Insert({2, {0, 0, 0, 0, 2, 2}});
  EXPECT_SAME(frame.Find(key, {2, {0, 0, 0, 0, 2, 2, 0, 0, 0, 0, -1, -1}}), {0, 1, 0, -1});
}

TEST(HardCase, ASpconvLayerMayLoseItsOnlyVoxel) {
  const Frame frame;
  const vlx_key key = frame.Insert({3, {0, 7, 153, 142}}, MakeKey(3), VLX_AXES(8, 200, 200));
  const vlx_region down = Region(VLX_RULE_SPCONV, {3}, {2}, {0, 1, 1});
  const SparseTensor out = Convolve(frame, Ones(3, down), {key, {1}});
  EXPECT_EQ(frame.Describe(out.key).rows, 0);
  EXPECT_SAME(Convolve(frame, Ones(3, Inverse(down)), out).features, {0});
}

TEST(HardCase, BatchTimesVolumeMayPassInt32) {
  const Frame frame;
  const vlx_key key = frame.Insert({2, {31, 65535, 65535}}, MakeKey(2), VLX_AXES(65536));
  EXPECT_SAME(frame.ReadCoords(frame.Output(key, Region(VLX_RULE_SPCONV, {2}, {2}))).values,
              {31, 32767, 32767});
}

// Input, residual and output are columns of one matrix whose last row lies 2^31 floats in. Only
// the pages under those columns are ever touched.
TEST(HardCase, AMatrixMayPassTwoGibibytes) {
  constexpr int32_t kRows = 3;
  constexpr int64_t kPitch = int64_t{1} << 30;
  constexpr size_t kBytes = ((kRows - 1) * kPitch + 3) * sizeof(float);
  const Frame frame;
  const Layer layer = Ones(1, Region(VLX_RULE_MINKOWSKI, {3}));
  const vlx_key key = frame.Insert({1, {0, 2, 0, 0, 0, 1}});
  const vlx_kernel_map *kernel_map = frame.KernelMap(key, key, layer.region);

  auto *wide = static_cast<float *>(DeviceAllocate(kBytes));
  const float columns[kRows][2] = {{4, 10}, {1, 20}, {2, 30}};
  for (int row = 0; row < kRows; row++) {
    CopyToDevice(wide + row * kPitch, columns[row], sizeof columns[row]);
  }
  const vlx_matrix in = {wide, kRows, 1, kPitch};
  const vlx_matrix residual = {wide + 1, kRows, 1, kPitch};
  const vlx_matrix out = {wide + 2, kRows, 1, kPitch};
  EXPECT_OK(vlx_conv_run(MakeConv(frame.context(), layer), kernel_map, &in, &residual, &out));
  Floats sums(kRows);
  for (int row = 0; row < kRows; row++) sums[row] = Download(out.data + row * kPitch, 1)[0];
  EXPECT_SAME(sums, {16, 23, 37});
  DeviceRelease(wide, kBytes);
}

// The cells of points on one axis, in which hard and dynamic voxelization must agree. The points
// are repeated, so that they pass through vector loops too.
Ints Cells(const vlx_voxelizer &grid, const Floats &positions) {
  Floats repeated;
  for (int i = 0; i < 40; i++) repeated.insert(repeated.end(), positions.begin(), positions.end());
  const Context context = MakeContext();
  const Voxels voxels = Voxelize(context, grid, FloatPoints(repeated, 1));
  const Ints dynamic = VoxelizeDynamic(context, grid, FloatPoints(repeated, 1));
  for (size_t i = 0; i < repeated.size(); i++) {
    const int32_t voxel = voxels.point_to_voxel[i];
    EXPECT_EQ(dynamic[i], voxel < 0 ? -1 : voxels.coords.at(voxel));
    EXPECT_EQ(dynamic[i], dynamic[i % positions.size()]);
  }
  return {dynamic.data(), dynamic.data() + positions.size()};
}

TEST(HardCase, APointInsideTheRangeMayBeOutsideTheGrid) {
  EXPECT_SAME(Cells(Grid({0.32F}, {-76.8F, 76.8F}), {76.799995F, 76.7F}), {-1, 479});
}

TEST(HardCase, ThereIsOneGridSize) {
  const vlx_voxelizer grid = Grid({0.16F}, {-10, 40});
  int32_t shape = 0;
  ASSERT_OK(vlx_grid_shape(&grid, &shape));
  EXPECT_EQ(shape, 313);
  EXPECT_SAME(Cells(grid, {40.05F, 40.1F}), {312, -1});
}

TEST(HardCase, CellsComeFromATrueFloat32Division) {
  EXPECT_SAME(Cells(Grid({0.05F}, {0, 1}), {0.25F, 0.65F}), {5, 12});
  const Points points = FloatPoints({0.25F, 0.65F}, 1);
  EXPECT_SAME(Voxelize(MakeContext(), vlx_voxelizer_unbounded(1, 0.05F), points).coords, {5, 12});
}

TEST(HardCase, LaterPointsFillVoxelsPastTheLimit) {
  const Voxels voxels =
      Voxelize(MakeContext(), Grid({1}, {0, 4}, 2, 1), FloatPoints({0.1F, 1.1F, 0.2F}, 1));
  EXPECT_SAME(voxels.points, {0.1F, 0.2F});
  EXPECT_SAME(voxels.point_to_voxel, {0, -1, 0});
  EXPECT_EQ(voxels.dropped, 0);
}

TEST(HardCase, WildPointsAreDroppedAndCounted) {
  const vlx_voxelizer grid = Grid({1}, {0, 4});
  const Floats positions = {NAN, INFINITY, 1e30F, 2.5F};
  const Voxels voxels = Voxelize(MakeContext(), grid, FloatPoints(positions, 1));
  EXPECT_SAME(voxels.features, {2.5F});
  EXPECT_EQ(voxels.dropped, 3);
  EXPECT_SAME(Cells(grid, positions), {-1, -1, -1, 2});
}

TEST(HardCase, MemoryFollowsThePointsAndNotTheGrid) {
  const vlx_voxelizer grid = Grid({0.01F, 0.01F, 0.01F}, {0, 0, 0, 101, 101, 101});
  const Context context = MakeContext(2);
  const Voxels voxels = Voxelize(context, grid, FloatPoints({0, 0, 0, 100, 100, 100}, 3));
  EXPECT_SAME(voxels.coords, {0, 0, 0, 10000, 10000, 10000});
  EXPECT_LT(vlx_context_memory(context).high_water_bytes, size_t{32} << 10);
}

TEST(HardCase, AnUnboundedCellNeverWraps) {
  const auto cells = [](float size, const Floats &positions) {
    return Voxelize(MakeContext(), vlx_voxelizer_unbounded(1, size), FloatPoints(positions, 1))
        .coords;
  };
  EXPECT_FAILS(STATUS_OF(cells(0.1F, {1, 4608177800.0F})), VLX_ERROR_RANGE, "int32");
  EXPECT_FAILS(STATUS_OF(cells(1, {0x1p31F})), VLX_ERROR_RANGE, "int32");
  EXPECT_FAILS(STATUS_OF(cells(1e-3F, {-3e38F})), VLX_ERROR_RANGE, "int32");
  EXPECT_SAME(cells(1, {-0x1p31F, 2147483520.0F}), {INT32_MIN, 2147483520});
}

TEST(HardCase, LabelsThatDisagreeAreIgnored) {
  const Voxels voxels = Voxelize(MakeContext(), vlx_voxelizer_unbounded(1, 1),
                                 FloatPoints({1, 1, 2, 2}, 1), {{11, 11, 20, 21}, 255});
  EXPECT_SAME(voxels.labels, {11, 255});
  EXPECT_SAME(voxels.point_to_voxel, {0, 0, 1, 1});
}

TEST(HardCase, TheOriginIsSubtractedInDoublePrecision) {
  const double northings[] = {6210000.1, 6210000.2};
  const auto *bytes = reinterpret_cast<const unsigned char *>(northings);
  const Points points = {{bytes, bytes + sizeof northings}, 2, 8, 1, {{0, VLX_F64}}, {6210000}};
  const Voxels voxels = Voxelize(MakeContext(), vlx_voxelizer_unbounded(1, 0.05F), points);
  EXPECT_SAME(voxels.coords, {2, 4});
  EXPECT_SAME(voxels.features, {0.1F, 0.2F});
}

}  // namespace
}  // namespace vlxtest
