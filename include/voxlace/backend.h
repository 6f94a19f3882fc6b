// For those who write a back end. A back end is one table of primitives; validation, caching and
// planning live above it. docs/backends.md is the guide.
//
// The contract is written for a device that works asynchronously:
// - A primitive puts work on its queue's stream, and may return before that work is done.
// - Its arguments are valid. Arrays are in the device's memory; descriptors are in the host's, and
//   last only for the call.
// - It takes memory from the queue's arena, inside a scope that its caller opened and closes.
// - Row counts are vlx_counts, which the host need not know. A fault that depends on the data may
//   be reported by the primitive or by the next wait().
#ifndef VOXLACE_BACKEND_H
#define VOXLACE_BACKEND_H

#include "voxlace/context.h"

// Rises with every change to the table, its parts or their descriptors.
#define VLX_BACKEND_VERSION 2

// Scalar logic that every device needs, written once. It must be valid C17 and valid CUDA C++.
#ifdef __CUDACC__
#define VLX_SHARED static inline __host__ __device__
#else
#define VLX_SHARED static inline
#endif

// Where the primitives of one context, manager or runner run.
typedef struct vlx_queue {
  const vlx_context *context;
  const vlx_backend *backend;
  struct vlx_arena *arena;
  void *stream;  // The caller's, or NULL.
  void *state;   // The back end's own.
} vlx_queue;

// A number of rows. Buffers and launches are sized by `capacity`. Outside run_frame() a primitive
// gives exact counts, waiting for the device if it has to.
typedef struct vlx_count {
  int32_t capacity;
  const int32_t *actual;  // In the device's memory; NULL if the count is `capacity`.
} vlx_count;

// Where a queue's arena gets its memory.
typedef struct vlx_queue_memory {
  vlx_allocator device;
  vlx_allocator host;  // For descriptors and downloads. Starts as the context's allocator.
} vlx_queue_memory;

struct vlx_scan;

// Puts one whole frame on the queue, for these scans. It first forgets the frame before, and on an
// arena that need not grow it does the same for the same capacities, down to the addresses.
typedef vlx_status vlx_frame_body(void *job, const struct vlx_scan *scans);

// Each part is declared under voxlace/backend/. In a table that is given to vlx_context_create(),
// any part and any function of a part may be NULL. The context copies the table and its parts;
// `name` and `user` must outlive it.
struct vlx_backend {
  int32_t version;  // VLX_BACKEND_VERSION. The first field in every version.
  const char *name;
  void *user;

  // NULL for a back end that works in the host's memory. Sets the queue's state, and `memory`.
  vlx_status (*open)(vlx_queue *queue, vlx_queue_memory *memory);
  void (*close)(vlx_queue *queue);  // After the arena has released its memory.

  // Between the host and the device, in any direction, in stream order. Host memory may be reused
  // as soon as an upload returns; a download is complete after wait().
  vlx_status (*copy)(const vlx_queue *queue, void *to, const void *from, size_t bytes);
  vlx_status (*clear)(const vlx_queue *queue, void *device_memory, size_t bytes);
  vlx_status (*wait)(const vlx_queue *queue);

  // Copies host memory to a block of the device's that outlives frames, such as a layer's scales.
  vlx_status (*upload)(const vlx_context *context, const void *from, size_t bytes, void **block);
  void (*release)(const vlx_context *context, void *block);  // Accepts NULL.

  // Optional: takes charge of a runner's frame, from the caller's `scans` [count] to the last wait.
  // It gives `body` scans in the device's memory, and may call it again after an overflow, or
  // replay what an earlier call recorded. After it fails, the frame before is gone.
  vlx_status (*run_frame)(const vlx_queue *queue, const struct vlx_scan *scans, int32_t count,
                          vlx_frame_body *body, void *job);
  // Needed with run_frame(): the runner is about to run a frame without it.
  void (*forget_frame)(const vlx_queue *queue);

  const struct vlx_coords_ops *coords;
  const struct vlx_kernel_map_ops *kernel_maps;
  const struct vlx_voxelize_ops *voxelize;
  const struct vlx_feature_ops *features;
  const struct vlx_route_ops *routes;
  const struct vlx_pointwise_ops *pointwise;
  const struct vlx_plane_ops *planes;
  const struct vlx_box_ops *boxes;
  const struct vlx_head_ops *heads;

  // A promise that convolve() never declines what pack() accepted, which spares the host a second
  // copy of the weights.
  bool convolves_all_it_packs;

  // Optional: fails if the device cannot reach this array of a caller's. VLX_ERROR_ARGUMENT
  // says that it is the host's, where the library can check points against their origin.
  vlx_status (*check_array)(const vlx_context *context, const void *array);
};

// The table's `user`, for the functions that are given no queue.
VLX_API void *vlx_backend_user(const vlx_context *context);

// Sets vlx_last_error(), and returns `status`.
VLX_API __attribute__((format(printf, 2, 3))) vlx_status vlx_backend_fail(vlx_status status,
                                                                          const char *format, ...);

// For a primitive that has written nothing and leaves this call to the CPU: notes the reason for
// the report, and returns VLX_ERROR_UNSUPPORTED.
VLX_API __attribute__((format(printf, 1, 2))) vlx_status vlx_backend_decline(const char *format,
                                                                             ...);

// Without either flag, a block is in the device's memory, and lasts until the caller's scope
// closes.
enum {
  VLX_BLOCK_KEPT = 1,  // For a result: lasts until the frame ends, unless the primitive fails.
  VLX_BLOCK_HOST = 2,
};

// Takes `count` items from the queue's arena. The block is never NULL, and needs no release.
VLX_API vlx_status vlx_backend_take(const vlx_queue *queue, size_t count, size_t item_bytes,
                                    unsigned flags, void **block);

// What a block of this size adds to a workspace.
VLX_API size_t vlx_backend_footprint(size_t bytes);

#endif
