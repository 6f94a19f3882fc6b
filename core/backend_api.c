// What a back end outside the library can call.
#include <stdarg.h>
#include <stdio.h>

#include "core/context.h"
#include "core/error.h"

_Static_assert((int)VLX_BLOCK_KEPT == VLX_ARENA_KEPT && (int)VLX_BLOCK_HOST == VLX_ARENA_HOST,
               "the public flags are the arena's");

void *vlx_backend_user(const vlx_context *context) {
  return context ? context->backend.user : NULL;
}

vlx_status vlx_backend_fail(vlx_status status, const char *format, ...) {
  char message[1024];  // An argument may be vlx_last_error() itself.
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return VLX_FAIL(status, "%s", message);
}

vlx_status vlx_backend_take(const vlx_queue *queue, size_t count, size_t item_bytes, unsigned flags,
                            void **block) {
  VLX_REQUIRE_POINTER(block);
  *block = NULL;
  VLX_REQUIRE(queue && queue->arena, "vlx_backend_take: the queue has no arena");
  VLX_REQUIRE(flags <= (VLX_BLOCK_KEPT | VLX_BLOCK_HOST), "%u is not a set of block flags", flags);
  *block = vlx_arena_take(queue->arena, count, item_bytes, flags);
  return queue->arena->status;
}

size_t vlx_backend_footprint(size_t bytes) { return vlx_arena_footprint(bytes); }
