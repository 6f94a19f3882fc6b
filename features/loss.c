#include "features/call.h"
#include "features/matrices.h"
#include "voxlace/optimize.h"

typedef struct losing {
  const vlx_queue *queue;
  const vlx_loss *loss;
  vlx_argument in;
  vlx_argument targets;
  vlx_argument weights;
  vlx_argument gradient;
  double scale;
  vlx_rows terms;
} losing;

static void choose_scale(losing *self, double terms) {
  self->scale = self->loss->scale != 0 ? self->loss->scale : terms > 0 ? 1 / terms : 0;
}

static vlx_status cross_entropy(losing *self) {
  const vlx_queue *queue = self->queue;
  const vlx_count rows = self->in.count;
  const int32_t classes = self->in.rows.channels;
  const void *fetched = NULL;
  VLX_TRY(vlx_queue_fetch(queue, self->loss->labels, rows.capacity * sizeof(int32_t), &fetched));
  const int32_t *labels = fetched;
  int32_t counted = 0;
  for (int32_t row = 0; row < rows.capacity; row++) {
    VLX_REQUIRE(labels[row] < classes,
                "row %d has the label %d, but there are %d classes; a row to leave out needs a "
                "negative one",
                row, labels[row], classes);
    counted += labels[row] >= 0;
  }
  choose_scale(self, counted);
  self->terms = vlx_scratch_rows(queue, rows, 1);
  const vlx_row_job job = {
      .function = VLX_ROW_CROSS_ENTROPY_GRADIENT,
      .rows = rows,
      .constant = (float)self->scale,
      .in = self->in.rows,
      .labels = self->loss->labels,
      .losses = self->terms.data,
      .out = self->gradient.name ? self->gradient.rows : vlx_scratch_rows(queue, rows, classes)};
  VLX_TRY(queue->arena->status);
  return queue->backend->pointwise->by_row(queue, &job);
}

static vlx_status compare_elements(losing *self) {
  const vlx_queue *queue = self->queue;
  const vlx_loss *loss = self->loss;
  const vlx_count rows = self->in.count;
  const int32_t channels = self->in.rows.channels;
  self->terms = vlx_scratch_rows(queue, rows, channels);
  const vlx_rows ones = vlx_scratch_rows(queue, vlx_exactly(1), channels);
  VLX_TRY(queue->arena->status);
  VLX_TRY(vlx_fill_rows(queue, 1, vlx_exactly(1), ones));
  double counted = 0;
  if (loss->scale == 0) {
    VLX_TRY(vlx_map_elements(queue, VLX_ELEMENT_IS_NUMBER, 0, rows, self->targets.rows,
                             (vlx_rows){0}, self->terms));
    VLX_TRY(vlx_sum_elements(queue, rows, self->terms, false, &counted));
  }
  choose_scale(self, counted);
  const bool focal = loss->kind == VLX_LOSS_FOCAL;
  vlx_element_job job = {
      .function = focal ? VLX_ELEMENT_FOCAL : VLX_ELEMENT_L1,
      .rows = rows,
      .constants = {(float)self->scale, loss->gamma, loss->beta},
      .sources = {{.rows = self->in.rows},
                  {.rows = self->targets.rows},
                  {.rows = self->weights.name ? self->weights.rows
                                              : vlx_repeated_row(ones.data, channels)}},
      .out = self->terms};
  VLX_TRY(queue->backend->pointwise->by_element(queue, &job));
  if (!self->gradient.name) return VLX_OK;
  job.function = focal ? VLX_ELEMENT_FOCAL_GRADIENT : VLX_ELEMENT_L1_GRADIENT;
  job.out = self->gradient.rows;
  return queue->backend->pointwise->by_element(queue, &job);
}

static vlx_status run(losing *self, float *value) {
  VLX_TRY(self->loss->kind == VLX_LOSS_CROSS_ENTROPY ? cross_entropy(self)
                                                     : compare_elements(self));
  double sum = 0;
  VLX_TRY(vlx_sum_elements(self->queue, self->in.count, self->terms, false, &sum));
  *value = (float)(sum * self->scale);
  return VLX_OK;
}

static vlx_status take_targets(const vlx_manager *manager, losing *self) {
  const vlx_loss *loss = self->loss;
  if (loss->kind == VLX_LOSS_CROSS_ENTROPY) {
    VLX_REQUIRE(loss->labels || self->in.count.capacity == 0, "cross-entropy needs labels");
    VLX_REQUIRE(!loss->targets.data && !loss->weights.data,
                "cross-entropy takes labels, but no targets or weights");
    VLX_REQUIRE_ON_DEVICE(manager->queue.context, loss->labels);
    return VLX_OK;
  }
  VLX_REQUIRE(loss->gamma >= 0 && loss->beta >= 0 && isfinite(loss->gamma + loss->beta),
              "gamma is %g and beta %g; each must be finite, and not negative", loss->gamma,
              loss->beta);
  VLX_TRY(vlx_take_like(manager, &loss->targets, "target matrix", &self->in, &self->targets));
  if (!loss->weights.data) return VLX_OK;
  return vlx_take_like(manager, &loss->weights, "weight matrix", &self->in, &self->weights);
}

vlx_status vlx_loss_run(vlx_manager *manager, const vlx_loss *loss, const vlx_matrix *in,
                        const vlx_matrix *in_gradient, float *value) {
  VLX_REQUIRE_POINTER(loss);
  VLX_REQUIRE_POINTER(value);
  VLX_REQUIRE((unsigned)loss->kind <= VLX_LOSS_L1, "%d is not a kind of loss", loss->kind);
  VLX_REQUIRE(isfinite(loss->scale), "the loss's scale is %g; it must be finite", loss->scale);
  losing self = {.loss = loss};
  VLX_TRY(vlx_take_matrix(manager, in, "input", VLX_ANY, VLX_ANY, &self.in));
  VLX_TRY(take_targets(manager, &self));
  if (in_gradient) {
    VLX_TRY(vlx_take_like(manager, in_gradient, "input's gradient", &self.in, &self.gradient));
    VLX_TRY(vlx_check_same_or_apart(&self.gradient, &self.in));
    VLX_TRY(vlx_check_same_or_apart(&self.gradient, &self.targets));
    VLX_TRY(vlx_check_same_or_apart(&self.gradient, &self.weights));
  }
  self.queue = &manager->queue;
  const vlx_call call = vlx_call_begin(manager);
  return vlx_call_end(&call, run(&self, value));
}
