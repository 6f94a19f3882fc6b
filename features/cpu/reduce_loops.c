// Members are the outer loop, so that the inner one has the same length every time.
#include <string.h>

#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"

typedef enum step { ADD, ADD_SCALED, ADD_BY_TAP, ADD_WINNERS, MAXIMUM, FIND_WINNERS } step;

VLX_ALWAYS_INLINE void compare(const float *values, float *restrict totals,
                               int32_t *restrict winners, int32_t member, bool first,
                               const step kind) {
  VLX_EACH_LANE(lane, VLX_LANES) {
    const bool wins = first | vlx_beats(values[lane], totals[lane]);
    totals[lane] = wins ? values[lane] : totals[lane];
    if (kind == FIND_WINNERS) winners[lane] = wins ? member : winners[lane];
  }
}

// Takes the member at `place` into the totals of `row`.
VLX_ALWAYS_INLINE void take(const vlx_reduce_job *job, const vlx_reduce_bench *bench, int64_t row,
                            int64_t place, bool first, const step kind) {
  const int32_t channels = job->out.channels;
  const int32_t member = job->segments.members[place];
  const float *in = vlx_row_at(&job->in, member);
  float factor = 1;
  if (kind == ADD_SCALED) {
    factor = job->shared_by ? 1.0F / (float)vlx_segment_size(job->shared_by, member)
                            : job->segments.weights[place];
  }
  const int64_t tap_start =
      kind == ADD_BY_TAP ? job->segments.taps[place] * vlx_round_up(channels, VLX_BLOCK_LANES) : 0;
  for (int32_t at = 0; at < channels; at += VLX_LANES) {
    float *totals = bench->totals + at;
    const vlx_vec value = vlx_load_left(in + at, channels - at);
    float values[VLX_LANES];
    vlx_vec_store(values, value);
    if (kind == MAXIMUM || kind == FIND_WINNERS) {
      compare(values, totals, bench->winners + at, member, first, kind);
    } else if (kind == ADD_WINNERS) {
      const int32_t *winners = job->only_winners + (size_t)member * channels + at;
      const int lanes = VLX_MIN(VLX_LANES, channels - at);
      VLX_EACH_LANE(lane, lanes) totals[lane] += winners[lane] == (int32_t)row ? values[lane] : 0;
    } else if (kind == ADD) {
      vlx_vec_store(totals, vlx_vec_load(totals) + value);
    } else {
      const vlx_vec factors = kind == ADD_BY_TAP ? vlx_vec_load(bench->tap_factors + tap_start + at)
                                                 : vlx_vec_splat(factor);
      vlx_vec_store(totals, vlx_vec_fma(value, factors, vlx_vec_load(totals)));
    }
  }
}

// Also clears the totals for the next row.
VLX_ALWAYS_INLINE void write_row(const vlx_reduce_job *job, const vlx_reduce_bench *bench,
                                 int64_t row, int32_t members, const step kind) {
  const int32_t channels = job->out.channels;
  float *out = vlx_row_at(&job->out, row);
  const float *residual =
      job->epilogue.residual.data ? vlx_row_at(&job->epilogue.residual, row) : NULL;
  const bool divides = kind == ADD && job->reduction == VLX_REDUCE_MEAN;
  const vlx_vec divisor = vlx_vec_splat((float)VLX_MAX(members, 1));
  for (int32_t at = 0; at < channels; at += VLX_LANES) {
    vlx_vec total = vlx_vec_load(bench->totals + at);
    if (divides) total /= divisor;
    const int32_t left = channels - at;
    const vlx_vec added = residual ? vlx_load_left(residual + at, left) : vlx_vec_splat(0);
    vlx_store_left(out + at, vlx_finish_vector(&job->epilogue, total, added, at, left), left);
    vlx_vec_store(bench->totals + at, vlx_vec_splat(0));
  }
  if (kind != FIND_WINNERS) return;
  for (int32_t c = 0; c < channels; c++)
    job->winners[row * channels + c] = members ? bench->winners[c] : -1;
}

VLX_ALWAYS_INLINE void run_rows(const vlx_reduce_job *given_job,
                                const vlx_reduce_bench *given_bench, vlx_range rows,
                                const step kind) {
  const vlx_reduce_job job = *given_job;  // Stores could alias the originals.
  const vlx_reduce_bench bench = *given_bench;
  const int32_t channels = job.out.channels;
  const int32_t *members = job.segments.members;
  const int64_t ahead = vlx_rows_ahead(channels);
  const int64_t last_place = vlx_segment_start(&job.segments, rows.end) - 1;
  memset(bench.totals, 0, vlx_round_up(channels, VLX_BLOCK_LANES) * sizeof(float));
  int64_t place = vlx_segment_start(&job.segments, rows.begin);
  for (int64_t row = rows.begin; row < rows.end; row++) {
    int32_t taken = 0;
    for (const int64_t end = vlx_segment_start(&job.segments, row + 1); place < end; place++) {
      const int32_t later = members[VLX_MIN(place + ahead, last_place)];
      if (later >= 0) vlx_prefetch_row(vlx_row_at(&job.in, later), channels);
      if (members[place] >= 0) take(&job, &bench, row, place, taken++ == 0, kind);
    }
    if (job.out.order && row + ahead < rows.end)
      vlx_prefetch_row(vlx_row_at(&job.out, row + ahead), channels);
    write_row(&job, &bench, row, taken, kind);
  }
}

VLX_FLATTEN static void run(const vlx_reduce_job *job, const vlx_reduce_bench *bench,
                            vlx_range rows) {
  if (job->winners) {
    run_rows(job, bench, rows, FIND_WINNERS);
  } else if (job->reduction == VLX_REDUCE_MAX) {
    run_rows(job, bench, rows, MAXIMUM);
  } else if (job->only_winners) {
    run_rows(job, bench, rows, ADD_WINNERS);
  } else if (job->kernel) {
    run_rows(job, bench, rows, ADD_BY_TAP);
  } else if (job->shared_by || job->segments.weights) {
    run_rows(job, bench, rows, ADD_SCALED);
  } else {
    run_rows(job, bench, rows, ADD);
  }
}

const vlx_reduce_loops VLX_ISA_NAME(vlx_reduce_loops) = {run};
