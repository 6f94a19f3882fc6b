#include "features/columns.h"
#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"

// A block of channels stays in registers for this many rows.
enum { LANES = VLX_BLOCK_LANES, ROWS = 8, BAND = 256 };

typedef struct stripe {
  int32_t first_row;
  int32_t rows;
  int32_t channels;
  const float *a[ROWS];
  const float *b[ROWS];
  const float *centres;
} stripe;

VLX_ALWAYS_INLINE void run_block(const stripe *self, int32_t at, double *restrict firsts,
                                 double *restrict seconds, const int rows,
                                 const vlx_column_function function) {
  const int32_t left = self->channels - at;
  float centres[LANES] = {0};
  float a[ROWS][LANES];
  float b[ROWS][LANES];
  const bool has_b = function == VLX_COLUMN_PRODUCTS;
  if (has_b && self->centres) vlx_load_lanes(centres, LANES, self->centres + at, left);
  VLX_UNROLLED for (int r = 0; r < rows; r++) {
    vlx_load_lanes(a[r], LANES, self->a[r] + at, left);
    if (has_b) vlx_load_lanes(b[r], LANES, self->b[r] + at, left);
  }
  VLX_EACH_LANE(lane, LANES) {
    vlx_column_total total = {firsts[lane], seconds[lane]};
    VLX_UNROLLED for (int r = 0; r < rows; r++) {
      total = vlx_column_step(function, total, self->first_row + r, a[r][lane],
                              has_b ? b[r][lane] : 0, centres[lane]);
    }
    firsts[lane] = total.first;
    seconds[lane] = total.second;
  }
}

// No compiler vectorises the shared step for a maximum, which needs no doubles.
VLX_ALWAYS_INLINE void compare_block(const stripe *self, int32_t at, bool starts, float *best,
                                     float *winners) {
  vlx_vec value = starts ? vlx_load_left(self->a[0] + at, self->channels - at) : vlx_vec_load(best);
  vlx_vec winner = starts ? vlx_vec_of_bits(self->first_row) : vlx_vec_load(winners);
  for (int32_t r = 0; r < self->rows; r++) {
    const vlx_vec next = vlx_load_left(self->a[r] + at, self->channels - at);
    const vlx_mask wins = vlx_vec_beats(next, value);
    value = vlx_vec_select(wins, next, value);
    winner = vlx_vec_select(wins, vlx_vec_of_bits(self->first_row + r), winner);
  }
  vlx_vec_store(best, value);
  vlx_vec_store(winners, winner);
}

VLX_ALWAYS_INLINE void list_stripe(const vlx_column_job *job, int32_t first, stripe *self,
                                   const bool has_b) {
  for (int32_t r = 0; r < self->rows; r++) {
    const int32_t row = self->first_row + r;
    const int32_t later = VLX_MIN(row + 2 * ROWS, job->rows.capacity - 1);
    self->a[r] = vlx_row_at(&job->a, row) + first;
    vlx_prefetch_row(vlx_row_at(&job->a, later), first, self->channels);
    if (!has_b) continue;
    self->b[r] = vlx_row_at(&job->b, row) + first;
    vlx_prefetch_row(vlx_row_at(&job->b, later), first, self->channels);
  }
}

// Up to BAND channels, from `first` on.
VLX_ALWAYS_INLINE void run_band(const vlx_column_job *job, int32_t group, int32_t begin,
                                int32_t end, int32_t first, double *firsts, double *seconds,
                                const vlx_column_function function) {
  stripe self = {.channels = VLX_MIN(BAND, job->a.channels - first)};
  if (job->centres) self.centres = job->centres + (size_t)group * job->a.channels + first;
  float best[BAND];
  float winners[BAND];
  for (int64_t at = 0; at < vlx_round_up(self.channels, LANES); at++) firsts[at] = seconds[at] = 0;
  for (self.first_row = begin; self.first_row < end; self.first_row += self.rows) {
    self.rows = end - self.first_row >= ROWS ? ROWS : 1;
    list_stripe(job, first, &self, function == VLX_COLUMN_PRODUCTS);
    for (int32_t at = 0; at < self.channels; at += function == VLX_COLUMN_MAX ? VLX_LANES : LANES) {
      if (function == VLX_COLUMN_MAX) {
        compare_block(&self, at, self.first_row == begin, best + at, winners + at);
      } else if (self.rows == ROWS) {
        run_block(&self, at, firsts + at, seconds + at, ROWS, function);
      } else {
        run_block(&self, at, firsts + at, seconds + at, 1, function);
      }
    }
  }
  for (int32_t at = 0; function == VLX_COLUMN_MAX && begin < end && at < self.channels; at++) {
    firsts[at] = best[at];
    seconds[at] = vlx_float_bits(winners[at]);
  }
}

VLX_ALWAYS_INLINE void run_chunk(const vlx_column_job *given, int32_t group, int32_t begin,
                                 int32_t end, double *totals, const vlx_column_function function) {
  const vlx_column_job job = *given;  // Stores could alias the original.
  const int64_t width = vlx_round_up(job.a.channels, LANES);
  for (int32_t first = 0; first < job.a.channels; first += BAND)
    run_band(&job, group, begin, end, first, totals + first, totals + width + first, function);
}

VLX_FLATTEN static void run(const vlx_column_job *job, int32_t group, int32_t begin, int32_t end,
                            double *totals) {
  // clang-format off
  switch (job->function) {
    case VLX_COLUMN_SUM: run_chunk(job, group, begin, end, totals, VLX_COLUMN_SUM); break;
    case VLX_COLUMN_MOMENTS: run_chunk(job, group, begin, end, totals, VLX_COLUMN_MOMENTS); break;
    case VLX_COLUMN_PRODUCTS: run_chunk(job, group, begin, end, totals, VLX_COLUMN_PRODUCTS); break;
    case VLX_COLUMN_MAX: run_chunk(job, group, begin, end, totals, VLX_COLUMN_MAX); break;
  }
  // clang-format on
}

const vlx_column_loops VLX_ISA_NAME(vlx_column_loops) = {run};
