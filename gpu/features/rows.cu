// A kernel for each function of features/rows.h. Half a warp is the lanes of one row.
#include "features/rows.h"
#include "gpu/features/primitives.h"
#include "gpu/launch.cuh"

namespace {

static_assert(VLX_ROW_LANES == 16);

__device__ unsigned half_warp() { return 0xFFFFU << (threadIdx.x & VLX_ROW_LANES); }

__device__ float fold_lanes(vlx_row_function function, int pass, float lane) {
#pragma unroll
  for (int half = VLX_ROW_LANES / 2; half > 0; half /= 2) {
    const float upper = __shfl_down_sync(half_warp(), lane, half, VLX_ROW_LANES);
    lane = vlx_row_fold(function, pass, lane, upper);
  }
  return __shfl_sync(half_warp(), lane, 0, VLX_ROW_LANES);
}

template <vlx_row_function kFunction>
__global__ void by_row(const __grid_constant__ vlx_row_job job) {
  const int64_t row = vlx_gpu_thread() / VLX_ROW_LANES;
  if (row >= vlx_gpu_rows(job.rows)) return;
  const int32_t first = threadIdx.x % VLX_ROW_LANES;
  const int32_t channels = job.in.channels;
  const float *in = vlx_row_at(&job.in, row);
  const float *gradient = job.gradient.data ? vlx_row_at(&job.gradient, row) : nullptr;
  const auto cell = [&](int32_t channel) {
    return vlx_row_cell{in[channel], gradient ? gradient[channel] : 0,
                        job.weight ? job.weight[channel] : 1, job.bias ? job.bias[channel] : 0};
  };

  float stats[VLX_MAX_ROW_PASSES] = {};
#pragma unroll
  for (int pass = 0; pass < VLX_MAX_ROW_PASSES; pass++) {
    if (pass >= vlx_row_passes(kFunction)) continue;
    float lane = vlx_row_start(kFunction, pass);
    for (int32_t channel = first; channel < channels; channel += VLX_ROW_LANES) {
      const float term = vlx_row_term(kFunction, pass, stats, cell(channel));
      lane = vlx_row_fold(kFunction, pass, lane, term);
    }
    stats[pass] = vlx_row_close(kFunction, pass, fold_lanes(kFunction, pass, lane), (float)channels,
                                job.constant);
  }

  const int32_t label = job.labels ? job.labels[row] : -1;
  if (job.losses) {
    if (first == 0) job.losses[row] = vlx_row_loss(stats, in, label);
    __syncwarp(half_warp());  // Another lane may overwrite the label's input.
  }
  float *out = vlx_row_at(&job.out, row);
  for (int32_t channel = first; channel < channels; channel += VLX_ROW_LANES)
    out[channel] = vlx_row_value(kFunction, stats, cell(channel), job.constant, channel, label);
}

#define VLX_KERNEL(name) by_row<VLX_ROW_##name>,
void (*const kKernels[])(vlx_row_job) = {VLX_ROW_FUNCTIONS(VLX_KERNEL)};

}  // namespace

vlx_status vlx_gpu_by_row(const vlx_queue *queue, const vlx_row_job *job) {
  return vlx_gpu_launch(queue, kKernels[job->function],
                        vlx_gpu_threads((int64_t)job->rows.capacity * VLX_ROW_LANES), *job);
}
