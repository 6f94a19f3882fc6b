// What a context holds. runtime/ makes one.
#ifndef VOXLACE_CORE_CONTEXT_H
#define VOXLACE_CORE_CONTEXT_H

#include "core/arena.h"
#include "core/backend.h"

struct vlx_context {
  int32_t threads;
  vlx_isa isa;  // Never VLX_ISA_AUTO.
  vlx_allocator allocator;
  vlx_executor executor;
  vlx_backend backend;
  vlx_arena arena;
};

// Runs `body` as a frame of its own, in `workspace` if that has memory, else in the context's
// arena.
vlx_status vlx_context_call(vlx_context *context, const vlx_workspace *workspace,
                            vlx_status (*body)(const vlx_queue *queue, void *job), void *job);

// A queue for primitives that need no memory, or for those that use `arena`.
static inline vlx_queue vlx_context_queue(const vlx_context *context, vlx_arena *arena) {
  return (vlx_queue){.context = context, .backend = &context->backend, .arena = arena};
}

#endif
