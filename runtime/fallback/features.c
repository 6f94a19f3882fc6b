#include "runtime/fallback/pairing.h"

// A layer's weights, in the layout of each side that may need them.
typedef struct weights {
  void *vendors;
  void *cpus;
  bool on_vendor;
} weights;

// One release() serves packed weights and uploads. Uploads are aligned, so an odd address can mark
// the former.
static void *mark(weights *self) { return (char *)self + 1; }
static bool is_marked(const void *block) { return (uintptr_t)block % 2 == 1; }
static weights *unmark(const void *block) { return (void *)((const char *)block - 1); }

void vlx_fallback_release(const vlx_context *context, void *block) {
  const vlx_backend *vendor = &vlx_fallback_of(context)->vendor;
  if (!is_marked(block)) {
    vendor->release(context, block);
    return;
  }
  weights *self = unmark(block);
  if (self->on_vendor) vendor->release(context, self->vendors);
  context->host->backend.release(context->host, self->cpus);
  vlx_release(&context->allocator, self);
}

static vlx_status pack_for_vendor(const vlx_context *context, const vlx_weight_view *view,
                                  void **packed, bool *declined) {
  VLX_OFFER_WITH(context, NULL, NULL, features, pack, context, view, packed);
  *declined = true;
  return VLX_OK;
}

static vlx_status pack_both(const vlx_context *context, const vlx_weight_view *view,
                            weights *self) {
  const bool strict = context->options.strict;
  if (strict || vlx_fallback_of(context)->ops.features.convolve) {
    bool declined = false;
    VLX_TRY(pack_for_vendor(context, view, &self->vendors, &declined));
    self->on_vendor = !declined;
  }
  if (self->on_vendor && (strict || context->backend.convolves_all_it_packs)) return VLX_OK;
  return context->host->backend.features->pack(context->host, view, &self->cpus);
}

static vlx_status pack(const vlx_context *context, const vlx_weight_view *view, void **packed) {
  weights *self = vlx_allocate_zeroed(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  const vlx_status status = pack_both(context, view, self);
  if (status == VLX_OK) {
    *packed = mark(self);
  } else {
    vlx_fallback_release(context, mark(self));
  }
  return status;
}

static vlx_epilogue stage_epilogue(vlx_stage *stage, const vlx_epilogue *device, int32_t rows,
                                   int32_t channels) {
  vlx_epilogue epilogue = *device;
  epilogue.scale = VLX_STAGE_IN(stage, device->scale, channels);
  epilogue.shift = VLX_STAGE_IN(stage, device->shift, channels);
  epilogue.residual = vlx_stage_rows_in(stage, &device->residual, 0, rows);
  return epilogue;
}

static vlx_status convolve(const vlx_queue *queue, const vlx_pairing *pairing, const void *packed,
                           const vlx_rows *in, const vlx_epilogue *epilogue, const vlx_rows *out) {
  const weights *both = unmark(packed);
  const vlx_pairing vendors = vlx_vendor_pairing(pairing);
  VLX_OFFER_UNLESS(both->on_vendor ? NULL : "it did not pack the weights", queue, features,
                   convolve, &vendors, both->vendors, in, epilogue, out);
  if (!both->cpus) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "the back end \"%s\" declined features.convolve in spite of its "
                    "`convolves_all_it_packs`, and the CPU has no copy of the weights",
                    queue->backend->name);
  }
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const int32_t rows = pairing->out_rows.capacity;
  const vlx_pairing pairs = vlx_stage_pairing(&stage, pairing, 0, pairing->taps);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, pairing->in_rows.capacity);
  const vlx_epilogue last = stage_epilogue(&stage, epilogue, rows, out->channels);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, rows);
  VLX_STAGE_RUN(&stage, features, convolve, &pairs, both->cpus, &from, &last, &to);
  vlx_stage_rows_back(&stage, out, &to, rows);
  return vlx_stage_close(&stage);
}

static vlx_status transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                            const vlx_epilogue *epilogue, const vlx_rows *out) {
  VLX_OFFER(queue, features, transform, rows, in, epilogue, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  rows = vlx_stage_exact(&stage, rows);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, rows.capacity);
  const vlx_epilogue last = stage_epilogue(&stage, epilogue, rows.capacity, out->channels);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, rows.capacity);
  VLX_STAGE_RUN(&stage, features, transform, rows, &from, &last, &to);
  vlx_stage_rows_back(&stage, out, &to, rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status sum_segments(const vlx_queue *queue, vlx_count rows, const vlx_segments *segments,
                               const vlx_segment_source *sources, int32_t count,
                               const vlx_rows *out) {
  VLX_OFFER(queue, features, sum_segments, rows, segments, sources, count, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  rows = vlx_stage_exact(&stage, rows);
  vlx_segment_source *from = vlx_stage_scratch(&stage, count * sizeof *from);
  size_t members = 0;
  for (int32_t i = 0; from && i < count; members += sources[i++].capacity) {
    from[i] = sources[i];
    from[i].rows = vlx_stage_rows_in(&stage, &sources[i].rows, 0, sources[i].capacity);
  }
  vlx_segments staged;
  staged.starts = VLX_STAGE_IN(&stage, segments->starts, rows.capacity + 1);
  staged.members = VLX_STAGE_IN(&stage, segments->members, members);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, rows.capacity);
  VLX_STAGE_RUN(&stage, features, sum_segments, rows, &staged, from, count, &to);
  vlx_stage_rows_back(&stage, out, &to, rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status compose(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                          const vlx_feature_formula *formulas, const vlx_rows *out) {
  VLX_OFFER(queue, features, compose, rows, in, formulas, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  rows = vlx_stage_exact(&stage, rows);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, rows.capacity);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, rows.capacity);
  VLX_STAGE_RUN(&stage, features, compose, rows, &from, formulas, &to);
  vlx_stage_rows_back(&stage, out, &to, rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status measure_peak(const vlx_context *context, double *gflops) {
  VLX_OFFER_WITH(context, NULL, NULL, features, measure_peak, context, gflops);
  return context->host->backend.features->measure_peak(context->host, gflops);
}

const vlx_feature_ops vlx_fallback_feature_ops = {pack,         convolve, transform,
                                                  sum_segments, compose,  measure_peak};
