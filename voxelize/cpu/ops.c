// Voxelizes by a stable sort of the points' cells, which keeps each voxel's points in order.
#include "voxelize/cpu/ops.h"

#include <stdatomic.h>

#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "voxelize/cpu/loops.h"
#include "voxelize/grid.h"
#include "voxelize/point.h"

typedef struct voxelizing {
  const vlx_point_loops *loops;
  vlx_voxel_source source;
  vlx_columns cells;
  const vlx_voxel_sink *sink;
  int32_t *numbers;  // [groups]
  int32_t *groups;   // [groups]: the inverse of `numbers`.
  int32_t *coords;   // Of dynamic voxelization.
  atomic_int total;
} voxelizing;

static void find_cells(void *job, vlx_range range) {
  const voxelizing *self = job;
  self->loops->to_columns(self->source.grid, self->source.scan, range.begin, range.end,
                          &self->cells);
}

static void invert_numbers(void *job, vlx_range range) {
  const voxelizing *self = job;
  for (int64_t group = range.begin; group < range.end; group++) {
    self->groups[self->numbers[group]] = (int32_t)group;
  }
}

static void fill_voxels(void *job, vlx_range range) {
  voxelizing *self = job;
  self->total += self->loops->fill(&self->source, range.begin, range.end, self->sink);
}

// Without bounds, only a point that is not finite may be dropped.
static vlx_status check_dropped(const vlx_grid *grid, const vlx_scan *scan,
                                const int32_t *dropped) {
  for (int32_t point = 0; point < scan->count; point++) {
    if (!dropped[point]) continue;
    const double farthest = vlx_point_farthest(grid, scan, point);
    if (!isnan(farthest)) return vlx_refuse_far_point(point, farthest);
  }
  return VLX_OK;
}

static vlx_status voxelize(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                           vlx_voxel_sink *sink) {
  const vlx_context *context = queue->context;
  voxelizing self = {.loops = VLX_ISA_SELECT(vlx_point_loops, context->isa),
                     .source = {.grid = grid, .scan = scan},
                     .cells = {.width = 1 + grid->dims, .rows = scan->count},
                     .sink = sink};
  self.cells.cells = VLX_SCRATCH(queue->arena, int32_t, (size_t)self.cells.width * scan->count);
  VLX_TRY(queue->arena->status);
  vlx_parallel_for(context, scan->count, VLX_ROW_GRAIN, find_cells, &self);
  const vlx_sorted_rows *points = &self.source.points;
  VLX_TRY(vlx_sort_rows(queue, self.cells, &self.source.points));
  if (!grid->bounded && points->count < scan->count)
    VLX_TRY(check_dropped(grid, scan, self.cells.cells));

  const int32_t voxels = VLX_MIN(points->group_count, grid->max_voxels);
  VLX_TRY(vlx_sink_check_room(sink, voxels));
  self.numbers = VLX_SCRATCH(queue->arena, int32_t, points->group_count);
  self.source.groups = self.groups = VLX_SCRATCH(queue->arena, int32_t, points->group_count);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_number_groups(queue, points, self.numbers));
  vlx_parallel_for(context, points->group_count, VLX_ROW_GRAIN, invert_numbers, &self);
  if (sink->buffers.point_to_voxel &&
      (points->count < scan->count || voxels < points->group_count)) {
    memset(sink->buffers.point_to_voxel, -1, scan->count * sizeof(int32_t));
  }
  vlx_parallel_for(context, voxels, VLX_ROW_GRAIN / 8, fill_voxels, &self);
  sink->rows.capacity += voxels;
  sink->tally->dropped += scan->count - points->count;
  sink->tally->skipped += points->count - self.total;
  return VLX_OK;
}

static size_t footprint(const vlx_context *context, const vlx_grid *grid, int32_t points) {
  return vlx_arena_footprint((1 + grid->dims) * sizeof(int32_t) * points) +
         vlx_sort_footprint(context, points) + 2 * vlx_arena_footprint(points * sizeof(int32_t));
}

static void locate_points(void *job, vlx_range range) {
  voxelizing *self = job;
  self->total += self->loops->to_rows(self->source.grid, self->source.scan, range.begin, range.end,
                                      self->coords);
}

static vlx_status locate(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                         int32_t *coords, int32_t *dropped) {
  voxelizing self = {.loops = VLX_ISA_SELECT(vlx_point_loops, queue->context->isa),
                     .source = {.grid = grid, .scan = scan}};
  self.coords = coords;
  vlx_parallel_for(queue->context, scan->count, VLX_ROW_GRAIN, locate_points, &self);
  *dropped = self.total;
  return VLX_OK;
}

typedef struct listing {
  const vlx_grid *grid;
  const vlx_scan *scan;
  const vlx_point_sink *sink;
} listing;

static void list_points(void *job, vlx_range range) {
  const listing *self = job;
  const vlx_point_sink *sink = self->sink;
  const int64_t width = 1 + self->grid->dims + self->scan->field_count;
  for (int64_t point = range.begin; point < range.end; point++) {
    const int64_t row = sink->rows.capacity + point;
    sink->coords[2 * row] = sink->batch;
    sink->coords[2 * row + 1] = (int32_t)point;
    vlx_list_point(self->grid, self->scan, sink->batch, point, sink->values + row * width);
  }
}

static vlx_status list(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                       vlx_point_sink *sink) {
  listing self = {grid, scan, sink};
  vlx_parallel_for(queue->context, scan->count, VLX_ROW_GRAIN, list_points, &self);
  sink->rows.capacity += scan->count;
  return VLX_OK;
}

const vlx_voxelize_ops vlx_cpu_voxelize_ops = {
    .voxelize = voxelize,
    .footprint = footprint,
    .locate = locate,
    .list = list,
};
