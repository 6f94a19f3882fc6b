#include "features/cpu/lanes.h"
#include "features/cpu/loops.h"
#include "features/elements.h"

static bool is_contiguous(const vlx_rows *rows) {
  return rows->data && !rows->order && rows->pitch == rows->channels;
}

VLX_ALWAYS_INLINE void run_row(const float *const *in, const float *constants, float *out,
                               int64_t length, const vlx_element_function function,
                               const int sources) {
  for (int64_t at = 0; at < length; at += VLX_LANES) {
    float lanes[VLX_MAX_SOURCES][VLX_LANES];
    float results[VLX_LANES];
    VLX_UNROLLED for (int i = 0; i < sources; i++) {
      vlx_load_lanes(lanes[i], VLX_LANES, in[i] + at, length - at);
    }
    VLX_EACH_LANE(lane, VLX_LANES) {
      float values[VLX_MAX_SOURCES] = {0};
      VLX_UNROLLED for (int i = 0; i < sources; i++) values[i] = lanes[i][lane];
      results[lane] = vlx_element(function, values, constants);
    }
    vlx_store_lanes(results, VLX_LANES, out + at, length - at);
  }
}

VLX_ALWAYS_INLINE void run_rows(const vlx_element_job *given, const float *zeros, vlx_range rows,
                                const vlx_element_function function, const int sources) {
  const vlx_element_job job = *given;  // Stores could alias the original.
  const int32_t channels = job.out.channels;
  bool flat = is_contiguous(&job.out);
  bool scattered = job.out.order != NULL;
  VLX_UNROLLED for (int i = 0; i < sources; i++) {
    flat &= is_contiguous(&job.sources[i].rows) && !job.sources[i].through.members;
    scattered |= job.sources[i].rows.order != NULL;
  }
  const int64_t rows_at_once = flat ? rows.end - rows.begin : 1;
  const int64_t ahead = scattered ? vlx_rows_ahead(channels) : rows.end;
  for (int64_t row = rows.begin; row < rows.end; row += rows_at_once) {
    const float *in[VLX_MAX_SOURCES];
    VLX_UNROLLED for (int i = 0; i < sources; i++) {
      in[i] = vlx_source_row(&job.sources[i], row);
      if (!in[i]) in[i] = zeros;
      if (row + ahead < rows.end && job.sources[i].rows.order)
        vlx_prefetch_row(vlx_source_row(&job.sources[i], row + ahead), channels);
    }
    if (row + ahead < rows.end) vlx_prefetch_row(vlx_row_at(&job.out, row + ahead), channels);
    run_row(in, job.constants, vlx_row_at(&job.out, row), rows_at_once * channels, function,
            sources);
  }
}

#define DEFINE(name, sources)                                                        \
  VLX_FLATTEN static void run_##name(const vlx_element_job *job, const float *zeros, \
                                     vlx_range rows) {                               \
    run_rows(job, zeros, rows, VLX_ELEMENT_##name, sources);                         \
  }
VLX_ELEMENT_FUNCTIONS(DEFINE)

static void run(const vlx_element_job *job, const float *zeros, vlx_range rows) {
#define LIST(name, sources) {run_##name},
  static const vlx_element_loops by_function[] = {VLX_ELEMENT_FUNCTIONS(LIST)};
  by_function[job->function].run(job, zeros, rows);
}

const vlx_element_loops VLX_ISA_NAME(vlx_element_loops) = {run};
