// Builds and runs the library's networks, in the terms of the plain reference.
#ifndef VOXLACE_TESTS_DETECTORS_NETWORK_H
#define VOXLACE_TESTS_DETECTORS_NETWORK_H

#include "tests/detectors/plain_boxes.h"

namespace vlxtest {

struct Outputs {
  std::map<std::string, Tensor> tensors;  // Without their shapes.
  Boxes boxes;
  int64_t dropped_points = 0;
  int64_t pairs = 0;  // Of all convolutions, if the runner profiles.
};

testing::AssertionResult SameTensor(const Tensor &actual, const Tensor &expected);

// A model and its runner.
class Network {
 public:
  Network(const vlx_builder *builder, const vlx_weights &weights,
          const vlx_runner_options &options = {});
  Network(const vlx_builder *builder, const Weights &weights,
          const vlx_runner_options &options = {});

  // Each of `scans` holds rows of the model's fields.
  Outputs Run(const std::vector<Floats> &scans) const;
  Outputs RunVoxels(const Tensor &voxels) const;

 private:
  void Create(const vlx_builder *builder, const vlx_weights &weights,
              const vlx_runner_options &options);

  Model model_;
  Runner runner_;
};

Builder MakeBuilder(const vlx_context *context);
// An input for tensors like `voxels`, on a grid of their shape with its corner at (-3, 1, -2).
vlx_value AddInput(vlx_builder *builder, const Tensor &voxels);
vlx_voxelizer GridOf(const Tensor &voxels);
// Adds the convolution, and its batch norm if it has one.
vlx_value AddConv(vlx_builder *builder, vlx_value in, const ConvLayer &layer);

// Fills one cell in `rarity`, and some cell of the last scan; an earlier scan may stay empty.
Tensor RandomVoxels(Random &random, const Ints &shape, int32_t channels, int32_t scans,
                    int32_t rarity);

// The text of models/NAME.json.
std::string Description(const std::string &name);
// Replaces the first `from`, and throws if there is none.
std::string Edit(std::string text, const std::string &from, const std::string &to);
Builder LoadDescription(const vlx_context *context, const std::string &text);

}  // namespace vlxtest

#endif
