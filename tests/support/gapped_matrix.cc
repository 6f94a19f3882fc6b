#include "tests/support/gapped_matrix.h"

#include <algorithm>

namespace vlxtest {

GappedMatrix::GappedMatrix(const Floats &values, int32_t channels, int32_t gap, float filler)
    : channels_(channels), gap_(gap), filler_(filler), array_(Spread(values)) {
  view_ = {array_.data(), static_cast<int32_t>(values.size() / channels), channels,
           gap ? channels + gap : 0};
}

Floats GappedMatrix::Read() const {
  Floats spread = array_.Read();
  if (gap_ == 0) return spread;
  Floats values(static_cast<size_t>(view_.rows) * channels_);
  for (int32_t row = 0; row < view_.rows; row++) {
    std::copy_n(&spread[row * (channels_ + gap_)], channels_, &values[row * channels_]);
  }
  EXPECT_SAME(spread, Spread(values)) << "a gap between rows was written";
  return values;
}

Floats GappedMatrix::Spread(const Floats &values) const {
  if (gap_ == 0) return values;
  const size_t rows = values.size() / channels_;
  Floats spread(rows ? rows * (channels_ + gap_) - gap_ : 0, filler_);
  for (size_t row = 0; row < rows; row++) {
    std::copy_n(&values[row * channels_], channels_, &spread[row * (channels_ + gap_)]);
  }
  return spread;
}

}  // namespace vlxtest
