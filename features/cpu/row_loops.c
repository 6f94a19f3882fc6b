// Takes VLX_ROW_LANES rows at a time, so that folding their lanes and closing their statistics are
// vector operations too.
#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"
#include "features/rows.h"

enum { LANES = VLX_ROW_LANES };

typedef struct row_view {
  const float *in;
  const float *gradient;
  float stats[VLX_MAX_ROW_PASSES];
} row_view;

typedef struct block {
  float in[LANES];
  float gradient[LANES];
  float weight[LANES];
  float bias[LANES];
} block;

VLX_ALWAYS_INLINE bool reads_gradient(vlx_row_function function) {
  return function == VLX_ROW_SOFTMAX_GRADIENT || function == VLX_ROW_LAYER_NORM_GRADIENT ||
         function == VLX_ROW_L2_NORM_GRADIENT;
}

VLX_ALWAYS_INLINE void load_or_fill(float *lanes, const float *from, int32_t at, int32_t channels,
                                    float missing) {
  if (from) {
    vlx_load_lanes(lanes, LANES, from + at, channels - at);
  } else {
    VLX_UNROLLED for (int i = 0; i < LANES; i += VLX_LANES) {
      vlx_vec_store(lanes + i, vlx_vec_splat(missing));
    }
  }
}

VLX_ALWAYS_INLINE void load_block(const vlx_row_job *job, const row_view *row, int32_t at,
                                  block *lanes, const vlx_row_function function) {
  const int32_t channels = job->out.channels;
  const bool affine = function == VLX_ROW_LAYER_NORM || function == VLX_ROW_LAYER_NORM_GRADIENT;
  vlx_load_lanes(lanes->in, LANES, row->in + at, channels - at);
  load_or_fill(lanes->gradient, reads_gradient(function) ? row->gradient : NULL, at, channels, 0);
  load_or_fill(lanes->weight, affine ? job->weight : NULL, at, channels, 1);
  load_or_fill(lanes->bias, affine ? job->bias : NULL, at, channels, 0);
}

VLX_ALWAYS_INLINE vlx_row_cell cell_at(const block *lanes, int lane) {
  return (vlx_row_cell){lanes->in[lane], lanes->gradient[lane], lanes->weight[lane],
                        lanes->bias[lane]};
}

VLX_ALWAYS_INLINE void sum_lanes(const vlx_row_job *job, const row_view *row, float *totals,
                                 const vlx_row_function function, const int pass) {
  const float start = vlx_row_start(function, pass);
  float sums[LANES];
  load_or_fill(sums, NULL, 0, 0, start);
  for (int32_t at = 0; at < job->out.channels; at += LANES) {
    const int32_t left = job->out.channels - at;
    block lanes;
    load_block(job, row, at, &lanes, function);
    VLX_EACH_LANE(lane, LANES) {
      const float term = vlx_row_term(function, pass, row->stats, cell_at(&lanes, lane));
      sums[lane] = vlx_row_fold(function, pass, sums[lane], lane < left ? term : start);
    }
  }
  vlx_store_lanes(sums, LANES, totals, LANES);
}

// `totals` is [rows][lanes].
VLX_ALWAYS_INLINE void close_pass(const vlx_row_job *job, float (*totals)[LANES], float *stats,
                                  const vlx_row_function function, const int pass) {
  VLX_EACH_LANE(row, LANES) {
    float lanes[LANES];
    VLX_UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = totals[row][lane];
    VLX_UNROLLED for (int level = 3; level >= 0; level--) {
      VLX_UNROLLED for (int lane = 0; lane < LANES / 2; lane++) {
        if (lane < 1 << level)
          lanes[lane] = vlx_row_fold(function, pass, lanes[lane], lanes[lane + (1 << level)]);
      }
    }
    stats[row] = vlx_row_close(function, pass, lanes[0], (float)job->out.channels, job->constant);
  }
}

VLX_ALWAYS_INLINE void write_row(const vlx_row_job *job, const row_view *given, int64_t index,
                                 const vlx_row_function function) {
  const row_view row = *given;
  const bool is_loss = function == VLX_ROW_CROSS_ENTROPY_GRADIENT;
  const int32_t label = is_loss ? job->labels[index] : 0;
  if (is_loss) job->losses[index] = vlx_row_loss(row.stats, row.in, label);
  float *out = vlx_row_at(&job->out, index);
  for (int32_t at = 0; at < job->out.channels; at += LANES) {
    block lanes;
    float results[LANES];
    load_block(job, &row, at, &lanes, function);
    VLX_EACH_LANE(lane, LANES) {
      results[lane] = vlx_row_value(function, row.stats, cell_at(&lanes, lane), job->constant,
                                    at + lane, label);
    }
    vlx_store_lanes(results, LANES, out + at, job->out.channels - at);
  }
}

VLX_ALWAYS_INLINE void run_rows(const vlx_row_job *given, vlx_range range,
                                const vlx_row_function function) {
  const vlx_row_job job = *given;  // Stores could alias the original.
  float totals[LANES][LANES] = {{0}};
  row_view rows[LANES] = {{0}};
  for (int64_t first = range.begin; first < range.end; first += LANES) {
    const int count = (int)VLX_MIN(LANES, range.end - first);
    for (int r = 0; r < count; r++) {
      rows[r].in = vlx_row_at(&job.in, first + r);
      if (reads_gradient(function)) rows[r].gradient = vlx_row_at(&job.gradient, first + r);
      // The passes leave the memory idle, so they overlap with fetching what follows.
      vlx_prefetch_row(vlx_row_at(&job.out, first + r), 0, job.out.channels);
    }
    VLX_UNROLLED for (int pass = 0; pass < VLX_MAX_ROW_PASSES; pass++) {
      if (pass >= vlx_row_passes(function)) continue;
      float stats[LANES];
      for (int r = 0; r < count; r++) sum_lanes(&job, &rows[r], totals[r], function, pass);
      close_pass(&job, totals, stats, function, pass);
      for (int r = 0; r < count; r++) rows[r].stats[pass] = stats[r];
    }
    for (int r = 0; r < count; r++) {
      if (first + LANES + r < range.end)
        vlx_prefetch_row(vlx_row_at(&job.in, first + LANES + r), 0, job.out.channels);
      write_row(&job, &rows[r], first + r, function);
    }
  }
}

#define DEFINE(name)                                                           \
  VLX_FLATTEN static void run_##name(const vlx_row_job *job, vlx_range rows) { \
    run_rows(job, rows, VLX_ROW_##name);                                       \
  }
VLX_ROW_FUNCTIONS(DEFINE)

static void run(const vlx_row_job *job, vlx_range rows) {
#define LIST(name) {run_##name},
  static const vlx_row_loops by_function[] = {VLX_ROW_FUNCTIONS(LIST)};
  by_function[job->function].run(job, rows);
}

const vlx_row_loops VLX_ISA_NAME(vlx_row_loops) = {run};
