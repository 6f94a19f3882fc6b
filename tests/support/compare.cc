#include "tests/support/compare.h"

#include <cmath>
#include <cstring>

namespace vlxtest {
namespace {

uint32_t Bits(int32_t value) { return static_cast<uint32_t>(value); }

uint32_t Bits(float value) {
  uint32_t bits = 0x7fc00000;
  if (!std::isnan(value)) std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

template <typename T>
testing::AssertionResult SameValues(const std::vector<T> &actual, const std::vector<T> &expected) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  }
  if (actual.empty() || !std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(T))) {
    return testing::AssertionSuccess();
  }
  for (size_t i = 0; i < actual.size(); i++) {
    if (Bits(actual[i]) != Bits(expected[i])) {
      return testing::AssertionFailure() << "value " << i << " of " << actual.size() << " is "
                                         << actual[i] << ", not " << expected[i];
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

testing::AssertionResult Same(const Ints &actual, const Ints &expected) {
  return SameValues(actual, expected);
}

testing::AssertionResult Same(const Floats &actual, const Floats &expected) {
  return SameValues(actual, expected);
}

double RelativeError(const Floats &actual, const std::vector<double> &expected) {
  if (actual.size() != expected.size()) return INFINITY;
  double error = 0;
  double norm = 0;
  for (size_t i = 0; i < actual.size(); i++) {
    error += (actual[i] - expected[i]) * (actual[i] - expected[i]);
    norm += expected[i] * expected[i];
  }
  return error == 0 ? 0 : std::sqrt(error / norm);
}

double RelativeError(const Floats &actual, const Floats &expected) {
  return RelativeError(actual, std::vector<double>(expected.begin(), expected.end()));
}

double Length(const Floats &values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  return std::sqrt(squares);
}

uint64_t Hash(const Floats &values) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const float value : values) {
    for (int shift = 0; shift < 32; shift += 8) {
      hash = (hash ^ ((Bits(value) >> shift) & 0xff)) * 0x100000001b3;
    }
  }
  return hash;
}

}  // namespace vlxtest
