// The functions of by_element(), on every device.
#ifndef VOXLACE_FEATURES_ELEMENTS_H
#define VOXLACE_FEATURES_ELEMENTS_H

#include "features/float_math.h"
#include "voxlace/backend/pointwise.h"

// The term of the focal loss, or its derivative.
VLX_SHARED float vlx_focal(float logit, float target, float gamma, float beta, bool derivative) {
  const bool positive = target == 1;
  const float wrong = positive ? -logit : logit;  // The logit of the wrong answer.
  const float nearness = positive ? 0 : beta * vlx_logf(1 - target);
  const float factor = vlx_expf(nearness - gamma * vlx_softplusf(-wrong));
  if (!derivative) return factor * vlx_softplusf(wrong);
  const float slope =
      factor * fmaf(gamma * vlx_sigmoidf(-wrong), vlx_softplusf(wrong), vlx_sigmoidf(wrong));
  return positive ? -slope : slope;
}

// `v` has the sources' values, and `k` the constants. An activation reads its input and has its
// alpha in k[0]; its gradient also reads that of its output.
VLX_SHARED float vlx_element(vlx_element_function function, const float *v, const float *k) {
  const float x = v[0];
  // clang-format off
  switch (function) {
    case VLX_ELEMENT_RELU: return x < 0 ? 0 : x;
    case VLX_ELEMENT_LEAKY_RELU: return x > 0 ? x : k[0] * x;
    case VLX_ELEMENT_ELU: return x > 0 ? x : k[0] * vlx_expm1f(x);
    case VLX_ELEMENT_GELU: return x * vlx_normal_share(x);
    case VLX_ELEMENT_SILU: return x * vlx_sigmoidf(x);
    case VLX_ELEMENT_SIGMOID: return vlx_sigmoidf(x);
    case VLX_ELEMENT_TANH: return vlx_tanhf(x);

    case VLX_ELEMENT_RELU_GRADIENT: return x <= 0 ? 0 : v[1];
    case VLX_ELEMENT_LEAKY_RELU_GRADIENT: return x > 0 ? v[1] : k[0] * v[1];
    case VLX_ELEMENT_ELU_GRADIENT: return x > 0 ? v[1] : k[0] * vlx_expf(x) * v[1];
    case VLX_ELEMENT_GELU_GRADIENT:  // The factor is 1 / sqrt(2 pi).
      return fmaf(0x1.988454p-2F * x, vlx_expf(-0.5F * x * x), vlx_normal_share(x)) * v[1];
    case VLX_ELEMENT_SILU_GRADIENT: return fmaf(x, vlx_sigmoid_slope(x), vlx_sigmoidf(x)) * v[1];
    case VLX_ELEMENT_SIGMOID_GRADIENT: return vlx_sigmoid_slope(x) * v[1];
    case VLX_ELEMENT_TANH_GRADIENT: return 4 * vlx_sigmoid_slope(2 * x) * v[1];

    case VLX_ELEMENT_FILL: return k[0];
    case VLX_ELEMENT_SCALE: return k[0] * x;
    case VLX_ELEMENT_ADD: return x + v[1];
    case VLX_ELEMENT_SUBTRACT: return x - v[1];
    case VLX_ELEMENT_MULTIPLY: return x * v[1];
    case VLX_ELEMENT_BLEND: return fmaf(k[0], x, k[1] * v[1]);
    case VLX_ELEMENT_BLEND_SQUARE: return fmaf(k[0], x, k[1] * v[1] * v[1]);

    // Of a value and a variance, with eps.
    case VLX_ELEMENT_OVER_DEVIATION: return x / sqrtf(v[1] + k[0]);
    // Of the input, mean, scale and bias.
    case VLX_ELEMENT_NORMALIZE: return fmaf(x - v[1], v[2], v[3]);
    // Of the input, mean, scale, the output's gradient, its mean, and its slope over the input.
    case VLX_ELEMENT_NORMALIZE_GRADIENT: return v[2] * fmaf(v[1] - x, v[5], v[3] - v[4]);

    // Of the input, target and weight, with the scale, gamma and beta.
    case VLX_ELEMENT_IS_NUMBER: return isnan(x) ? 0.0F : 1.0F;
    case VLX_ELEMENT_FOCAL: return isnan(v[1]) ? 0 : v[2] * vlx_focal(x, v[1], k[1], k[2], false);
    case VLX_ELEMENT_FOCAL_GRADIENT:
      return isnan(v[1]) ? 0 : k[0] * v[2] * vlx_focal(x, v[1], k[1], k[2], true);
    case VLX_ELEMENT_L1: return isnan(v[1]) ? 0 : v[2] * fabsf(x - v[1]);
    case VLX_ELEMENT_L1_GRADIENT:
      return isnan(v[1]) ? 0 : k[0] * v[2] * (x > v[1] ? 1 : x < v[1] ? -1 : x - v[1]);

    // Of a weight and its two moments, with the decay, the step, the second's correction and eps.
    case VLX_ELEMENT_ADAMW: return fmaf(-k[1], v[1] / fmaf(sqrtf(v[2]), k[2], k[3]), k[0] * x);
  }
  // clang-format on
  return 0;
}

#endif
