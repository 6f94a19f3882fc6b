// Convolution in one kernel. A block owns a tile of the output: neighbours in the pairing's
// schedule, by a few slabs of channels. It keeps their sums in registers and steps through the taps
// that reach them, while asynchronous copies gather the inputs and weights of the steps ahead.
#include "gpu/conv/epilogue.cuh"
#include "gpu/conv/formats.cuh"
#include "gpu/conv/multiply.cuh"
#include "gpu/conv/ops.h"

namespace vlx::conv {
namespace {

struct Job : vlx_gpu_convolution {
  int32_t in_slabs;
  int32_t out_slabs;
  uint32_t tiles_across;
  bool whole_in_quads;
  bool whole_out_quads;
};

// A step of a batch of taps.
struct Step {
  uint32_t taps;  // Its own is the lowest. None past the last step.
  int32_t slab;   // Its first, of the input.

  __device__ int tap() const { return __ffs((int)taps) - 1; }
  __device__ Step next(int depth, int32_t slabs) const {
    return slab + depth < slabs ? Step{taps, slab + depth} : Step{taps & (taps - 1), 0};
  }
};

// Looks up what a batch of taps brings to one row of the tile.
template <typename Tile>
__device__ __forceinline__ void find_sources(const Job &job, int32_t first_tap, Entry entry,
                                             int row, typename Tile::Shared &shared) {
  constexpr int kAtOnce = 16;  // Loads that share one trip to memory.
  const int count = min(kBatchTaps, job.pairing.taps - first_tap);
  const uint32_t wanted = entry.taps & (~0U >> (kBatchTaps - count));
  uint32_t found = 0;
#pragma unroll 1
  for (int first = 0; first < count; first += kAtOnce) {
    int32_t sources[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      const int tap = first + i;
      sources[i] = wanted >> tap & 1 ? source_of(job.pairing, first_tap + tap, entry.row) : -1;
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (job.in.order && sources[i] >= 0) sources[i] = job.in.order[sources[i]];
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      shared.sources[first + i][row] = sources[i];
      found |= uint32_t{sources[i] >= 0} << (first + i);
    }
  }
  shared.taps[row] = found;
}

// The taps that reach some of a run of rows, and those that reach all.
struct Reach {
  uint32_t some;
  uint32_t all;
};

template <int kRows>
__device__ __forceinline__ Reach reach_of(const uint32_t *taps) {
  Reach reach = {0, ~0U};
#pragma unroll
  for (int row = 0; row < kRows; row += 4) {
    const uint4 four = *reinterpret_cast<const uint4 *>(taps + row);
    reach.some |= four.x | four.y | four.z | four.w;
    reach.all &= four.x & four.y & four.z & four.w;
  }
  return reach;
}

// Tensor cores multiply all of a stage, so what does not exist must be zeros.
template <typename Tile>
__device__ __forceinline__ void copy_quad(void *to, const void *from, bool exists) {
  if constexpr (Tile::Format::kTensor) {
    ptx::copy_async_16(to, from, exists ? 16 : 0);
  } else if (exists) {
    ptx::copy_async_16(to, from);
  }
}

// Starts to copy the inputs of a step.
template <typename Tile>
__device__ __forceinline__ void fetch_inputs(const Job &job, Step step, const int32_t *sources,
                                             typename Tile::Stage &stage) {
  constexpr int kRowsAtOnce = Tile::kThreads / Tile::kStepQuads;
  constexpr int kTurns = Tile::kRows / kRowsAtOnce;
  static_assert(kTurns * kRowsAtOnce == Tile::kRows);
  const int first_row = threadIdx.x / Tile::kStepQuads;
  const int quad = threadIdx.x % Tile::kStepQuads;
  const int32_t channel = step.slab * VLX_SLAB + 4 * quad;
  const int32_t left = job.in.channels - channel;
  // A pitch fits 32 bits, and the product is quicker for it.
  const auto quad_of = [&](int32_t source) {
    return job.in.data + channel + (uint64_t)(uint32_t)max(source, 0) * (uint32_t)job.in.pitch;
  };
  if (job.whole_in_quads) {
    int32_t mine[kTurns];  // Read first, since nothing moves past a copy.
#pragma unroll
    for (int turn = 0; turn < kTurns; turn++) mine[turn] = sources[first_row + turn * kRowsAtOnce];
#pragma unroll
    for (int turn = 0; turn < kTurns; turn++) {
      copy_quad<Tile>(&stage.input(first_row + turn * kRowsAtOnce, quad), quad_of(mine[turn]),
                      mine[turn] >= 0 && left > 0);
    }
    return;
  }
#pragma unroll 1
  for (int row = first_row; row < Tile::kRows; row += kRowsAtOnce) {
    const int32_t source = sources[row];
    const int32_t values = source < 0 ? 0 : left;
    if (!Tile::Format::kTensor && values <= 0) continue;
    float *to = reinterpret_cast<float *>(&stage.input(row, quad));
#pragma unroll
    for (int i = 0; i < 4; i++) ptx::copy_async_4(to + i, quad_of(source) + i, i < values ? 4 : 0);
  }
}

// The same for weights.
template <typename Tile>
__device__ __forceinline__ void fetch_weights(const Job &job, Step step, uint32_t tap,
                                              uint32_t first_slab, typename Tile::Stage &stage) {
  constexpr uint32_t kBlockChunks = Tile::kBlockBytes / sizeof(uint4);
  constexpr uint32_t kChunks = Tile::kSlabs * kBlockChunks;
  const uint32_t pitch = job.out_slabs * kBlockChunks;
  const uint32_t first_chunk = first_slab * kBlockChunks + threadIdx.x;
  const uint4 *from = static_cast<const uint4 *>(job.weights) + first_chunk +
                      (uint64_t)(tap * job.in_slabs + step.slab) * pitch;
#pragma unroll
  for (int slab = 0; slab < Tile::kDepth; slab++, from += pitch) {
    uint4 *to = reinterpret_cast<uint4 *>(stage.weights[slab]) + threadIdx.x;
#pragma unroll
    for (uint32_t at = 0; at < kChunks; at += Tile::kThreads) {
      if (at + Tile::kThreads > kChunks && at + threadIdx.x >= kChunks) break;
      copy_quad<Tile>(to + at, from + at,
                      step.slab + slab < job.in_slabs && first_chunk + at < pitch);
    }
  }
}

// Adds up one batch of taps, whose sources are in `shared`.
template <typename Tile>
__device__ __forceinline__ void sum_batch(const Job &job, int32_t first_tap, int32_t first_slab,
                                          typename Tile::Shared &shared,
                                          typename Tile::Sums &sums) {
  const typename Tile::Seat seat = Tile::seat();
  const Reach warp = first_slab + seat.slab < job.out_slabs
                         ? reach_of<Tile::kWarpRows>(shared.taps + seat.warp_row)
                         : Reach{0, 0};
  uint32_t row_taps[Tile::kThreadRows];
#pragma unroll
  for (int r = 0; r < Tile::kThreadRows; r++) row_taps[r] = shared.taps[seat.row + 8 * r];

  // Copies run kStages - 1 steps ahead, into the stage that the last turn multiplied.
  Step ahead = {reach_of<Tile::kRows>(shared.taps).some, 0};
  Step step = ahead;
  int filling = 0;
  const auto fetch = [&] {
    if (ahead.taps) {
      fetch_inputs<Tile>(job, ahead, shared.sources[ahead.tap()], shared.stages[filling]);
      fetch_weights<Tile>(job, ahead, first_tap + ahead.tap(), first_slab, shared.stages[filling]);
      ahead = ahead.next(Tile::kDepth, job.in_slabs);
    }
    ptx::commit_group();
    filling = filling + 1 == Tile::kStages ? 0 : filling + 1;
  };
#pragma unroll 1
  for (int lead = 1; lead < Tile::kStages; lead++) fetch();
#pragma unroll 1
  for (; step.taps; step = step.next(Tile::kDepth, job.in_slabs)) {
    ptx::wait_group<Tile::kStages - 2>();
    __syncthreads();
    fetch();
    const uint32_t tap = step.taps & -step.taps;
    if (!(warp.some & tap)) continue;
    typename Tile::Stage &oldest = shared.stages[filling];
    if constexpr (Tile::Format::kTensor) {
      multiply_on_tensor_cores<Tile>(oldest, seat, sums);
    } else {
      const int quads = min(Tile::kStepQuads, (job.in.channels + 3) / 4 - 4 * step.slab);
      if (warp.all & tap && quads == Tile::kStepQuads) {
#pragma unroll 4
        for (int quad = 0; quad < Tile::kStepQuads; quad++)
          multiply_exactly<Tile>(
              oldest, seat, quad, [](int) { return true; }, sums);
      } else {
#pragma unroll 1
        for (int quad = 0; quad < quads; quad++)
          multiply_exactly<Tile>(
              oldest, seat, quad, [&](int r) { return row_taps[r] & tap; }, sums);
      }
    }
  }
}

// Consecutive blocks go across the channels, so that they find each other's inputs in the cache.
template <typename Tile>
__global__ void __launch_bounds__(Tile::kThreads, 3) convolve(Job job) {
  const int32_t first_position = blockIdx.x / job.tiles_across * Tile::kRows;
  const int32_t first_slab = blockIdx.x % job.tiles_across * Tile::kSlabs;
  if (first_position >= vlx_gpu_rows(job.pairing.out_rows)) return;

  typename Tile::Shared &shared = *ptx::dynamic_shared<typename Tile::Shared>();
  typename Tile::Sums sums = {};
  for (int32_t first_tap = 0; first_tap < job.pairing.taps; first_tap += kBatchTaps) {
    if (first_tap > 0) __syncthreads();
    static_assert(Tile::kRows <= Tile::kThreads);
    if (threadIdx.x < Tile::kRows) {
      const Entry entry = entry_at(job.pairing, first_position + threadIdx.x);
      shared.rows[threadIdx.x] = entry.row;
      find_sources<Tile>(job, first_tap, entry, threadIdx.x, shared);
    }
    __syncthreads();
    sum_batch<Tile>(job, first_tap, first_slab, shared, sums);
  }

  const typename Tile::Seat seat = Tile::seat();
  int32_t rows[Tile::kThreadRows];
#pragma unroll
  for (int r = 0; r < Tile::kThreadRows; r++) rows[r] = shared.rows[seat.row + 8 * r];
  const int32_t channel = (first_slab + seat.slab) * VLX_SLAB + 4 * seat.quad;
  if (job.whole_out_quads) {  // As a constant, it leaves no branch between the loads.
    finish(sums, rows, channel, job.epilogue, job.out, true);
  } else {
    finish(sums, rows, channel, job.epilogue, job.out, false);
  }
}

template <typename Format, int kIndex = 0>
vlx_status launch(const vlx_queue *queue, const vlx_gpu_convolution &job, int32_t index) {
  if constexpr (kIndex + 1 < VLX_GPU_TILE_COUNT) {
    if (index > kIndex) return launch<Format, kIndex + 1>(queue, job, index);
  }
  using Chosen = Tile<Format, kIndex>;
  const int64_t across = vlx_ceil_div(vlx_slabs(job.out.channels), Chosen::kSlabs);
  const int64_t down = vlx_ceil_div(job.pairing.out_rows.capacity, Chosen::kRows);
  // No device holds an output of 2^31 tiles.
  const vlx_gpu_shape grid = {dim3((unsigned)(down * across)), dim3(Chosen::kThreads),
                              sizeof(typename Chosen::Shared)};
  return vlx_gpu_launch(
      queue, convolve<Chosen>, grid,
      Job{job, vlx_slabs(job.in.channels), vlx_slabs(job.out.channels), (uint32_t)across,
          has_whole_quads(job.in), has_whole_quads(job.epilogue, job.out)});
}

}  // namespace
}  // namespace vlx::conv

using namespace vlx::conv;

// Estimates the busiest multiprocessor's time. A tile costs its products and its copies; one tile
// more stands for the latency that a lone block cannot hide.
int32_t vlx_gpu_choose_tile(int32_t rows, int32_t channels, int32_t multiprocessors) {
  constexpr int64_t kProductsPerCopy = 32;
  int32_t best = 0;
  int64_t least = INT64_MAX;
  for (int32_t index = 0; index < VLX_GPU_TILE_COUNT; index++) {
    const int64_t down = kShapes[index].rows;
    const int64_t across = kShapes[index].slabs * VLX_SLAB;
    const int64_t tiles = vlx_ceil_div(rows, down) * vlx_ceil_div(channels, across);
    const int64_t cost = (vlx_ceil_div(tiles, multiprocessors) + 1) *
                         (down * across + kProductsPerCopy * (down + across));
    if (cost >= least) continue;
    best = index;
    least = cost;
  }
  return best;
}

vlx_status vlx_gpu_convolve_fused(const vlx_queue *queue, const vlx_gpu_convolution *job,
                                  int32_t tile) {
  return with_format(queue->context,
                     [&](auto format) { return launch<decltype(format)>(queue, *job, tile); });
}
