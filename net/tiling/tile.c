#include "net/tiling/tile.h"

#include "core/error.h"
#include "core/integer.h"
#include "net/intake.h"
#include "net/model.h"
#include "net/runner.h"
#include "voxelize/point.h"

enum {
  // The arena's list of blocks, the descriptors of scans, and each layer's slot and profile.
  RUNNER_BYTES = 320 << 10,
  RUNNER_BYTES_PER_LAYER = 4 << 10,
  // A generous limit is not reserved whole for a small cloud.
  FIRST_ARENA_BYTES = 16 << 20,
  FIRST_ARENA_BYTES_PER_POINT = 2 << 10,
};

size_t vlx_tile_overhead(const vlx_model *model) {
  return RUNNER_BYTES + (size_t)RUNNER_BYTES_PER_LAYER * model->graph.node_count;
}

static void close_runner(vlx_tile *self) {
  if (self->runner) self->budget->used -= self->arena_bytes + vlx_tile_overhead(self->model);
  vlx_runner_destroy(self->runner);
  self->runner = NULL;
}

static vlx_status open_runner(vlx_tile *self, size_t bytes) {
  close_runner(self);
  self->arena_bytes = VLX_MIN(bytes, self->allowance);
  if (self->arena_bytes == 0) return VLX_FAIL(VLX_ERROR_CAPACITY, "no memory is left for a tile");
  const vlx_runner_options options = {.arena = {self->arena_bytes, .fixed = true}};
  VLX_TRY(vlx_runner_create(self->model, &options, &self->runner));
  self->budget->used += self->arena_bytes + vlx_tile_overhead(self->model);
  return VLX_OK;
}

void vlx_tile_restart(vlx_tile *tile, size_t spared) {
  close_runner(tile);
  const size_t room = vlx_budget_room(tile->budget);
  spared += vlx_tile_overhead(tile->model);
  tile->allowance = room > spared ? room - spared : 0;
}

// A radix sort, from `from` to `to`.
static void sort_points(int32_t *from, int32_t *to, int64_t count) {
  enum { BITS = 10, DIGITS = 1 << BITS, PASSES = 3 };
  _Static_assert(VLX_MAX_ROWS == 1 << BITS * PASSES, "the passes cover a point's number");
  for (int shift = 0; shift < BITS * PASSES; shift += BITS) {
    int32_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) starts[(from[i] >> shift) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < count; i++) to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
    int32_t *sorted = to;
    to = from;
    from = sorted;
  }
}

// In the cloud's order, which decides a voxel's first points and the order of its sums. Positions
// are rounded against the cloud's origin, so each point has the same cell in every tile.
static vlx_status gather(vlx_tile *self, vlx_arena *arena, const vlx_span *box, vlx_scan *scan) {
  const vlx_scan *cloud = &self->index->scan;
  const int64_t count = self->thins ? self->census.voxels : self->census.points;
  int32_t *points = VLX_KEEP(arena, int32_t, count);
  float *values = VLX_KEEP(arena, float, count * cloud->field_count);
  int32_t *unsorted = VLX_SCRATCH(arena, int32_t, self->census.points);
  VLX_TRY(arena->status);
  vlx_index_list(self->index, box, unsorted);
  for (int64_t i = 0, kept = 0; self->thins && i < self->census.points; i++) {
    if (vlx_index_voxel(self->index, unsorted[i]) >= 0) unsorted[kept++] = unsorted[i];
  }
  sort_points(unsorted, points, count);
  vlx_arena_give(arena, unsorted);
  for (int64_t i = 0; i < count; i++) {
    for (int32_t field = 0; field < cloud->field_count; field++)
      values[i * cloud->field_count + field] = (float)vlx_point_exact(cloud, points[i], field);
  }
  self->points = points;
  const vlx_points view = vlx_points_f32(values, count, cloud->field_count);
  return vlx_intake_resolve(&self->model->graph, &view, scan);
}

// A runner's own frame would begin by freeing the tile's points, which share its arena.
static vlx_status run_frame(vlx_tile *self, const vlx_span *box) {
  vlx_runner *runner = self->runner;
  vlx_frame *frame = &runner->frame;
  vlx_arena *arena = frame->queue->arena;
  vlx_manager_reset(frame->manager);
  arena->spaces[0].high_water = 0;
  runner->scans[0] = self->index->scan;
  if (box) VLX_TRY(gather(self, arena, box, runner->scans));
  frame->input = (vlx_frame_input){.scans = runner->scans, .scan_count = 1};
  frame->profiled = false;
  VLX_TRY(vlx_frame_run(frame));
  VLX_TRY(vlx_report_gather(frame, &runner->report));
  vlx_report_publish(&runner->report, runner->scans, &self->result);
  self->bytes_needed = vlx_arena_measure(arena).high_water_bytes;
  return VLX_OK;
}

vlx_status vlx_tile_run(vlx_tile *tile, const vlx_span *box) {
  if (box) tile->census = vlx_index_list(tile->index, box, NULL);
  const size_t points = tile->index->scan.count;
  if (!tile->runner)
    VLX_TRY(open_runner(tile, FIRST_ARENA_BYTES + FIRST_ARENA_BYTES_PER_POINT * points));
  vlx_status status = run_frame(tile, box);
  while (status == VLX_ERROR_CAPACITY && tile->arena_bytes < tile->allowance) {
    VLX_TRY(open_runner(tile, 4 * tile->arena_bytes));
    status = run_frame(tile, box);
  }
  return status;
}
