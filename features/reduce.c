#include "features/reduce.h"

#include "features/call.h"
#include "features/matrices.h"

vlx_status vlx_check_reduction(vlx_reduction reduction, bool has_weights) {
  VLX_REQUIRE((unsigned)reduction <= VLX_REDUCE_MAX,
              "the reduction is %d; it must be a sum, a mean or a maximum", reduction);
  VLX_REQUIRE(!has_weights || reduction == VLX_REDUCE_SUM, "linear sampling can only be summed");
  return VLX_OK;
}

vlx_reduce_job vlx_reduce_job_over(const vlx_route *route, vlx_rows in, vlx_rows out) {
  return (vlx_reduce_job){.reduction = VLX_REDUCE_SUM,
                          .in_rows = route->in.rows,
                          .out_rows = route->out.rows,
                          .segments = route->segments,
                          .in = in,
                          .out = out};
}

// One chain over a whole batch would be neither parallel nor accurate.
static vlx_status reduce_batches(const vlx_queue *queue, const vlx_reduce_job *job) {
  const vlx_rows results = vlx_scratch_rows(queue, job->out_rows, job->out.channels);
  VLX_TRY(queue->arena->status);
  vlx_column_job columns = {
      .function = job->reduction == VLX_REDUCE_MAX ? VLX_COLUMN_MAX : VLX_COLUMN_SUM,
      .rows = job->in_rows,
      .groups = job->out_rows,
      .starts = job->segments.starts,
      .a = job->in,
      .winners = job->winners};
  (job->reduction == VLX_REDUCE_MEAN ? columns.means : columns.sums)[0] = results.data;
  VLX_TRY(queue->backend->pointwise->by_column(queue, &columns));
  return vlx_copy_rows(queue, job->out_rows, results, job->out);
}

static vlx_status run(const vlx_route *route, const vlx_reduce_job *job) {
  const vlx_queue *queue = &route->manager->queue;
  return route->by_batch ? reduce_batches(queue, job) : queue->backend->routes->reduce(queue, job);
}

vlx_status vlx_reduce_rows(const vlx_route *route, vlx_reduction reduction, vlx_rows in,
                           vlx_rows out) {
  vlx_reduce_job job = vlx_reduce_job_over(route, in, out);
  if (!route->out.single) job.reduction = reduction;
  return run(route, &job);
}

static vlx_status find_winners(const vlx_route *route, vlx_rows in, const int32_t **winners) {
  const vlx_queue *queue = &route->manager->queue;
  vlx_reduce_job job =
      vlx_reduce_job_over(route, in, vlx_scratch_rows(queue, route->out.rows, in.channels));
  job.reduction = VLX_REDUCE_MAX;
  *winners = job.winners =
      VLX_SCRATCH(queue->arena, int32_t, (size_t)route->out.rows.capacity * in.channels);
  VLX_TRY(queue->arena->status);
  return run(route, &job);
}

vlx_status vlx_reduce_rows_backward(const vlx_route *route, vlx_reduction reduction, vlx_rows in,
                                    vlx_rows out_gradient, vlx_rows in_gradient) {
  if (route->out.single) reduction = VLX_REDUCE_SUM;
  const vlx_route *back = NULL;
  VLX_TRY(vlx_route_reversed(route, &back));
  vlx_reduce_job job = vlx_reduce_job_over(back, out_gradient, in_gradient);
  if (reduction == VLX_REDUCE_MEAN) job.shared_by = &route->segments;
  if (reduction == VLX_REDUCE_MAX) VLX_TRY(find_winners(route, in, &job.only_winners));
  return run(back, &job);
}

static vlx_status take_end(const vlx_route *route, const vlx_route_end *end,
                           const vlx_matrix *matrix, const char *name, int32_t channels,
                           vlx_argument *argument) {
  VLX_TRY(vlx_take_matrix(route->manager, matrix, name, end->rows.capacity, channels, argument));
  argument->rows.order = end->order;
  return VLX_OK;
}

vlx_status vlx_reduce(const vlx_route *route, vlx_reduction reduction, const vlx_matrix *in,
                      const vlx_matrix *out) {
  VLX_REQUIRE_POINTER(route);
  VLX_TRY(vlx_check_reduction(reduction, route->segments.weights != NULL));
  vlx_argument from;
  vlx_argument to;
  VLX_TRY(take_end(route, &route->in, in, "input", VLX_ANY, &from));
  VLX_TRY(take_end(route, &route->out, out, "output", from.rows.channels, &to));
  VLX_TRY(vlx_check_apart(&to, &from));
  const vlx_call call = vlx_call_begin(route->manager);
  return vlx_call_end(&call, vlx_reduce_rows(route, reduction, from.rows, to.rows));
}

vlx_status vlx_reduce_backward(const vlx_route *route, vlx_reduction reduction,
                               const vlx_matrix *in, const vlx_matrix *out_gradient,
                               const vlx_matrix *in_gradient) {
  VLX_REQUIRE_POINTER(route);
  VLX_TRY(vlx_check_reduction(reduction, route->segments.weights != NULL));
  vlx_argument input = {0};
  vlx_argument from;
  vlx_argument to;
  VLX_TRY(take_end(route, &route->out, out_gradient, "output's gradient", VLX_ANY, &from));
  VLX_TRY(take_end(route, &route->in, in_gradient, "input's gradient", from.rows.channels, &to));
  if (reduction == VLX_REDUCE_MAX) {
    VLX_TRY(take_end(route, &route->in, in, "input", from.rows.channels, &input));
    VLX_TRY(vlx_check_apart(&to, &input));
  }
  VLX_TRY(vlx_check_apart(&to, &from));
  const vlx_call call = vlx_call_begin(route->manager);
  return vlx_call_end(&call,
                      vlx_reduce_rows_backward(route, reduction, input.rows, from.rows, to.rows));
}
