// The primitives that make each row from one row.
#include "gpu/conv/epilogue.cuh"
#include "gpu/conv/ops.h"
#include "voxlace/voxelize.h"

namespace vlx::conv {
namespace {

__global__ void transform(vlx_count rows, vlx_rows in, vlx_epilogue epilogue, vlx_rows out,
                          bool whole) {
  const int32_t row = matrix_row();
  if (row < vlx_gpu_rows(rows)) finish_row(vlx_row_at(&in, row), row, epilogue, out, whole);
}

struct Formulas {
  vlx_feature_formula of[VLX_MAX_FIELDS];
};

__global__ void compose(vlx_count rows, vlx_rows in, Formulas formulas, vlx_rows out) {
  const int32_t row = matrix_row();
  if (row >= vlx_gpu_rows(rows)) return;
  for (int32_t channel = threadIdx.x; channel < out.channels; channel += blockDim.x)
    vlx_row_at(&out, row)[channel] = vlx_formula_value(formulas.of[channel], vlx_row_at(&in, row));
}

}  // namespace
}  // namespace vlx::conv

using namespace vlx::conv;

vlx_status vlx_gpu_transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                             const vlx_epilogue *epilogue, const vlx_rows *out) {
  return vlx_gpu_launch(queue, transform, matrix_threads(rows.capacity, (out->channels + 3) / 4),
                        rows, *in, *epilogue, *out,
                        is_aligned(*in) && has_whole_quads(*epilogue, *out));
}

vlx_status vlx_gpu_compose(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                           const vlx_feature_formula *formulas, const vlx_rows *out) {
  Formulas copy = {};
  for (int32_t channel = 0; channel < out->channels; channel++)
    copy.of[channel] = formulas[channel];
  return vlx_gpu_launch(queue, compose, matrix_threads(rows.capacity, out->channels), rows, *in,
                        copy, *out);
}
