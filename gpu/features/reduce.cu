// Reduces over segments. The order of a chain is part of its result, so a thread has all of one
// quad's members, and a long segment can only overlap its loads.
#include "gpu/conv/ops.h"
#include "gpu/features/cells.cuh"
#include "gpu/features/primitives.h"

namespace vlx::features {
namespace {

constexpr int kAtOnce = 4;

// How a member joins its chain.
enum class Step { kAdd, kScale, kConvolve, kAddWinners, kMax };

// The job's descriptors are in the host's memory, so these stand for them.
struct Job {
  vlx_reduce_job of;
  vlx_weight_view kernel;
  vlx_segments shared_by;
  bool whole;
};

struct Chains {
  float4 values;
  int32_t winners[4];
  int32_t size;
};

template <Step kStep>
__device__ __forceinline__ void take(const Job &job, int32_t row, int32_t first_channel,
                                     int64_t link, int32_t member, float4 quad, Chains &chains) {
  const vlx_segments &segments = job.of.segments;
  float factor = 0;
  if constexpr (kStep == Step::kScale) {
    factor = segments.weights ? segments.weights[link]
                              : 1.0F / (float)vlx_segment_size(&job.shared_by, member);
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int64_t channel = min(first_channel + i, job.of.out.channels - 1);
    const float value = part(quad, i);
    float &so_far = part(chains.values, i);
    if constexpr (kStep == Step::kConvolve) {
      const vlx_weight_view &kernel = job.kernel;
      factor = kernel.data[kernel.tap_starts[segments.taps[link]] + channel * kernel.out_step];
    }
    if constexpr (kStep == Step::kAdd) {
      so_far += value;
    } else if constexpr (kStep == Step::kAddWinners) {
      if (job.of.only_winners[(int64_t)member * job.of.out.channels + channel] == row)
        so_far += value;
    } else if constexpr (kStep == Step::kMax) {
      if (chains.size > 0 && !vlx_beats(value, so_far)) continue;
      so_far = value;
      chains.winners[i] = member;
    } else {
      so_far = fmaf(value, factor, so_far);
    }
  }
  chains.size++;
}

template <Step kStep>
__device__ __forceinline__ Chains run_chains(const Job &job, int32_t row, int32_t channel) {
  const vlx_segments &segments = job.of.segments;
  const int64_t end = vlx_segment_start(&segments, row + int64_t{1});
  Chains chains = {{0, 0, 0, 0}, {-1, -1, -1, -1}, 0};
  for (int64_t link = vlx_segment_start(&segments, row); link < end; link += kAtOnce) {
    int32_t members[kAtOnce];
    float4 quads[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) members[i] = link + i < end ? segments.members[link + i] : -1;
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      const float *from = members[i] < 0 ? nullptr : vlx_row_at(&job.of.in, members[i]);
      quads[i] = conv::load_quad(from, channel, job.of.out.channels, job.whole);
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (members[i] >= 0) take<kStep>(job, row, channel, link + i, members[i], quads[i], chains);
    }
  }
  return chains;
}

template <Step kStep>
__global__ void reduce(const __grid_constant__ Job job) {
  const vlx_rows &out = job.of.out;
  const int32_t row = matrix_row();
  if (row >= vlx_gpu_rows(job.of.out_rows)) return;
  for (int32_t quad = first_item(); quad < quads_of(out); quad += item_step()) {
    const int32_t channel = 4 * quad;
    Chains chains = run_chains<kStep>(job, row, channel);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if (job.of.reduction == VLX_REDUCE_MEAN && chains.size > 0)
        part(chains.values, i) /= (float)chains.size;
      if (kStep == Step::kMax && job.of.winners && channel + i < out.channels)
        job.of.winners[(int64_t)row * out.channels + channel + i] = chains.winners[i];
    }
    const float4 values[1][1] = {{chains.values}};
    conv::finish(values, {row}, channel, job.of.epilogue, out, job.whole);
  }
}

auto *kernel_for(const vlx_reduce_job &job) {
  if (job.reduction == VLX_REDUCE_MAX) return reduce<Step::kMax>;
  if (job.kernel) return reduce<Step::kConvolve>;
  if (job.only_winners) return reduce<Step::kAddWinners>;
  return job.segments.weights || job.shared_by ? reduce<Step::kScale> : reduce<Step::kAdd>;
}

}  // namespace
}  // namespace vlx::features

vlx_status vlx_gpu_reduce(const vlx_queue *queue, const vlx_reduce_job *job) {
  using namespace vlx::features;
  Job launched = {*job};
  if (job->kernel) VLX_TRY(vlx_gpu_put_view(queue, job->kernel, &launched.kernel));
  if (job->shared_by) launched.shared_by = *job->shared_by;
  launched.whole =
      vlx::conv::is_aligned(job->in) && vlx::conv::has_whole_quads(job->epilogue, job->out);
  return vlx_gpu_launch(queue, kernel_for(*job),
                        cell_threads(job->out_rows.capacity, quads_of(job->out)), launched);
}
