// What a context holds. runtime/ makes one.
#ifndef VOXLACE_CORE_CONTEXT_H
#define VOXLACE_CORE_CONTEXT_H

#include "core/queue.h"

struct vlx_context {
  int32_t threads;
  vlx_isa isa;  // Never VLX_ISA_AUTO.
  vlx_precision precision;
  vlx_allocator allocator;
  vlx_executor executor;
  vlx_context_options options;  // As the caller gave them.
  vlx_backend backend;
  void (*detach)(vlx_context *context);  // Frees what the back end holds. May be NULL.
  vlx_context *host;                     // A context on the CPU: this one, or one that it owns.
  vlx_queue queue;
  vlx_arena arena;
};

static inline bool vlx_cpu_halves(const vlx_context *context) {
  return context->host == context && context->precision == VLX_PRECISION_BF16;
}

// Runs `body` as a frame of its own, in `workspace` if that has memory, else in the context's
// arena.
vlx_status vlx_context_call(vlx_context *context, const vlx_workspace *workspace,
                            vlx_status (*body)(const vlx_queue *queue, void *job), void *job);

vlx_status vlx_context_check_array(const vlx_context *context, const void *array, const char *name);

// Returns from a public function unless the caller's array is NULL or in the device's reach.
#define VLX_REQUIRE_ON_DEVICE(context, array) \
  VLX_TRY(vlx_context_check_array(context, array, #array))

#endif
