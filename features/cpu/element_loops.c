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

// Where a batch of rows lies in each source, and in the output.
enum { BATCH_ROWS = 128, MOST_AHEAD = 64 };
typedef struct batch {
  const float *lists[VLX_MAX_SOURCES + 1][BATCH_ROWS + MOST_AHEAD];
  int scattered_count;
  const float **scattered[VLX_MAX_SOURCES + 1];  // The lists that are worth prefetching.
} batch;

// Lists `count` rows, and then as many of the next `ahead` as there are.
__attribute__((noinline)) static void list_batch(const vlx_element_job *job, int sources,
                                                 const float *zeros, int64_t first, int64_t count,
                                                 int64_t ahead, batch *self) {
  const int64_t listed = VLX_MIN(count + ahead, job->rows.capacity - first);
  self->scattered_count = 0;
  for (int i = 0; i <= sources; i++) {
    const vlx_source source = i < sources ? job->sources[i] : (vlx_source){.rows = job->out};
    const float **list = self->lists[i];
    if (source.through.members || !source.rows.data) {
      for (int64_t k = 0; k < listed; k++) {
        const float *row = vlx_source_row(&source, first + k);
        list[k] = row ? row : zeros;
      }
    } else {
      vlx_list_rows(&source.rows, first, listed, 0, zeros, list);
    }
    for (int64_t k = listed; k < count + ahead; k++) list[k] = NULL;
    if (source.rows.order) self->scattered[self->scattered_count++] = list + ahead;
  }
}

VLX_ALWAYS_INLINE void run_rows(const vlx_element_job *job, const float *zeros, vlx_range rows,
                                const vlx_element_function function, const int sources) {
  const int32_t channels = job->out.channels;
  const float constants[] = {job->constants[0], job->constants[1], job->constants[2],
                             job->constants[3]};
  bool flat = is_contiguous(&job->out);
  for (int i = 0; i < sources; i++)
    flat &= is_contiguous(&job->sources[i].rows) && !job->sources[i].through.members;
  const int64_t length = flat ? (rows.end - rows.begin) * channels : channels;
  const int64_t end = flat ? rows.begin + 1 : rows.end;
  for (int64_t first = rows.begin; first < end; first += BATCH_ROWS) {
    const int64_t count = VLX_MIN(BATCH_ROWS, end - first);
    batch self;
    list_batch(job, sources, zeros, first, count, flat ? 0 : vlx_rows_ahead(channels), &self);
    for (int64_t row = 0; row < count; row++) {
      for (int i = 0; i < self.scattered_count; i++)
        vlx_prefetch_row(self.scattered[i][row], 0, channels);
      const float *in[VLX_MAX_SOURCES];
      VLX_UNROLLED for (int i = 0; i < sources; i++) in[i] = self.lists[i][row];
      run_row(in, constants, (float *)self.lists[sources][row], length, function, sources);
    }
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
