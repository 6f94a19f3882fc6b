// Makes a context, and gives it its back end.
#include "core/context.h"

#include "core/error.h"
#include "core/integer.h"
#include "core/isa.h"
#include "core/parallel.h"
#include "runtime/cpu.h"

static vlx_status check_options(const vlx_context_options *options) {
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

vlx_status vlx_context_create(const vlx_context_options *options, vlx_context **context) {
  VLX_REQUIRE_POINTER(context);
  *context = NULL;
  const vlx_context_options given = options ? *options : (vlx_context_options){0};
  VLX_TRY(check_options(&given));

  const vlx_allocator allocator =
      given.allocator.allocate ? given.allocator : vlx_default_allocator();
  vlx_context *self = vlx_allocate(&allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  self->threads = given.threads ? given.threads : VLX_MIN(vlx_openmp_threads(), VLX_MAX_THREADS);
  self->isa = given.isa == VLX_ISA_AUTO ? vlx_isa_best() : given.isa;
  self->allocator = allocator;
  self->executor = given.executor.run ? given.executor : vlx_openmp_executor();
  self->backend = vlx_cpu_backend;
  const vlx_status status = vlx_arena_init(&self->arena, &allocator, &given.arena);
  if (status == VLX_OK) {
    *context = self;
  } else {
    vlx_context_destroy(self);
  }
  return status;
}

void vlx_context_destroy(vlx_context *context) {
  if (!context) return;
  const vlx_allocator allocator = context->allocator;
  vlx_arena_destroy(&context->arena);
  vlx_release(&allocator, context);
}
