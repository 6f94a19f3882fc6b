// Convolution by gather, cuBLAS and scatter. A run of output rows gathers what every tap brings it
// into one dense matrix, with zeros for absent pairs: so the host need not know how many pairs
// there are, and each output is written once, without atomics.
#include "gpu/conv/blas.h"
#include "gpu/conv/epilogue.cuh"
#include "gpu/conv/formats.cuh"
#include "gpu/conv/ops.h"
#include "gpu/conv/schedule.cuh"

namespace vlx::conv {
namespace {

// A piece of the dense matrix, whose columns go through each tap's padded input channels in turn.
struct Piece {
  int32_t first_row;
  int32_t rows;
  int32_t first_tap;
  int32_t first_channel;
  int32_t columns;
};

template <typename Format>
__global__ void gather(vlx_pairing pairing, vlx_rows in, Piece piece, bool whole,
                       typename Format::Quad *gathered) {
  if (matrix_row() >= piece.rows) return;
  const int32_t row = piece.first_row + matrix_row();
  const bool exists = row < vlx_gpu_rows(pairing.out_rows);
  const int32_t padded = vlx_slabs(in.channels) * VLX_SLAB;
  const int32_t quads = piece.columns / 4;
  for (int32_t quad = threadIdx.x; quad < quads; quad += blockDim.x) {
    const int32_t column = piece.first_channel + 4 * quad;
    const int32_t source = exists ? source_of(pairing, piece.first_tap + column / padded, row) : -1;
    const float *from = source < 0 ? nullptr : vlx_row_at(&in, source);
    gathered[matrix_row() * quads + quad] =
        Format::round(load_quad(from, column % padded, in.channels, whole));
  }
}

__global__ void scatter(vlx_count count, Piece piece, const float *sums, vlx_epilogue epilogue,
                        vlx_rows out, bool whole) {
  const int32_t row = piece.first_row + matrix_row();
  if (matrix_row() >= piece.rows || row >= vlx_gpu_rows(count)) return;
  finish_row(sums + matrix_row() * vlx_slabs(out.channels) * VLX_SLAB, row, epilogue, out, whole);
}

// Scratch is the workspace and two matrices of at most kMaxValues, or of kMinRows if that is more.
constexpr int32_t kMaxColumns = 2048;
constexpr int32_t kMaxValues = 1 << 23;
constexpr int32_t kMinRows = 256;

// cuBLAS sums in an order that depends on the shape and the alignment, so neither may depend on the
// capacity, or a frame's bits would depend on the frames before it. Runs therefore double in length
// from a fixed start, and the last is padded.
int32_t run_rows(int32_t first_row, int32_t longest) {
  return VLX_MAX(kMinRows, VLX_MIN(first_row, longest));
}

template <typename Format>
vlx_status convolve(const vlx_queue *queue, const vlx_gpu_convolution &job) {
  using Quad = typename Format::Quad;
  const int32_t capacity = job.pairing.out_rows.capacity;
  const int32_t padded = vlx_slabs(job.in.channels) * VLX_SLAB;
  const int32_t width = vlx_slabs(job.out.channels) * VLX_SLAB;
  const int64_t columns = (int64_t)job.pairing.taps * padded;
  const int32_t depth = (int32_t)VLX_MIN(columns, kMaxColumns);
  const int32_t longest = kMaxValues / VLX_MAX(depth, width) / kMinRows * kMinRows;
  const size_t most_rows = run_rows(capacity, longest);

  auto *gathered =
      static_cast<Quad *>(vlx_blas_scratch(queue->arena, most_rows * depth / 4 * sizeof(Quad)));
  auto *sums =
      static_cast<float *>(vlx_blas_scratch(queue->arena, most_rows * width * sizeof(float)));
  void *workspace = vlx_blas_scratch(queue->arena, VLX_BLAS_WORKSPACE_BYTES);
  VLX_TRY(queue->arena->status);

  for (Piece piece = {}; piece.first_row < capacity; piece.first_row += piece.rows) {
    piece.rows = run_rows(piece.first_row, longest);
    for (int64_t column = 0; column < columns; column += depth) {
      piece.first_tap = (int32_t)(column / padded);
      piece.first_channel = (int32_t)(column % padded);
      piece.columns = (int32_t)VLX_MIN(depth, columns - column);
      VLX_TRY(vlx_gpu_launch(queue, gather<Format>, matrix_threads(piece.rows, piece.columns / 4),
                             job.pairing, job.in, piece, has_whole_quads(job.in), gathered));
      const Quad *weights = static_cast<const Quad *>(job.weights) + column * width / 4;
      const vlx_blas_product product = {piece.rows, piece.columns, width,      gathered,
                                        weights,    sums,          column > 0, workspace};
      VLX_TRY(vlx_blas_multiply(queue, &product));
    }
    VLX_TRY(vlx_gpu_launch(queue, scatter, matrix_threads(piece.rows, width / 4),
                           job.pairing.out_rows, piece, sums, job.epilogue, job.out,
                           has_whole_quads(job.epilogue, job.out)));
  }
  return VLX_OK;
}

}  // namespace
}  // namespace vlx::conv

vlx_status vlx_gpu_convolve_gemm(const vlx_queue *queue, const vlx_gpu_convolution *job) {
  return vlx::conv::with_format(queue->context, [&](auto format) {
    return vlx::conv::convolve<decltype(format)>(queue, *job);
  });
}
