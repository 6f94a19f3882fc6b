#include "runtime/fallback/pairing.h"

static vlx_status from_pairing(const vlx_queue *queue, const vlx_pairing *pairing,
                               vlx_segments *segments) {
  const vlx_pairing vendors = vlx_vendor_pairing(pairing);
  VLX_OFFER(queue, routes, from_pairing, &vendors, segments);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_pairing staged = vlx_stage_pairing(&stage, pairing, 0, pairing->taps);
  vlx_segments made = {0};
  VLX_STAGE_RUN(&stage, routes, from_pairing, &staged, &made);
  *segments = vlx_stage_give_segments(&stage, &made, staged.out_rows.capacity, VLX_ARENA_KEPT);
  return vlx_stage_close(&stage);
}

static vlx_status reverse(const vlx_queue *queue, const vlx_segments *source, vlx_count in_rows,
                          vlx_count out_rows, vlx_segments *segments) {
  VLX_OFFER(queue, routes, reverse, source, in_rows, out_rows, segments);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  in_rows = vlx_stage_exact(&stage, in_rows);
  out_rows = vlx_stage_exact(&stage, out_rows);
  const vlx_segments staged = vlx_stage_segments(&stage, source, out_rows.capacity);
  vlx_segments made = {0};
  VLX_STAGE_RUN(&stage, routes, reverse, &staged, in_rows, out_rows, &made);
  *segments = vlx_stage_give_segments(&stage, &made, in_rows.capacity, VLX_ARENA_KEPT);
  return vlx_stage_close(&stage);
}

static vlx_status corners(const vlx_queue *queue, const vlx_corner_job *device) {
  VLX_OFFER(queue, routes, corners, device);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_corner_job job = *device;
  job.points = vlx_stage_exact(&stage, device->points);
  const size_t width = 1 + job.dims;
  const size_t items = (size_t)job.points.capacity * job.corners;
  job.positions = VLX_STAGE_IN(&stage, device->positions, job.points.capacity * width);
  job.coords = VLX_STAGE_ROOM(&stage, device->coords, items * width);
  job.weights = VLX_STAGE_ROOM(&stage, device->weights, items);
  VLX_STAGE_RUN(&stage, routes, corners, &job);
  VLX_STAGE_BACK(&stage, device->coords, job.coords, items * width);
  VLX_STAGE_BACK(&stage, device->weights, job.weights, items);
  return vlx_stage_close(&stage);
}

static vlx_status reduce(const vlx_queue *queue, const vlx_reduce_job *device) {
  VLX_OFFER(queue, routes, reduce, device);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_reduce_job job = *device;
  job.in_rows = vlx_stage_exact(&stage, device->in_rows);
  job.out_rows = vlx_stage_exact(&stage, device->out_rows);
  const int32_t in_rows = job.in_rows.capacity;
  const int32_t out_rows = job.out_rows.capacity;
  const size_t channels = job.out.channels;
  job.segments = vlx_stage_segments(&stage, &device->segments, out_rows);
  job.in = vlx_stage_rows_in(&stage, &device->in, 0, in_rows);
  job.epilogue = vlx_stage_epilogue(&stage, &device->epilogue, out_rows, job.out.channels);
  job.out = vlx_stage_rows_room(&stage, &device->out, out_rows);
  vlx_weight_view kernel;
  if (device->kernel) {
    kernel = vlx_stage_weights(&stage, device->kernel);
    job.kernel = &kernel;
  }
  vlx_segments shared_by;
  if (device->shared_by) {
    shared_by = vlx_stage_segments(&stage, device->shared_by, in_rows);
    job.shared_by = &shared_by;
  }
  job.only_winners = VLX_STAGE_IN(&stage, device->only_winners, in_rows * channels);
  job.winners = VLX_STAGE_ROOM(&stage, device->winners, out_rows * channels);
  VLX_STAGE_RUN(&stage, routes, reduce, &job);
  vlx_stage_rows_back(&stage, &device->out, &job.out, out_rows);
  VLX_STAGE_BACK(&stage, device->winners, job.winners, out_rows * channels);
  return vlx_stage_close(&stage);
}

const vlx_route_ops vlx_fallback_route_ops = {from_pairing, reverse, corners, reduce};
