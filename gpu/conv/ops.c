#include "gpu/conv/ops.h"

#include "gpu/conv/weights.h"
#include "gpu/device.h"
#include "gpu/ops.h"

// VLX_CONV_AUTO is the fused kernel in every precision: a choice made by timing would let the bits
// change from run to run.
static vlx_status convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                           const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out) {
  const vlx_gpu_convolution job = {*pairing, packed, *in, *epilogue, *out};
  if (vlx_gpu_uses_gemm(queue->context)) return vlx_gpu_convolve_gemm(queue, &job);
  const int32_t tile = vlx_gpu_choose_tile(pairing->out_rows.capacity, out->channels,
                                           vlx_gpu_device_of(queue->context)->multiprocessors);
  return vlx_gpu_convolve_fused(queue, &job, tile);
}

const vlx_feature_ops vlx_gpu_feature_ops = {
    .pack = vlx_gpu_pack,
    .convolve = convolve,
    .transform = vlx_gpu_transform,
    .sum_segments = vlx_gpu_sum_segments,
    .compose = vlx_gpu_compose,
    .measure_peak = vlx_gpu_measure_peak,
};
