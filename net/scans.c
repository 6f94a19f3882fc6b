// A frame's scans, as voxels or as points.
#include "core/error.h"
#include "core/integer.h"
#include "net/frame.h"
#include "net/intake.h"
#include "voxelize/grid.h"

// Gives scan `batch` to one of the two sinks.
static vlx_status take_scan(const vlx_frame *frame, int32_t batch, vlx_voxel_sink *voxels,
                            vlx_point_sink *points) {
  const vlx_grid *grid = &vlx_intake_of(frame->graph)->grid;
  const vlx_queue *queue = frame->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  vlx_scan scan = frame->input.scans[batch];
  vlx_status status = VLX_OK;
  if (!frame->input.staged)
    scan.data = vlx_queue_upload(queue, scan.data, vlx_scan_bytes(&scan), &status);
  if (status == VLX_OK) {
    status = voxels ? queue->backend->voxelize->voxelize(queue, grid, &scan, voxels)
                    : queue->backend->voxelize->list(queue, grid, &scan, points);
  }
  return vlx_arena_close(queue->arena, scope, status);
}

vlx_status vlx_frame_points(vlx_frame *frame, const vlx_point_set **points) {
  *points = &frame->points;
  if (frame->points.kept) return VLX_OK;
  VLX_REQUIRE(frame->input.scans, "it needs points, but the frame was given voxels");
  const vlx_intake *intake = vlx_intake_of(frame->graph);
  int64_t count = 0;
  for (int32_t i = 0; i < frame->input.scan_count; i++) count += frame->input.scans[i].count;
  VLX_TRY(vlx_check_point_count(count));
  vlx_arena *arena = frame->queue->arena;
  vlx_point_sink sink = {.capacity = (int32_t)count};
  sink.coords = VLX_SCRATCH(arena, int32_t, 2 * count);
  sink.values = VLX_SCRATCH(arena, float, (1 + intake->grid.dims + intake->field_count) * count);
  VLX_TRY(arena->status);
  for (; sink.batch < frame->input.scan_count; sink.batch++)
    VLX_TRY(take_scan(frame, sink.batch, NULL, &sink));
  return vlx_point_set_make(frame->manager, &sink, intake->grid.dims, intake->field_count,
                            &frame->points);
}

vlx_status vlx_frame_voxelize(vlx_frame *frame, vlx_voxel_sink *sink) {
  const vlx_intake *intake = vlx_intake_of(frame->graph);
  const vlx_queue *queue = frame->queue;
  int64_t capacity = 0;
  for (int32_t i = 0; i < frame->input.scan_count; i++) {
    capacity += VLX_MIN(frame->input.scans[i].count, intake->grid.max_voxels);
  }
  VLX_TRY(vlx_check_point_count(capacity));
  *sink = (vlx_voxel_sink){.buffers.capacity = (int32_t)capacity};
  frame->tally = VLX_KEEP(queue->arena, vlx_point_tally, frame->input.scan_count);
  sink->buffers.coords = VLX_SCRATCH(queue->arena, int32_t, capacity * (1 + intake->grid.dims));
  sink->buffers.features = VLX_SCRATCH(queue->arena, float, capacity * intake->field_count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(
      queue->backend->clear(queue, frame->tally, frame->input.scan_count * sizeof *frame->tally));
  for (; sink->batch < frame->input.scan_count; sink->batch++) {
    sink->tally = &frame->tally[sink->batch];
    VLX_TRY(take_scan(frame, sink->batch, sink, NULL));
  }
  return VLX_OK;
}
