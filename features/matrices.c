#include "features/matrices.h"

#include "core/error.h"
#include "core/queue.h"

vlx_status vlx_upload_rows(const vlx_queue *queue, int32_t rows, vlx_rows *view) {
  const size_t count = rows ? (size_t)(rows - 1) * view->pitch + view->channels : 0;
  vlx_status status = VLX_OK;
  view->data = (float *)vlx_queue_upload(queue, view->data, count * sizeof(float), &status);
  return status;
}

vlx_status vlx_copy_rows(const vlx_queue *queue, vlx_count rows, vlx_rows from, vlx_rows to) {
  return queue->backend->features->transform(queue, rows, &from, &(vlx_epilogue){0}, &to);
}

vlx_status vlx_map_elements(const vlx_queue *queue, vlx_element_function function, float constant,
                            vlx_count rows, vlx_rows a, vlx_rows b, vlx_rows out) {
  const vlx_element_job job = {function, rows, {constant}, {{.rows = a}, {.rows = b}}, out};
  return queue->backend->pointwise->by_element(queue, &job);
}

vlx_status vlx_fill_rows(const vlx_queue *queue, float value, vlx_count rows, vlx_rows out) {
  return vlx_map_elements(queue, VLX_ELEMENT_FILL, value, rows, (vlx_rows){0}, (vlx_rows){0}, out);
}

vlx_status vlx_sum_columns(const vlx_queue *queue, vlx_count rows, vlx_rows in, float *sums) {
  vlx_column_job job = {.function = VLX_COLUMN_SUM, .rows = rows, .groups.capacity = 1, .a = in};
  job.sums[0] = sums;
  return queue->backend->pointwise->by_column(queue, &job);
}

vlx_status vlx_sum_elements(const vlx_queue *queue, vlx_count rows, vlx_rows in, bool squares,
                            double *sum) {
  vlx_column_job job = {.function = squares ? VLX_COLUMN_MOMENTS : VLX_COLUMN_SUM,
                        .rows = rows,
                        .groups.capacity = 1,
                        .a = in};
  job.sums[squares] = VLX_SCRATCH(queue->arena, float, in.channels);
  VLX_TRY(queue->arena->status);
  VLX_TRY(queue->backend->pointwise->by_column(queue, &job));
  const void *fetched = NULL;
  VLX_TRY(vlx_queue_fetch(queue, job.sums[squares], in.channels * sizeof(float), &fetched));
  const float *by_channel = fetched;
  *sum = 0;
  for (int32_t c = 0; c < in.channels; c++) *sum += by_channel[c];
  return VLX_OK;
}

void vlx_array_as_rows(int64_t count, vlx_count *rows, int32_t *channels) {
  enum { WIDEST = 256 };
  for (*channels = WIDEST; count % *channels != 0;) --*channels;
  *rows = vlx_exactly((int32_t)(count / *channels));
}
