// Features in float64.
#ifndef VOXLACE_TESTS_REFERENCE_MATRIX_H
#define VOXLACE_TESTS_REFERENCE_MATRIX_H

#include "tests/support/coords.h"

namespace vlxtest::reference {

struct Matrix {
  Matrix() = default;
  Matrix(Doubles elements, int32_t width) : values(std::move(elements)), channels(width) {}
  static Matrix Zeros(size_t rows, int32_t width) { return {Doubles(rows * width), width}; }

  int32_t rows() const { return static_cast<int32_t>(values.size() / channels); }
  double *operator[](size_t row) { return values.data() + row * channels; }
  const double *operator[](size_t row) const { return values.data() + row * channels; }

  Doubles values;
  int32_t channels = 1;
};

inline Doubles Widen(const Floats &values) { return {values.begin(), values.end()}; }

}  // namespace vlxtest::reference

#endif
