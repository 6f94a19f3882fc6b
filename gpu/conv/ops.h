// The parts of vlx_gpu_feature_ops.
#ifndef VOXLACE_GPU_CONV_OPS_H
#define VOXLACE_GPU_CONV_OPS_H

#include "gpu/c_api.h"
#include "voxlace/backend/features.h"

VLX_C_BEGIN

typedef struct vlx_gpu_convolution {
  vlx_pairing pairing;
  const void *weights;
  vlx_rows in;
  vlx_epilogue epilogue;
  vlx_rows out;
} vlx_gpu_convolution;

// The fused kernel's tiles are numbered from 0. Which one runs changes the speed, not the sums.
enum { VLX_GPU_TILE_COUNT = 6 };
int32_t vlx_gpu_choose_tile(int32_t rows, int32_t channels, int32_t multiprocessors);
vlx_status vlx_gpu_convolve_fused(const vlx_queue *queue, const vlx_gpu_convolution *job,
                                  int32_t tile);
vlx_status vlx_gpu_convolve_gemm(const vlx_queue *queue, const vlx_gpu_convolution *job);

vlx_status vlx_gpu_pack(const vlx_context *context, const vlx_weight_view *weights, void **packed);
// The same from weights in the device's memory, into scratch.
vlx_status vlx_gpu_pack_on_device(const vlx_queue *queue, const vlx_weight_view *weights,
                                  const void **packed);
// Copies a view for a kernel to read: its `tap_starts` go to scratch.
vlx_status vlx_gpu_put_view(const vlx_queue *queue, const vlx_weight_view *view,
                            vlx_weight_view *copy);

vlx_status vlx_gpu_kernel_gradient(const vlx_queue *queue, const vlx_kernel_gradient_job *job);
vlx_status vlx_gpu_transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                             const vlx_epilogue *epilogue, const vlx_rows *out);
vlx_status vlx_gpu_compose(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                           const vlx_feature_formula *formulas, const vlx_rows *out);
vlx_status vlx_gpu_measure_peak(const vlx_context *context, double *gflops);

VLX_C_END

#endif
