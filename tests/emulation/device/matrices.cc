// ldmatrix and mma, by the fragment layouts that gpu/ptx.cuh sets out.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <emulation/ptx.h>

#include "tests/emulation/device/grid.h"

namespace vlx::emulation {
namespace {

struct Load {
  uint32_t *out;
  uint16_t row[8];
};

struct Product {
  float *c;
  const uint32_t *a;
  uint32_t b[2];
};

template <typename Operands>
const Operands &operands_of(void *const *lanes, int lane) {
  if (!lanes[lane]) fault("a matrix instruction needs the whole warp, but lane %d is gone", lane);
  return *static_cast<const Operands *>(lanes[lane]);
}

template <bool kTransposed>
void distribute(void *const *lanes) {
  const auto element = [&](int matrix, int row, int column) -> uint32_t {
    return operands_of<Load>(lanes, 8 * matrix + (kTransposed ? column : row))
        .row[kTransposed ? row : column];
  };
  for (int lane = 0; lane < warpSize; lane++) {
    const int g = lane / 4, t = lane % 4;
    for (int matrix = 0; matrix < 4; matrix++) {
      operands_of<Load>(lanes, lane).out[matrix] =
          element(matrix, g, 2 * t) | element(matrix, g, 2 * t + 1) << 16;
    }
  }
}

void load(uint32_t (&out)[4], const void *row, Combine combine) {
  Load operands = {out, {}};
  if (reinterpret_cast<uintptr_t>(row) % sizeof operands.row != 0)
    fault("misaligned ldmatrix of %p", row);
  if (!is_shared(row, sizeof operands.row))
    fault("out of bounds: ldmatrix of %p, outside shared memory", row);
  memcpy(operands.row, row, sizeof operands.row);
  meet("ldmatrix", ~0U, combine, &operands);
}

struct Tf32 {
  uint32_t bits;
  operator float() const { return __uint_as_float(bits & ~0x1fffU); }
};

template <typename Element>
void multiply(void *const *lanes) {
  constexpr int kPerRegister = sizeof(uint32_t) / sizeof(Element);
  constexpr int kDepth = 8 * kPerRegister;
  const auto unpack = [](uint32_t bits, int at) -> float {
    return bits_as<Element>(bits >> 16 * at);
  };
  float a[16][kDepth], b[kDepth][8], c[16][8];
  for (int lane = 0; lane < warpSize; lane++) {
    const auto &own = operands_of<Product>(lanes, lane);
    const int g = lane / 4, t = lane % 4;
    for (int at = 0; at < kPerRegister; at++) {
      const int k = kPerRegister * t + at;
      for (int r = 0; r < 4; r++) a[g + r % 2 * 8][k + r / 2 * kDepth / 2] = unpack(own.a[r], at);
      for (int r = 0; r < 2; r++) b[k + r * kDepth / 2][g] = unpack(own.b[r], at);
    }
    for (int r = 0; r < 4; r++) c[g + r / 2 * 8][2 * t + r % 2] = own.c[r];
  }
  for (int k = 0; k < kDepth; k++) {
    for (int row = 0; row < 16; row++) {
      for (int column = 0; column < 8; column++) c[row][column] += a[row][k] * b[k][column];
    }
  }
  for (int lane = 0; lane < warpSize; lane++) {
    float *own = operands_of<Product>(lanes, lane).c;
    for (int r = 0; r < 4; r++) own[r] = c[lane / 4 + r / 2 * 8][lane % 4 * 2 + r % 2];
  }
}

template <typename Element>
void mma(Product operands) {
  meet("mma", ~0U, multiply<Element>, &operands);
}

}  // namespace
}  // namespace vlx::emulation

namespace vlx::ptx {

void load_matrix_x4(uint32_t (&out)[4], const void *row) {
  emulation::load(out, row, emulation::distribute<false>);
}

void load_matrix_x4_transposed(uint32_t (&out)[4], const void *row) {
  emulation::load(out, row, emulation::distribute<true>);
}

void mma_tf32(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulation::mma<emulation::Tf32>({c, a, {b0, b1}});
}

void mma_f16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulation::mma<__half>({c, a, {b0, b1}});
}

void mma_bf16(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  emulation::mma<__nv_bfloat16>({c, a, {b0, b1}});
}

}  // namespace vlx::ptx
