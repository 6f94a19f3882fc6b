// IoU, and points in boxes.
#include "gpu/detection/primitives.h"
#include "gpu/detection/tile.cuh"

struct shaped_boxes {
  vlx_count count;
  vlx_shape *shapes;
  vlx_reach *reaches;
};

static __device__ vlx_shape shape_at(vlx_iou_options options, vlx_box_rows boxes, int64_t row) {
  return vlx_shape_of(options.kind, options.offset, boxes.data + row * boxes.pitch);
}

static __global__ void shape_boxes(vlx_iou_options options, vlx_box_rows boxes, shaped_boxes out) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(boxes.count)) return;
  const vlx_shape shape = shape_at(options, boxes, row);
  out.shapes[row] = shape;
  out.reaches[row] = vlx_reach_of(options.kind, &shape, 0);
}

static vlx_status prepare(const vlx_queue *queue, vlx_iou_options options, vlx_box_rows boxes,
                          shaped_boxes *out) {
  out->count = boxes.count;
  out->shapes = VLX_SCRATCH(queue->arena, vlx_shape, boxes.count.capacity);
  out->reaches = VLX_SCRATCH(queue->arena, vlx_reach, boxes.count.capacity);
  VLX_TRY(queue->arena->status);
  return vlx_gpu_launch(queue, shape_boxes, vlx_gpu_threads(boxes.count.capacity), options, boxes,
                        *out);
}

static __global__ void compare_aligned(vlx_iou_options options, vlx_box_rows a, vlx_box_rows b,
                                       float *out) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(a.count)) return;
  const vlx_shape first = shape_at(options, a, row);
  const vlx_shape second = shape_at(options, b, row);
  out[row] = (float)vlx_measure(options.kind, options.intersection, &first, &second);
}

// A tile's columns are boxes of `a`, so that neighbouring threads write neighbouring results.
static __global__ void compare_pairwise(vlx_iou_options options, vlx_box_rows a, shaped_boxes b,
                                        float *out) {
  __shared__ vlx_tile tile;
  const int32_t thread = threadIdx.x;
  const int32_t first_a = blockIdx.x * VLX_TILE_COLUMNS;
  const int32_t columns = VLX_MIN(vlx_gpu_rows(a.count) - first_a, (int32_t)VLX_TILE_COLUMNS);
  if (columns <= 0) return;
  if (thread < VLX_TILE_COLUMNS) {
    const vlx_shape shape = shape_at(options, a, first_a + VLX_MIN(thread, columns - 1));
    tile.shapes[thread] = shape;
    tile.reaches[thread] = vlx_reach_of(options.kind, &shape, 0);
  }
  const int64_t pitch = b.count.capacity;
  const int32_t count = vlx_gpu_rows(b.count);
  for (int32_t first_b = blockIdx.y * VLX_TILE_ROWS; first_b < count;
       first_b += gridDim.y * VLX_TILE_ROWS) {
    float *results = out + first_a * pitch + first_b;
    const uint32_t wanted = first_b + thread < count ? vlx_low_bits(columns) : 0;
    const uint32_t apart =
        wanted ^ vlx_tile_list_pairs(&tile, b.reaches + first_b + thread, wanted);
    for (int32_t column = 0; column < columns; column++) {
      if (apart >> column & 1) results[column * pitch + thread] = 0;
    }
    for (int32_t i = thread; i < tile.pair_count; i += VLX_TILE_ROWS) {
      const int32_t row = tile.pairs[i] / VLX_TILE_COLUMNS;
      const int32_t column = tile.pairs[i] % VLX_TILE_COLUMNS;
      results[column * pitch + row] = (float)vlx_measure(
          options.kind, options.intersection, &tile.shapes[column], &b.shapes[first_b + row]);
    }
  }
}

vlx_status vlx_gpu_iou(const vlx_queue *queue, const vlx_iou_options *options, vlx_box_rows a,
                       vlx_box_rows b, float *out) {
  if (options->aligned) {
    return vlx_gpu_launch(queue, compare_aligned, vlx_gpu_threads(a.count.capacity), *options, a, b,
                          out);
  }
  shaped_boxes shaped;
  VLX_TRY(prepare(queue, *options, b, &shaped));
  const int64_t layers = VLX_MIN(vlx_ceil_div(b.count.capacity, VLX_TILE_ROWS), 1024);
  const dim3 grid((unsigned)vlx_ceil_div(a.count.capacity, VLX_TILE_COLUMNS), (unsigned)layers);
  return vlx_gpu_launch(queue, compare_pairwise, {grid, dim3(VLX_TILE_ROWS), 0}, *options, a,
                        shaped, out);
}

// A warp's threads read the same box at the same time. `inside` starts as zeros.
static __global__ void locate_points(vlx_box_rows points, shaped_boxes boxes, int32_t *first,
                                     uint8_t *inside) {
  const int64_t row = vlx_gpu_thread();
  if (row >= vlx_gpu_rows(points.count)) return;
  const float *from = points.data + row * points.pitch;
  const float point[3] = {from[0], from[1], from[2]};
  const vlx_reach reach = {{point[0], point[1], point[2], 0}, {point[0], point[1], point[2], 0}};
  const int32_t count = vlx_gpu_rows(boxes.count);
  int32_t found = -1;
  for (int32_t box = 0; box < count && (inside || found < 0); box++) {
    const vlx_reach other = boxes.reaches[box];
    if (!vlx_reaches_meet(&reach, &other) || !vlx_shape_holds(&boxes.shapes[box], point)) continue;
    if (found < 0) found = box;
    if (inside) inside[row * boxes.count.capacity + box] = 1;
  }
  if (first) first[row] = found;
}

vlx_status vlx_gpu_points_in_boxes(const vlx_queue *queue, vlx_box_rows points, vlx_box_rows boxes,
                                   int32_t *first, uint8_t *inside) {
  shaped_boxes shaped;
  VLX_TRY(prepare(queue, {VLX_BOX_VOLUME}, boxes, &shaped));
  if (inside) {
    VLX_TRY(vlx_gpu_fill(queue, inside, 0, (size_t)points.count.capacity * boxes.count.capacity));
  }
  return vlx_gpu_launch(queue, locate_points, vlx_gpu_threads(points.count.capacity), points,
                        shaped, first, inside);
}
