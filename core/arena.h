// The memory of one frame. Blocks are placed first-fit in one range of offsets. Those past the end
// of the slab spill to the allocator, and when the frame ends the slab grows to the highest offset
// used, so the next such frame allocates nothing. The arena never touches the memory that it hands
// out, which may therefore be a device's; the host's blocks then have a range of their own.
//
// Whoever calls a back-end primitive opens a scope around it, so primitives never clean up:
//
//   int32_t *order = VLX_SCRATCH(arena, int32_t, rows);  // Until the scope closes.
//   int32_t *result = VLX_KEEP(arena, int32_t, rows);    // Until the reset, unless the scope
//   fails. VLX_TRY(arena->status);
#ifndef VOXLACE_CORE_ARENA_H
#define VOXLACE_CORE_ARENA_H

#include "core/memory.h"
#include "voxlace/backend.h"

typedef struct vlx_arena_block {
  size_t offset;
  size_t bytes;
  char *memory;
  uint64_t serial;
  uint8_t space;
  bool kept;
  bool spilled;
} vlx_arena_block;

// The memory of a spilled block that has been freed.
typedef struct vlx_arena_spare {
  char *memory;
  size_t bytes;
} vlx_arena_spare;

typedef struct vlx_arena_space {
  vlx_allocator allocator;
  bool fixed;
  char *slab;
  size_t slab_bytes;
  char *next_slab;  // Replaces `slab` at the next reset.
  size_t next_slab_bytes;
  size_t high_water;
  // For scratch of the same size, so that a call that is repeated within a frame finds warm pages.
  vlx_arena_spare spares[4];  // Newest first.
} vlx_arena_space;

// Must not move once initialized.
typedef struct vlx_arena {
  vlx_status status;  // The first failure since a scope last closed.
  vlx_allocator allocator;
  bool borrowed;
  bool split;
  vlx_arena_space
      spaces[2];  // The device's, which options and usage speak of; if split, the host's.
  size_t spills;  // Since the reset.
  uint64_t next_serial;
  vlx_arena_block *blocks;  // Those in use, by offset.
  size_t block_count;
  size_t block_capacity;
  vlx_arena_block first_blocks[32];
} vlx_arena;

typedef struct vlx_scope {
  uint64_t first_serial;
} vlx_scope;

// `memory` is NULL if there is only the host's, and `options` may be NULL. Destroy the arena
// whether or not this succeeds.
vlx_status vlx_arena_init(vlx_arena *arena, const vlx_allocator *allocator,
                          const vlx_queue_memory *memory, const vlx_arena_options *options);
// An arena like another, but over the caller's memory. It holds at most 32 blocks at once.
void vlx_arena_borrow(vlx_arena *arena, const vlx_workspace *workspace, const vlx_arena *like);
void vlx_arena_destroy(vlx_arena *arena);

// For workspace queries: a workspace of VLX_ALIGNMENT bytes plus its blocks' footprints suffices.
size_t vlx_arena_footprint(size_t bytes);

enum { VLX_ARENA_KEPT = 1, VLX_ARENA_HOST = 2 };

// NULL, with `status` set, on failure. Never NULL for a count of 0.
void *vlx_arena_take(vlx_arena *arena, size_t count, size_t item_bytes, unsigned where);
#define VLX_TAKE(arena, type, count, where) \
  ((type *)vlx_arena_take(arena, count, sizeof(type), where))
#define VLX_SCRATCH(arena, type, count) VLX_TAKE(arena, type, count, 0)
#define VLX_KEEP(arena, type, count) VLX_TAKE(arena, type, count, VLX_ARENA_KEPT)
#define VLX_HOST_SCRATCH(arena, type, count) VLX_TAKE(arena, type, count, VLX_ARENA_HOST)
#define VLX_HOST_KEEP(arena, type, count) \
  VLX_TAKE(arena, type, count, VLX_ARENA_HOST | VLX_ARENA_KEPT)

// Returns one block early. Accepts NULL.
void vlx_arena_give(vlx_arena *arena, const void *memory);

vlx_scope vlx_arena_open(const vlx_arena *arena);
// Frees the scope's scratch blocks and, if `status` is a failure, its kept ones. Returns `status`.
vlx_status vlx_arena_close(vlx_arena *arena, vlx_scope scope, vlx_status status);

// Allocates what the next frame needs to match this one, and leaves the blocks in use as they are.
void vlx_arena_settle(vlx_arena *arena);
// Settles, and frees every block.
void vlx_arena_reset(vlx_arena *arena);

vlx_arena_usage vlx_arena_measure(const vlx_arena *arena);

#endif
