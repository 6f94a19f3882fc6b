// One network three times over: in the builder, as JSON, and as a plain rendering in float64.
#ifndef VOXLACE_TESTS_TRAINING_TWIN_H
#define VOXLACE_TESTS_TRAINING_TWIN_H

#include "tests/net/networks.h"
#include "tests/reference/formulas.h"

namespace vlxtest {

using Scans = std::vector<Floats>;  // Points of x, y, z and intensity.
using WeightValues = std::map<std::string, Doubles>;

struct PlainTensor {
  Coords coords;  // (scan, point) on the points.
  reference::Matrix features;
  Ints tensor_stride;  // Empty on the points.
  Ints shape;          // Under spconv's rule.
};

struct Rendering {
  // What a batch norm saw in training.
  struct Batch {
    std::string module;
    reference::Moments moments;
    int32_t rows;
  };

  WeightValues weights;
  bool training = false;
  int32_t scans = 0;
  Coords all_points = {1, {}};
  Coords kept_points = {1, {}};
  Floats positions;          // Of the kept points: the scan, then cells in coordinate order.
  reference::Matrix fields;  // Of the same.
  std::vector<PlainTensor> tensors;  // One for each layer.
  std::vector<PlainTensor> outputs;
  std::vector<Batch> batches;
};

// Its cells are 0.5 wide. Under spconv's layout, they fill [-4, 4) on each axis in zyx order.
class Twin {
 public:
  using Value = int32_t;  // The number of a layer.
  static constexpr Value kInput = 0;
  static constexpr Value kNone = -1;

  Twin(const vlx_context *context, vlx_layout layout);

  // A transposed or inverse region goes back to the coordinates of `onto`, which the library must
  // find for itself. A forward one is told of them. A name that comes again shares its weights.
  Value Conv(Value in, const std::string &name, int32_t channels, const vlx_region &region,
             bool bias = false, int32_t groups = 1, Value onto = kNone);
  Value Pool(Value in, vlx_reduction reduction, const vlx_region &region, Value onto = kNone);
  Value Linear(Value in, const std::string &name, int32_t channels, bool bias = true);
  // An empty name stands for no weight and no bias.
  Value Norm(Value in, vlx_norm_kind kind, const std::string &name = "");
  Value Activate(Value in, vlx_activation activation, float alpha = 0);
  Value GlobalPool(Value in, vlx_reduction reduction);
  Value Broadcast(Value global, Value onto);
  Value Prune(Value in, Value scores, float threshold, int32_t top_k = 0);
  Value Combine(vlx_arithmetic arithmetic, Value a, Value b);
  Value Residual(Value a, Value b);
  Value Slice(Value in, int32_t first, int32_t count);
  Value Concat(Value a, Value b);
  Value Collapse(Value a, Value b);  // Along axis 0, under spconv's rule.
  Value ToDense(Value in);
  Value ToSparse(Value in);
  Value PointFeatures();
  Value ToPoints(Value in, vlx_sampling sampling);
  Value ToVoxels(Value points, Value onto, vlx_sampling sampling, vlx_reduction reduction);
  void Emit(const std::string &name, Value value);

  vlx_builder *builder() const { return builder_; }
  std::string Json() const;
  WeightValues Weights() const;
  Rendering Render(const Scans &scans, const WeightValues &weights, bool training) const;

  Checkpoint checkpoint;  // Seeded values under each layer's names.

 private:
  using Formula = std::function<PlainTensor(Rendering &)>;
  struct Node {
    vlx_value value;
    Formula formula;
    bool global = false;
    int32_t dims = 3;
    bool dense = false;
  };

  vlx_value Built(Value value) const { return value == kNone ? vlx_value{} : nodes_[value].value; }
  int32_t Channels(Value value) const { return vlx_builder_channels(builder_, Built(value)); }
  // `keys` is the JSON after the op's name.
  Value Add(vlx_value value, const std::string &op, Value in, const std::string &keys,
            const Formula &formula);
  void AddWeight(const std::string &name, const std::vector<int64_t> &shape, float low, float high);
  PlainTensor Voxelize(const Scans &scans, Rendering &rendering) const;

  vlx_layout layout_;
  Builder builder_;
  Random random_{1};
  std::vector<Node> nodes_;
  std::vector<Value> outputs_;
  std::string layers_json_;
  std::string outputs_json_;
};

// The features of `expected` in the rows of `actual`. Fails the test if their coordinates differ.
Doubles InRowsOf(const Output &actual, const PlainTensor &expected);

}  // namespace vlxtest

#endif
