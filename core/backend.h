// A back end is one table of primitives; validation, caching and planning live above it.
//
// The contract is written for a device that works asynchronously:
// - A primitive puts work on its queue's stream, and may return before that work is done.
// - Its arguments are valid. Arrays are in the device's memory; descriptors are in the host's.
// - It takes memory from the queue's arena, inside a scope that its caller opened.
// - Row counts are vlx_counts, which the host need not know. A fault that depends on the data may
//   be reported by the primitive or by the next wait().
#ifndef VOXLACE_CORE_BACKEND_H
#define VOXLACE_CORE_BACKEND_H

#include "core/arena.h"

typedef struct vlx_backend vlx_backend;

// Where the primitives of one frame run.
typedef struct vlx_queue {
  const vlx_context *context;
  const vlx_backend *backend;
  vlx_arena *arena;
  void *stream;  // The device's; the CPU has none.
} vlx_queue;

// A number of rows. Buffers and launches are sized by `capacity`.
typedef struct vlx_count {
  int32_t capacity;
  const int32_t *actual;  // In the device's memory; NULL if the count is `capacity`, as on the CPU.
} vlx_count;

// Each part is declared under core/backend/.
struct vlx_backend {
  const char *name;
  // Between the host and the device, in either direction, in stream order.
  vlx_status (*copy)(const vlx_queue *queue, void *to, const void *from, size_t bytes);
  vlx_status (*wait)(const vlx_queue *queue);
  // Copies host memory to a block of the device's that outlives frames, such as a layer's scales.
  vlx_status (*upload)(const vlx_context *context, const void *from, size_t bytes, void **block);
  void (*release)(const vlx_context *context, void *block);  // Accepts NULL.
  const struct vlx_coords_ops *coords;
  const struct vlx_kernel_map_ops *kernel_maps;
  const struct vlx_voxelize_ops *voxelize;
  const struct vlx_feature_ops *features;
  const struct vlx_plane_ops *planes;
  const struct vlx_box_ops *boxes;
  const struct vlx_head_ops *heads;
};

// Gives the host a count, waiting for the device if only that knows it.
static inline vlx_status vlx_count_read(const vlx_queue *queue, vlx_count count, int32_t *value) {
  *value = count.capacity;
  if (!count.actual) return VLX_OK;
  const vlx_status status = queue->backend->copy(queue, value, count.actual, sizeof *value);
  return status == VLX_OK ? queue->backend->wait(queue) : status;
}

#endif
