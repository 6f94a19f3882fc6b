#include "core/queue.h"

#include "core/context.h"
#include "core/error.h"

vlx_status vlx_queue_open(const vlx_context *context, const vlx_arena_options *options,
                          void *stream, vlx_queue *queue, vlx_arena *arena) {
  *queue = (vlx_queue){context, &context->backend, arena, stream ? stream : context->options.stream,
                       NULL};
  vlx_queue_memory memory = {.host = context->allocator};
  const bool split = vlx_queue_has_own_memory(queue);
  if (split) VLX_TRY(queue->backend->open(queue, &memory));
  const vlx_status status =
      vlx_arena_init(arena, &context->allocator, split ? &memory : NULL, options);
  if (status != VLX_OK) vlx_queue_close(queue);
  return status;
}

void vlx_queue_close(vlx_queue *queue) {
  vlx_arena_destroy(queue->arena);
  if (queue->backend->close) queue->backend->close(queue);
}

vlx_status vlx_count_read(const vlx_queue *queue, vlx_count count, int32_t *value) {
  *value = count.capacity;
  if (!count.actual) return VLX_OK;
  VLX_TRY(queue->backend->copy(queue, value, count.actual, sizeof *value));
  return queue->backend->wait(queue);
}

static const void *transfer(const vlx_queue *queue, const void *from, size_t bytes, unsigned where,
                            vlx_status *status) {
  if (*status != VLX_OK) return NULL;
  if (!vlx_queue_has_own_memory(queue)) return from;
  void *to = vlx_arena_take(queue->arena, bytes, 1, where);
  *status = to ? queue->backend->copy(queue, to, from, bytes) : queue->arena->status;
  return *status == VLX_OK ? to : NULL;
}

const void *vlx_queue_upload(const vlx_queue *queue, const void *from, size_t bytes,
                             vlx_status *status) {
  return transfer(queue, from, bytes, 0, status);
}

const void *vlx_queue_download(const vlx_queue *queue, const void *from, size_t bytes,
                               vlx_status *status) {
  return transfer(queue, from, bytes, VLX_ARENA_HOST | VLX_ARENA_KEPT, status);
}

vlx_status vlx_queue_fetch(const vlx_queue *queue, const void *from, size_t bytes,
                           const void **host) {
  vlx_status status = VLX_OK;
  *host = transfer(queue, from, bytes, VLX_ARENA_HOST, &status);
  return status == VLX_OK ? queue->backend->wait(queue) : status;
}
