// Shares the pointwise primitives among threads.
#include <string.h>

#include "core/context.h"
#include "core/error.h"
#include "features/columns.h"
#include "features/cpu/loops.h"
#include "features/cpu/ops.h"

typedef struct element_run {
  const vlx_element_loops *loops;
  const vlx_element_job *job;
  float *zeros;
} element_run;

static void run_elements(void *job, vlx_range range) {
  const element_run *self = job;
  self->loops->run(self->job, self->zeros, range);
}

static bool may_lack_rows(const vlx_element_job *job) {
#define COUNT(name, sources) sources,
  static const int source_counts[] = {VLX_ELEMENT_FUNCTIONS(COUNT)};
  for (int i = 0; i < source_counts[job->function]; i++) {
    const vlx_source *source = &job->sources[i];
    if (!source->rows.data || source->rows.order || source->through.members) return true;
  }
  return false;
}

static vlx_status by_element(const vlx_queue *queue, const vlx_element_job *job) {
  const int32_t channels = job->out.channels;
  element_run self = {VLX_ISA_SELECT(vlx_element_loops, queue->context->isa), job, NULL};
  if (may_lack_rows(job)) {
    self.zeros = VLX_SCRATCH(queue->arena, float, channels);
    VLX_TRY(queue->arena->status);
    memset(self.zeros, 0, channels * sizeof(float));
  }
  vlx_parallel_for(queue->context, job->rows.capacity, vlx_grain_for(channels), run_elements,
                   &self);
  return VLX_OK;
}

typedef struct row_run {
  const vlx_row_loops *loops;
  const vlx_row_job *job;
} row_run;

static void run_rows(void *job, vlx_range range) {
  const row_run *self = job;
  self->loops->run(self->job, range);
}

static vlx_status by_row(const vlx_queue *queue, const vlx_row_job *job) {
  row_run self = {VLX_ISA_SELECT(vlx_row_loops, queue->context->isa), job};
  const int64_t grain = vlx_round_up(vlx_grain_for(job->out.channels), VLX_BLOCK_LANES);
  vlx_parallel_for(queue->context, job->rows.capacity, grain, run_rows, &self);
  return VLX_OK;
}

typedef struct column_run {
  const vlx_column_loops *loops;
  const vlx_column_job *job;
  int32_t *first_chunks;  // [groups + 1]
  int32_t *groups;        // [chunks]
  int64_t width;
  double *totals;  // [chunks][2][width]
} column_run;

static int32_t group_start(const vlx_column_job *job, int64_t group) {
  return job->starts ? job->starts[group] : (int32_t)group * job->rows.capacity;
}

static void run_chunks(void *job, vlx_range range) {
  const column_run *self = job;
  for (int64_t chunk = range.begin; chunk < range.end; chunk++) {
    const int32_t group = self->groups[chunk];
    const int32_t begin = group_start(self->job, group) +
                          (int32_t)(chunk - self->first_chunks[group]) * VLX_COLUMN_CHUNK;
    const int32_t end = VLX_MIN(begin + VLX_COLUMN_CHUNK, group_start(self->job, group + 1));
    self->loops->run(self->job, group, begin, end, self->totals + chunk * 2 * self->width);
  }
}

// Each index is one block of one group's channels.
static void merge_chunks(void *job, vlx_range range) {
  const column_run *self = job;
  const vlx_column_function function = self->job->function;
  const int32_t channels = self->job->a.channels;
  for (int64_t index = range.begin; index < range.end; index++) {
    const int64_t group = index * VLX_BLOCK_LANES / self->width;
    const int64_t at = index * VLX_BLOCK_LANES % self->width;
    vlx_column_total totals[VLX_BLOCK_LANES];
    for (int lane = 0; lane < VLX_BLOCK_LANES; lane++) totals[lane] = vlx_column_start(function);
    for (int32_t chunk = self->first_chunks[group]; chunk < self->first_chunks[group + 1];
         chunk++) {
      const double *firsts = self->totals + 2 * self->width * chunk + at;
      for (int lane = 0; lane < VLX_BLOCK_LANES; lane++) {
        const vlx_column_total later = {firsts[lane], firsts[self->width + lane]};
        totals[lane] = vlx_column_merge(function, totals[lane], later);
      }
    }
    const int32_t rows = group_start(self->job, group + 1) - group_start(self->job, group);
    for (int lane = 0; lane < VLX_BLOCK_LANES && at + lane < channels; lane++)
      vlx_column_finish(self->job, group * channels + at + lane, rows, totals[lane]);
  }
}

static vlx_status by_column(const vlx_queue *queue, const vlx_column_job *job) {
  const int32_t groups = job->groups.capacity;
  column_run self = {.loops = VLX_ISA_SELECT(vlx_column_loops, queue->context->isa),
                     .job = job,
                     .width = vlx_round_up(job->a.channels, VLX_BLOCK_LANES)};
  const int64_t most_chunks = groups + job->rows.capacity / VLX_COLUMN_CHUNK;
  self.first_chunks = VLX_SCRATCH(queue->arena, int32_t, groups + 1);
  self.groups = VLX_SCRATCH(queue->arena, int32_t, most_chunks);
  self.totals = VLX_SCRATCH(queue->arena, double, 2 * self.width * most_chunks);
  VLX_TRY(queue->arena->status);
  int32_t chunks = 0;
  for (int32_t group = 0; group < groups; group++) {
    self.first_chunks[group] = chunks;
    for (int32_t row = group_start(job, group); row < group_start(job, group + 1);
         row += VLX_COLUMN_CHUNK) {
      self.groups[chunks++] = group;
    }
  }
  self.first_chunks[groups] = chunks;
  const int64_t grain = vlx_ceil_div(vlx_grain_for(job->a.channels), VLX_COLUMN_CHUNK);
  vlx_parallel_for(queue->context, chunks, grain, run_chunks, &self);
  vlx_parallel_for(queue->context, groups * self.width / VLX_BLOCK_LANES,
                   vlx_ceil_div((int64_t)256 * groups + 1, chunks + 1), merge_chunks, &self);
  return VLX_OK;
}

const vlx_pointwise_ops vlx_cpu_pointwise_ops = {
    .by_element = by_element,
    .by_row = by_row,
    .by_column = by_column,
};
