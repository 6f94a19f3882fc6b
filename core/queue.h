// A queue and its arena, as the rooms above the back ends use them.
#ifndef VOXLACE_CORE_QUEUE_H
#define VOXLACE_CORE_QUEUE_H

#include "core/arena.h"
#include "voxlace/backend.h"

// `options` may be NULL, and a NULL `stream` stands for the context's. Neither `queue` nor `arena`
// may move. After a failure there is nothing to close.
vlx_status vlx_queue_open(const vlx_context *context, const vlx_arena_options *options,
                          void *stream, vlx_queue *queue, vlx_arena *arena);
void vlx_queue_close(vlx_queue *queue);

static inline bool vlx_queue_has_own_memory(const vlx_queue *queue) {
  return queue->backend->open != NULL;
}

// Gives the host a count, waiting for the device if only that knows it.
vlx_status vlx_count_read(const vlx_queue *queue, vlx_count count, int32_t *value);

// Each gives `from` itself where the device shares the host's memory, and otherwise a copy; NULL,
// with `*status` set, on failure. They do nothing once `*status` is a failure.
const void *vlx_queue_upload(const vlx_queue *queue, const void *from, size_t bytes,
                             vlx_status *status);  // As scratch.
const void *vlx_queue_download(const vlx_queue *queue, const void *from, size_t bytes,
                               vlx_status *status);  // Kept.

// Waits for a view of the device's array on the host, which is scratch or the array itself.
vlx_status vlx_queue_fetch(const vlx_queue *queue, const void *from, size_t bytes,
                           const void **host);

#endif
