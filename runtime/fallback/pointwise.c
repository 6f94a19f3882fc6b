#include "core/integer.h"
#include "runtime/fallback/stage.h"

static vlx_source stage_source(vlx_stage *stage, const vlx_source *device, int32_t rows) {
  vlx_source source = *device;
  source.through = vlx_stage_segments(stage, &device->through, rows);
  source.rows = vlx_stage_rows_in(stage, &device->rows, 0,
                                  device->through.members ? device->row_capacity : rows);
  return source;
}

static vlx_status by_element(const vlx_queue *queue, const vlx_element_job *device) {
  VLX_OFFER(queue, pointwise, by_element, device);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_element_job job = *device;
  job.rows = vlx_stage_exact(&stage, device->rows);
  const int32_t rows = job.rows.capacity;
  for (int32_t i = 0; i < VLX_MAX_SOURCES; i++)
    job.sources[i] = stage_source(&stage, &device->sources[i], rows);
  job.out = vlx_stage_rows_room(&stage, &device->out, rows);
  VLX_STAGE_RUN(&stage, pointwise, by_element, &job);
  vlx_stage_rows_back(&stage, &device->out, &job.out, rows);
  return vlx_stage_close(&stage);
}

static vlx_status by_row(const vlx_queue *queue, const vlx_row_job *device) {
  VLX_OFFER(queue, pointwise, by_row, device);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_row_job job = *device;
  job.rows = vlx_stage_exact(&stage, device->rows);
  const int32_t rows = job.rows.capacity;
  job.in = vlx_stage_rows_in(&stage, &device->in, 0, rows);
  job.gradient = vlx_stage_rows_in(&stage, &device->gradient, 0, rows);
  job.weight = VLX_STAGE_IN(&stage, device->weight, job.in.channels);
  job.bias = VLX_STAGE_IN(&stage, device->bias, job.in.channels);
  job.labels = VLX_STAGE_IN(&stage, device->labels, rows);
  job.losses = VLX_STAGE_ROOM(&stage, device->losses, rows);
  job.out = vlx_stage_rows_room(&stage, &device->out, rows);
  VLX_STAGE_RUN(&stage, pointwise, by_row, &job);
  vlx_stage_rows_back(&stage, &device->out, &job.out, rows);
  VLX_STAGE_BACK(&stage, device->losses, job.losses, rows);
  return vlx_stage_close(&stage);
}

static vlx_status by_column(const vlx_queue *queue, const vlx_column_job *device) {
  VLX_OFFER(queue, pointwise, by_column, device);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_column_job job = *device;
  job.rows = vlx_stage_exact(&stage, device->rows);
  job.groups = vlx_stage_exact(&stage, device->groups);
  const size_t groups = job.starts ? job.groups.capacity : 1;
  const size_t places = groups * job.a.channels;
  job.starts = VLX_STAGE_IN(&stage, device->starts, groups + 1);
  job.a = vlx_stage_rows_in(&stage, &device->a, 0, job.rows.capacity);
  job.b = vlx_stage_rows_in(&stage, &device->b, 0, job.rows.capacity);
  job.centres = VLX_STAGE_IN(&stage, device->centres, places);
  for (size_t i = 0; i < VLX_LENGTH(job.sums); i++) {
    job.sums[i] = VLX_STAGE_ROOM(&stage, device->sums[i], places);
    job.means[i] = VLX_STAGE_ROOM(&stage, device->means[i], places);
  }
  job.winners = VLX_STAGE_ROOM(&stage, device->winners, places);
  VLX_STAGE_RUN(&stage, pointwise, by_column, &job);
  for (size_t i = 0; i < VLX_LENGTH(job.sums); i++) {
    VLX_STAGE_BACK(&stage, device->sums[i], job.sums[i], places);
    VLX_STAGE_BACK(&stage, device->means[i], job.means[i], places);
  }
  VLX_STAGE_BACK(&stage, device->winners, job.winners, places);
  return vlx_stage_close(&stage);
}

const vlx_pointwise_ops vlx_fallback_pointwise_ops = {by_element, by_row, by_column};
