// How a block of the fused kernel divides its tile of the output, and lays out its shared memory.
#ifndef VOXLACE_GPU_CONV_TILE_CUH
#define VOXLACE_GPU_CONV_TILE_CUH

#include "gpu/conv/ops.h"
#include "gpu/conv/schedule.cuh"
#include "gpu/conv/weights.h"

namespace vlx::conv {

struct Shape {
  int rows;
  int slabs;  // Of output channels.
  int warps_down;
  int warps_across;
  int depth;  // The most slabs of input channels in a step.
};

constexpr Shape kShapes[VLX_GPU_TILE_COUNT] = {
    {16, 2, 1, 2, 4},  // For a few hundred rows of many channels.
    {64, 1, 4, 1, 1}, {64, 2, 4, 1, 2}, {64, 4, 2, 2, 2}, {64, 6, 2, 2, 2}, {64, 8, 2, 2, 2},
};

// A warp is 8 lanes down by 4 across. A thread sums every 8th row of its warp's share, and one quad
// of each slab.
template <typename F, int kShape>
struct Tile {
  using Format = F;
  using Weights = typename Format::Quad;

  static constexpr int kRows = kShapes[kShape].rows;
  static constexpr int kSlabs = kShapes[kShape].slabs;
  static constexpr int kWarpsDown = kShapes[kShape].warps_down;
  static constexpr int kWarpsAcross = kShapes[kShape].warps_across;
  static constexpr int kThreads = 32 * kWarpsDown * kWarpsAcross;
  static constexpr int kWarpRows = kRows / kWarpsDown;
  static constexpr int kThreadRows = kWarpRows / 8;
  static constexpr int kThreadSlabs = kSlabs / kWarpsAcross;

  // The ring of stages takes at most 48 KiB, so that several blocks share a multiprocessor.
  static constexpr int kBlockQuads = VLX_BLOCK_WEIGHTS / 4;
  static constexpr int kBlockBytes = kBlockQuads * sizeof(Weights);
  static constexpr int kSlabBytes = kRows * VLX_SLAB * sizeof(float) + kSlabs * kBlockBytes;
  static constexpr int kDepth = VLX_MIN(kShapes[kShape].depth, (16 << 10) / kSlabBytes);
  static constexpr int kStages = VLX_MIN(6, (48 << 10) / (kDepth * kSlabBytes));
  static constexpr int kStepQuads = 4 * kDepth;

  // What one step multiplies: a few slabs of one tap.
  struct Stage {
    float4 inputs[kRows][kStepQuads];  // Each row is permuted: see input().
    Weights weights[kDepth][kSlabs][kBlockQuads];

    // Spreads over all banks both one quad of eight rows and four quads of two rows.
    __device__ float4 &input(unsigned row, unsigned quad) {
      return inputs[row][quad ^ (row / 2 % 4) ^ (kDepth > 1 ? row % 2 * 4 : 0)];
    }
  };

  struct Shared {
    Stage stages[kStages];
    int32_t sources[kBatchTaps][kRows];  // The input's row, or -1.
    uint32_t taps[kRows];                // Those of the batch that reach each row.
    int32_t rows[kRows];                 // The output's row, or -1.
  };

  // Where a thread works, in the tile.
  struct Seat {
    int lane;
    int warp_row;
    int row;   // The first.
    int slab;  // The first.
    int quad;
  };

  using Sums = float4[kThreadRows][kThreadSlabs];

  static __device__ Seat seat() {
    const unsigned warp = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    // Tensor cores dictate the order of lanes. Without them, squares of four lanes share their rows
    // and their weights in pairs, which lets shared memory serve twice as many at once.
    const int down = Format::kTensor ? lane / 4 : lane / 8 * 2 + lane / 2 % 2;
    const int across = Format::kTensor ? lane % 4 : lane / 4 % 2 * 2 + lane % 2;
    const int warp_row = warp / kWarpsAcross * kWarpRows;
    return {lane, warp_row, warp_row + down, (int)(warp % kWarpsAcross * kThreadSlabs), across};
  }
};

}  // namespace vlx::conv

#endif
