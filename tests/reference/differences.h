// Gradients against central finite differences.
#ifndef VOXLACE_TESTS_REFERENCE_DIFFERENCES_H
#define VOXLACE_TESTS_REFERENCE_DIFFERENCES_H

#include <functional>

#include "tests/reference/matrix.h"

namespace vlxtest::reference {

struct Distance {
  double error = 0;   // |gradient - the true one|, in the Euclidean norm.
  double length = 0;  // |the true one|
};

// The true gradient is that of out_gradient . function(x), at `at`. A few elements are moved one by
// one. More are moved at once, in `directions` directions of random signs: the mean square of a
// vector's products with those estimates its squared length, so no element escapes.
Distance FromDifferences(const std::function<Doubles(const Doubles &)> &function, const Doubles &at,
                         const Floats &out_gradient, const Floats &gradient, double step,
                         int32_t directions = 4);

}  // namespace vlxtest::reference

#endif
