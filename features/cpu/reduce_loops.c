// A strip of channels stays in registers while a row's members go by.
#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"

typedef enum step { ADD, ADD_SCALED, ADD_BY_TAP, ADD_WINNERS, MAXIMUM, FIND_WINNERS } step;

enum { WIDEST_STRIP = 8 };

// `left` counts the channels from `at` on. Only a strip of one vector may pass the last of them.
typedef struct strip {
  int64_t at;
  int64_t left;
  vlx_vec totals[WIDEST_STRIP];
  vlx_vec winners[WIDEST_STRIP];  // Integers, by their bits.
} strip;

// Takes the member at `place` into the totals of `row`.
VLX_ALWAYS_INLINE void take(const vlx_reduce_job *job, const float *tap_factors, strip *self,
                            int64_t row, int64_t place, bool first, const step kind,
                            const int vectors) {
  const int64_t channels = job->out.channels;
  const int32_t member = job->segments.members[place];
  const float *in = vlx_row_at(&job->in, member) + self->at;
  const float factor = kind != ADD_SCALED ? 1
                       : job->shared_by   ? 1.0F / (float)vlx_segment_size(job->shared_by, member)
                                          : job->segments.weights[place];
  VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) {
    const int64_t at = self->at + v * VLX_LANES;
    const vlx_vec value = vlx_load_left(in + v * VLX_LANES, self->left);
    vlx_vec *total = &self->totals[v];
    if (kind == ADD) {
      *total += value;
    } else if (kind == ADD_SCALED) {
      *total = vlx_vec_fma(value, vlx_vec_splat(factor), *total);
    } else if (kind == ADD_BY_TAP) {
      const int64_t tap_start = job->segments.taps[place] * vlx_round_up(channels, VLX_BLOCK_LANES);
      *total = vlx_vec_fma(value, vlx_vec_load(tap_factors + tap_start + at), *total);
    } else if (kind == ADD_WINNERS) {
      const vlx_vec winners =
          vlx_load_left((const float *)job->only_winners + member * channels + at, self->left);
      *total += vlx_vec_select(vlx_vec_has_bits(winners, (int32_t)row), value, vlx_vec_splat(0));
    } else {
      const vlx_mask wins = vlx_vec_beats(value, *total) | -(int32_t)first;
      *total = vlx_vec_select(wins, value, *total);
      self->winners[v] = vlx_vec_select(wins, vlx_vec_of_bits(member), self->winners[v]);
    }
  }
}

VLX_ALWAYS_INLINE void write_row(const vlx_reduce_job *job, const strip *self, int64_t row,
                                 int32_t members, const step kind, const int vectors) {
  float *out = vlx_row_at(&job->out, row);
  const vlx_epilogue *epilogue = &job->epilogue;
  const bool finishes = epilogue->scale || epilogue->residual.data || epilogue->activation;
  const float *residual = epilogue->residual.data ? vlx_row_at(&epilogue->residual, row) : NULL;
  VLX_UNROLLED for (int64_t v = 0; v < vectors; v++) {
    const int64_t at = self->at + v * VLX_LANES;
    vlx_vec total = self->totals[v];
    if (kind == ADD && job->reduction == VLX_REDUCE_MEAN)
      total /= vlx_vec_splat((float)VLX_MAX(members, 1));
    if (finishes) {
      const vlx_vec added = residual ? vlx_load_left(residual + at, self->left) : vlx_vec_splat(0);
      total = vlx_finish_vector(epilogue, total, added, at, self->left);
    }
    vlx_store_left(out + at, total, self->left);
    if (kind == FIND_WINNERS)
      vlx_store_left((float *)job->winners + row * job->out.channels + at, self->winners[v],
                     self->left);
  }
}

VLX_ALWAYS_INLINE void run_strip(const vlx_reduce_job *given, const float *tap_factors,
                                 vlx_range rows, int64_t at, const step kind, const int vectors) {
  const vlx_reduce_job job = *given;  // Stores could alias the original.
  const int32_t width = vectors * VLX_LANES;
  const int32_t *members = job.segments.members;
  int64_t place = vlx_segment_start(&job.segments, rows.begin);
  const int64_t last_place = vlx_segment_start(&job.segments, rows.end) - 1;
  const int64_t rows_ahead = vlx_rows_ahead(width);
  const int64_t ahead = 1 + rows_ahead * (last_place + 1 - place) / (rows.end - rows.begin);
  for (int64_t row = rows.begin; row < rows.end; row++) {
    strip self;
    self.at = at;
    self.left = vectors > 1 ? VLX_LANES : job.out.channels - at;
    VLX_UNROLLED for (int v = 0; v < vectors; v++) {
      self.totals[v] = vlx_vec_splat(0);
      self.winners[v] = vlx_vec_of_bits(-1);
    }
    int32_t taken = 0;
    for (const int64_t end = vlx_segment_start(&job.segments, row + 1); place < end; place++) {
      const int32_t later = VLX_MAX(members[VLX_MIN(place + ahead, last_place)], 0);
      vlx_prefetch_row(vlx_row_at(&job.in, later), at, width);
      if (members[place] >= 0)
        take(&job, tap_factors, &self, row, place, taken++ == 0, kind, vectors);
    }
    if (job.out.order)
      vlx_prefetch_row(vlx_row_at(&job.out, VLX_MIN(row + rows_ahead, rows.end - 1)), at, width);
    write_row(&job, &self, row, taken, kind, vectors);
  }
}

VLX_ALWAYS_INLINE void run_strips(const vlx_reduce_job *job, const float *tap_factors,
                                  vlx_range rows, const step kind) {
  const int64_t channels = job->out.channels;
  int64_t at = 0;
  VLX_UNROLLED for (int halvings = 0; halvings < 4; halvings++) {
    const int vectors = WIDEST_STRIP >> halvings;
    const int64_t width = (int64_t)vectors * VLX_LANES;
    for (; at + (vectors > 1 ? width : 1) <= channels; at += width)
      run_strip(job, tap_factors, rows, at, kind, vectors);
  }
}

VLX_FLATTEN static void run(const vlx_reduce_job *job, const float *tap_factors, vlx_range rows) {
  if (job->winners) {
    run_strips(job, tap_factors, rows, FIND_WINNERS);
  } else if (job->reduction == VLX_REDUCE_MAX) {
    run_strips(job, tap_factors, rows, MAXIMUM);
  } else if (job->only_winners) {
    run_strips(job, tap_factors, rows, ADD_WINNERS);
  } else if (job->kernel) {
    run_strips(job, tap_factors, rows, ADD_BY_TAP);
  } else if (job->shared_by || job->segments.weights) {
    run_strips(job, tap_factors, rows, ADD_SCALED);
  } else {
    run_strips(job, tap_factors, rows, ADD);
  }
}

const vlx_reduce_loops VLX_ISA_NAME(vlx_reduce_loops) = {run};
