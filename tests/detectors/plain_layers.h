// The layers of a detector, written plainly and sharing nothing with the library.
#ifndef VOXLACE_TESTS_DETECTORS_PLAIN_LAYERS_H
#define VOXLACE_TESTS_DETECTORS_PLAIN_LAYERS_H

#include <map>
#include <string>

#include "tests/support/harness.h"

namespace vlxtest {

struct Tensor {
  Ints shape;
  int32_t channels = 0;
  int32_t dense_scans = 0;      // 0 if it is sparse.
  std::map<Ints, Floats> rows;  // By (batch, x1 ... xD).

  Ints Coords() const;
  Floats Features() const;
};

// A checkpoint that grows as the plain layers draw their tensors.
class Weights {
 public:
  explicit Weights(uint64_t seed) : random_(seed) {}

  const Floats &Put(const std::string &name, const Ints &shape, Floats values);
  const Floats &Draw(const std::string &name, const Ints &shape, float low, float high);
  // Points into this object.
  std::vector<vlx_tensor> List() const;

 private:
  Random random_;
  std::map<std::string, std::pair<Ints, Floats>> tensors_;
};

// No name means no batch norm.
struct NormLayer {
  std::string name;
  double eps = 1e-3;
};

// spconv 2's layer on a sparse tensor, and PyTorch's on a dense one. One value serves every axis.
struct ConvLayer {
  std::string name;
  int32_t channels = 0;
  Ints size = {1};
  Ints stride = {1};
  Ints padding = {0};
  bool bias = false;
  NormLayer norm;
  enum { kRegular, kSubmanifold, kTransposed } kind = kRegular;
  Ints dilation = {1};
  Ints output_padding = {0};
};

// Means of the first `max_points` points of `points` [count, fields], on `shape` (z, y, x).
Tensor PlainVoxelize(const Floats &points, int32_t fields, const vlx_voxelizer &grid,
                     const Ints &shape);

// The output's shape, whose sides are not all positive if the kernel does not fit.
Ints PlainConvShape(const Ints &shape, const ConvLayer &layer);
Tensor PlainConv(const Tensor &in, const ConvLayer &layer, Weights &weights);
Tensor PlainNorm(Tensor in, const NormLayer &norm, Weights &weights);
Tensor PlainRelu(Tensor in);
Tensor PlainAdd(Tensor a, const Tensor &b);
Tensor PlainConcat(Tensor a, const Tensor &b);
// The coordinates of levels[i] are multiplied by 2^i.
Tensor PlainCollapse(const std::vector<Tensor> &levels, int32_t axis);
Tensor PlainToDense(const Tensor &in, int32_t scans);
Tensor PlainToSparse(const Tensor &in);

// Every point of [0, shape), with the last axis fastest.
std::vector<Ints> AllCells(const Ints &shape);

}  // namespace vlxtest

#endif
