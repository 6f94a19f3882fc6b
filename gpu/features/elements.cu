// A kernel for each function of features/elements.h, with a thread for each quad.
#include "features/elements.h"
#include "gpu/features/cells.cuh"
#include "gpu/features/primitives.h"

namespace vlx::features {
namespace {

template <vlx_element_function kFunction, int kSources>
__global__ void by_element(const __grid_constant__ vlx_element_job job, bool whole) {
  const int32_t row = matrix_row();
  if (row >= vlx_gpu_rows(job.rows)) return;
  for (int32_t quad = first_item(); quad < quads_of(job.out); quad += item_step()) {
    float values[4][VLX_MAX_SOURCES] = {};
#pragma unroll
    for (int source = 0; source != kSources; source++) {
      float4 read = conv::load_quad(vlx_source_row(&job.sources[source], row), 4 * quad,
                                    job.out.channels, whole);
#pragma unroll
      for (int i = 0; i < 4; i++) values[i][source] = part(read, i);
    }
    float4 results;
#pragma unroll
    for (int i = 0; i < 4; i++) part(results, i) = vlx_element(kFunction, values[i], job.constants);
    conv::store_quad(results, vlx_row_at(&job.out, row), 4 * quad, job.out.channels, whole);
  }
}

#define VLX_KERNEL(name, sources) by_element<VLX_ELEMENT_##name, sources>,
void (*const kKernels[])(vlx_element_job, bool) = {VLX_ELEMENT_FUNCTIONS(VLX_KERNEL)};

}  // namespace
}  // namespace vlx::features

vlx_status vlx_gpu_by_element(const vlx_queue *queue, const vlx_element_job *job) {
  using namespace vlx::features;
  bool whole = vlx::conv::has_whole_quads(job->out);
  for (const vlx_source &source : job->sources) whole &= vlx::conv::is_aligned(source.rows);
  return vlx_gpu_launch(queue, kKernels[job->function],
                        cell_threads(job->rows.capacity, quads_of(job->out)), *job, whole);
}
