// Makes the segments of routes.
#include "features/corners.h"
#include "gpu/conv/schedule.cuh"
#include "gpu/features/primitives.h"
#include "gpu/sort.h"

namespace {

using vlx::conv::source_of;

struct links {
  int32_t capacity;
  int32_t *starts;
  int32_t *members;
  int32_t *taps;
  float *weights;
};

vlx_status keep_links(const vlx_queue *queue, int32_t rows, int32_t capacity, bool taps,
                      bool weights, links *out, vlx_segments *segments) {
  vlx_arena *arena = queue->arena;
  *out = {capacity, VLX_KEEP(arena, int32_t, rows + int64_t{1}), VLX_KEEP(arena, int32_t, capacity),
          taps ? VLX_KEEP(arena, int32_t, capacity) : nullptr,
          weights ? VLX_KEEP(arena, float, capacity) : nullptr};
  *segments = {out->starts, 0, capacity, out->members, out->taps, out->weights};
  return arena->status;
}

__global__ void count_pairs(vlx_pairing pairing, int32_t *sizes) {
  const int64_t row = vlx_gpu_thread();
  if (row > pairing.out_rows.capacity) return;
  const int32_t taps = row < vlx_gpu_rows(pairing.out_rows) ? pairing.taps : 0;
  int32_t size = 0;
#pragma unroll 9
  for (int32_t tap = 0; tap < taps; tap++) size += source_of(pairing, tap, (int32_t)row) >= 0;
  sizes[row] = size;
}

// After an overflow, the links past the capacity are cut off.
__global__ void list_pairs(vlx_pairing pairing, const int32_t *sums, links out) {
  const int64_t row = vlx_gpu_thread();
  if (row > pairing.out_rows.capacity) return;
  int32_t link = out.starts[row] = min(sums[row], out.capacity);
  const int32_t taps = row < vlx_gpu_rows(pairing.out_rows) ? pairing.taps : 0;
  for (int32_t tap = 0; tap < taps && link < out.capacity; tap++) {
    const int32_t member = source_of(pairing, tap, (int32_t)row);
    if (member < 0) continue;
    out.members[link] = member;
    out.taps[link++] = tap;
  }
}

// An item holds a link's member above its index. One that is not in use sorts last.
__global__ void key_links(vlx_segments source, vlx_count in_rows, vlx_count out_rows,
                          uint64_t *items) {
  const int64_t link = vlx_gpu_thread();
  if (link >= source.capacity) return;
  const bool used = link < vlx_segment_start(&source, vlx_gpu_rows(out_rows));
  const int32_t member = used ? source.members[link] : -1;
  items[link] = (uint64_t)(member < 0 ? in_rows.capacity : member) << 32 | link;
}

__global__ void turn_links(vlx_segments source, vlx_count in_rows, vlx_count out_rows,
                           const uint64_t *sorted, links out) {
  const int64_t at = vlx_gpu_thread();
  const auto member_at = [&](int64_t place) { return (int32_t)(sorted[place] >> 32); };
  if (at <= in_rows.capacity)
    out.starts[at] = vlx_gpu_bisect(out.capacity, [&](int32_t i) { return member_at(i) < at; });
  if (at >= out.capacity || member_at(at) == in_rows.capacity) return;
  const int32_t link = (int32_t)(uint32_t)sorted[at];
  const auto ends_before = [&](int32_t row) { return source.starts[row + 1] <= link; };
  out.members[at] =
      source.starts ? vlx_gpu_bisect(vlx_gpu_rows(out_rows), ends_before) : link / source.width;
  if (out.taps) out.taps[at] = source.taps[link];
  if (out.weights) out.weights[at] = source.weights[link];
}

__global__ void write_corners(const __grid_constant__ vlx_corner_job job) {
  if (vlx_gpu_thread() < (int64_t)job.points.capacity * job.corners)
    vlx_write_corner(&job, vlx_gpu_rows(job.points), vlx_gpu_thread());
}

}  // namespace

vlx_status vlx_gpu_from_pairing(const vlx_queue *queue, const vlx_pairing *pairing,
                                vlx_segments *segments) {
  const int32_t rows = pairing->out_rows.capacity;
  const int64_t entries = (int64_t)pairing->taps * rows;
  if (!vlx_fits_int32(entries)) {
    return VLX_FAIL(VLX_ERROR_RANGE, "a route of %d taps onto %d rows is too large for a GPU",
                    pairing->taps, rows);
  }
  const vlx_gpu_shape shape = vlx_gpu_threads(rows + int64_t{1});
  int32_t *sums = VLX_SCRATCH(queue->arena, int32_t, rows + int64_t{1});
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, count_pairs, shape, *pairing, sums));
  VLX_TRY(vlx_gpu_scan(queue, sums, sums, rows + int64_t{1}));
  vlx_count pairs;
  VLX_TRY(vlx_gpu_count(queue, sums + rows, (int32_t)entries, &pairs));
  links out;
  VLX_TRY(keep_links(queue, rows, pairs.capacity, true, false, &out, segments));
  return vlx_gpu_launch(queue, list_pairs, shape, *pairing, sums, out);
}

// A stable sort by member leaves each one's links in the order of their rows.
vlx_status vlx_gpu_reverse(const vlx_queue *queue, const vlx_segments *source, vlx_count in_rows,
                           vlx_count out_rows, vlx_segments *segments) {
  const vlx_segments from = *source;
  const int32_t count = from.capacity;
  links out;
  VLX_TRY(keep_links(queue, in_rows.capacity, count, from.taps, from.weights, &out, segments));
  uint64_t *items = VLX_SCRATCH(queue->arena, uint64_t, count);
  uint64_t *sorted = VLX_SCRATCH(queue->arena, uint64_t, count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, key_links, vlx_gpu_threads(count), from, in_rows, out_rows, items));
  VLX_TRY(vlx_gpu_sort(queue, items, sorted, count, 32, 32 + vlx_bit_width(in_rows.capacity)));
  return vlx_gpu_launch(queue, turn_links,
                        vlx_gpu_threads(VLX_MAX(count, in_rows.capacity + int64_t{1})), from,
                        in_rows, out_rows, sorted, out);
}

vlx_status vlx_gpu_corners(const vlx_queue *queue, const vlx_corner_job *job) {
  return vlx_gpu_launch(queue, write_corners,
                        vlx_gpu_threads((int64_t)job->points.capacity * job->corners), *job);
}
