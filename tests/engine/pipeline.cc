#include "tests/engine/pipeline.h"

namespace vlxtest {

Pipeline::Pipeline(int32_t point_count, bool far_flung)
    : voxelizer_(vlx_voxelizer_unbounded(3, 0.3F)) {
  Random random(1);
  Floats points = RingScan(random, point_count);
  // Subnormal intensities, which a flush to zero would lose.
  for (size_t i = 3; i < points.size(); i += 4) points[i] *= 1e-39F;
  if (far_flung) points.insert(points.end(), {6e8F, 6e8F, 6e8F, 0, -6e8F, -6e8F, -6e8F, 0});
  points_ = FloatPoints(points, 4);
  points_.origin = {0.1, 0.2, 0.3};
  voxelizer_.reduction = VLX_REDUCE_MEAN;

  const vlx_region padded = Region(VLX_RULE_SPCONV, {3}, {2}, {1});
  const vlx_region down = Region(VLX_RULE_MINKOWSKI, {2}, {2});
  int32_t channels = 4;
  for (const vlx_region &region :
       {Region(VLX_RULE_SUBMANIFOLD, {3}), padded, Inverse(padded), down, Transposed(down)}) {
    layers_.push_back(RandomLayer(random, 3, region, channels, channels + 3));
    channels += 3;
  }
  // The last layer's products and sums are subnormal.
  layers_.push_back({3, {}, channels, 5, random.Floats(size_t{5} * channels, -1e-42F, 1e-42F)});
}

Pipeline::Result Pipeline::Run(const Frame &frame) const {
  Result result = {Voxelize(frame.context(), voxelizer_, points_)};
  const auto keep = [&](const Ints &values) {
    result.indices.insert(result.indices.end(), values.begin(), values.end());
  };
  const Coords coords = InBatch(0, 3, result.voxels.coords);
  const Inserted inserted = frame.InsertAndMap(coords, MakeKey(3));
  keep(inserted.inverse_map);
  keep(frame.Find(inserted.key, coords));
  keep(frame.BatchRows(inserted.key, 0));

  SparseTensor tensor = {inserted.key, result.voxels.features};
  for (const Layer &layer : layers_) {
    const vlx_key in = tensor.key;
    tensor = Convolve(frame, layer, tensor);
    const Pairs pairs = ReadPairs(frame.KernelMap(in, tensor.key, layer.region));
    keep(frame.ReadCoords(tensor.key).values);
    keep(pairs.in_rows);
    keep(pairs.out_rows);
    result.features.insert(result.features.end(), tensor.features.begin(), tensor.features.end());
  }
  return result;
}

testing::AssertionResult Same(const Pipeline::Result &actual, const Pipeline::Result &expected) {
  if (auto same = Same(actual.voxels, expected.voxels); !same) return same;
  if (auto same = Same(actual.indices, expected.indices); !same) return same << " in the maps";
  return Same(actual.features, expected.features) << " in the layers' features";
}

}  // namespace vlxtest
