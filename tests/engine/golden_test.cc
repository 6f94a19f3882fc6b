// The answers of MinkowskiEngine, spconv and mmcv.
#include "tests/support/golden.h"

#include "tests/support/frame.h"
#include "tests/support/voxels.h"

namespace vlxtest {
namespace {

// Runs the golden's layer from the map `in`, whose rows are "in_coords".
vlx_key CheckLayer(const Golden &golden, const Frame &frame, const vlx_key &in, Layer layer) {
  layer.in_channels = static_cast<int32_t>(golden.Shape("in_feats")[1]);
  layer.out_channels = static_cast<int32_t>(golden.Shape("out_feats")[1]);
  if (golden.HasTensor("bias")) layer.bias = golden.ReadFloats("bias");
  EXPECT_SAME(frame.ReadCoords(in).values, golden.ReadInts("in_coords"));

  const SparseTensor out = Convolve(frame, layer, {in, golden.ReadFloats("in_feats")});
  const Coords coords = frame.ReadCoords(out.key);
  const Ints order = AscendingOrder(coords);
  EXPECT_SAME(Gather(coords, order).values, golden.ReadInts("out_coords"));
  EXPECT_LT(RelativeError(Gather(out.features, layer.out_channels, order),
                          golden.ReadFloats("out_feats")),
            1e-5);
  return out.key;
}

class GoldenCase : public testing::TestWithParam<const char *> {
 protected:
  void SetUp() override { SKIP_WITHOUT_SHARED(); }
  static Golden Open(const std::string &prefix) { return Golden("ops/" + prefix + GetParam()); }
};

std::string CaseName(const testing::TestParamInfo<const char *> &info) { return info.param; }

TEST(Minkowski, InsertAndMap) {
  SKIP_WITHOUT_SHARED();
  const Golden golden("ops/me_insert_and_map");
  const Frame frame;
  const Inserted inserted = frame.InsertAndMap(golden.ReadCoords("in_coords"), MakeKey(3));
  EXPECT_SAME(frame.ReadCoords(inserted.key).values, golden.ReadInts("out_coords"));
  EXPECT_SAME(inserted.unique_map, golden.ReadInts("unique_map"));
  EXPECT_SAME(inserted.inverse_map, golden.ReadInts("inverse_map"));
}

using MinkowskiKernelMap = GoldenCase;

TEST_P(MinkowskiKernelMap, Matches) {
  const Golden golden = Open("me_kernel_map_");
  const Frame frame;
  const Coords coords = golden.ReadCoords("in_coords");
  const vlx_key in = frame.Insert(coords, MakeKey(coords.dims, golden.Axes("tensor_stride")));
  const vlx_key out = frame.Stride(in, golden.Axes("stride"));
  const Coords out_coords = frame.ReadCoords(out);
  const Ints order = AscendingOrder(out_coords);
  ASSERT_SAME(Gather(out_coords, order).values, golden.ReadInts("out_coords"));

  Ints rank(order.size());
  for (int32_t i = 0; i < out_coords.rows(); i++) rank[order[i]] = i;
  const Pairs pairs = ReadPairs(frame.KernelMap(in, out, golden.ReadRegion(VLX_RULE_MINKOWSKI)));
  Coords triples = {2, {}};
  for (int32_t tap = 0, i = 0; i < pairs.starts.back(); i++) {
    while (i == pairs.starts[tap + 1]) tap++;
    triples.values.insert(triples.values.end(),
                          {tap, pairs.in_rows[i], rank.at(pairs.out_rows[i])});
  }
  EXPECT_SAME(Sorted(triples).values, golden.ReadInts("pairs"));
}

const char *const kKernelMaps[] = {
    "k3", "k4", "k5", "k2_s2", "k3_s2", "k3_s3", "k3_d2", "k3_at_stride4", "k3_s2_at_stride2",
    "d1", "d2", "d4", "d6",    "mixed", "cross"};
INSTANTIATE_TEST_SUITE_P(, MinkowskiKernelMap, testing::ValuesIn(kKernelMaps), CaseName);

using MinkowskiLayer = GoldenCase;

TEST_P(MinkowskiLayer, Matches) {
  const Golden golden = Open("me_");
  const Frame frame;
  const Coords coords = golden.ReadCoords("in_coords");
  const vlx_axes tensor_stride = golden.Axes("tensor_stride");
  const vlx_key in =
      golden.HasTensor("fine_coords")
          ? frame.Stride(frame.Insert(golden.ReadCoords("fine_coords")), tensor_stride)
          : frame.Insert(coords, MakeKey(coords.dims, tensor_stride));
  Layer layer = {coords.dims, golden.ReadRegion(VLX_RULE_MINKOWSKI)};
  if (golden.LayerIs("Transpose")) layer.region.direction = VLX_TRANSPOSED;
  layer.region.expand = golden.LayerIs("Generative");
  layer.kernel = golden.ReadFloats("kernel");
  CheckLayer(golden, frame, in, layer);
}

const char *const kMinkowskiLayers[] = {
    "conv_k1",         "conv_k3",         "conv_k3_odd_channels", "conv_k5",         "conv_k1_s2",
    "conv_k2_s2",      "conv_k3_s2",      "conv_k3_d2",           "conv_mixed",      "conv_4d",
    "transpose_k2_s2", "transpose_k3_s2", "generative_k2_s2",     "generative_k3_s2"};
INSTANTIATE_TEST_SUITE_P(, MinkowskiLayer, testing::ValuesIn(kMinkowskiLayers), CaseName);

using SpconvLayer = GoldenCase;

TEST_P(SpconvLayer, Matches) {
  const Golden golden = Open("spconv_");
  const Frame frame;
  const bool inverse = golden.LayerIs("Inverse");
  vlx_key in = frame.Insert(golden.ReadCoords(inverse ? "fine_coords" : "in_coords"), MakeKey(3),
                            golden.Axes("spatial_shape"));
  const vlx_rule rule = golden.LayerIs("SubM") ? VLX_RULE_SUBMANIFOLD : VLX_RULE_SPCONV;
  Layer layer = {3, golden.ReadRegion(rule)};
  if (golden.LayerIs("Transpose")) layer.region.direction = VLX_TRANSPOSED;
  if (inverse) {
    in = frame.Output(in, layer.region);
    layer.region = Inverse(layer.region);
  }
  layer.layout = VLX_LAYOUT_SPCONV2;
  layer.kernel = golden.ReadFloats("weight");
  const vlx_key out = CheckLayer(golden, frame, in, layer);
  EXPECT_SAME(PerAxis(frame.Describe(out).spatial_shape, 3, 0),
              PerAxis(golden.Axes("out_spatial_shape"), 3, 0));
}

const char *const kSpconvLayers[] = {
    "subm_k1",         "subm_k3",       "subm_k133",       "subm_k3_d2",     "conv_k2_s2",
    "conv_k3_s1_p1",   "conv_k3_s2_p1", "conv_k3_s2_p011", "conv_k311_s211", "transpose_k3_s2_p1",
    "inverse_k3_s2_p1"};
INSTANTIATE_TEST_SUITE_P(, SpconvLayer, testing::ValuesIn(kSpconvLayers), CaseName);

using MmcvHardVoxelize = GoldenCase;

TEST_P(MmcvHardVoxelize, Matches) {
  const Golden golden = Open("mmcv_hard_voxelize_");
  const vlx_voxelizer grid = Grid(golden.Numbers("voxel_size"), golden.Numbers("coors_range"),
                                  static_cast<int32_t>(golden.Number("max_points")),
                                  static_cast<int32_t>(golden.Number("max_voxels")));
  const Voxels voxels = Voxelize(MakeContext(), grid, FloatPoints(golden.ReadFloats("points"), 4));
  EXPECT_SAME(voxels.coords, golden.ReadInts("coors"));
  EXPECT_SAME(voxels.point_counts, golden.ReadInts("num_points_per_voxel"));
  EXPECT_SAME(voxels.points, golden.ReadFloats("voxels"));
}

const char *const kGrids[] = {"kitti", "capped", "pillars"};
INSTANTIATE_TEST_SUITE_P(, MmcvHardVoxelize, testing::ValuesIn(kGrids), CaseName);

TEST(Mmcv, DynamicVoxelize) {
  SKIP_WITHOUT_SHARED();
  const Golden golden("ops/mmcv_dynamic_voxelize");
  const vlx_voxelizer grid = Grid(golden.Numbers("voxel_size"), golden.Numbers("coors_range"));
  EXPECT_SAME(VoxelizeDynamic(MakeContext(), grid, FloatPoints(golden.ReadFloats("points"), 4)),
              golden.ReadInts("coors"));
}

TEST(Minkowski, WholeScansGiveThePeersCounts) {
  SKIP_WITHOUT_SHARED();
  const struct {
    const char *scan;
    int32_t fields;
    int32_t rows;
    int64_t pairs;
  } cases[] = {{"kitti_000001.bin", 4, 90695, 301213}, {"scannet.bin", 6, 32538, 212952}};
  for (const auto &[scan, fields, rows, pairs] : cases) {
    const Frame frame;
    const Voxels voxels = Voxelize(frame.context(), vlx_voxelizer_unbounded(3, 0.05F),
                                   FloatPoints(LoadScan(scan), fields));
    EXPECT_EQ(voxels.count, rows);
    const vlx_key key = frame.Insert(InBatch(0, 3, voxels.coords));
    EXPECT_EQ(Describe(frame.KernelMap(key, key, Region(VLX_RULE_MINKOWSKI, {3}))).pairs, pairs);
  }
}

}  // namespace
}  // namespace vlxtest
