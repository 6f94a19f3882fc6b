// Adds the products of one stage to a thread's sums.
#ifndef VOXLACE_GPU_CONV_MULTIPLY_CUH
#define VOXLACE_GPU_CONV_MULTIPLY_CUH

#include "gpu/conv/tile.cuh"

namespace vlx::conv {

__device__ __forceinline__ void add_products(float4 &sums, float input, float4 weights) {
  sums.x = fmaf(input, weights.x, sums.x);
  sums.y = fmaf(input, weights.y, sums.y);
  sums.z = fmaf(input, weights.z, sums.z);
  sums.w = fmaf(input, weights.w, sums.w);
}

// Continues the CPU's chain through one quad of inputs, in each row r that is reached(r). The stage
// holds anything at all in the others.
template <typename Tile, typename Reached>
__device__ __forceinline__ void multiply_exactly(typename Tile::Stage &stage,
                                                 typename Tile::Seat seat, unsigned quad,
                                                 Reached reached, typename Tile::Sums &sums) {
  // The slabs behind one branch: as many as there are registers for their weights.
  constexpr int kAtOnce = Tile::kThreadSlabs % 2 == 0 ? 2 : Tile::kThreadSlabs;
  float4 inputs[Tile::kThreadRows];
#pragma unroll
  for (int r = 0; r < Tile::kThreadRows; r++) inputs[r] = stage.input(seat.row + 8 * r, quad);
#pragma unroll
  for (int first = 0; first < Tile::kThreadSlabs; first += kAtOnce) {
    float4 weights[kAtOnce][4];
#pragma unroll
    for (int s = 0; s < kAtOnce; s++) {
      const float4 *block = stage.weights[quad / 4][seat.slab + first + s];
#pragma unroll
      for (int i = 0; i < 4; i++) weights[s][i] = block[(quad % 4 * 4 + i) * 4 + seat.quad];
    }
#pragma unroll
    for (int r = 0; r < Tile::kThreadRows; r++) {
      if (!reached(r)) continue;
#pragma unroll
      for (int s = 0; s < kAtOnce; s++) {
        add_products(sums[r][first + s], inputs[r].x, weights[s][0]);
        add_products(sums[r][first + s], inputs[r].y, weights[s][1]);
        add_products(sums[r][first + s], inputs[r].z, weights[s][2]);
        add_products(sums[r][first + s], inputs[r].w, weights[s][3]);
      }
    }
  }
}

// Multiplies the whole stage, which holds zeros wherever there is no row or channel.
template <typename Tile>
__device__ __forceinline__ void multiply_on_tensor_cores(typename Tile::Stage &stage,
                                                         typename Tile::Seat seat,
                                                         typename Tile::Sums &sums) {
  using Format = typename Tile::Format;
#pragma unroll
  for (int slab = 0; slab < Tile::kDepth; slab++) {
    typename Format::Fragment inputs[Tile::kThreadRows / 2];
#pragma unroll
    for (int r = 0; r < Tile::kThreadRows; r += 2) {
      Format::load(inputs[r / 2], seat.lane, [&](int row, int quad) {
        return &stage.input(seat.warp_row + 8 * r + row, 4 * slab + quad);
      });
    }
#pragma unroll
    for (int s = 0; s < Tile::kThreadSlabs; s++) {
      const typename Format::Quad *from = &stage.weights[slab][seat.slab + s][seat.lane];
      const typename Format::Quad weights[2] = {from[0], from[32]};
#pragma unroll
      for (int r = 0; r < Tile::kThreadRows; r += 2) {
        float4 &upper = sums[r][s];
        float4 &lower = sums[r + 1][s];
        float first[4] = {upper.x, upper.y, lower.x, lower.y};
        float second[4] = {upper.z, upper.w, lower.z, lower.w};
        Format::mma(first, inputs[r / 2], weights[0]);
        Format::mma(second, inputs[r / 2], weights[1]);
        upper = {first[0], first[1], second[0], second[1]};
        lower = {first[2], first[3], second[2], second[3]};
      }
    }
  }
}

}  // namespace vlx::conv

#endif
