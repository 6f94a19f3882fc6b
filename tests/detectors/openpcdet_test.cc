// The descriptions of OpenPCDet's detectors, cropped to a piece of the ray-cast street, against
// plain renderings that draw every tensor under its checkpoint's name. tests/peers holds the
// uncropped descriptions against PyTorch.
#include <cstdlib>
#include <memory>

#include "examples/street/street.h"
#include "tests/detectors/network.h"

namespace vlxtest {
namespace {

using std::string;
using std::to_string;

class Rendering {
 public:
  explicit Rendering(const vlx_voxelizer &grid) : grid_(grid) {}

  Boxes Second(const Tensor &voxels) {
    const Tensor map = BevMap(Backbone(voxels, {16, 32, 64, 64}, false, {0, 1, 1}).back());
    std::vector<Tensor> tensors;
    for (const auto &[name, channels] : {Branch{"cls", 18}, {"box", 42}, {"dir_cls", 12}}) {
      tensors.push_back(Conv(map, {"dense_head.conv_" + name, channels, {1}, {1}, {0}, true}));
    }
    std::vector<vlx_anchor> anchors;
    for (vlx_anchor anchor : {vlx_anchor{{3.9F, 1.6F, 1.56F}, -1.78F},
                              {{0.8F, 0.6F, 1.73F}, -0.6F},
                              {{1.76F, 0.6F, 1.73F}, -0.6F}}) {
      anchor.z += anchor.size[2] / 2;
      anchors.push_back(anchor);
      anchor.yaw = 1.57F;
      anchors.push_back(anchor);
    }
    const vlx_anchor_head head = {{}, {}, {}, anchors.data(), 6, 0.78539F, false, 0.1F, 4096};
    return Suppress(PlainAnchorHead(tensors, head, grid_), 0.01F, 500);
  }

  Boxes CenterPoint(const Tensor &voxels) {
    const Tensor map = BevMap(Backbone(voxels, {16, 32, 64, 128}, true, {0, 1, 1}).back());
    const ConvLayer conv = {"", 64, {3}, {1}, {1}, true, {"", 1e-5}};
    return CenterHeads(Unit(map, "dense_head.shared_conv", conv), conv);
  }

  Boxes VoxelNeXt(const Tensor &voxels) {
    const auto levels = Backbone(voxels, {16, 32, 64, 128, 128, 128}, true, {1});
    Tensor x = PlainCollapse({levels[3], levels[4], levels[5]}, 0);
    x = Unit(x, "backbone_3d.conv_out", {"", 128, {3}, {1}, {1}});
    x = Unit(x, "backbone_3d.shared_conv", Submanifold("", 128, 3, true, {"", 1e-5}));
    return CenterHeads(x, Submanifold("", 128, 1, true, {"", 1e-5}));
  }

  Weights weights{1};

 private:
  using Branch = std::pair<string, int32_t>;

  static ConvLayer Submanifold(const string &name, int32_t channels, int32_t size, bool bias,
                               const NormLayer &norm = {}) {
    return {name, channels, {size}, {1}, {size / 2}, bias, norm, ConvLayer::kSubmanifold};
  }

  static Boxes Suppress(const Boxes &boxes, float threshold, int32_t max_kept) {
    vlx_nms_options options = vlx_nms_defaults(VLX_BOX_FOOTPRINT, threshold);
    options.max_kept = max_kept;
    return PlainSuppress(boxes, options, false);
  }

  Tensor Conv(const Tensor &x, const ConvLayer &layer) { return PlainConv(x, layer, weights); }

  // Items `first` to `first + 2` of a Sequential: the convolution, a batch norm and a ReLU.
  Tensor Unit(const Tensor &x, const string &path, ConvLayer layer, int32_t first = 0) {
    layer.name = path + "." + to_string(first);
    layer.norm.name = path + "." + to_string(first + 1);
    return PlainRelu(Conv(x, layer));
  }

  Tensor Block(const Tensor &x, const string &path, bool residual) {
    if (!residual) return Unit(x, path, Submanifold("", x.channels, 3, false));
    Tensor y = Conv(x, Submanifold(path + ".conv1", x.channels, 3, true, {path + ".bn1"}));
    y = Conv(PlainRelu(y), Submanifold(path + ".conv2", x.channels, 3, true, {path + ".bn2"}));
    return PlainRelu(PlainAdd(y, x));
  }

  // The results of conv1, conv2 and so on.
  std::vector<Tensor> Backbone(const Tensor &voxels, const Ints &widths, bool residual,
                               const Ints &conv4_padding) {
    Tensor x = Unit(voxels, "backbone_3d.conv_input", Submanifold("", 16, 3, false));
    x = Block(x, "backbone_3d.conv1.0", residual);
    std::vector<Tensor> levels = {residual ? Block(x, "backbone_3d.conv1.1", true) : x};
    for (size_t level = 2; level <= widths.size(); level++) {
      const string path = "backbone_3d.conv" + to_string(level);
      const Ints padding = level == 4 ? conv4_padding : Ints{1};
      x = Unit(levels.back(), path + ".0", {"", widths[level - 1], {3}, {2}, padding});
      levels.push_back(Block(Block(x, path + ".1", residual), path + ".2", residual));
    }
    return levels;
  }

  Tensor BevMap(const Tensor &conv4) {
    Tensor x =
        PlainToDense(Unit(conv4, "backbone_3d.conv_out", {"", 128, {3, 1, 1}, {2, 1, 1}}), 1);
    std::vector<Tensor> ups;
    for (int32_t level = 0; level < 2; level++) {
      for (int32_t i = 0; i < 6; i++) {
        const ConvLayer conv = {"", 128 << level, {3}, {i == 0 ? 1 + level : 1}, {1}};
        x = Unit(x, "backbone_2d.blocks." + to_string(level), conv, 1 + 3 * i);
      }
      ConvLayer up = {"", 256, {1 + level}, {1 + level}};
      up.kind = ConvLayer::kTransposed;
      ups.push_back(Unit(x, "backbone_2d.deblocks." + to_string(level), up));
    }
    return PlainConcat(ups[0], ups[1]);
  }

  Boxes CenterHeads(const Tensor &shared, const ConvLayer &hidden) {
    const std::vector<Ints> groups = {{0}, {1, 2}, {3, 4}, {5}, {6, 7}, {8, 9}};
    const float range[] = {-61.2F, -61.2F, -10, 61.2F, 61.2F, 10};
    Boxes boxes;
    for (size_t i = 0; i < groups.size(); i++) {
      const Branch heatmap = {"hm", static_cast<int32_t>(groups[i].size())};
      std::vector<Tensor> tensors;
      for (const auto &[name, channels] :
           {heatmap, {"center", 2}, {"center_z", 1}, {"dim", 3}, {"rot", 2}, {"vel", 2}}) {
        const string path = "dense_head.heads_list." + to_string(i) + "." + name;
        const ConvLayer last = {path + ".1",    channels, hidden.size, {1},
                                hidden.padding, true,     {},          hidden.kind};
        tensors.push_back(Conv(Unit(shared, path + ".0", hidden), last));
      }
      const vlx_center_head head = {{}, {}, {}, {}, {}, {}, groups[i].data(), 0.1F, 500, range};
      boxes = PlainMerge(boxes, Suppress(PlainCenterHead(tensors, head, grid_, 8), 0.2F, 83));
    }
    return boxes;
  }

  vlx_voxelizer grid_;
};

struct Dataset {
  const char *range;  // These two as the descriptions spell them.
  const char *shape;
  float voxel_size[3];
  float bottom;
  float top;
  int32_t max_points;
  int32_t fields;
};

constexpr Dataset kKitti = {
    "[0, -40, -3, 70.4, 40, 1]", "[41, 1600, 1408]", {0.05F, 0.05F, 0.1F}, -3, 1, 5, 4};
constexpr Dataset kNuscenes = {
    "[-54, -54, -5, 54, 54, 3]", "[41, 1440, 1440]", {0.075F, 0.075F, 0.2F}, -5, 3, 10, 5};

struct Detector {
  const char *name;
  Dataset dataset;
  Boxes (Rendering::*render)(const Tensor &);
};

std::ostream &operator<<(std::ostream &out, const Detector &detector) {
  return out << detector.name;
}

class OpenPcdet : public testing::TestWithParam<Detector> {
 protected:
  // Loads the description with a grid of `rows` x `columns` voxels, from (4.5, 1.5) on.
  void Crop(int32_t rows, int32_t columns) {
    const Dataset &set = GetParam().dataset;
    const float right = 4.5F + static_cast<float>(columns) * set.voxel_size[0];
    const float far = 1.5F + static_cast<float>(rows) * set.voxel_size[1];
    const Floats range = {4.5F, 1.5F, set.bottom, right, far, set.top};
    grid_ = vlx_voxelizer_grid(3, set.voxel_size, range.data());
    grid_.max_points = set.max_points;
    shape_ = {41, rows, columns};
    const string text = Edit(Description(GetParam().name), set.range, ToJson(range));
    builder_ = LoadDescription(context_, Edit(text, set.shape, ToJson(shape_)));
  }

  template <typename T>
  static string ToJson(const std::vector<T> &values) {
    testing::Message text;  // Prints every digit of a float.
    for (const T &value : values) text << (&value == values.data() ? "[" : ", ") << value;
    return text.GetString() + "]";
  }

  static Floats Street(uint64_t seed) {
    const std::unique_ptr<street_scan, void (*)(void *)> scan(street_cast(seed), std::free);
    Floats points;
    for (int32_t i = 0; i < scan->point_count; i++) {
      points.insert(points.end(), scan->points[i], scan->points[i] + 4);
      if (GetParam().dataset.fields == 5) points.push_back(0.05F * static_cast<float>(i % 10));
    }
    return points;
  }

  Context context_ = MakeContext();
  Builder builder_;
  vlx_voxelizer grid_ = {};
  Ints shape_;
  const vlx_weights random_weights_ = {nullptr, nullptr, 0, true, 7};
};

TEST_P(OpenPcdet, MatchesItsPlainRendering) {
  Crop(64, 96);
  const Floats points = Street(1);
  const Tensor voxels = PlainVoxelize(points, GetParam().dataset.fields, grid_, shape_);
  ASSERT_GT(voxels.rows.size(), 500U);
  Rendering rendering(grid_);
  const Boxes expected = (rendering.*GetParam().render)(voxels);
  ASSERT_GE(expected.size(), 5U);
  EXPECT_TRUE(SameBoxes(Network(builder_, rendering.weights).Run({points}).boxes, expected, 2e-7));
}

TEST_P(OpenPcdet, NeitherABatchNorTheBackgroundChangesABit) {
  Crop(Scaled(256, 64), Scaled(128, 96));
  const std::vector<Floats> scans = {Street(1), {}, Street(2)};
  const Network plain(builder_, random_weights_, {{}, true});
  Boxes alone;
  for (int32_t scan = 0; scan < 3; scan++) {
    for (Box box : plain.Run({scans[scan]}).boxes) {
      box.scan = scan;
      alone.push_back(box);
    }
  }
  ASSERT_GE(alone.size(), 5U);
  EXPECT_TRUE(SameBoxes(Network(builder_, random_weights_).Run(scans).boxes, alone));
}

INSTANTIATE_TEST_SUITE_P(
    Shipped, OpenPcdet,
    testing::Values(Detector{"second_kitti", kKitti, &Rendering::Second},
                    Detector{"centerpoint_nuscenes", kNuscenes, &Rendering::CenterPoint},
                    Detector{"voxelnext_nuscenes", kNuscenes, &Rendering::VoxelNeXt}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace vlxtest
