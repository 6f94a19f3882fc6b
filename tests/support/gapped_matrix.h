// A matrix on the device, with a gap between its rows.
#ifndef VOXLACE_TESTS_SUPPORT_GAPPED_MATRIX_H
#define VOXLACE_TESTS_SUPPORT_GAPPED_MATRIX_H

#include "tests/support/harness.h"

namespace vlxtest {

class GappedMatrix {
 public:
  // Each gap holds `gap` times `filler`.
  GappedMatrix(const Floats &values, int32_t channels, int32_t gap, float filler);

  const vlx_matrix *view() const { return &view_; }
  // Fails the test if a gap was written.
  Floats Read() const;

 private:
  Floats Spread(const Floats &values) const;

  size_t channels_;
  size_t gap_;
  float filler_;
  DeviceArray<float> array_;
  vlx_matrix view_;
};

}  // namespace vlxtest

#endif
