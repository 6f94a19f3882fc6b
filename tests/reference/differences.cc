#include "tests/reference/differences.h"

#include <cmath>

namespace vlxtest::reference {

Distance FromDifferences(const std::function<Doubles(const Doubles &)> &function, const Doubles &at,
                         const Floats &out_gradient, const Floats &gradient, double step,
                         int32_t directions) {
  if (gradient.size() != at.size()) return {INFINITY};
  const bool one_by_one = at.size() <= static_cast<size_t>(directions);
  const size_t probes = one_by_one ? at.size() : directions;
  const double share = one_by_one ? 1 : 1.0 / directions;
  Random random(at.size());
  Distance squares;
  for (size_t probe = 0; probe < probes; probe++) {
    Doubles ahead = at;
    Doubles behind = at;
    double claimed = 0;
    for (size_t i = 0; i < at.size(); i++) {
      const double sign = one_by_one ? i == probe : random.Pick({-1, 1});
      ahead[i] += sign * step;
      behind[i] -= sign * step;
      claimed += sign * gradient[i];
    }
    ahead = function(ahead);
    behind = function(behind);
    double slope = 0;
    for (size_t i = 0; i < out_gradient.size(); i++) {
      slope += out_gradient[i] * (ahead.at(i) - behind.at(i)) / (2 * step);
    }
    squares.error += share * (claimed - slope) * (claimed - slope);
    squares.length += share * slope * slope;
  }
  return {std::sqrt(squares.error), std::sqrt(squares.length)};
}

}  // namespace vlxtest::reference
