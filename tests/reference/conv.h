// Convolution as mathematics, and as the exact sequence of roundings that conv.h promises.
// `residual` may be empty.
#ifndef VOXLACE_TESTS_REFERENCE_CONV_H
#define VOXLACE_TESTS_REFERENCE_CONV_H

#include "tests/reference/maps.h"
#include "tests/reference/matrix.h"

namespace vlxtest::reference {

// Where the layer's layout keeps the weight from `in_channel` to `out_channel` at a tap, which is
// numbered by the layer's rule.
size_t WeightIndex(const Layer &layer, int32_t tap, int32_t in_channel, int32_t out_channel);

// In float64 on a dense grid, without any map. The grid spans the inputs, so keep them close.
std::vector<double> DenseConv(const Layer &layer, const Relation &relation, const Coords &in_coords,
                              const Coords &out_coords, const Floats &in, const Floats &residual);

// In float64 over `pairs`, with `kernel` in place of the layer's, and nothing added.
Matrix PairConv(const Layer &layer, const Doubles &kernel, const Pairs &pairs, int32_t out_rows,
                const Matrix &in);

// One fmaf chain per output value.
Floats ChainConv(const Layer &layer, const Relation &relation, const Coords &in_coords,
                 const Coords &out_coords, const Floats &in, const Floats &residual);

}  // namespace vlxtest::reference

#endif
