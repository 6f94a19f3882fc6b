// The smaller primitives, and the table.
#include "conv/cpu/ops.h"

#include "conv/cpu/microkernel.h"
#include "core/clock.h"
#include "core/context.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "features/cpu/ops.h"

typedef struct transforming {
  const vlx_microkernels *kernels;
  const vlx_rows *in;
  const vlx_epilogue *epilogue;
  const vlx_rows *out;
} transforming;

static void transform_some(void *job, vlx_range range) {
  const transforming *self = job;
  enum { BATCH_ROWS = 256 };
  const float *lists[3][BATCH_ROWS];
  const vlx_rows *matrices[] = {self->out, &self->epilogue->residual, self->in};
  for (int64_t first = range.begin; first < range.end; first += BATCH_ROWS) {
    const vlx_finish_work work = {VLX_MIN(BATCH_ROWS, range.end - first),
                                  0,
                                  self->out->channels,
                                  self->epilogue,
                                  self->out->halved,
                                  lists[0],
                                  lists[1],
                                  lists[2]};
    for (int i = 0; i < 3; i++) {
      if (matrices[i]->data) self->kernels->list_rows(matrices[i], first, work.count, 0, lists[i]);
    }
    self->kernels->transform(&work);
  }
}

vlx_status vlx_cpu_transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                             const vlx_epilogue *epilogue, const vlx_rows *out) {
  transforming job = {vlx_microkernels_of(queue->context), in, epilogue, out};
  vlx_parallel_for(queue->context, rows.capacity, vlx_grain_for(out->channels), transform_some,
                   &job);
  return VLX_OK;
}

typedef struct composing {
  const vlx_rows *in;
  const vlx_feature_formula *formulas;
  const vlx_rows *out;
} composing;

static void compose_some(void *job, vlx_range range) {
  const composing *self = job;
  for (int64_t row = range.begin; row < range.end; row++) {
    const float *from = vlx_row_at(self->in, row);
    float *to = vlx_row_at(self->out, row);
    for (int32_t c = 0; c < self->out->channels; c++)
      to[c] = vlx_formula_value(self->formulas[c], from);
  }
}

static vlx_status compose(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                          const vlx_feature_formula *formulas, const vlx_rows *out) {
  composing job = {in, formulas, out};
  vlx_parallel_for(queue->context, rows.capacity, vlx_grain_for(out->channels), compose_some, &job);
  return VLX_OK;
}

enum { SPIN_TURNS = 1 << 13, SPINS_PER_THREAD = 128 };

static void spin(void *job, vlx_range range) {
  (void)range;
  (*(const vlx_microkernels *const *)job)->spin(SPIN_TURNS);
}

static vlx_status measure_peak(const vlx_context *context, double *gflops) {
  const vlx_microkernels *kernels = vlx_microkernels_of(context);
  const int64_t spins = (int64_t)SPINS_PER_THREAD * context->threads;
  const double operations = kernels->spin(1) * SPIN_TURNS * (double)spins;
  double best = 0;
  const double end = vlx_seconds() + 0.2;
  do {
    const double start = vlx_seconds();
    vlx_parallel_for(context, spins, 1, spin, &kernels);
    const double rate = operations / (vlx_seconds() - start);
    best = VLX_MAX(best, rate);
  } while (vlx_seconds() < end);
  *gflops = best * 1e-9;
  return VLX_OK;
}

const vlx_feature_ops vlx_cpu_feature_ops = {
    .pack = vlx_cpu_pack,
    .convolve = vlx_cpu_convolve,
    .convolve_plain = vlx_cpu_convolve_plain,
    .kernel_gradient = vlx_cpu_kernel_gradient,
    .transform = vlx_cpu_transform,
    .compose = compose,
    .measure_peak = measure_peak,
};
