// The functions of features/columns.h: a thread for each channel of each chunk, and then one for
// each channel of each group.
#include "features/columns.h"
#include "gpu/features/cells.cuh"
#include "gpu/features/primitives.h"

namespace vlx::features {
namespace {

constexpr int kAtOnce = 8;

struct Group {
  int32_t begin;
  int32_t end;
  // Its chunks take the slots from here. Each group spares one, so no scan is needed to place them.
  int32_t first_slot;
};

__device__ Group group_at(const vlx_column_job &job, int32_t group) {
  if (!job.starts) return {0, vlx_gpu_rows(job.rows), 0};
  const int32_t begin = job.starts[group];
  return {begin, job.starts[group + 1], begin / VLX_COLUMN_CHUNK + group};
}

template <vlx_column_function kFunction>
__device__ __forceinline__ vlx_column_total total_of(const vlx_column_job &job, int32_t begin,
                                                     int32_t end, int32_t channel, float centre) {
  vlx_column_total total = vlx_column_start(kFunction);
  for (int32_t first = begin; first < end; first += kAtOnce) {
    float a[kAtOnce];
    float b[kAtOnce];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      const int32_t row = min(first + i, end - 1);
      a[i] = vlx_row_at(&job.a, row)[channel];
      b[i] = kFunction == VLX_COLUMN_PRODUCTS ? vlx_row_at(&job.b, row)[channel] : 0;
    }
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      if (first + i < end) total = vlx_column_step(kFunction, total, first + i, a[i], b[i], centre);
    }
  }
  return total;
}

template <vlx_column_function kFunction>
__global__ void total_chunks(const __grid_constant__ vlx_column_job job, vlx_column_total *totals) {
  const int64_t slot = matrix_row();
  const auto starts_by_slot = [&](int32_t i) { return group_at(job, i).first_slot <= slot; };
  const int32_t index = vlx_gpu_bisect(vlx_gpu_rows(job.groups), starts_by_slot) - 1;
  if (index < 0) return;
  const Group group = group_at(job, index);
  const int64_t begin = group.begin + (slot - group.first_slot) * VLX_COLUMN_CHUNK;
  if (begin >= group.end) return;
  const int32_t end = (int32_t)VLX_MIN(begin + VLX_COLUMN_CHUNK, group.end);
  const int64_t channels = job.a.channels;
  for (int32_t channel = first_item(); channel < channels; channel += item_step()) {
    const float centre = job.centres ? job.centres[index * channels + channel] : 0;
    totals[slot * channels + channel] =
        total_of<kFunction>(job, (int32_t)begin, end, channel, centre);
  }
}

__global__ void merge_chunks(const __grid_constant__ vlx_column_job job,
                             const vlx_column_total *totals) {
  const int32_t index = matrix_row();
  if (index >= vlx_gpu_rows(job.groups)) return;
  const Group group = group_at(job, index);
  const int32_t rows = group.end - group.begin;
  const int64_t end_slot = group.first_slot + vlx_ceil_div(rows, VLX_COLUMN_CHUNK);
  const int64_t channels = job.a.channels;
  for (int32_t channel = first_item(); channel < channels; channel += item_step()) {
    vlx_column_total total = vlx_column_start(job.function);
#pragma unroll 4
    for (int64_t slot = group.first_slot; slot < end_slot; slot++)
      total = vlx_column_merge(job.function, total, totals[slot * channels + channel]);
    vlx_column_finish(&job, index * channels + channel, rows, total);
  }
}

auto *kernel_for(vlx_column_function function) {
  if (function == VLX_COLUMN_MOMENTS) return total_chunks<VLX_COLUMN_MOMENTS>;
  if (function == VLX_COLUMN_PRODUCTS) return total_chunks<VLX_COLUMN_PRODUCTS>;
  return function == VLX_COLUMN_MAX ? total_chunks<VLX_COLUMN_MAX> : total_chunks<VLX_COLUMN_SUM>;
}

}  // namespace
}  // namespace vlx::features

vlx_status vlx_gpu_by_column(const vlx_queue *queue, const vlx_column_job *job) {
  using namespace vlx::features;
  vlx_column_job launched = *job;
  if (!launched.starts) launched.groups = {1, nullptr};
  const int32_t channels = launched.a.channels;
  const int32_t slots = launched.rows.capacity / VLX_COLUMN_CHUNK + launched.groups.capacity;
  vlx_column_total *totals = VLX_SCRATCH(queue->arena, vlx_column_total, (size_t)slots * channels);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, kernel_for(launched.function), cell_threads(slots, channels),
                         launched, totals));
  VLX_TRY(vlx_gpu_launch(queue, merge_chunks, cell_threads(launched.groups.capacity, channels),
                         launched, totals));
  vlx_arena_give(queue->arena, totals);
  return VLX_OK;
}
