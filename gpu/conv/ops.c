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

static vlx_status convolve_plain(const vlx_queue *queue, const vlx_pairing *pairing,
                                 const vlx_weight_view *weights, const vlx_rows *in,
                                 const vlx_epilogue *epilogue, const vlx_rows *out) {
  const vlx_scope scope = vlx_arena_open(queue->arena);
  const void *packed = NULL;
  vlx_status status = vlx_gpu_pack_on_device(queue, weights, &packed);
  if (status == VLX_OK) status = convolve(queue, pairing, packed, in, epilogue, out);
  return vlx_arena_close(queue->arena, scope, status);
}

const vlx_feature_ops vlx_gpu_feature_ops = {
    .pack = vlx_gpu_pack,
    .convolve = convolve,
    .convolve_plain = convolve_plain,
    .kernel_gradient = vlx_gpu_kernel_gradient,
    .transform = vlx_gpu_transform,
    .compose = vlx_gpu_compose,
    .measure_peak = vlx_gpu_measure_peak,
};
