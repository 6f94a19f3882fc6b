// The transcendental functions that results depend on. Each is a fixed sequence of correctly
// rounded operations, so it gives the same bits on every machine, which libm does not. Each is
// within 2e-15 of the true value, relatively, and passes NaN on. They need the mode of
// core/float_mode.h.
#ifndef VOXLACE_CORE_MATH_H
#define VOXLACE_CORE_MATH_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/portable.h"

#define VLX_PI 0x1.921fb54442d18p1

// Each is one instruction, and gives `b` if either is NaN.
VLX_SHARED double vlx_min(double a, double b) { return a < b ? a : b; }
VLX_SHARED double vlx_max(double a, double b) { return a > b ? a : b; }
VLX_SHARED double vlx_clamp(double value, double low, double high) {
  return vlx_min(high, vlx_max(low, value));
}

// The nearest integer, for |value| <= 2^51.
VLX_SHARED double vlx_nearest(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

// For a whole `exponent` from -1022 to 1023.
VLX_SHARED double vlx_power_of_two(double exponent) {
  double value = exponent + (0x1p52 + 1023);  // Leaves the biased exponent in the lowest bits.
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits <<= 52;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// terms[0] + terms[1] x + terms[2] x^2 + ...
VLX_SHARED double vlx_polynomial(double x, const double *terms, int count) {
  double sum = terms[count - 1];
  for (int i = count - 2; i >= 0; i--) sum = sum * x + terms[i];
  return sum;
}

VLX_SHARED double vlx_exp(double x) {
  const double terms[14] = {1,
                            1,
                            1.0 / 2,
                            1.0 / 6,
                            1.0 / 24,
                            1.0 / 120,
                            1.0 / 720,
                            1.0 / 5040,
                            1.0 / 40320,
                            1.0 / 362880,
                            1.0 / 3628800,
                            1.0 / 39916800,
                            1.0 / 479001600,
                            1.0 / 6227020800};
  x = vlx_clamp(x, -746, 710);
  const double twos = vlx_nearest(x * 0x1.71547652b82fep0);
  // ln 2 in two parts, of which the first multiplies exactly.
  const double rest = (x - twos * 0x1.62e42feep-1) - twos * 0x1.a39ef35793c76p-33;
  // Two factors reach the subnormals and infinity.
  const double half = vlx_nearest(twos / 2);
  return vlx_polynomial(rest, terms, 14) * vlx_power_of_two(half) * vlx_power_of_two(twos - half);
}

VLX_SHARED double vlx_sigmoid(double x) { return 1 / (1 + vlx_exp(-x)); }

// Splits `angle` into whole quarter turns and a rest of at most pi/4, which it returns.
VLX_SHARED double vlx_reduce_angle(float angle, double *quarters) {
  // 2/pi in pieces of 26 bits. The product of a piece and a float32 is exact, so whole turns can be
  // taken out of each, however large the angle.
  const double pieces[9] = {0x28be60dp-26,  0x2e4e441p-52,  0x14a7f09p-78,
                            0x357d1f5p-104, 0x0d37703p-130, 0x1b62959p-156,
                            0x24f10e4p-182, 0x041fe51p-208, 0x18eaf7ap-234};
  const int needed = fabsf(angle) < 1024 ? 4 : 9;
  double rest = 0;
  *quarters = 0;
  for (int i = 0; i < needed; i++) {
    const double product = angle * pieces[i];
    if (fabs(product) >= 0x1p51) continue;  // A multiple of 4, or infinite.
    rest += product - 4 * vlx_nearest(product / 4);
    const double whole = vlx_nearest(rest);
    rest -= whole;
    *quarters += whole;
  }
  return rest * (VLX_PI / 2) + (double)angle * 0;  // The last term turns infinity into NaN.
}

// For any finite angle, in radians.
VLX_SHARED void vlx_sincos(float angle, double *sine, double *cosine) {
  const double odd[9] = {1,
                         -1.0 / 6,
                         1.0 / 120,
                         -1.0 / 5040,
                         1.0 / 362880,
                         -1.0 / 39916800,
                         1.0 / 6227020800,
                         -1.0 / 1307674368000,
                         1.0 / 355687428096000};
  const double even[9] = {1,
                          -1.0 / 2,
                          1.0 / 24,
                          -1.0 / 720,
                          1.0 / 40320,
                          -1.0 / 3628800,
                          1.0 / 479001600,
                          -1.0 / 87178291200,
                          1.0 / 20922789888000};
  double quarters = 0;
  const double rest = vlx_reduce_angle(angle, &quarters);
  const double s = rest * vlx_polynomial(rest * rest, odd, 9);
  const double c = vlx_polynomial(rest * rest, even, 9);
  const double turning[4] = {s, c, -s, -c};
  const int quadrant = isnan(quarters) ? 0 : (int)quarters;
  *sine = turning[quadrant & 3];
  *cosine = turning[(quadrant + 1) & 3];
}

// As C's atan2, with its zeros and infinities.
VLX_SHARED double vlx_atan2(double y, double x) {
  const double terms[12] = {1,        -1.0 / 3,  1.0 / 5,  -1.0 / 7,  1.0 / 9,  -1.0 / 11,
                            1.0 / 13, -1.0 / 15, 1.0 / 17, -1.0 / 19, 1.0 / 21, -1.0 / 23};
  if (isnan(x) || isnan(y)) return x + y;
  const double small = vlx_min(fabs(x), fabs(y));
  const double large = vlx_max(fabs(x), fabs(y));
  double tangent = small == 0 ? 0 : small == large ? 1 : small / large;
  // Halving the angle twice brings the tangent under 0.2, where the series is short.
  for (int i = 0; i < 2; i++) tangent /= 1 + sqrt(1 + tangent * tangent);
  double angle = 4 * tangent * vlx_polynomial(tangent * tangent, terms, 12);
  if (fabs(y) > fabs(x)) angle = VLX_PI / 2 - angle;
  if (signbit(x)) angle = VLX_PI - angle;
  return copysign(angle, y);
}

#endif
