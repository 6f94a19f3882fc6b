// The public calls that voxelize.
#include "core/context.h"
#include "core/error.h"
#include "voxelize/grid.h"
#include "voxelize/origin.h"

typedef struct call {
  vlx_grid grid;
  vlx_scan scan;
  vlx_voxels *voxels;
} call;

static vlx_status run(const vlx_queue *queue, void *job) {
  const call *self = job;
  vlx_voxel_sink sink = {.buffers = *self->voxels, .batch = -1};
  sink.tally = VLX_SCRATCH(queue->arena, vlx_point_tally, 1);
  VLX_TRY(queue->arena->status);
  vlx_point_tally tally = {0};
  VLX_TRY(queue->backend->clear(queue, sink.tally, sizeof tally));
  VLX_TRY(queue->backend->voxelize->voxelize(queue, &self->grid, &self->scan, &sink));
  VLX_TRY(queue->backend->copy(queue, &tally, sink.tally, sizeof tally));
  VLX_TRY(queue->backend->wait(queue));
  self->voxels->dropped = (int32_t)tally.dropped;
  return vlx_count_read(queue, sink.rows, &self->voxels->count);
}

vlx_status vlx_voxelize(vlx_context *context, const vlx_voxelizer *voxelizer,
                        const vlx_points *points, const vlx_workspace *workspace,
                        vlx_voxels *voxels) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(voxels);
  call job = {.voxels = voxels};
  VLX_TRY(vlx_grid_resolve(voxelizer, &job.grid));
  VLX_TRY(vlx_scan_resolve(points, job.grid.dims, &job.scan));
  VLX_REQUIRE(voxels->capacity >= 0, "the capacity is %d", voxels->capacity);
  VLX_REQUIRE(!voxels->points || voxelizer->max_points != VLX_NO_LIMIT,
              "the `points` buffer needs a voxelizer with max_points");
  VLX_REQUIRE(!voxels->labels || voxels->point_labels || job.scan.count == 0,
              "the `labels` buffer needs `point_labels`");
  VLX_REQUIRE_ON_DEVICE(context, points->data);
  VLX_REQUIRE_ON_DEVICE(context, voxels->coords);
  VLX_REQUIRE_ON_DEVICE(context, voxels->features);
  VLX_REQUIRE_ON_DEVICE(context, voxels->points);
  VLX_REQUIRE_ON_DEVICE(context, voxels->point_counts);
  VLX_REQUIRE_ON_DEVICE(context, voxels->first_point);
  VLX_REQUIRE_ON_DEVICE(context, voxels->point_to_voxel);
  VLX_REQUIRE_ON_DEVICE(context, voxels->point_labels);
  VLX_REQUIRE_ON_DEVICE(context, voxels->labels);
  VLX_TRY(vlx_origin_check(context, &job.grid, &job.scan));
  return vlx_context_call(context, workspace, run, &job);
}

vlx_status vlx_voxelize_workspace_size(const vlx_context *context, const vlx_voxelizer *voxelizer,
                                       int64_t points, size_t *bytes) {
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(bytes);
  vlx_grid grid;
  VLX_TRY(vlx_grid_resolve(voxelizer, &grid));
  VLX_TRY(vlx_check_point_count(points));
  *bytes = VLX_ALIGNMENT + vlx_arena_footprint(sizeof(vlx_point_tally)) +
           context->backend.voxelize->footprint(context, &grid, (int32_t)points);
  return VLX_OK;
}

vlx_status vlx_voxelize_dynamic(const vlx_context *context, const vlx_voxelizer *voxelizer,
                                const vlx_points *points, int32_t *coords, int32_t *dropped) {
  VLX_REQUIRE_POINTER(context);
  vlx_grid grid;
  vlx_scan scan;
  VLX_TRY(vlx_grid_resolve(voxelizer, &grid));
  VLX_TRY(vlx_scan_resolve(points, grid.dims, &scan));
  VLX_REQUIRE(grid.bounded,
              "dynamic voxelization needs a bounded voxelizer: -1 marks dropped points");
  VLX_REQUIRE(coords || scan.count == 0, "vlx_voxelize_dynamic: coords is NULL");
  VLX_REQUIRE_ON_DEVICE(context, points->data);
  VLX_REQUIRE_ON_DEVICE(context, coords);
  VLX_TRY(vlx_origin_check(context, &grid, &scan));
  vlx_queue queue = context->queue;
  queue.arena = NULL;
  return queue.backend->voxelize->locate(&queue, &grid, &scan, coords,
                                         dropped ? dropped : &(int32_t){0});
}
