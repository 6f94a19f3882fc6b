// The float32 functions behind activations and losses. As with core/math.h, each is a fixed
// sequence of correctly rounded operations and passes NaN on; these have no branch, so that loops
// vectorise.
#ifndef VOXLACE_FEATURES_FLOAT_MATH_H
#define VOXLACE_FEATURES_FLOAT_MATH_H

#include <math.h>
#include <string.h>

#include "core/portable.h"

VLX_SHARED uint32_t vlx_float_bits(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

VLX_SHARED float vlx_bits_float(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// terms[0] + terms[1] x + terms[2] x^2 + ...
VLX_SHARED float vlx_polynomialf(float x, const float *terms, int count) {
  float sum = terms[count - 1];
  VLX_UNROLLED for (int i = count - 2; i >= 0; i--) sum = fmaf(sum, x, terms[i]);
  return sum;
}

// exp(x) = power * (1 + result), for x up to 88. Under -87 the power is 0.
VLX_SHARED float vlx_exp_parts(float x, float *power) {
  const float terms[6] = {1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040};
  const float rounder = 0x1.8p23F + 127;  // Leaves the biased exponent in the lowest bits.
  const float bounded = x < -88 ? -88 : x;
  const float biased = fmaf(bounded, 0x1.715476p0F, rounder);
  const float twos = biased - rounder;
  const float rest = fmaf(twos, 0x1.05c61p-29F, fmaf(twos, -0x1.62e43p-1F, bounded));
  *power = vlx_bits_float(vlx_float_bits(biased) << 23);
  return fmaf(rest * rest, vlx_polynomialf(rest, terms, 6), rest);
}

VLX_SHARED float vlx_expf(float x) {
  float power = 0;
  const float rest = vlx_exp_parts(x, &power);
  return fmaf(rest, power, power);
}

VLX_SHARED float vlx_expm1f(float x) {
  float power = 0;
  const float rest = vlx_exp_parts(x, &power);
  return fmaf(rest, power, power - 1);
}

// For x in [0, 1].
VLX_SHARED float vlx_log1pf(float x) {
  const float terms[8] = {2,        2.0F / 3,  2.0F / 5,  2.0F / 7,
                          2.0F / 9, 2.0F / 11, 2.0F / 13, 2.0F / 15};
  const float tangent = x / (2 + x);
  return tangent * vlx_polynomialf(tangent * tangent, terms, 8);
}

// For a positive x that is not subnormal; NaN for a negative one.
VLX_SHARED float vlx_logf(float x) {
  const uint32_t bits = vlx_float_bits(x);
  const float mantissa = vlx_bits_float((bits & 0x7fffffU) | 0x3f800000U);
  const float twos = (float)((int32_t)(bits >> 23) - 127);
  return x > 0 ? fmaf(twos, 0x1.62e43p-1F, vlx_log1pf(mantissa - 1)) : NAN;
}

VLX_SHARED float vlx_sigmoidf(float x) {
  const float small = vlx_expf(-fabsf(x));
  return (x < 0 ? small : 1) / (1 + small);
}

// sigmoid(x) sigmoid(-x), without the cancellation of 1 - sigmoid(x).
VLX_SHARED float vlx_sigmoid_slope(float x) {
  const float small = vlx_expf(-fabsf(x));
  return small / ((1 + small) * (1 + small));
}

// log(1 + exp(x))
VLX_SHARED float vlx_softplusf(float x) {
  return (x > 0 ? x : 0) + vlx_log1pf(vlx_expf(-fabsf(x)));
}

VLX_SHARED float vlx_tanhf(float x) {
  const float less_one = vlx_expm1f(-2 * fabsf(x));
  return copysignf(less_one / (2 + less_one), x);
}

// The share of the standard normal distribution under x. The terms are a minimax fit of the tail
// over exp(-x^2 / 2), in t.
VLX_SHARED float vlx_normal_share(float x) {
  const float terms[9] = {0.0998049155F, 0.0983964875F, 0.104568414F,  0.0298350025F, 0.208788708F,
                          -0.215684459F, 0.304576159F,  -0.156819314F, 0.0265340675F};
  const float t = 1 / fmaf(0.25F, fabsf(x), 1);
  const float tail = t * vlx_polynomialf(t, terms, 9) * vlx_expf(-0.5F * x * x);
  return x < 0 ? tail : 1 - tail;
}

#endif
