// A call that breaks a rule gets a status, and a message that names the cause.
#include <cmath>
#include <cstring>

#include "tests/support/frame.h"
#include "tests/support/voxels.h"

namespace vlxtest {
namespace {

TEST(BadArgument, OfAContext) {
  EXPECT_REFUSED(MakeContext(-1), "thread", "-1");
  EXPECT_REFUSED(MakeContext(VLX_MAX_THREADS + 1), "thread", "1025");
  EXPECT_REFUSED(MakeContext(1, static_cast<vlx_isa>(7)), "instruction set");
  const vlx_isa foreign = vlx_isa_supported(VLX_ISA_NEON) ? VLX_ISA_AVX2 : VLX_ISA_NEON;
  EXPECT_FAILS(STATUS_OF(MakeContext(1, foreign)), VLX_ERROR_UNSUPPORTED, vlx_isa_name(foreign));
  TestAllocator allocator;
  vlx_context_options options = allocator.options();
  options.allocator.release = nullptr;
  EXPECT_REFUSED(MakeContext(options), "release");
}

TEST(BadArgument, OfAKey) {
  vlx_key key;
  EXPECT_REFUSED(Check(vlx_key_make(0, nullptr, nullptr, &key)), "dim", "0");
  EXPECT_REFUSED(Check(vlx_key_make(9, nullptr, nullptr, &key)), "dim", "9");
  EXPECT_REFUSED(MakeKey(2, VLX_AXES(1, 0)), "stride", "0");
  EXPECT_REFUSED(MakeKey(2, VLX_AXES(-2)), "stride", "-2");
  EXPECT_REFUSED(MakeKey(1, {}, std::string(VLX_MAX_ID_LENGTH + 1, 'k').c_str()), "id", "47");

  const Frame frame;
  key = {};
  EXPECT_REFUSED(frame.Insert({1, {0, 0}}, key), "dim");
  key = {1, {0}};
  EXPECT_REFUSED(frame.Insert({1, {0, 0}}, key), "stride");
  key = MakeKey(1);
  std::memset(key.id, 'k', sizeof key.id);
  EXPECT_REFUSED(frame.Insert({1, {0, 0}}, key), "id");
}

TEST(BadArgument, AMissingMapIsNamed) {
  const Frame frame;
  const vlx_key present = frame.Insert({1, {0, 0}});
  const vlx_key key = MakeKey(1, VLX_AXES(2), "absent");
  const std::function<void()> calls[] = {[&] { frame.Describe(key); },
                                         [&] {
                                           frame.Find(key, {1, {0, 0}});
                                         },
                                         [&] { frame.BatchRows(key, 0); },
                                         [&] { frame.Stride(key, VLX_AXES(2)); },
                                         [&] { frame.Output(key, {}); },
                                         [&] { frame.KernelMap(key, present, {}); },
                                         [&] { frame.KernelMap(present, key, {}); }};
  for (const auto &call : calls) EXPECT_FAILS(StatusOf(call), VLX_ERROR_NOT_FOUND, KeyText(key));
}

TEST(BadArgument, OfAnInsertLeavesItsKeyFree) {
  const Frame frame;
  vlx_key key = MakeKey(2, VLX_AXES(1, 4));
  EXPECT_REFUSED(frame.Insert({2, {0, 1, 4, 0, 1, 37}}, key), "stride", "37");
  EXPECT_REFUSED(frame.Insert({2, {0, 1, 4, -3, 1, 8}}, key), "batch", "-3");
  EXPECT_REFUSED(frame.Insert({2, {0, 1, 4, 0, 25, 8}}, key, VLX_AXES(25)), "shape", "25");
  EXPECT_REFUSED(frame.Insert({2, {0, -17, 4}}, key, VLX_AXES(25)), "shape", "-17");
  EXPECT_REFUSED(frame.Insert({2, {}}, key, VLX_AXES(-5)), "shape");
  EXPECT_REFUSED(frame.Insert({2, {}}, key, VLX_AXES(5, 5, 5)), "shape", "3");
  const DeviceArray<int32_t> row(Ints(3));
  vlx_manager *manager = frame.manager();
  EXPECT_REFUSED(Check(vlx_insert_and_map(manager, &key, row.data(), -1, nullptr)), "row", "-1");
  EXPECT_REFUSED(Check(vlx_insert_and_map(manager, &key, row.data(), VLX_MAX_ROWS + 1, nullptr)),
                 "row");
  EXPECT_STREQ(frame.Insert({2, {0, 1, 4}}, key).id, "");
  EXPECT_REFUSED(Check(vlx_map_find(manager, &key, row.data(), -1, row.data())), "-1");
}

TEST(BadArgument, OfAStride) {
  const Frame frame;
  const vlx_key key = frame.Insert({2, {0, 0, 0}}, MakeKey(2, VLX_AXES(1 << 20)));
  EXPECT_REFUSED(frame.Stride(key, VLX_AXES(0)), "stride", "0");
  EXPECT_REFUSED(frame.Stride(key, VLX_AXES(2, -2)), "stride", "-2");
  EXPECT_REFUSED(frame.Stride(key, VLX_AXES(2, 2, 2)), "stride", "3");
  EXPECT_FAILS(STATUS_OF(frame.Stride(key, VLX_AXES(1 << 11))), VLX_ERROR_RANGE, "stride");
}

// Every function that takes a region refuses it.
void CheckRegion(const vlx_region &region, std::initializer_list<std::string> texts) {
  SCOPED_TRACE(*texts.begin());
  const Frame frame;
  const vlx_key key = frame.Insert({2, {0, 0, 0}});
  int32_t taps = 0;
  EXPECT_TRUE(Refused(vlx_region_taps(&region, 2, &taps), texts));
  EXPECT_TRUE(Refused(STATUS_OF(frame.Output(key, region)), texts));
  EXPECT_TRUE(Refused(STATUS_OF(frame.KernelMap(key, key, region)), texts));
  EXPECT_TRUE(Refused(STATUS_OF(MakeConv(frame.context(), {2, region, 1, 1, {1}})), texts));
}

TEST(BadArgument, OfARegion) {
  CheckRegion(Region(VLX_RULE_MINKOWSKI, {0}), {"size", "0"});
  CheckRegion(Region(VLX_RULE_MINKOWSKI, {3, 3, 3}), {"size", "3"});
  CheckRegion(Region(VLX_RULE_MINKOWSKI, {257}), {"taps", "65536"});
  CheckRegion(Region(VLX_RULE_MINKOWSKI, {65536}), {"taps", "65536"});
  CheckRegion(Region(VLX_RULE_SPCONV, {3}, {1, -2}), {"stride", "-2"});
  CheckRegion(Region(VLX_RULE_SPCONV, {3}, {1}, {1, 1, 1}), {"padding"});
  CheckRegion(Region(static_cast<vlx_rule>(3), {3}), {"rule"});

  const vlx_region cube = Region(VLX_RULE_MINKOWSKI, {4});
  vlx_region region = cube;
  region.size.count = -1;
  CheckRegion(region, {"size"});
  region = cube;
  region.dilation = VLX_AXES(0);
  CheckRegion(region, {"dilation", "0"});
  region = cube;
  region.direction = static_cast<vlx_direction>(3);
  CheckRegion(region, {"direction"});
  region = cube;
  region.shape = static_cast<vlx_region_shape>(3);
  CheckRegion(region, {"shape"});
  region.shape = VLX_REGION_CROSS;
  CheckRegion(region, {"cross", "odd"});

  const int32_t offsets[] = {1, 2, 0, 0, 1, 2};
  region = {};
  region.shape = VLX_REGION_CUSTOM;
  region.offset_count = 3;
  CheckRegion(region, {"offsets"});
  region.offsets = offsets;
  region.offset_count = 0;
  CheckRegion(region, {"offset"});
  region.offset_count = 3;
  const Frame frame;
  const vlx_key key = frame.Insert({2, {0, 0, 0}});
  EXPECT_REFUSED(frame.KernelMap(key, key, region), "offset");
  EXPECT_REFUSED(MakeConv(frame.context(), {2, region, 1, 1, {1, 1, 1}}), "offset");
}

TEST(BadArgument, ARegionThatDoesNotFitItsMaps) {
  const Frame frame;
  const vlx_key key = frame.Insert({1, {0, 0}}, MakeKey(1), VLX_AXES(2));
  EXPECT_REFUSED(frame.KernelMap(key, frame.Insert({2, {0, 0, 0}}), {}), "dim");
  EXPECT_REFUSED(frame.Output(key, Transposed(Region(VLX_RULE_MINKOWSKI, {2}, {2}))), "stride");
  EXPECT_REFUSED(frame.Output(key, Region(VLX_RULE_SPCONV, {5})), "shape");
  const vlx_region down = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  EXPECT_REFUSED(frame.Output(key, Inverse(down)), "inverse");
  const vlx_key coarse = frame.Output(key, down);
  EXPECT_REFUSED(frame.KernelMap(coarse, key, Inverse(Region(VLX_RULE_SPCONV, {2}))), "size");

  const vlx_key huge = frame.Insert({1, {0, 0}}, MakeKey(1), VLX_AXES(INT32_MAX));
  EXPECT_FAILS(STATUS_OF(frame.Output(huge, Transposed(down))), VLX_ERROR_RANGE, "shape");
}

TEST(BadArgument, OfAConvolution) {
  const Context context = MakeContext();
  const Layer good = {1, {}, 1, 1, {1}};
  EXPECT_REFUSED(MakeConv(context, {0, {}, 1, 1, {1}}), "dim", "0");
  EXPECT_REFUSED(MakeConv(context, {1, {}, 0, 1, {1}}), "channel", "0");
  EXPECT_REFUSED(MakeConv(context, {1, {}, 1, VLX_MAX_CHANNELS + 1, {1}}), "channel", "65537");
  EXPECT_REFUSED(MakeConv(context, {1, {}, 1, 1, {}}), "kernel");
  EXPECT_REFUSED(MakeConv(context, {1, {}, 1, 1, {1}, static_cast<vlx_layout>(7)}), "layout");
  Layer layer = good;
  layer.mean = {0};
  EXPECT_REFUSED(MakeConv(context, layer), "variance");
  layer.variance = {-1};
  EXPECT_REFUSED(MakeConv(context, layer), "variance");
  layer.variance = {1};
  layer.eps = NAN;
  EXPECT_REFUSED(MakeConv(context, layer), "eps");
}

TEST(BadArgument, OfARunWritesNothing) {
  const Frame frame;
  const Layer layer = {1, Region(VLX_RULE_MINKOWSKI, {3}), 2, 2, Floats(12, 1)};
  const Conv conv = MakeConv(frame.context(), layer);
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1, 0, 2}});
  const vlx_kernel_map *kernel_map = frame.KernelMap(key, key, layer.region);
  const DeviceArray<float> array(Floats(40, 1));
  float *data = array.data();
  const vlx_matrix in = {data, 3, 2};
  const vlx_matrix out = {data + 20, 3, 2};
  const auto run = [&](vlx_matrix from, vlx_matrix to, const vlx_matrix *residual = nullptr) {
    Check(vlx_conv_run(conv, kernel_map, &from, residual, &to));
  };
  EXPECT_REFUSED(run({data, 7, 2}, out), "rows", "7", "3");
  EXPECT_REFUSED(run(in, {out.data, 2, 2}), "rows", "2", "3");
  EXPECT_REFUSED(run({data, 3, 5}, out), "channels", "5", "2");
  EXPECT_REFUSED(run(in, {out.data, 3, 1}), "channels", "1", "2");
  EXPECT_REFUSED(run({data, 3, 2, 1}, out), "pitch");
  EXPECT_REFUSED(run(in, {out.data, 3, 2, -2}), "pitch");
  EXPECT_REFUSED(run({nullptr, 3, 2}, out), "NULL");
  EXPECT_REFUSED(run(in, in), "overlap|share");
  EXPECT_REFUSED(run(in, {data + 5, 3, 2}), "overlap|share");
  EXPECT_REFUSED(run({data, 3, 2, 4}, {data + 1, 3, 2, 4}), "overlap|share");
  const vlx_matrix short_residual = {data + 10, 2, 2};
  EXPECT_REFUSED(run(in, out, &short_residual), "residual", "rows");

  kernel_map = frame.KernelMap(key, key, Region(VLX_RULE_MINKOWSKI, {5}));
  EXPECT_REFUSED(run(in, out), "region|taps");
  const Frame stranger;
  const vlx_key other = stranger.Insert(frame.ReadCoords(key));
  kernel_map = stranger.KernelMap(other, other, layer.region);
  EXPECT_REFUSED(run(in, out), "context");
  EXPECT_SAME(array.Read(), Floats(40, 1));
}

TEST(BadArgument, AKernelMapOfAnotherRegionWithAsManyTaps) {
  const Frame frame;
  const Layer layer = {2, Region(VLX_RULE_MINKOWSKI, {3, 1}), 1, 1, {1, 2, 3}};
  const vlx_key key = frame.Insert({2, {0, 0, 0}});
  const vlx_kernel_map *other = frame.KernelMap(key, key, Region(VLX_RULE_MINKOWSKI, {1, 3}));
  EXPECT_REFUSED(Convolve(frame.context(), layer, other, {1}), "region");
  vlx_region dilated = layer.region;
  dilated.dilation = Axes({2});
  for (const vlx_region &region : {dilated, Transposed(layer.region)}) {
    EXPECT_REFUSED(Convolve(frame.context(), layer, frame.KernelMap(key, key, region), {1}),
                   "region");
  }
  const Ints offsets = {0, 0, 0, 1, 0, -1};
  Layer custom = {2, {}, 1, 1, {1, 2}};
  custom.region.shape = VLX_REGION_CUSTOM;
  custom.region.offset_count = 2;
  vlx_region shifted = custom.region;
  custom.region.offsets = offsets.data();
  shifted.offsets = offsets.data() + 2;
  EXPECT_REFUSED(Convolve(frame.context(), custom, frame.KernelMap(key, key, shifted), {1}),
                 "region");
}

TEST(BadArgument, OfAVoxelizer) {
  const Context context = MakeContext();
  const Points points = FloatPoints({1, 1}, 2);
  const auto run = [&](const vlx_voxelizer &voxelizer) { Voxelize(context, voxelizer, points); };
  for (const float size : {0.0F, -1.0F, NAN, INFINITY}) {
    EXPECT_REFUSED(run(Grid({1, size}, {0, 0, 4, 4})), "size");
    EXPECT_REFUSED(run(vlx_voxelizer_unbounded(2, size)), "size");
  }
  for (const float max : {0.0F, -1.0F, 0.3F, NAN, INFINITY, 1e10F}) {
    EXPECT_REFUSED(run(Grid({1}, {0, max})), "range|grid|max");
  }
  EXPECT_REFUSED(run(vlx_voxelizer_unbounded(0, 1)), "dim", "0");
  EXPECT_REFUSED(run(Grid(Floats(9, 1), Floats(18))), "dim", "9");
  EXPECT_REFUSED(run(vlx_voxelizer_unbounded(3, 1)), "fields", "2", "3");
  EXPECT_REFUSED(run(Grid({1}, {0, 4}, -2)), "max_points", "-2");
  EXPECT_REFUSED(run(Grid({1}, {0, 4}, 1, -2)), "max_voxels", "-2");

  const vlx_voxelizer unbounded = vlx_voxelizer_unbounded(1, 1);
  int32_t shape = 0;
  size_t bytes = 0;
  EXPECT_REFUSED(Check(vlx_grid_shape(&unbounded, &shape)), "bounded");
  EXPECT_REFUSED(VoxelizeDynamic(context, unbounded, points), "bounded");
  EXPECT_REFUSED(Check(vlx_voxelize_workspace_size(context, &unbounded, -1, &bytes)), "point");
}

TEST(BadArgument, OfPointsAndTheirBuffers) {
  const Context context = MakeContext();
  const vlx_voxelizer grid = Grid({1}, {0, 4});
  const DeviceArray<float> values(Floats(8, 1));
  const DeviceArray<int32_t> ints(8);
  vlx_voxels voxels = {2};
  const auto run = [&](const vlx_points &points) {
    Check(vlx_voxelize(context, &grid, &points, nullptr, &voxels));
  };
  const float *data = values.data();
  const vlx_field past_the_end = {5, VLX_F32};
  const vlx_field far_past_the_end = {SIZE_MAX - 1, VLX_F32};
  const vlx_field untyped = {0, static_cast<vlx_dtype>(15)};
  EXPECT_REFUSED(run({nullptr, 2, 4, 1}), "NULL");
  EXPECT_REFUSED(run({data, -1, 4, 1}), "-1");
  EXPECT_REFUSED(run({data, int64_t{VLX_MAX_ROWS} + 1, 4, 1}), "points");
  EXPECT_REFUSED(run({data, 2, 4, 2}), "stride");
  EXPECT_REFUSED(run({data, 0, 1024, VLX_MAX_FIELDS + 1}), "fields", "65");
  EXPECT_REFUSED(run({data, 2, 8, 1, &past_the_end}), "field", "stride");
  EXPECT_REFUSED(run({data, 2, 8, 1, &far_past_the_end}), "field", "stride");
  EXPECT_REFUSED(run({data, 2, 8, 1, &untyped}), "type");
  EXPECT_REFUSED(run({data, 2, 4, 1, nullptr, {NAN}}), "origin");

  const vlx_points good = vlx_points_f32(data, 2, 1);
  voxels.labels = ints.data();
  EXPECT_REFUSED(run(good), "point_labels");
  voxels = {2};
  voxels.points = values.data() + 4;
  EXPECT_REFUSED(run(good), "max_points");
  voxels = {-1, ints.data()};
  EXPECT_REFUSED(run(good), "capacity");
}

TEST(BadArgument, ANullPointerIsNamed) {
  const Frame frame;
  vlx_context *context = frame.context();
  vlx_manager *manager = frame.manager();
  vlx_key key = frame.Insert({1, {0, 0}});
  const vlx_region region = {};
  const vlx_kernel_map *map = frame.KernelMap(key, key, region);
  const Conv conv = MakeConv(context, {1, region, 1, 1, {1}});
  const DeviceArray<int32_t> ints(Ints(2));
  const DeviceArray<float> floats(2);
  const vlx_matrix matrix = {floats.data(), 1, 1};
  const vlx_voxelizer grid = Grid({1}, {0, 4});
  const vlx_points points = vlx_points_f32(floats.data(), 1, 1);
  vlx_voxels voxels = {};
  const auto names = [](vlx_status status, const char *name) {
    EXPECT_FAILS(status, VLX_ERROR_ARGUMENT, name, "NULL");
  };
  names(vlx_key_make(1, nullptr, nullptr, nullptr), "key");
  names(vlx_manager_create(nullptr, nullptr, Manager().out()), "context");
  names(vlx_manager_create(context, nullptr, nullptr), "manager");
  names(vlx_insert_and_map(nullptr, &key, ints.data(), 1, nullptr), "manager");
  names(vlx_insert_and_map(manager, nullptr, ints.data(), 1, nullptr), "key");
  names(vlx_insert_and_map(manager, &key, nullptr, 1, nullptr), "coord");
  names(vlx_map_describe(manager, &key, nullptr), "info");
  names(vlx_map_coords(manager, &key, nullptr), "coord");
  names(vlx_map_find(manager, &key, nullptr, 1, ints.data()), "queries|coord");
  names(vlx_map_find(manager, &key, ints.data(), 1, nullptr), "rows");
  names(vlx_map_batch_rows(manager, &key, 0, nullptr, nullptr), "count");
  names(vlx_map_stride(manager, &key, VLX_AXES(2), nullptr, nullptr), "out");
  names(vlx_region_taps(&region, 1, nullptr), "taps");
  names(vlx_region_output(manager, &key, nullptr, &key, nullptr), "region");
  names(vlx_region_output(manager, &key, &region, nullptr, nullptr), "out");
  names(vlx_kernel_map_get(manager, &key, &key, &region, nullptr), "kernel_map");
  names(vlx_kernel_map_describe(map, nullptr), "info");
  names(vlx_kernel_map_pairs(map, nullptr, ints.data(), ints.data()), "starts");
  names(vlx_conv_create(context, nullptr, Conv().out()), "options");
  names(vlx_conv_run(nullptr, map, &matrix, nullptr, &matrix), "conv");
  names(vlx_conv_run(conv, nullptr, &matrix, nullptr, &matrix), "kernel_map");
  names(vlx_conv_run(conv, map, &matrix, nullptr, nullptr), "out");
  names(vlx_grid_shape(&grid, nullptr), "shape");
  names(vlx_voxelize(nullptr, &grid, &points, nullptr, &voxels), "context");
  names(vlx_voxelize(context, nullptr, &points, nullptr, &voxels), "voxelizer");
  names(vlx_voxelize(context, &grid, nullptr, nullptr, &voxels), "points");
  names(vlx_voxelize(context, &grid, &points, nullptr, nullptr), "voxels");
  names(vlx_voxelize_workspace_size(context, &grid, 1, nullptr), "bytes");
  names(vlx_voxelize_dynamic(context, &grid, &points, nullptr, nullptr), "coords");
}

}  // namespace
}  // namespace vlxtest
