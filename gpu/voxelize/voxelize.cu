// Voxelizes by a stable sort of the points' cells, which keeps each voxel's points in order.
#include "gpu/group.h"
#include "gpu/launch.cuh"
#include "gpu/ops.h"
#include "voxelize/point.h"

VLX_C_BEGIN
#include "voxelize/grid.h"
VLX_C_END

struct cloud {
  vlx_grid grid;
  vlx_scan scan;
};

static __host__ __device__ vlx_count points_of(const vlx_scan &scan) {
  return {scan.count, scan.actual};
}

static __device__ float read_field(const vlx_scan &scan, int64_t point, int32_t field) {
  return scan.plain ? vlx_plain_point(&scan, point)[field]
                    : (float)vlx_point_exact(&scan, point, field);
}

// Writes the point's coordinates `pitch` apart, unless `cells` is NULL. False if it is dropped.
static __device__ bool find_cell(const cloud &in, int64_t point, int32_t *cells, int64_t pitch) {
  bool inside = vlx_point_is_whole(&in.grid, &in.scan, point);
  for (int32_t axis = 0; axis < in.grid.dims; axis++) {
    int32_t cell = 0;
    inside &= vlx_point_cell(in.grid.axes[axis], read_field(in.scan, point, axis), &cell);
    if (cells) cells[vlx_grid_column(&in.grid, axis) * pitch] = cell;
  }
  return inside;
}

// To columns: 0 or, for a dropped point, -1; then the coordinates. With a `fault`, only a point
// that is not finite may be dropped.
static __global__ void find_cells(const __grid_constant__ cloud in, int32_t *columns,
                                  vlx_gpu_fault *fault) {
  const int64_t point = vlx_gpu_thread();
  if (point >= vlx_gpu_rows(points_of(in.scan))) return;
  const bool inside = find_cell(in, point, columns + in.scan.count + point, in.scan.count);
  columns[point] = inside ? 0 : -1;
  if (!inside && fault && !isnan(vlx_point_farthest(&in.grid, &in.scan, point))) {
    vlx_gpu_raise(fault, (uint32_t)point);
  }
}

static __global__ void find_farthest(const __grid_constant__ cloud in, uint32_t point,
                                     double *farthest) {
  *farthest = vlx_point_farthest(&in.grid, &in.scan, point);
}

static vlx_status report_far_point(const vlx_queue *queue, const cloud &in,
                                   const vlx_gpu_fault *fault) {
  uint32_t point = 0;
  VLX_TRY(vlx_gpu_fault_read(queue, fault, &point));
  if (point == VLX_GPU_NO_FAULT) return VLX_OK;
  double *found = VLX_SCRATCH(queue->arena, double, 1);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, find_farthest, {dim3(1), dim3(1), 0}, in, point, found));
  double farthest = 0;
  VLX_TRY(vlx_gpu_read(queue, &farthest, found, sizeof farthest));
  return vlx_refuse_far_point((int32_t)point, farthest);
}

// A scan's voxels, and where they go.
struct filling {
  cloud in;
  const int32_t *columns;
  vlx_gpu_groups groups;
  vlx_count voxels;
  vlx_voxel_sink sink;
};

static vlx_status group_points(const vlx_queue *queue, filling *self) {
  const vlx_grid *grid = &self->in.grid;
  const vlx_count points = points_of(self->in.scan);
  int32_t *columns = VLX_SCRATCH(queue->arena, int32_t, (size_t)(1 + grid->dims) * points.capacity);
  VLX_TRY(queue->arena->status);
  self->columns = columns;
  vlx_gpu_fault *fault = NULL;
  if (!grid->bounded) VLX_TRY(vlx_gpu_fault_open(queue, &fault));
  VLX_TRY(vlx_gpu_launch(queue, find_cells, vlx_gpu_threads(points.capacity), self->in, columns,
                         fault));
  const vlx_gpu_columns rows = {1 + grid->dims, points, columns};
  vlx_gpu_bounds bounds = {};
  if (grid->bounded) {
    for (int32_t axis = 0; axis < grid->dims; axis++) {
      bounds.high[1 + vlx_grid_column(grid, axis)] = (int32_t)grid->axes[axis].end - 1;
    }
  } else {
    VLX_TRY(report_far_point(queue, self->in, fault));
    VLX_TRY(vlx_gpu_measure(queue, &rows, &bounds));
  }
  VLX_TRY(vlx_gpu_group(queue, &rows, &bounds, &self->groups));
  return vlx_gpu_count(queue, self->groups.count, VLX_MIN(points.capacity, grid->max_voxels),
                       &self->voxels);
}

// The points that a voxel keeps.
struct members {
  const int32_t *points;
  int32_t count;
};

static __device__ members members_of(const filling &self, int64_t voxel) {
  const int32_t *starts = self.groups.starts + self.groups.by_number[voxel];
  return {self.groups.members + starts[0], VLX_MIN(starts[1] - starts[0], self.in.grid.max_points)};
}

// The order of the sum is part of the result, so a crowded voxel can only overlap its loads.
static __device__ float reduce(const cloud &in, members voxel, int32_t field) {
  enum { AT_ONCE = 4 };
  float value = read_field(in.scan, voxel.points[0], field);
  if (voxel.count == 1 || in.grid.reduction == VLX_REDUCE_FIRST) return value;
  for (int32_t first = 1; first < voxel.count; first += AT_ONCE) {
    int32_t points[AT_ONCE];
    float next[AT_ONCE];
#pragma unroll
    for (int32_t i = 0; i < AT_ONCE; i++)
      points[i] = voxel.points[VLX_MIN(first + i, voxel.count - 1)];
#pragma unroll
    for (int32_t i = 0; i < AT_ONCE; i++) next[i] = read_field(in.scan, points[i], field);
#pragma unroll
    for (int32_t i = 0; i < AT_ONCE; i++) {
      if (first + i < voxel.count) value = vlx_reduce_step(in.grid.reduction, value, next[i]);
    }
  }
  return in.grid.reduction == VLX_REDUCE_MEAN ? value / (float)voxel.count : value;
}

// A thread for each field of each voxel. There are at least as many fields as axes.
static __global__ void fill_voxels(const __grid_constant__ filling self) {
  const int32_t fields = self.in.scan.field_count;
  const int64_t voxel = vlx_gpu_thread() / fields;
  const int32_t field = (int32_t)(vlx_gpu_thread() % fields);
  if (voxel >= vlx_gpu_rows(self.voxels)) return;
  const vlx_voxels &out = self.sink.buffers;
  const int64_t row = vlx_gpu_rows(self.sink.rows) + voxel;
  const members kept = members_of(self, voxel);
  const int32_t first = kept.points[0];
  if (out.coords && field < self.in.grid.dims) {
    const bool batched = self.sink.batch >= 0;
    int32_t *coord = out.coords + row * (batched + self.in.grid.dims);
    if (batched && field == 0) coord[0] = self.sink.batch;
    coord[batched + field] = self.columns[(int64_t)(1 + field) * self.in.scan.count + first];
  }
  if (out.features) out.features[row * fields + field] = reduce(self.in, kept, field);
  if (field > 0) return;
  if (out.point_counts) out.point_counts[row] = kept.count;
  if (out.first_point) out.first_point[row] = first;
  if (out.labels) out.labels[row] = out.point_labels[first];
}

// A thread for each value of the `points` buffer.
static __global__ void fill_slots(const __grid_constant__ filling self) {
  const int32_t fields = self.in.scan.field_count;
  const int64_t values = (int64_t)self.in.grid.max_points * fields;
  const int64_t voxel = vlx_gpu_thread() / values;
  if (voxel >= vlx_gpu_rows(self.voxels)) return;
  const int64_t slot = vlx_gpu_thread() % values / fields;
  const int32_t field = (int32_t)(vlx_gpu_thread() % fields);
  const members kept = members_of(self, voxel);
  self.sink.buffers.points[vlx_gpu_rows(self.sink.rows) * values + vlx_gpu_thread()] =
      slot < kept.count ? read_field(self.in.scan, kept.points[slot], field) : 0;
}

// Every thread of the block calls it.
static __device__ void tally(int64_t *total, bool counted) {
  const int count = __syncthreads_count(counted);
  if (threadIdx.x == 0 && count > 0)
    atomicAdd((unsigned long long *)total, (unsigned long long)count);
}

// After fill_voxels(): what each point has to say. Writes the sink's new number of `rows`.
static __global__ void visit_points(const __grid_constant__ filling self, int32_t *rows) {
  const int64_t point = vlx_gpu_thread();
  const int32_t first_row = vlx_gpu_rows(self.sink.rows);
  const int32_t voxels = vlx_gpu_rows(self.voxels);
  if (point == 0 && rows) *rows = first_row + voxels;
  const bool exists = point < vlx_gpu_rows(points_of(self.in.scan));
  const int32_t voxel = exists ? self.groups.number_of_row[point] : -1;
  tally(&self.sink.tally->dropped, exists && voxel < 0);
  tally(&self.sink.tally->skipped, voxel >= voxels);
  const bool held = voxel >= 0 && voxel < voxels;
  const vlx_voxels &out = self.sink.buffers;
  if (exists && out.point_to_voxel) out.point_to_voxel[point] = held ? first_row + voxel : -1;
  if (held && out.labels &&
      out.point_labels[point] != out.point_labels[members_of(self, voxel).points[0]]) {
    out.labels[first_row + voxel] = out.ignore_label;
  }
}

static vlx_status voxelize(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                           vlx_voxel_sink *sink) {
  filling self = {{*grid, *scan}};
  self.sink = *sink;
  VLX_TRY(group_points(queue, &self));
  VLX_TRY(vlx_sink_check_room(sink, self.voxels.capacity));
  int32_t *rows = vlx_gpu_deferred(queue) ? VLX_KEEP(queue->arena, int32_t, 1) : NULL;
  VLX_TRY(queue->arena->status);
  const int64_t values = (int64_t)self.voxels.capacity * scan->field_count;
  VLX_TRY(vlx_gpu_launch(queue, fill_voxels, vlx_gpu_threads(values), self));
  if (sink->buffers.points) {
    VLX_TRY(vlx_gpu_launch(queue, fill_slots, vlx_gpu_threads(values * grid->max_points), self));
  }
  VLX_TRY(
      vlx_gpu_launch(queue, visit_points, vlx_gpu_threads(VLX_MAX(scan->count, 1)), self, rows));
  sink->rows = {sink->rows.capacity + self.voxels.capacity, rows};
  return VLX_OK;
}

static size_t footprint(const vlx_context *, const vlx_grid *grid, int32_t points) {
  return vlx_arena_footprint((1 + grid->dims) * sizeof(int32_t) * points) +
         vlx_arena_footprint(sizeof(vlx_gpu_fault)) + vlx_arena_footprint(sizeof(double)) +
         vlx_gpu_group_footprint(points);
}

// Writes the rows of the points [first, end), and counts in `dropped`, if any, from point 0.
static __global__ void locate_points(const __grid_constant__ cloud in, int32_t first, int32_t end,
                                     int32_t *coords, int32_t *dropped) {
  const int64_t point = vlx_gpu_thread();
  int32_t *row = point >= first && point < end ? coords + point * in.grid.dims : NULL;
  const bool outside = point < end && !find_cell(in, point, row, 1);
  for (int32_t i = 0; row && outside && i < in.grid.dims; i++) row[i] = -1;
  const int count = __syncthreads_count(outside);
  if (threadIdx.x == 0 && dropped && count > 0) atomicAdd(dropped, count);
}

// There is no arena, and threads may share the queue. So the first row holds the counter until
// that has been read.
static vlx_status locate(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                         int32_t *coords, int32_t *dropped) {
  *dropped = 0;
  if (scan->count == 0) return VLX_OK;
  const cloud in = {*grid, *scan};
  VLX_TRY(vlx_gpu_fill(queue, coords, 0, sizeof *coords));
  VLX_TRY(vlx_gpu_launch(queue, locate_points, vlx_gpu_threads(scan->count), in, 1, scan->count,
                         coords, coords));
  VLX_TRY(vlx_gpu_read(queue, dropped, coords, sizeof *dropped));
  VLX_TRY(vlx_gpu_launch(queue, locate_points, vlx_gpu_threads(1), in, 0, 1, coords, nullptr));
  return vlx_gpu_wait(queue);
}

// Writes the sink's new number of `rows`.
static __global__ void list_points(const __grid_constant__ cloud in, vlx_point_sink sink,
                                   int32_t *rows) {
  const int64_t point = vlx_gpu_thread();
  const int32_t points = vlx_gpu_rows(points_of(in.scan));
  const int64_t row = vlx_gpu_rows(sink.rows) + point;
  if (point == 0 && rows) *rows = (int32_t)row + points;
  if (point >= points) return;
  sink.coords[2 * row] = sink.batch;
  sink.coords[2 * row + 1] = (int32_t)point;
  vlx_list_point(&in.grid, &in.scan, sink.batch, point,
                 sink.values + row * (1 + in.grid.dims + in.scan.field_count));
}

static vlx_status list(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                       vlx_point_sink *sink) {
  int32_t *rows = vlx_gpu_deferred(queue) ? VLX_KEEP(queue->arena, int32_t, 1) : NULL;
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_gpu_launch(queue, list_points, vlx_gpu_threads(VLX_MAX(scan->count, 1)),
                         cloud{*grid, *scan}, *sink, rows));
  sink->rows = {sink->rows.capacity + scan->count, rows};
  return VLX_OK;
}

const vlx_voxelize_ops vlx_gpu_voxelize_ops = {voxelize, footprint, locate, list};
