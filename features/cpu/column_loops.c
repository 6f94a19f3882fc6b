#include "features/columns.h"
#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"

// A block of channels stays in registers for this many rows.
enum { LANES = VLX_BLOCK_LANES, ROWS = 8 };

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

VLX_ALWAYS_INLINE void run_chunk(const vlx_column_job *job, int32_t group, int32_t begin,
                                 int32_t end, double *totals, const vlx_column_function function) {
  stripe self = {.channels = job->a.channels};
  if (job->centres) self.centres = job->centres + (size_t)group * self.channels;
  const int64_t width = vlx_round_up(self.channels, LANES);
  for (int64_t at = 0; at < width; at++) {
    totals[at] = vlx_column_start(function).first;
    totals[width + at] = vlx_column_start(function).second;
  }
  const bool has_b = function == VLX_COLUMN_PRODUCTS;
  for (self.first_row = begin; self.first_row < end; self.first_row += self.rows) {
    self.rows = end - self.first_row >= ROWS ? ROWS : 1;
    for (int32_t r = 0; r < self.rows; r++) {
      const int32_t row = self.first_row + r;
      self.a[r] = vlx_row_at(&job->a, row);
      if (has_b) self.b[r] = vlx_row_at(&job->b, row);
      if (row + 2 * ROWS >= job->rows.capacity) continue;
      vlx_prefetch_row(vlx_row_at(&job->a, row + 2 * ROWS), self.channels);
      if (has_b) vlx_prefetch_row(vlx_row_at(&job->b, row + 2 * ROWS), self.channels);
    }
    for (int32_t at = 0; at < self.channels; at += LANES) {
      if (self.rows == ROWS) {
        run_block(&self, at, totals + at, totals + width + at, ROWS, function);
      } else {
        run_block(&self, at, totals + at, totals + width + at, 1, function);
      }
    }
  }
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
