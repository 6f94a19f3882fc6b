// The functions of by_row(), on every device.
//
// A function makes a few passes over a row. In each, channel c adds its vlx_row_term() to lane
// c % VLX_ROW_LANES by vlx_row_fold(); the upper half of the lanes is folded onto the lower until
// one is left; and vlx_row_close() turns that into the pass's statistic. vlx_row_value() then gives
// each output.
#ifndef VOXLACE_FEATURES_ROWS_H
#define VOXLACE_FEATURES_ROWS_H

#include "features/float_math.h"
#include "voxlace/backend/pointwise.h"

enum { VLX_ROW_LANES = 16, VLX_MAX_ROW_PASSES = 4 };

// One channel of a row. Without their arrays, `gradient` and `bias` are 0 and `weight` is 1.
typedef struct vlx_row_cell {
  float in;
  float gradient;
  float weight;
  float bias;
} vlx_row_cell;

VLX_SHARED bool vlx_row_is_softmax(vlx_row_function function) {
  return function == VLX_ROW_SOFTMAX || function == VLX_ROW_SOFTMAX_GRADIENT ||
         function == VLX_ROW_CROSS_ENTROPY_GRADIENT;
}

VLX_SHARED bool vlx_row_is_l2(vlx_row_function function) {
  return function == VLX_ROW_L2_NORM || function == VLX_ROW_L2_NORM_GRADIENT;
}

// The statistics, by pass:
//   softmax      the maximum; 1 / the sum of exp(in - maximum); the sum of out * gradient
//   layer norm   the mean; 1 / the deviation; the means of weight * gradient, and of that times the
//                normalized input
//   L2 norm      1 / max(length, eps); the sum of out * gradient
VLX_SHARED int vlx_row_passes(vlx_row_function function) {
  if (function == VLX_ROW_L2_NORM) return 1;
  return function == VLX_ROW_SOFTMAX_GRADIENT ? 3 : function == VLX_ROW_LAYER_NORM_GRADIENT ? 4 : 2;
}

// What each lane starts from. Folding it in changes nothing.
VLX_SHARED float vlx_row_start(vlx_row_function function, int pass) {
  return vlx_row_is_softmax(function) && pass == 0 ? -INFINITY : 0;
}

VLX_SHARED float vlx_row_fold(vlx_row_function function, int pass, float lane, float term) {
  if (vlx_row_is_softmax(function) && pass == 0) return term > lane ? term : lane;
  return lane + term;
}

// The output of a softmax, or of a norm before its weight.
VLX_SHARED float vlx_row_normalized(vlx_row_function function, const float *stats, float in) {
  if (vlx_row_is_l2(function)) return in * stats[0];
  return (vlx_row_is_softmax(function) ? vlx_expf(in - stats[0]) : in - stats[0]) * stats[1];
}

VLX_SHARED float vlx_row_term(vlx_row_function function, int pass, const float *stats,
                              vlx_row_cell cell) {
  const bool softmax = vlx_row_is_softmax(function);
  if (pass == 0) return vlx_row_is_l2(function) ? cell.in * cell.in : cell.in;
  if (pass == 1 && !vlx_row_is_l2(function)) {
    const float centred = cell.in - stats[0];
    return softmax ? vlx_expf(centred) : centred * centred;
  }
  const float gradient = cell.weight * cell.gradient;
  return pass == 2 && !softmax ? gradient : gradient * vlx_row_normalized(function, stats, cell.in);
}

VLX_SHARED float vlx_row_close(vlx_row_function function, int pass, float total, float channels,
                               float eps) {
  if (vlx_row_is_softmax(function)) return pass == 1 ? 1 / total : total;
  if (vlx_row_is_l2(function))
    return pass == 0 ? 1 / (sqrtf(total) < eps ? eps : sqrtf(total)) : total;
  return pass == 1 ? 1 / sqrtf(total / channels + eps) : total / channels;
}

// `label` is the row's, for cross-entropy.
VLX_SHARED float vlx_row_value(vlx_row_function function, const float *stats, vlx_row_cell cell,
                               float constant, int32_t channel, int32_t label) {
  const float normalized = vlx_row_normalized(function, stats, cell.in);
  // clang-format off
  switch (function) {
    case VLX_ROW_SOFTMAX:
    case VLX_ROW_L2_NORM: return normalized;
    case VLX_ROW_LAYER_NORM: return fmaf(normalized, cell.weight, cell.bias);
    case VLX_ROW_SOFTMAX_GRADIENT: return normalized * (cell.gradient - stats[2]);
    case VLX_ROW_LAYER_NORM_GRADIENT:
      return stats[1] * fmaf(-normalized, stats[3], cell.weight * cell.gradient - stats[2]);
    case VLX_ROW_L2_NORM_GRADIENT:  // Under eps, the divisor is a constant.
      return stats[0] * fmaf(-normalized, stats[0] == 1 / constant ? 0 : stats[1], cell.gradient);
    case VLX_ROW_CROSS_ENTROPY_GRADIENT:
      return label < 0 ? 0 : constant * (normalized - (channel == label ? 1.0F : 0.0F));
  }
  // clang-format on
  return 0;
}

// Take it before the row's output is written.
VLX_SHARED float vlx_row_loss(const float *stats, const float *in, int32_t label) {
  return label < 0 ? 0 : vlx_logf(1 / stats[1]) - (in[label] - stats[0]);
}

#endif
