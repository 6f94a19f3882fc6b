#include "features/norm.h"

#include "core/error.h"
#include "features/matrices.h"
#include "features/route.h"

vlx_status vlx_check_eps(double eps) {
  VLX_REQUIRE(eps >= 0 && eps < 1, "a norm's eps is %g; it must be in [0, 1)", eps);
  return VLX_OK;
}

// A batch norm has one group of rows, and an instance norm one for each batch index. Each of the
// arrays is [groups, channels].
typedef struct grouped {
  const vlx_queue *queue;
  const vlx_normalizing *given;
  vlx_count groups;
  const int32_t *starts;
  const vlx_route *to_rows;  // NULL for one group.
  const float *mean;
  const float *variance;
  float *scale;
} grouped;

static vlx_status sum_groups(const vlx_queue *queue, const grouped *self, vlx_column_job *job) {
  job->rows = self->given->rows;
  job->groups = self->groups;
  job->starts = self->starts;
  job->a.order = job->b.order = self->given->order;
  return queue->backend->pointwise->by_column(queue, job);
}

vlx_status vlx_moments_of_rows(const vlx_queue *queue, vlx_count rows, vlx_rows in, float *mean,
                               float *variance) {
  vlx_column_job job = {
      .function = VLX_COLUMN_MOMENTS, .rows = rows, .groups.capacity = 1, .a = in};
  job.means[0] = mean;
  job.means[1] = variance;
  return queue->backend->pointwise->by_column(queue, &job);
}

static float *take_array(const grouped *self) {
  return vlx_scratch_rows(self->queue, self->groups, self->given->in.channels).data;
}

static vlx_rows by_group(const grouped *self, const float *array) {
  return vlx_packed_rows(array, self->given->in.channels);
}

// Each row's own part of an array.
static vlx_source by_row(const grouped *self, const float *array) {
  return vlx_source_through(self->to_rows, self->to_rows
                                               ? by_group(self, array)
                                               : vlx_repeated_row(array, self->given->in.channels));
}

// With one group, rows can be taken as they lie in memory.
static vlx_rows ordered(const grouped *self, vlx_rows rows) {
  return vlx_in_order(rows, self->to_rows ? self->given->order : NULL);
}

static vlx_status divide_by_deviation(const grouped *self, vlx_rows from, float *to) {
  return vlx_map_elements(self->queue, VLX_ELEMENT_OVER_DEVIATION, self->given->norm.eps,
                          self->groups, from, by_group(self, self->variance), by_group(self, to));
}

static vlx_status measure_instances(grouped *self) {
  const vlx_map *origin = NULL;
  const vlx_route *batches = NULL;
  VLX_TRY(vlx_route_by_batch(self->given->manager, self->given->map, &origin, &batches));
  VLX_TRY(vlx_route_reversed(batches, &self->to_rows));
  self->groups = batches->out.rows;
  self->starts = batches->segments.starts;
  vlx_column_job job = {.function = VLX_COLUMN_MOMENTS, .a = self->given->in};
  self->mean = job.means[0] = take_array(self);
  self->variance = job.means[1] = take_array(self);
  VLX_TRY(self->queue->arena->status);
  return sum_groups(self->queue, self, &job);
}

static vlx_status prepare(const vlx_normalizing *given, grouped *self) {
  const vlx_norm *norm = &given->norm;
  *self = (grouped){.queue = &given->manager->queue,
                    .given = given,
                    .groups.capacity = 1,
                    .mean = norm->mean,
                    .variance = norm->variance};
  if (norm->kind == VLX_NORM_INSTANCE) VLX_TRY(measure_instances(self));
  self->scale = take_array(self);
  VLX_TRY(self->queue->arena->status);
  if (norm->weight)
    return divide_by_deviation(self, vlx_repeated_row(norm->weight, given->in.channels),
                               self->scale);
  VLX_TRY(vlx_fill_rows(self->queue, 1, self->groups, by_group(self, self->scale)));
  return divide_by_deviation(self, by_group(self, self->scale), self->scale);
}

static vlx_status apply(const grouped *self, vlx_count rows, vlx_rows in, vlx_rows out) {
  const vlx_element_job job = {
      .function = VLX_ELEMENT_NORMALIZE,
      .rows = rows,
      .sources = {{.rows = ordered(self, in)},
                  by_row(self, self->mean),
                  by_row(self, self->scale),
                  {.rows = vlx_repeated_row(self->given->norm.bias, out.channels)}},
      .out = ordered(self, out)};
  return self->queue->backend->pointwise->by_element(self->queue, &job);
}

vlx_status vlx_norm_as_epilogue(const vlx_normalizing *self, float *scale, float *shift) {
  grouped groups;
  VLX_TRY(prepare(self, &groups));
  VLX_TRY(apply(&groups, groups.groups, by_group(&groups, NULL), by_group(&groups, shift)));
  return vlx_copy_rows(groups.queue, groups.groups, by_group(&groups, groups.scale),
                       by_group(&groups, scale));
}

static bool is_by_row(const vlx_normalizing *self) {
  return self->norm.kind == VLX_NORM_LAYER || self->norm.kind == VLX_NORM_L2;
}

static vlx_row_job row_job(const vlx_normalizing *self, vlx_rows out) {
  return (vlx_row_job){
      .function = self->norm.kind == VLX_NORM_L2 ? VLX_ROW_L2_NORM : VLX_ROW_LAYER_NORM,
      .rows = self->rows,
      .constant = self->norm.eps,
      .in = self->in,
      .weight = self->norm.weight,
      .bias = self->norm.bias,
      .out = out};
}

vlx_status vlx_normalize_rows(const vlx_normalizing *self, vlx_rows out) {
  if (is_by_row(self)) {
    const vlx_queue *queue = &self->manager->queue;
    const vlx_row_job job = row_job(self, out);
    return queue->backend->pointwise->by_row(queue, &job);
  }
  grouped groups;
  VLX_TRY(prepare(self, &groups));
  return apply(&groups, self->rows, self->in, out);
}

static vlx_status backward_by_row(const vlx_normalizing *self, vlx_rows out_gradient,
                                  vlx_rows in_gradient, const vlx_norm_gradients *gradients) {
  const vlx_queue *queue = &self->manager->queue;
  if (gradients->weight || gradients->bias) {
    vlx_row_job plain = row_job(self, vlx_scratch_rows(queue, self->rows, self->in.channels));
    VLX_TRY(queue->arena->status);
    plain.weight = plain.bias = NULL;
    VLX_TRY(queue->backend->pointwise->by_row(queue, &plain));
    vlx_column_job sums = {.function = VLX_COLUMN_PRODUCTS,
                           .a = out_gradient,
                           .b = plain.out,
                           .sums = {gradients->bias, gradients->weight}};
    VLX_TRY(sum_groups(queue, &(grouped){.given = self, .groups.capacity = 1}, &sums));
  }
  if (!in_gradient.channels) return VLX_OK;
  vlx_row_job job = row_job(self, in_gradient);
  job.function =
      self->norm.kind == VLX_NORM_L2 ? VLX_ROW_L2_NORM_GRADIENT : VLX_ROW_LAYER_NORM_GRADIENT;
  job.gradient = out_gradient;
  return queue->backend->pointwise->by_row(queue, &job);
}

// Writes the weight's and the bias's gradients, and each group's `means`: of the output's gradient,
// and of that times the normalized input.
static vlx_status sum_gradients(const grouped *self, vlx_rows out_gradient,
                                const vlx_norm_gradients *gradients, float *means[2]) {
  vlx_column_job job = {.function = VLX_COLUMN_PRODUCTS,
                        .a = out_gradient,
                        .b = self->given->in,
                        .centres = self->mean,
                        .means = {means[0], means[1]}};
  for (int i = 0; i < 2; i++) job.sums[i] = take_array(self);
  VLX_TRY(self->queue->arena->status);
  VLX_TRY(sum_groups(self->queue, self, &job));
  VLX_TRY(divide_by_deviation(self, by_group(self, job.sums[1]), job.sums[1]));
  float *results[2] = {gradients->bias, gradients->weight};
  for (int i = 0; i < 2; i++) {
    if (results[i])
      VLX_TRY(vlx_sum_columns(self->queue, self->groups, by_group(self, job.sums[i]), results[i]));
  }
  return divide_by_deviation(self, by_group(self, means[1]), means[1]);
}

static vlx_status share_totals(const grouped *self, const vlx_norm_gradients *gradients,
                               float *means[2]) {
  const float *totals[2] = {gradients->total_bias, gradients->total_weight};
  for (int i = 0; i < 2; i++) {
    VLX_TRY(vlx_map_elements(self->queue, VLX_ELEMENT_SCALE, 1 / (float)gradients->total_rows,
                             self->groups, by_group(self, totals[i]), (vlx_rows){0},
                             by_group(self, means[i])));
  }
  return VLX_OK;
}

vlx_status vlx_normalize_rows_backward(const vlx_normalizing *self, vlx_rows out_gradient,
                                       vlx_rows in_gradient, const vlx_norm_gradients *gradients) {
  if (is_by_row(self)) return backward_by_row(self, out_gradient, in_gradient, gradients);
  grouped groups;
  VLX_TRY(prepare(self, &groups));
  float *means[2];
  for (int i = 0; i < 2; i++) means[i] = take_array(&groups);
  VLX_TRY(groups.queue->arena->status);
  const bool moves = self->norm.training || self->norm.kind == VLX_NORM_INSTANCE;
  if (gradients->weight || gradients->bias || (moves && !gradients->total_rows))
    VLX_TRY(sum_gradients(&groups, out_gradient, gradients, means));
  if (!in_gradient.channels) return VLX_OK;

  vlx_element_job job = {.function = VLX_ELEMENT_MULTIPLY,
                         .rows = self->rows,
                         .sources = {{.rows = out_gradient}, by_row(&groups, groups.scale)},
                         .out = ordered(&groups, in_gradient)};
  if (moves) {
    if (gradients->total_rows) VLX_TRY(share_totals(&groups, gradients, means));
    VLX_TRY(divide_by_deviation(&groups, by_group(&groups, means[1]), means[1]));
    job = (vlx_element_job){.function = VLX_ELEMENT_NORMALIZE_GRADIENT,
                            .rows = self->rows,
                            .sources = {{.rows = ordered(&groups, self->in)},
                                        by_row(&groups, groups.mean),
                                        by_row(&groups, groups.scale),
                                        {.rows = ordered(&groups, out_gradient)},
                                        by_row(&groups, means[0]),
                                        by_row(&groups, means[1])},
                            .out = job.out};
  }
  return groups.queue->backend->pointwise->by_element(groups.queue, &job);
}
