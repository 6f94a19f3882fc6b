#include "core/context.h"

#include "core/error.h"
#include "core/float_mode.h"

const char *vlx_version(void) { return VLX_VERSION; }

int32_t vlx_context_threads(const vlx_context *context) { return context ? context->threads : 0; }

vlx_isa vlx_context_isa(const vlx_context *context) {
  return context ? context->isa : VLX_ISA_AUTO;
}

vlx_precision vlx_context_precision(const vlx_context *context) {
  return context ? context->precision : VLX_PRECISION_F32;
}

vlx_arena_usage vlx_context_memory(const vlx_context *context) {
  return context ? vlx_arena_measure(&context->arena) : (vlx_arena_usage){0};
}

vlx_status vlx_context_check_array(const vlx_context *context, const void *array,
                                   const char *name) {
  if (!array || !context->backend.check_array) return VLX_OK;
  const vlx_status status = context->backend.check_array(context, array);
  return status == VLX_OK ? status : VLX_FAIL_IN(status, "`%s`", name);
}

vlx_status vlx_context_call(vlx_context *context, const vlx_workspace *workspace,
                            vlx_status (*body)(const vlx_queue *queue, void *job), void *job) {
  vlx_arena borrowed;
  const bool lent = workspace && workspace->memory;
  if (lent) VLX_REQUIRE_ON_DEVICE(context, workspace->memory);
  vlx_queue queue = context->queue;
  if (lent) vlx_arena_borrow(queue.arena = &borrowed, workspace, &context->arena);
  const vlx_float_mode callers = vlx_float_mode_enter();
  const vlx_status status = body(&queue, job);
  vlx_float_mode_leave(callers);
  if (lent) {
    vlx_arena_destroy(&borrowed);
  } else {
    vlx_arena_reset(&context->arena);
  }
  return status;
}
