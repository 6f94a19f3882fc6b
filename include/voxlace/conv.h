// Sparse convolution over a kernel map:
//   out[o] = activation(fma(sum over pairs (tap, i, o) of in[i] W[tap], scale, shift) +
//   residual[o])
// The sum is one chain of fused multiply-adds from +0, by ascending tap offset and then by input
// channel, so no thread count, instruction set, row order or weight layout changes a bit.
#ifndef VOXLACE_CONV_H
#define VOXLACE_CONV_H

#include "voxlace/pointwise.h"

// How a library stores a kernel of K taps and sizes k0 ... kn. Under every layout, the taps of a
// cross or custom region follow the region's own numbers. With G groups, Cin is that of one group;
// but under VLX_LAYOUT_TORCH_TRANSPOSED, Cout is. A linear layer is VLX_LAYOUT_TORCH with size 1.
typedef enum vlx_layout {
  VLX_LAYOUT_MINKOWSKI = 0,     // [K, Cin, Cout], first axis fastest.
  VLX_LAYOUT_SPCONV2,           // [Cout, k0 ... kn, Cin]; but [Cin, Cout] for size 1 and stride 1.
  VLX_LAYOUT_SPCONV1,           // [k0 ... kn, Cin, Cout]; mmcv's too.
  VLX_LAYOUT_TORCHSPARSE,       // [K, Cin, Cout]; first axis fastest for odd K, last for even.
  VLX_LAYOUT_TORCH,             // [Cout, Cin, k0 ... kn]: PyTorch's dense convolution.
  VLX_LAYOUT_TORCH_TRANSPOSED,  // [Cin, Cout, k0 ... kn]: its transposed one.
} vlx_layout;

// Each array is [channels]. With `mean` NULL there is no normalisation.
typedef struct vlx_batch_norm {
  const float *mean;
  const float *variance;
  const float *weight;  // NULL for ones.
  const float *bias;    // NULL for zeros.
  double eps;
} vlx_batch_norm;

typedef struct vlx_conv_options {
  int32_t dims;
  vlx_region region;
  int32_t in_channels;
  int32_t out_channels;
  vlx_layout layout;
  const float *kernel;
  const float *bias;  // [out_channels], or NULL.
  vlx_batch_norm norm;
  vlx_activation activation;  // VLX_IDENTITY or VLX_RELU; vlx_activate() has the others.
  int32_t groups;             // Default: 1. As many as channels make it depthwise.
} vlx_conv_options;

// Packed weights. Immutable, so threads may share one.
typedef struct vlx_conv vlx_conv;

// Copies all that `options` points to.
VLX_API vlx_status vlx_conv_create(const vlx_context *context, const vlx_conv_options *options,
                                   vlx_conv **conv);
VLX_API void vlx_conv_destroy(vlx_conv *conv);

// `kernel_map` must be for the convolution's region, from a manager of the same context; the call
// borrows that manager's arena. `in` and `out` have the rows of its two maps, and share no element.
// `residual` is NULL or shaped like `out`, and may be `out` itself.
VLX_API vlx_status vlx_conv_run(const vlx_conv *conv, const vlx_kernel_map *kernel_map,
                                const vlx_matrix *in, const vlx_matrix *residual,
                                const vlx_matrix *out);

// For weights that change: the bits of vlx_conv_run(), straight from the kernel and bias of
// `options`, which are in the device's memory here. It has no norm and no activation.
VLX_API vlx_status vlx_conv_forward(const vlx_conv_options *options,
                                    const vlx_kernel_map *kernel_map, const vlx_matrix *in,
                                    const vlx_matrix *out);

// Each may be NULL.
typedef struct vlx_conv_gradients {
  const vlx_matrix *in;
  float *kernel;  // In the kernel's own layout.
  float *bias;
} vlx_conv_gradients;

// Overwrites the gradients of vlx_conv_forward(). Only the kernel's needs `in`.
VLX_API vlx_status vlx_conv_backward(const vlx_conv_options *options,
                                     const vlx_kernel_map *kernel_map, const vlx_matrix *in,
                                     const vlx_matrix *out_gradient,
                                     const vlx_conv_gradients *gradients);

#endif
