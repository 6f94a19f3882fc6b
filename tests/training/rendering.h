// A network's tensors in float64, and the steps between them that tests/reference lacks.
#ifndef VOXLACE_TESTS_TRAINING_RENDERING_H
#define VOXLACE_TESTS_TRAINING_RENDERING_H

#include "tests/net/networks.h"
#include "tests/reference/formulas.h"
#include "tests/reference/routes.h"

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

// The features of `expected` in the rows of `actual`. Fails the test if their coordinates differ.
Doubles InRowsOf(const Output &actual, const PlainTensor &expected);

namespace plain {

constexpr float kCell = 0.5F;
constexpr float kReach = 4;  // A bounded grid fills [-kReach, kReach) on each axis, in zyx order.
constexpr int32_t kSide = 16;
constexpr double kEps = 0.001;

// Also fills in the rendering's points.
PlainTensor Voxelize(Rendering &r, const Scans &scans, bool bounded);
// The input's channels: intensity, 1, hypot(x, y) and z.
reference::Matrix FeaturesOf(reference::Matrix fields);

PlainTensor With(PlainTensor tensor, reference::Matrix features);
// Absent rows get zeros.
reference::Matrix Carry(const PlainTensor &from, const Coords &onto);
reference::Matrix Spread(const PlainTensor &global, const Coords &onto);
// From 2D, or from 3D with the first axis folded into the channels.
PlainTensor Densify(const PlainTensor &in, int32_t scans);

struct Reached {
  PlainTensor out;
  reference::Relation relation;
};

// `from` and `onto` number the rendering's tensors; `onto` is negative for the region's own output.
// An inverse region here undoes stride 2 and padding 1.
Reached Reach(const Rendering &r, int32_t from, int32_t onto, vlx_region region, bool pool);
reference::Route RouteToPoints(const Rendering &r, const PlainTensor &in, vlx_sampling sampling);

Doubles WeightOrNone(const Rendering &r, const std::string &name);
// A norm without its weight and bias.
reference::Matrix Standardize(Rendering &r, const PlainTensor &in, vlx_norm_kind kind,
                              const std::string &module);

}  // namespace plain
}  // namespace vlxtest

#endif
