// Activations, arithmetic, norms, losses and AdamW, in float64, as PyTorch defines them.
#ifndef VOXLACE_TESTS_REFERENCE_FORMULAS_H
#define VOXLACE_TESTS_REFERENCE_FORMULAS_H

#include "tests/reference/matrix.h"
#include "tests/support/operands.h"

namespace vlxtest::reference {

Matrix Activate(vlx_activation activation, double alpha, Matrix in);
Matrix Combine(vlx_arithmetic arithmetic, Matrix a, const Matrix &b);
Matrix Slice(const Matrix &in, int32_t first, int32_t count);
Matrix Concat(const Matrix &a, const Matrix &b);

// Per channel. The variance is the biased one.
struct Moments {
  Doubles mean;
  Doubles variance;
};
Moments MomentsOf(const Matrix &in);

Matrix BatchNorm(Matrix in, const Moments &moments, double eps);
Matrix InstanceNorm(Matrix in, const Coords &coords, double eps);
Matrix LayerNorm(Matrix in, double eps);
Matrix L2Norm(Matrix in, double eps);
// in * weight + bias. Either may be empty.
Matrix Affine(Matrix in, const Doubles &weight, const Doubles &bias);

double LossOf(const Loss &loss, const Matrix &in);

// One tensor under the optimizer.
struct AdamW {
  void Step(const vlx_adamw &adamw, int64_t step, const Doubles &gradient);

  Doubles values;
  Doubles first_moment = Doubles(values.size());
  Doubles second_moment = Doubles(values.size());
};

}  // namespace vlxtest::reference

#endif
