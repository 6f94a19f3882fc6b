// The primitives that compute features.
#ifndef VOXLACE_BACKEND_FEATURES_H
#define VOXLACE_BACKEND_FEATURES_H

#include <math.h>

#include "voxlace/backend/kernel_maps.h"
#include "voxlace/conv.h"

// Row i of a feature matrix is at data + (order ? order[i] : i) * pitch. An
// input may have the pitch 0, which repeats one row.
typedef struct vlx_rows {
  float *data;
  int32_t channels;
  int64_t pitch;
  const int32_t *order;
  bool halved;  // Each float holds two bfloat16 values. Only the CPU's convolve() meets such rows.
} vlx_rows;

// NULL where the order is negative, which stands for a row of zeros.
VLX_SHARED float *vlx_row_at(const vlx_rows *rows, int64_t row) {
  if (rows->order) row = rows->order[row];
  return row < 0 ? NULL : rows->data + row * rows->pitch;
}

// out = activation(fma(in, scale, shift) + residual), less the parts that are NULL.
typedef struct vlx_epilogue {
  const float *scale;  // [channels], as is `shift`.
  const float *shift;
  vlx_rows residual;          // May be the output itself.
  vlx_activation activation;  // VLX_IDENTITY or VLX_RELU.
} vlx_epilogue;

// Weights in any layout: that of tap t (in the order of summation), input i and output o is
// data[tap_starts[t] + i * in_step + o * out_step]. `tap_starts` is in the host's memory.
typedef struct vlx_weight_view {
  const float *data;
  int32_t taps;
  int32_t in_channels;
  int32_t out_channels;
  const int64_t *tap_starts;
  int64_t in_step;
  int64_t out_step;
} vlx_weight_view;

// A kernel's gradient is summed in chunks of this many output rows.
#define VLX_GRADIENT_CHUNK 2048

// The gradient of tap t, input i and output o is the sum of in[i] * out_gradient[o] over the tap's
// pairs. Each chunk that has pairs gives a chain of fused multiply-adds from +0, by ascending
// output row; those are added to +0 in turn. It is float32 in every precision.
typedef struct vlx_kernel_gradient_job {
  vlx_pairing pairing;
  vlx_rows in;
  vlx_rows out_gradient;
  bool depthwise;          // The layout has one input channel, and i stands for o.
  vlx_weight_view layout;  // Its `data` is not used.
  float *gradient;         // Only the layout's own elements are written.
} vlx_kernel_gradient_job;

// Channel `first` or, if `second` is not negative, the length of the vector (first, second). With a
// negative `first`, the value 1.
typedef struct vlx_feature_formula {
  int32_t first;
  int32_t second;
} vlx_feature_formula;

VLX_SHARED float vlx_formula_value(vlx_feature_formula formula, const float *row) {
  if (formula.first < 0) return 1;
  if (formula.second < 0) return row[formula.first];
  const double a = row[formula.first];
  const double b = row[formula.second];
  return (float)sqrt(a * a + b * b);
}

typedef struct vlx_feature_ops {
  // From weights in the host's memory, makes a block in the back end's own layout, for its
  // release().
  vlx_status (*pack)(const vlx_context *context, const vlx_weight_view *weights, void **packed);
  // Sums as conv.h says.
  vlx_status (*convolve)(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                         const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out);
  // The same, for weights in the device's memory that are not packed.
  vlx_status (*convolve_plain)(const vlx_queue *queue, const vlx_pairing *pairing,
                               const vlx_weight_view *weights, const vlx_rows *in,
                               const vlx_epilogue *epilogue, const vlx_rows *out);
  vlx_status (*kernel_gradient)(const vlx_queue *queue, const vlx_kernel_gradient_job *job);
  // The epilogue alone; with an empty one, a copy, gather or scatter. A negative entry in the order
  // of `in` or the residual stands for a row of zeros.
  vlx_status (*transform)(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                          const vlx_epilogue *epilogue, const vlx_rows *out);
  // `formulas` is [out->channels], at most VLX_MAX_FIELDS, in the host's memory.
  vlx_status (*compose)(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                        const vlx_feature_formula *formulas, const vlx_rows *out);
  vlx_status (*measure_peak)(const vlx_context *context, double *gflops);
} vlx_feature_ops;

#endif
