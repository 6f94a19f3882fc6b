// Regions, the maps that they reach, and kernel maps.
#include "tests/engine/scenes.h"

namespace vlxtest {
namespace {

void CheckKernelMap(const vlx_kernel_map *kernel_map, const Coords &in, const Coords &out,
                    const reference::Relation &relation) {
  const vlx_kernel_map_info info = Describe(kernel_map);
  ASSERT_SAME(Ints{info.taps, info.in_rows, info.out_rows},
              {relation.taps(), in.rows(), out.rows()});
  ASSERT_SAME(ReadPairs(kernel_map), reference::KernelMap(in, out, relation));
}

void CheckScene(const Frame &frame, const Scene &scene) {
  SCOPED_TRACE(Text(scene));
  const std::optional<ExpectedStep> expected = Expect(scene);
  Step step;
  const vlx_status status = STATUS_OF(step = Build(frame, scene));
  if (!expected) {
    EXPECT_FAILS(status, VLX_ERROR_RANGE, "int32");
    return;
  }
  ASSERT_OK(status);
  ASSERT_SAME(frame.ReadCoords(step.in).values, expected->in.values);
  ASSERT_SAME(frame.ReadCoords(step.out).values, expected->out.values);
  const vlx_axes shape = frame.Describe(step.out).spatial_shape;
  ASSERT_SAME(Ints(shape.values, shape.values + shape.count), expected->out_shape);
  int32_t taps = 0;
  ASSERT_OK(vlx_region_taps(&scene.region, scene.coords.dims, &taps));
  EXPECT_EQ(taps, expected->relation.taps());
  CheckKernelMap(step.kernel_map, expected->in, expected->out, expected->relation);
}

void CheckSmallScenes(Spread spread) {
  ForEachSeed(Scaled(700, 100), [&](Random &random) {
    const int32_t dims = random.OneIn(3) ? 3 : random.Int(1, VLX_MAX_DIMS);
    const int32_t rows = random.Int(0, random.Pick({4, 40, 300}));
    const Scene scene = RandomScene(random, dims, rows, spread, rows < 40 ? 256 : 32);
    CheckScene(Frame(random.Int(1, 3)), scene);
  });
}

TEST(KernelMapProperty, CompactScenesMatchTheOracle) { CheckSmallScenes(Spread::kCompact); }
TEST(KernelMapProperty, WideScenesMatchTheOracle) { CheckSmallScenes(Spread::kWide); }
TEST(KernelMapProperty, FarFlungScenesMatchTheOracle) { CheckSmallScenes(Spread::kFarFlung); }

TEST(KernelMapProperty, LargeScenesMatchTheOracle) {
  ForEachSeed(Scaled(20, 3), [](Random &random) {
    const int32_t dims = random.Pick({1, 2, 3, 3, 3, 4, 7});
    const int32_t rows = random.Int(2000, random.Pick({9000, Scaled(80000, 9000)}));
    const Spread spread = random.Pick({Spread::kCompact, Spread::kWide, Spread::kFarFlung});
    const Scene scene = RandomScene(random, dims, rows, spread, rows < 9000 ? 27 : 6);
    CheckScene(Frame(random.Int(2, 5)), scene);
  });
}

// The backbones' regions are the likeliest to have paths of their own.
TEST(KernelMapProperty, BackboneRegionsOnALargeSurfaceMatchTheOracle) {
  Random random(1);
  const Coords surface = Surface(random, Scaled(52000, 4000));
  const Frame frame(3);
  for (const vlx_region &region :
       {Region(VLX_RULE_SUBMANIFOLD, {3}), Region(VLX_RULE_MINKOWSKI, {3}),
        Region(VLX_RULE_MINKOWSKI, {2}, {2}), Region(VLX_RULE_SPCONV, {3}, {2}, {1}),
        Region(VLX_RULE_SPCONV, {3, 1, 1}, {2, 1, 1})}) {
    Scene scene = {surface, region};
    if (region.rule == VLX_RULE_SPCONV) scene.shape = {300, 300, 22};
    CheckScene(frame, scene);
    scene.returns = true;
    if (region.stride.count > 0) CheckScene(frame, scene);
    vlx_manager_reset(frame.manager());
  }
  CheckScene(frame, {Surface(random, Scaled(10000, 1000)), Region(VLX_RULE_MINKOWSKI, {5})});
}

TEST(KernelMapProperty, AnyTwoMapsMatchTheOracle) {
  ForEachSeed(Scaled(600, 100), [](Random &random) {
    const int32_t dims = random.OneIn(3) ? 3 : random.Int(1, VLX_MAX_DIMS);
    const Spread spread = random.Pick({Spread::kCompact, Spread::kWide, Spread::kFarFlung});
    const Scene scene = RandomScene(random, dims, random.Int(0, 150), spread, 32);
    const vlx_region &region = scene.region;
    SCOPED_TRACE(Text(scene));
    const reference::Relation relation = reference::Relate(region, FineStride(scene));

    // Part of what the input reaches, shuffled among rows that lie elsewhere.
    Ints step = FineStride(scene);
    if (region.rule == VLX_RULE_MINKOWSKI && region.direction == VLX_FORWARD) {
      for (int32_t axis = 0; axis < dims; axis++)
        step[axis] *= PerAxis(region.stride, dims, 1)[axis];
    }
    Coords other = reference::Reach(scene.coords, relation, step, {}).value_or(Coords{dims, {}});
    const Spread elsewhere = random.Pick({Spread::kCompact, Spread::kFarFlung});
    const Ints extra = RandomCoords(random, random.Int(0, 20), step, elsewhere).values;
    other.values.insert(other.values.end(), extra.begin(), extra.end());
    Ints order = random.Permutation(other.rows());
    order.resize(order.size() * 2 / 3);
    other = reference::Unique(Gather(other, order));

    const Frame frame(random.Int(1, 3));
    const vlx_key in = frame.Insert(scene.coords, MakeKey(dims, Axes(scene.tensor_stride)));
    const vlx_key out = frame.Insert(other, MakeKey(dims, Axes(step), "other"));
    const vlx_kernel_map *kernel_map = nullptr;
    ASSERT_OK(STATUS_OF(kernel_map = frame.KernelMap(in, out, region)));
    CheckKernelMap(kernel_map, scene.coords, other, relation);
  });
}

TEST(KernelMapProperty, SpconvLevelsCountTheirOwnCells) {
  ForEachSeed(Scaled(60, 10), [](Random &random) {
    const int32_t dims = random.Int(1, 4);
    const Frame frame;
    Coords coords = reference::Unique(RandomCoords(random, 80, Ints(dims, 1), Spread::kWide));
    vlx_key key = frame.Insert(coords);
    for (int level = 0; level < 3; level++) {
      const Ints stride = RandomInts(random, dims, {1, 2, 2, 3});
      const vlx_region down = Region(VLX_RULE_SPCONV, {2}, stride, {1});
      const reference::Relation relation = reference::Relate(down, Ints(dims, 1));
      const Coords coarse = *reference::Reach(coords, relation, Ints(dims, 1), {});
      const vlx_key coarse_key = frame.Output(key, down);
      ASSERT_SAME(frame.ReadCoords(coarse_key).values, coarse.values);
      CheckKernelMap(frame.KernelMap(key, coarse_key, down), coords, coarse, relation);

      const vlx_region subm = Region(VLX_RULE_SUBMANIFOLD, {3});
      CheckKernelMap(frame.KernelMap(coarse_key, coarse_key, subm), coarse, coarse,
                     reference::Relate(subm, Ints(dims, 1)));
      coords = coarse;
      key = coarse_key;
    }
  });
}

TEST(KernelMap, IsCachedUnderTheWholeRegion) {
  Random random(2);
  const Coords coords = reference::Unique(RandomCoords(random, 200, {1, 1}, Spread::kCompact));
  const Frame frame;
  const vlx_key key = frame.Insert(coords);
  const Ints offsets = {0, 0, 1, 0, 0, 0, 0, 1};

  std::vector<vlx_region> regions(10, Region(VLX_RULE_MINKOWSKI, {3}));
  regions[1].size = VLX_AXES(3, 1);
  regions[2].dilation = VLX_AXES(1, 2);
  regions[3].padding = VLX_AXES(0);
  regions[4].shape = VLX_REGION_CROSS;
  regions[5].direction = VLX_TRANSPOSED;
  regions[6].rule = VLX_RULE_SUBMANIFOLD;
  regions[7].rule = VLX_RULE_SPCONV;
  for (size_t i = 0; i < 2; i++) {
    regions[8 + i] = {};
    regions[8 + i].shape = VLX_REGION_CUSTOM;
    regions[8 + i].offset_count = 2;
    regions[8 + i].offsets = &offsets[4 * i];
  }
  std::vector<const vlx_kernel_map *> maps(regions.size());
  for (size_t i = 0; i < maps.size(); i++) maps[i] = frame.KernelMap(key, key, regions[i]);
  for (size_t i = 0; i < maps.size(); i++) {
    SCOPED_TRACE(i);
    EXPECT_EQ(frame.KernelMap(key, key, regions[i]), maps[i]);
    CheckKernelMap(maps[i], coords, coords, reference::Relate(regions[i], {1, 1}));
  }
}

TEST(KernelMap, CustomOffsetsAreCachedByValue) {
  const Frame frame;
  const vlx_key key = frame.Insert({1, {0, 0, 0, 1, 0, 3}});
  int32_t offset = 1;
  vlx_region region = {};
  region.shape = VLX_REGION_CUSTOM;
  region.offset_count = 1;
  region.offsets = &offset;
  const vlx_kernel_map *first = frame.KernelMap(key, key, region);
  offset = 2;
  EXPECT_SAME(ReadPairs(frame.KernelMap(key, key, region)), {{0, 1}, {2}, {1}});
  EXPECT_SAME(ReadPairs(first), {{0, 1}, {1}, {0}});
  const int32_t copy = 1;
  region.offsets = &copy;
  EXPECT_EQ(frame.KernelMap(key, key, region), first);
}

TEST(KernelMap, TakesTheLargestRegion) {
  const Frame frame;
  CheckScene(frame, {{2, {0, 0, 0, 0, 255, 255, 0, 256, 3}}, Region(VLX_RULE_MINKOWSKI, {256})});
}

TEST(RegionOutput, IsCachedUnderTheWholeRegion) {
  const Frame frame;
  const vlx_key key = frame.Insert({1, {0, 4}}, MakeKey(1), VLX_AXES(9));
  const auto reached = [&](const vlx_region &region, bool fresh) {
    bool created = !fresh;
    const vlx_key out = frame.Output(key, region, &created);
    EXPECT_EQ(created, fresh);
    return frame.ReadCoords(out).values;
  };
  for (const bool fresh : {true, false}) {
    EXPECT_SAME(reached(Region(VLX_RULE_SPCONV, {3}, {2}), fresh), {0, 1, 0, 2});
    EXPECT_SAME(reached(Region(VLX_RULE_SPCONV, {3}, {2}, {1}), fresh), {0, 2});
    EXPECT_SAME(reached(Region(VLX_RULE_SPCONV, {5}, {2}), fresh), {0, 0, 0, 1, 0, 2});
    EXPECT_SAME(reached(Region(VLX_RULE_MINKOWSKI, {5}, {2}), fresh), {0, 4});
    EXPECT_SAME(reached(Expanding(Region(VLX_RULE_MINKOWSKI, {5}, {2})), fresh),
                {0, 2, 0, 4, 0, 6});
    EXPECT_SAME(reached(Region(VLX_RULE_SUBMANIFOLD, {3}), false), {0, 4});
  }
}

TEST(RegionOutput, OnlyAPointThatExistsCanLeaveInt32) {
  // The first row reaches nothing, because its x is odd.
  const Coords coords = {2, {0, 1, INT32_MIN, 0, 0, 5}};
  CheckScene(Frame(), {coords, Region(VLX_RULE_SPCONV, {1, 3}, {2, 1})});
}

TEST(RegionOutput, MayOverwriteItsInputKey) {
  const Frame frame;
  vlx_key key = frame.Insert({1, {0, 4}});
  const vlx_region region = Region(VLX_RULE_SPCONV, {3}, {2});
  ASSERT_OK(vlx_region_output(frame.manager(), &key, &region, &key, nullptr));
  EXPECT_SAME(frame.ReadCoords(key).values, {0, 1, 0, 2});
}

TEST(RegionOutput, TransposedPrefersAnAncestorThenTheUnnamedMap) {
  const Frame frame;
  const vlx_region up = Transposed(Region(VLX_RULE_MINKOWSKI, {4}, {4}));
  const vlx_key orphan = frame.Insert({1, {0, 8}}, MakeKey(1, VLX_AXES(4), "orphan"));
  const vlx_key unnamed = frame.Insert({1, {0, 9}});
  const vlx_key named = frame.Insert({1, {0, 10}}, MakeKey(1, {}, "named"));
  const vlx_key grandchild = frame.Stride(frame.Stride(named, VLX_AXES(2)), VLX_AXES(2));

  EXPECT_EQ(KeyText(frame.Output(grandchild, up)), KeyText(named));
  EXPECT_EQ(KeyText(frame.Output(orphan, up)), KeyText(unnamed));
  EXPECT_SAME(frame.ReadCoords(frame.Output(grandchild, Expanding(up))).values,
              {0, 8, 0, 9, 0, 10, 0, 11});
}

}  // namespace
}  // namespace vlxtest
