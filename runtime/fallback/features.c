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

// Of a convolution, but for its weights.
typedef struct operands {
  vlx_pairing pairing;
  vlx_rows in;
  vlx_epilogue epilogue;
  vlx_rows out;
} operands;

static operands stage_operands(vlx_stage *stage, const vlx_pairing *pairing, const vlx_rows *in,
                               const vlx_epilogue *epilogue, const vlx_rows *out) {
  const int32_t rows = pairing->out_rows.capacity;
  operands staged;
  staged.pairing = vlx_stage_pairing(stage, pairing, 0, pairing->taps);
  staged.in = vlx_stage_rows_in(stage, in, 0, pairing->in_rows.capacity);
  staged.epilogue = vlx_stage_epilogue(stage, epilogue, rows, out->channels);
  staged.out = vlx_stage_rows_room(stage, out, rows);
  return staged;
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
  const operands on = stage_operands(&stage, pairing, in, epilogue, out);
  VLX_STAGE_RUN(&stage, features, convolve, &on.pairing, both->cpus, &on.in, &on.epilogue, &on.out);
  vlx_stage_rows_back(&stage, out, &on.out, pairing->out_rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status convolve_plain(const vlx_queue *queue, const vlx_pairing *pairing,
                                 const vlx_weight_view *view, const vlx_rows *in,
                                 const vlx_epilogue *epilogue, const vlx_rows *out) {
  const vlx_pairing vendors = vlx_vendor_pairing(pairing);
  VLX_OFFER(queue, features, convolve_plain, &vendors, view, in, epilogue, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_weight_view staged = vlx_stage_weights(&stage, view);
  const operands on = stage_operands(&stage, pairing, in, epilogue, out);
  VLX_STAGE_RUN(&stage, features, convolve_plain, &on.pairing, &staged, &on.in, &on.epilogue,
                &on.out);
  vlx_stage_rows_back(&stage, out, &on.out, pairing->out_rows.capacity);
  return vlx_stage_close(&stage);
}

static vlx_status kernel_gradient(const vlx_queue *queue, const vlx_kernel_gradient_job *device) {
  vlx_kernel_gradient_job job = *device;
  job.pairing = vlx_vendor_pairing(&device->pairing);
  VLX_OFFER(queue, features, kernel_gradient, &job);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  job.pairing = vlx_stage_pairing(&stage, &device->pairing, 0, device->pairing.taps);
  job.in = vlx_stage_rows_in(&stage, &device->in, 0, job.pairing.in_rows.capacity);
  job.out_gradient =
      vlx_stage_rows_in(&stage, &device->out_gradient, 0, job.pairing.out_rows.capacity);
  // What lies between the layout's elements goes there and back.
  const size_t extent = vlx_weight_extent(&job.layout);
  job.gradient = VLX_STAGE_IN(&stage, device->gradient, extent);
  VLX_STAGE_RUN(&stage, features, kernel_gradient, &job);
  VLX_STAGE_BACK(&stage, device->gradient, job.gradient, extent);
  return vlx_stage_close(&stage);
}

static vlx_status transform(const vlx_queue *queue, vlx_count rows, const vlx_rows *in,
                            const vlx_epilogue *epilogue, const vlx_rows *out) {
  VLX_OFFER(queue, features, transform, rows, in, epilogue, out);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  rows = vlx_stage_exact(&stage, rows);
  const vlx_rows from = vlx_stage_rows_in(&stage, in, 0, rows.capacity);
  const vlx_epilogue last = vlx_stage_epilogue(&stage, epilogue, rows.capacity, out->channels);
  const vlx_rows to = vlx_stage_rows_room(&stage, out, rows.capacity);
  VLX_STAGE_RUN(&stage, features, transform, rows, &from, &last, &to);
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

const vlx_feature_ops vlx_fallback_feature_ops = {
    pack, convolve, convolve_plain, kernel_gradient, transform, compose, measure_peak};
