// Makes a context, and gives it its back end.
#include "core/context.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/isa.h"
#include "core/parallel.h"
#include "runtime/backends.h"

static vlx_status check_device(const vlx_context_options *options) {
  VLX_REQUIRE((unsigned)options->device <= VLX_DEVICE_CUDA, "%d is not a device", options->device);
  VLX_REQUIRE((unsigned)options->precision <= VLX_PRECISION_BF16, "%d is not a precision",
              options->precision);
  VLX_REQUIRE((unsigned)options->algorithm <= VLX_CONV_GEMM, "%d is not an algorithm",
              options->algorithm);
  VLX_REQUIRE(!options->device_allocator.allocate == !options->device_allocator.release,
              "a device allocator needs both `allocate` and `release`");
  if (options->device == VLX_DEVICE_CUDA) {
    VLX_REQUIRE(!options->backend, "give a `device` or a `backend`, not both");
  } else if (options->algorithm == VLX_CONV_GEMM || options->precision == VLX_PRECISION_TF32 ||
             options->precision == VLX_PRECISION_F16) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "TF32, float16 and the GEMM algorithm need the CUDA device");
  } else if (options->backend && options->precision != VLX_PRECISION_F32) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "bfloat16 needs the CPU or the CUDA device");
  }
  return VLX_OK;
}

static vlx_status check_options(const vlx_context_options *options) {
  VLX_TRY(check_device(options));
  VLX_REQUIRE(options->threads >= 0 && options->threads <= VLX_MAX_THREADS,
              "the thread count is %d; it must be 1 to %d, or 0 for the default", options->threads,
              VLX_MAX_THREADS);
  VLX_REQUIRE(!options->allocator.allocate == !options->allocator.release,
              "an allocator needs both `allocate` and `release`");
  VLX_REQUIRE(vlx_isa_name(options->isa), "%d is not an instruction set", (int)options->isa);
  if (!vlx_isa_supported(options->isa)) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "this processor does not have %s; its best is %s",
                    vlx_isa_name(options->isa), vlx_isa_name(vlx_isa_best()));
  }
  return VLX_OK;
}

static vlx_status create(const vlx_context_options *options, vlx_context *host,
                         vlx_context **context) {
  const vlx_allocator allocator =
      options->allocator.allocate ? options->allocator : vlx_default_allocator();
  vlx_context *self = vlx_allocate_zeroed(&allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  self->threads =
      options->threads ? options->threads : VLX_MIN(vlx_openmp_threads(), VLX_MAX_THREADS);
  self->isa = options->isa == VLX_ISA_AUTO ? vlx_isa_best() : options->isa;
  self->precision = host || vlx_isa_has_halves(self->isa) ? options->precision : VLX_PRECISION_F32;
  if (self->precision != options->precision && options->logger.log)
    options->logger.log(
        options->logger.user,
        "this instruction set has no bfloat16 dot product here, so float32 runs instead");
  self->allocator = allocator;
  self->executor = options->executor.run ? options->executor : vlx_openmp_executor(&self->threads);
  self->options = *options;
  self->host = host ? host : self;
  self->backend = vlx_cpu_backend;
  vlx_status status = VLX_OK;
  if (host) status = options->backend ? vlx_fallback_attach(self) : vlx_cuda_attach(self);
  if (status == VLX_OK)
    status = vlx_queue_open(self, &options->arena, NULL, &self->queue, &self->arena);
  if (status == VLX_OK) {
    *context = self;
    return VLX_OK;
  }
  if (self->detach) self->detach(self);
  vlx_release(&allocator, self);
  return status;
}

vlx_status vlx_context_create(const vlx_context_options *options, vlx_context **context) {
  VLX_REQUIRE_POINTER(context);
  *context = NULL;
  const vlx_context_options given = options ? *options : (vlx_context_options){0};
  VLX_TRY(check_options(&given));
  if (given.device == VLX_DEVICE_CPU && !given.backend) return create(&given, NULL, context);

  const vlx_context_options on_cpu = {.threads = given.threads,
                                      .isa = given.isa,
                                      .allocator = given.allocator,
                                      .executor = given.executor};
  vlx_context *host = NULL;
  VLX_TRY(create(&on_cpu, NULL, &host));
  const vlx_status status = create(&given, host, context);
  if (status != VLX_OK) vlx_context_destroy(host);
  return status;
}

void vlx_context_destroy(vlx_context *context) {
  if (!context) return;
  const vlx_allocator allocator = context->allocator;
  vlx_queue_close(&context->queue);
  if (context->detach) context->detach(context);
  if (context->host != context) vlx_context_destroy(context->host);
  vlx_release(&allocator, context);
}
