#include "core/integer.h"
#include "runtime/fallback/stage.h"

static vlx_scan stage_scan(vlx_stage *stage, const vlx_scan *device) {
  vlx_scan scan = *device;
  scan.data = vlx_stage_in(stage, device->data, vlx_scan_bytes(device));
  return scan;
}

// Each buffer of a vlx_voxels that has a row per voxel, with the values in a row.
#define FOR_EACH_BUFFER(X)                                \
  X(coords, grid->dims + (sink->batch >= 0))              \
  X(features, scan->field_count)                          \
  X(points, (size_t)grid->max_points * scan->field_count) \
  X(point_counts, 1)                                      \
  X(first_point, 1)                                       \
  X(labels, 1)

static vlx_status voxelize(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                           vlx_voxel_sink *sink) {
  VLX_OFFER(queue, voxelize, voxelize, grid, scan, sink);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_scan staged = stage_scan(&stage, scan);
  const vlx_voxels *device = &sink->buffers;
  vlx_voxel_sink room = *sink;
  room.rows = vlx_stage_exact(&stage, sink->rows);
  room.tally = VLX_STAGE_IN(&stage, sink->tally, 1);
  room.buffers.point_labels = VLX_STAGE_IN(&stage, device->point_labels, scan->count);
  room.buffers.point_to_voxel = VLX_STAGE_ROOM(&stage, device->point_to_voxel, scan->count);
  const size_t first = room.rows.capacity;
  const size_t most = VLX_MIN(first + scan->count, (size_t)device->capacity);
#define MAKE_ROOM(name, width) \
  room.buffers.name = VLX_STAGE_ROOM(&stage, device->name, most * (width));
  FOR_EACH_BUFFER(MAKE_ROOM)

  VLX_STAGE_RUN(&stage, voxelize, voxelize, grid, &staged, &room);

#define COPY_BACK(name, width)                                                                 \
  vlx_stage_copy(&stage, device->name, room.buffers.name, sizeof *device->name *(width)*first, \
                 sizeof *device->name *(width)*room.rows.capacity);
  FOR_EACH_BUFFER(COPY_BACK)
  VLX_STAGE_BACK(&stage, device->point_to_voxel, room.buffers.point_to_voxel, scan->count);
  VLX_STAGE_BACK(&stage, sink->tally, room.tally, 1);
  sink->rows = room.rows;
  return vlx_stage_close(&stage);
}

static size_t footprint(const vlx_context *context, const vlx_grid *grid, int32_t points) {
  const vlx_voxelize_ops *vendor = &vlx_fallback_of(context)->ops.voxelize;
  const size_t vendors = vendor->footprint ? vendor->footprint(context, grid, points) : 0;
  if (!vlx_cpu_shares_arena(context)) return vendors;
  const size_t cpus = context->host->backend.voxelize->footprint(context->host, grid, points);
  return VLX_MAX(vendors, cpus);
}

static vlx_status locate(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                         int32_t *coords, int32_t *dropped) {
  VLX_OFFER(queue, voxelize, locate, grid, scan, coords, dropped);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_scan staged = stage_scan(&stage, scan);
  const size_t count = (size_t)scan->count * grid->dims;
  int32_t *room = VLX_STAGE_ROOM(&stage, coords, count);
  VLX_STAGE_RUN(&stage, voxelize, locate, grid, &staged, room, dropped);
  VLX_STAGE_BACK(&stage, coords, room, count);
  return vlx_stage_close(&stage);
}

static vlx_status list(const vlx_queue *queue, const vlx_grid *grid, const vlx_scan *scan,
                       vlx_point_sink *sink) {
  VLX_OFFER(queue, voxelize, list, grid, scan, sink);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_scan staged = stage_scan(&stage, scan);
  const size_t width = 1 + grid->dims + scan->field_count;
  vlx_point_sink room = *sink;
  room.rows = vlx_stage_exact(&stage, sink->rows);
  room.coords = VLX_STAGE_ROOM(&stage, sink->coords, (size_t)sink->capacity * 2);
  room.values = VLX_STAGE_ROOM(&stage, sink->values, sink->capacity * width);
  const size_t first = room.rows.capacity;
  VLX_STAGE_RUN(&stage, voxelize, list, grid, &staged, &room);
  const size_t end = room.rows.capacity;
  const size_t coord_bytes = 2 * sizeof *room.coords;
  const size_t value_bytes = width * sizeof *room.values;
  vlx_stage_copy(&stage, sink->coords, room.coords, first * coord_bytes, end * coord_bytes);
  vlx_stage_copy(&stage, sink->values, room.values, first * value_bytes, end * value_bytes);
  sink->rows = room.rows;
  return vlx_stage_close(&stage);
}

const vlx_voxelize_ops vlx_fallback_voxelize_ops = {voxelize, footprint, locate, list};
