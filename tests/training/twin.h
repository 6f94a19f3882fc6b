// One network three times over: in the builder, as JSON, and as a plain rendering in float64.
#ifndef VOXLACE_TESTS_TRAINING_TWIN_H
#define VOXLACE_TESTS_TRAINING_TWIN_H

#include "tests/training/rendering.h"

namespace vlxtest {

// Its grid is bounded under spconv's layout only.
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
  int32_t Channels(Value value) const { return vlx_builder_channels(builder_, Built(value)); }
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
  // `keys` is the JSON after the op's name.
  Value Add(vlx_value value, const std::string &op, Value in, const std::string &keys,
            const Formula &formula);
  void AddWeight(const std::string &name, const std::vector<int64_t> &shape, float low, float high);

  vlx_layout layout_;
  Builder builder_;
  Random random_{1};
  std::vector<Node> nodes_;
  std::vector<Value> outputs_;
  std::string layers_json_;
  std::string outputs_json_;
};

}  // namespace vlxtest

#endif
