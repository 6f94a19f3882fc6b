// The gradient of a kernel. A block lists the pairs of one tap in one chunk, and runs the chains of
// one tile of weights over them. The chunks' sums are then added in turn, without atomics.
#include <cub/block/block_scan.cuh>

#include "gpu/conv/ops.h"
#include "gpu/conv/schedule.cuh"

namespace vlx::conv {
namespace {

constexpr int kSide = 16;  // A block is a square of threads, and stages this many pairs at a time.
static_assert(kSide * kSide == VLX_GPU_BLOCK);

// Scratch is this many sums, rounded up to whole chunks.
constexpr int64_t kMaxSums = 1 << 23;

// The chunks whose sums the scratch holds. Block (tap + taps * tile, i) has chunk i of these.
struct Wave {
  vlx_kernel_gradient_job job;
  int32_t first_chunk;
  int32_t chunks;
  float *sums;  // [chunks][taps][inputs][outputs]

  __device__ int32_t tap() const { return (int32_t)(blockIdx.x % job.pairing.taps); }
  __device__ int32_t tile() const { return (int32_t)(blockIdx.x / job.pairing.taps); }
  __device__ int64_t first_row() const {
    return (int64_t)(first_chunk + blockIdx.y) * VLX_GRADIENT_CHUNK;
  }
  __device__ float &sum(int32_t input, int32_t output) const {
    const int64_t matrix = (int64_t)blockIdx.y * job.pairing.taps + tap();
    return sums[(matrix * job.layout.in_channels + input) * job.layout.out_channels + output];
  }
};

struct Pairs {
  int32_t in[VLX_GRADIENT_CHUNK];
  int32_t out[VLX_GRADIENT_CHUNK];
};

// Every thread of the block calls it, and gets the count.
__device__ int32_t list_pairs(const Wave &wave, Pairs &pairs) {
  using Scan = cub::BlockScan<int32_t, VLX_GPU_BLOCK>;
  __shared__ Scan::TempStorage storage;
  constexpr int kEach = VLX_GRADIENT_CHUNK / VLX_GPU_BLOCK;
  const int64_t first = wave.first_row() + threadIdx.x * kEach;
  const int32_t rows = vlx_gpu_rows(wave.job.pairing.out_rows);
  int32_t sources[kEach];
  int32_t mine = 0;
#pragma unroll
  for (int i = 0; i < kEach; i++) {
    sources[i] = first + i < rows ? source_of(wave.job.pairing, wave.tap(), first + i) : -1;
    mine += sources[i] >= 0;
  }
  int32_t place = 0;
  int32_t count = 0;
  Scan(storage).ExclusiveSum(mine, place, count);
#pragma unroll
  for (int i = 0; i < kEach; i++) {
    if (sources[i] < 0) continue;
    pairs.in[place] = sources[i];
    pairs.out[place++] = (int32_t)(first + i);
  }
  __syncthreads();
  return count;
}

// One side of a tile: kSide * kEach channels of the rows that the pairs name.
template <int kEach>
struct Factors {
  using Stage = float[kSide][kSide * kEach];

  const vlx_rows &rows;
  const int32_t *listed;
  int32_t first_channel;
  float ahead[kEach];

  __device__ void fetch(int32_t first_pair, int32_t count) {
    const int32_t pair = first_pair + threadIdx.x / kSide;
    const float *row = pair < count ? vlx_row_at(&rows, listed[pair]) : nullptr;
#pragma unroll
    for (int i = 0; i < kEach; i++) {
      const int32_t channel = first_channel + threadIdx.x % kSide + i * kSide;
      ahead[i] = row && channel < rows.channels ? row[channel] : 0;
    }
  }
  __device__ void store(Stage &stage) const {
#pragma unroll
    for (int i = 0; i < kEach; i++)
      stage[threadIdx.x / kSide][threadIdx.x % kSide + i * kSide] = ahead[i];
  }
};

// A thread has kEach by kEach weights. Loads run one stage ahead of the products.
template <int kEach>
__global__ void __launch_bounds__(VLX_GPU_BLOCK) chain_tile(const __grid_constant__ Wave wave) {
  constexpr int kTile = kSide * kEach;
  __shared__ Pairs pairs;
  __shared__ __align__(16) float inputs[kSide][kTile];
  __shared__ __align__(16) float gradients[kSide][kTile];
  if (wave.first_row() >= vlx_gpu_rows(wave.job.pairing.out_rows)) return;
  const int32_t count = list_pairs(wave, pairs);
  const vlx_weight_view &layout = wave.job.layout;
  const int32_t tiles_across = (layout.out_channels + kTile - 1) / kTile;
  Factors<kEach> in = {wave.job.in, pairs.in, wave.tile() / tiles_across * kTile};
  Factors<kEach> out = {wave.job.out_gradient, pairs.out, wave.tile() % tiles_across * kTile};
  const int32_t down = threadIdx.x / kSide * kEach;
  const int32_t across = threadIdx.x % kSide * kEach;
  const int32_t input = in.first_channel + down;
  const int32_t output = out.first_channel + across;
  const bool has_weights = input < layout.in_channels && output < layout.out_channels;

  float sums[kEach][kEach] = {};
  in.fetch(0, count);
  out.fetch(0, count);
  for (int32_t first = 0; first < count; first += kSide) {
    in.store(inputs);
    out.store(gradients);
    __syncthreads();
    in.fetch(first + kSide, count);
    out.fetch(first + kSide, count);
    const int32_t staged = has_weights ? min(kSide, count - first) : 0;
#pragma unroll 4
    for (int32_t pair = 0; pair < staged; pair++) {
#pragma unroll
      for (int i = 0; i < kEach * kEach; i++) {
        float &sum = sums[i / kEach][i % kEach];
        sum = fmaf(inputs[pair][down + i / kEach], gradients[pair][across + i % kEach], sum);
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < kEach * kEach; i++) {
    if (input + i / kEach < layout.in_channels && output + i % kEach < layout.out_channels)
      wave.sum(input + i / kEach, output + i % kEach) = sums[i / kEach][i % kEach];
  }
}

// A tile is a channel for each thread.
__global__ void chain_depthwise(const __grid_constant__ Wave wave) {
  __shared__ Pairs pairs;
  if (wave.first_row() >= vlx_gpu_rows(wave.job.pairing.out_rows)) return;
  const int32_t count = list_pairs(wave, pairs);
  const int32_t channel = wave.tile() * VLX_GPU_BLOCK + threadIdx.x;
  if (channel >= wave.job.layout.out_channels) return;
  float sum = 0;
#pragma unroll 8
  for (int32_t pair = 0; pair < count; pair++) {
    sum = fmaf(vlx_row_at(&wave.job.in, pairs.in[pair])[channel],
               vlx_row_at(&wave.job.out_gradient, pairs.out[pair])[channel], sum);
  }
  wave.sum(0, channel) = sum;
}

// A total is never -0, so the +0 of a chunk without pairs changes no bit of it.
__global__ void add_chunks(const __grid_constant__ Wave wave, int64_t weights) {
  const int64_t at = vlx_gpu_thread();
  if (at >= weights) return;
  const vlx_weight_view &layout = wave.job.layout;
  const int64_t line = at / layout.out_channels;
  float &gradient = wave.job.gradient[layout.tap_starts[line / layout.in_channels] +
                                      line % layout.in_channels * layout.in_step +
                                      at % layout.out_channels * layout.out_step];
  const int64_t used = vlx_ceil_div(vlx_gpu_rows(wave.job.pairing.out_rows), VLX_GRADIENT_CHUNK);
  const int64_t chunks = VLX_MIN(wave.chunks, used - wave.first_chunk);
  float total = wave.first_chunk > 0 ? gradient : 0;
#pragma unroll 4
  for (int64_t chunk = 0; chunk < chunks; chunk++) total += wave.sums[chunk * weights + at];
  gradient = total;
}

vlx_status run_chains(const vlx_queue *queue, const Wave &wave) {
  const vlx_weight_view &layout = wave.job.layout;
  const auto launch = [&](void (*kernel)(Wave), int32_t tile) {
    const int64_t tiles =
        vlx_ceil_div(layout.in_channels, tile) * vlx_ceil_div(layout.out_channels, tile);
    const dim3 grid((unsigned)(tiles * wave.job.pairing.taps), (unsigned)wave.chunks);
    return vlx_gpu_launch(queue, kernel, {grid, dim3(VLX_GPU_BLOCK), 0}, wave);
  };
  if (wave.job.depthwise) return launch(chain_depthwise, VLX_GPU_BLOCK);
  const int32_t narrower = VLX_MIN(layout.in_channels, layout.out_channels);
  if (narrower <= kSide) return launch(chain_tile<1>, kSide);
  if (narrower <= 2 * kSide) return launch(chain_tile<2>, 2 * kSide);
  return launch(chain_tile<4>, 4 * kSide);
}

}  // namespace
}  // namespace vlx::conv

vlx_status vlx_gpu_kernel_gradient(const vlx_queue *queue, const vlx_kernel_gradient_job *job) {
  using namespace vlx::conv;
  const int64_t weights =
      (int64_t)job->pairing.taps * job->layout.in_channels * job->layout.out_channels;
  // With no rows, one chunk still writes the zeros.
  const int64_t chunks =
      VLX_MAX(1, vlx_ceil_div(job->pairing.out_rows.capacity, VLX_GRADIENT_CHUNK));
  const int64_t at_once =
      VLX_MIN(chunks, VLX_MIN(vlx_ceil_div(kMaxSums, weights), VLX_GPU_MOST_LAYERS));
  Wave wave = {*job};
  VLX_TRY(vlx_gpu_put_view(queue, &job->layout, &wave.job.layout));
  wave.sums = VLX_SCRATCH(queue->arena, float, at_once *weights);
  VLX_TRY(queue->arena->status);
  for (; wave.first_chunk < chunks; wave.first_chunk += wave.chunks) {
    wave.chunks = (int32_t)VLX_MIN(at_once, chunks - wave.first_chunk);
    VLX_TRY(run_chains(queue, wave));
    VLX_TRY(vlx_gpu_launch(queue, add_chunks, vlx_gpu_threads(weights), wave, weights));
  }
  vlx_arena_give(queue->arena, wave.sums);
  return VLX_OK;
}
