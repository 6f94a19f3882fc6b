// Measures the ceiling of the fused kernel: its own multiplying instruction, with no loads.
#include "core/clock.h"
#include "gpu/conv/formats.cuh"
#include "gpu/conv/ops.h"

namespace vlx::conv {
namespace {

constexpr int kChains = 8;
constexpr int kBlocksPerMultiprocessor = 4;

template <typename Format>
__device__ void advance(float (&chain)[4], float factor) {
  if constexpr (Format::kTensor) {
    const typename Format::Quad weights = Format::round({factor, -factor, factor, factor});
    typename Format::Fragment inputs;
#pragma unroll
    for (auto &words : inputs) words[0] = words[1] = words[2] = words[3] = weights.x;
    Format::mma(chain, inputs, weights);
  } else {
#pragma unroll
    for (float &sum : chain) sum = fmaf(factor, factor, sum);
  }
}

// The compiler must not know `factor`, nor that `never` is NaN, or it could drop the work.
template <typename Format>
__global__ void spin(int32_t turns, float factor, float never, float *sink) {
  float sums[kChains][4];
#pragma unroll
  for (int i = 0; i < 4 * kChains; i++) sums[i / 4][i % 4] = factor * (float)i;
#pragma unroll 8
  for (int32_t turn = 0; turn < turns; turn++) {
#pragma unroll
    for (auto &chain : sums) advance<Format>(chain, factor);
  }
  float total = 0;
#pragma unroll
  for (int i = 0; i < 4 * kChains; i++) total += sums[i / 4][i % 4];
  if (total == never) *sink = total;
}

template <typename Format>
vlx_status measure(const vlx_queue *queue, double *gflops) {
  // Long enough to hide a launch and a wait.
  constexpr double kLaunchSeconds = 0.02;
  constexpr double kOperations = kChains * (Format::kTensor ? 2 * 16 * 16 * 8 / 32 : 2 * 4);
  const int64_t threads = (int64_t)vlx_gpu_device_of(queue->context)->multiprocessors *
                          kBlocksPerMultiprocessor * VLX_GPU_BLOCK;
  double best = 0;
  int32_t turns = 1;
  double end = INFINITY;
  while (vlx_seconds() < end) {
    const double start = vlx_seconds();
    VLX_TRY(vlx_gpu_launch(queue, spin<Format>, vlx_gpu_threads(threads), turns, 0.5F, NAN,
                           static_cast<float *>(nullptr)));
    VLX_TRY(vlx_gpu_wait(queue));
    const double stop = vlx_seconds();
    end = fmin(end, stop + 0.2);  // The first launch also loads the kernel.
    best = fmax(best, kOperations * (double)threads * turns / (stop - start));
    if (stop - start < kLaunchSeconds && turns < 1 << 30) turns *= 2;
  }
  *gflops = best * 1e-9;
  return VLX_OK;
}

}  // namespace
}  // namespace vlx::conv

vlx_status vlx_gpu_measure_peak(const vlx_context *context, double *gflops) {
  return vlx::conv::with_format(context, [&](auto format) {
    return vlx::conv::measure<decltype(format)>(&context->queue, gflops);
  });
}
