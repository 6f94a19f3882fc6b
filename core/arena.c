#include "core/arena.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT: clang's own test, which older gcc lacks.
#endif

// AddressSanitizer sees only the slab, so the arena tells it where the blocks are. Not in a
// device's memory, where work is still to run when the host frees a block.
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
enum { RED_ZONE_BYTES = VLX_ALIGNMENT };
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) ((void)(memory), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) ((void)(memory), (void)(bytes))
enum { RED_ZONE_BYTES = 0 };
#endif

// Far above any real block, and far enough below SIZE_MAX that sums of offsets cannot wrap.
#define MAX_BLOCK_BYTES (SIZE_MAX >> 12)

static void start(vlx_arena *arena) {
  memset(arena, 0, sizeof *arena);
  arena->blocks = arena->first_blocks;
  arena->block_capacity = VLX_LENGTH(arena->first_blocks);
}

static void set_slab(const vlx_arena *arena, vlx_arena_space *space, char *slab, size_t bytes) {
  if (!arena->split) ASAN_UNPOISON_MEMORY_REGION(space->slab, space->slab_bytes);
  if (!arena->borrowed) vlx_release(&space->allocator, space->slab);
  space->slab = slab;
  space->slab_bytes = bytes;
  if (!arena->split) ASAN_POISON_MEMORY_REGION(slab, bytes);
}

static bool reserve_blocks(vlx_arena *arena, size_t capacity) {
  vlx_arena_block *blocks = vlx_allocate(&arena->allocator, capacity * sizeof *blocks);
  if (!blocks) return false;
  memcpy(blocks, arena->blocks, arena->block_count * sizeof *blocks);
  if (arena->blocks != arena->first_blocks) vlx_release(&arena->allocator, arena->blocks);
  arena->blocks = blocks;
  arena->block_capacity = capacity;
  return true;
}

vlx_status vlx_arena_init(vlx_arena *arena, const vlx_allocator *allocator,
                          const vlx_queue_memory *memory, const vlx_arena_options *options) {
  start(arena);
  arena->allocator = *allocator;
  arena->split = memory != NULL;
  vlx_arena_space *main_space = &arena->spaces[0];
  main_space->allocator = memory ? memory->device : *allocator;
  if (memory) arena->spaces[1].allocator = memory->host;
  if (!options) return VLX_OK;
  main_space->fixed = options->fixed;
  if (options->reserve_bytes == 0) return VLX_OK;
  // A caller who reserves expects no allocation later, and that includes the list of blocks.
  enum { RESERVED_BLOCKS = 4096 };
  if (!reserve_blocks(arena, RESERVED_BLOCKS)) return VLX_ERROR_MEMORY;
  char *slab = vlx_allocate(&main_space->allocator, options->reserve_bytes);
  if (!slab) return VLX_ERROR_MEMORY;
  set_slab(arena, main_space, slab, options->reserve_bytes);
  return VLX_OK;
}

void vlx_arena_borrow(vlx_arena *arena, const vlx_workspace *workspace, const vlx_arena *like) {
  start(arena);
  arena->borrowed = arena->spaces[0].fixed = true;
  arena->split = like->split;
  arena->spaces[1].allocator = like->spaces[1].allocator;
  const size_t skipped = -(uintptr_t)workspace->memory % VLX_ALIGNMENT;
  if (workspace->bytes < skipped) return;
  set_slab(arena, &arena->spaces[0], (char *)workspace->memory + skipped,
           workspace->bytes - skipped);
}

// Drops the spare at `at` from the list, and makes `newest` the first.
static void push_spare(vlx_arena_space *space, size_t at, vlx_arena_spare newest) {
  memmove(&space->spares[1], &space->spares[0], at * sizeof newest);
  space->spares[0] = newest;
}

static void release_spares(vlx_arena_space *space) {
  for (size_t at = 0; at < VLX_LENGTH(space->spares); at++) {
    vlx_release(&space->allocator, space->spares[at].memory);
    space->spares[at] = (vlx_arena_spare){0};
  }
}

static char *spill(vlx_arena_space *space, const vlx_arena_block *block) {
  for (size_t at = 0; at < VLX_LENGTH(space->spares); at++) {
    const vlx_arena_spare spare = space->spares[at];
    if (spare.bytes != block->bytes) continue;
    push_spare(space, at, (vlx_arena_spare){0});
    return spare.memory;
  }
  return vlx_allocate(&space->allocator, block->bytes - RED_ZONE_BYTES);
}

static void free_block(vlx_arena *arena, const vlx_arena_block *block) {
  enum { LEAST_SPARE_BYTES = 128 << 10 };  // Allocators keep smaller blocks warm themselves.
  vlx_arena_space *space = &arena->spaces[block->space];
  if (block->spilled && !block->kept && !arena->split && block->bytes >= LEAST_SPARE_BYTES) {
    size_t at = 0;
    while (at + 1 < VLX_LENGTH(space->spares) && space->spares[at].memory) at++;
    vlx_release(&space->allocator, space->spares[at].memory);
    push_spare(space, at, (vlx_arena_spare){block->memory, block->bytes});
  } else if (block->spilled) {
    vlx_release(&space->allocator, block->memory);
  } else if (!arena->split) {
    ASAN_POISON_MEMORY_REGION(block->memory, block->bytes);
  }
}

static void free_all_blocks(vlx_arena *arena) {
  vlx_arena_close(arena, (vlx_scope){0}, VLX_ERROR_MEMORY);
  release_spares(&arena->spaces[0]);
}

void vlx_arena_destroy(vlx_arena *arena) {
  free_all_blocks(arena);
  for (size_t i = 0; i < VLX_LENGTH(arena->spaces); i++) {
    set_slab(arena, &arena->spaces[i], NULL, 0);
    vlx_release(&arena->spaces[i].allocator, arena->spaces[i].next_slab);
  }
  if (arena->blocks != arena->first_blocks) vlx_release(&arena->allocator, arena->blocks);
}

size_t vlx_arena_footprint(size_t bytes) {
  return (VLX_MAX(bytes, 1) + VLX_ALIGNMENT - 1) / VLX_ALIGNMENT * VLX_ALIGNMENT + RED_ZONE_BYTES;
}

// Sets the block's offset to the first gap that holds it, and returns its place in the list.
static size_t find_gap(const vlx_arena *arena, vlx_arena_block *block) {
  for (size_t at = 0; at < arena->block_count; at++) {
    const vlx_arena_block *other = &arena->blocks[at];
    if (other->space != block->space) continue;
    if (block->offset + block->bytes <= other->offset) return at;
    block->offset = other->offset + other->bytes;
  }
  return arena->block_count;
}

static vlx_status place(vlx_arena *arena, size_t bytes, unsigned where, void **memory) {
  if (arena->block_count == arena->block_capacity) {
    if (arena->borrowed) return VLX_FAIL(VLX_ERROR_CAPACITY, "too many blocks in a workspace");
    if (!reserve_blocks(arena, 8 * arena->block_capacity)) return VLX_ERROR_MEMORY;
  }
  vlx_arena_block block = {.bytes = vlx_arena_footprint(bytes),
                           .space = arena->split && (where & VLX_ARENA_HOST),
                           .kept = where & VLX_ARENA_KEPT};
  vlx_arena_space *space = &arena->spaces[block.space];
  const size_t at = find_gap(arena, &block);
  const size_t end = block.offset + block.bytes;
  block.spilled = end > space->slab_bytes;
  if (block.spilled && space->fixed) {
    return VLX_FAIL(VLX_ERROR_CAPACITY, "the %s holds %zu bytes, and at least %zu are needed",
                    arena->borrowed ? "workspace" : "fixed arena", space->slab_bytes, end);
  }
  block.memory = block.spilled ? spill(space, &block) : space->slab + block.offset;
  if (!block.memory) return VLX_ERROR_MEMORY;
  if (!arena->split) ASAN_UNPOISON_MEMORY_REGION(block.memory, bytes);
  arena->spills += block.spilled;
  block.serial = arena->next_serial++;
  memmove(&arena->blocks[at + 1], &arena->blocks[at], (arena->block_count++ - at) * sizeof block);
  arena->blocks[at] = block;
  space->high_water = VLX_MAX(space->high_water, end);
  *memory = block.memory;
  return VLX_OK;
}

void *vlx_arena_take(vlx_arena *arena, size_t count, size_t item_bytes, unsigned where) {
  if (arena->status != VLX_OK) return NULL;
  void *memory = NULL;
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > MAX_BLOCK_BYTES) {
    arena->status = VLX_FAIL(VLX_ERROR_MEMORY, "out of memory: %zu items of %zu bytes are too many",
                             count, item_bytes);
  } else {
    arena->status = place(arena, bytes, where, &memory);
  }
  return memory;
}

void vlx_arena_give(vlx_arena *arena, const void *memory) {
  for (size_t at = 0; at < arena->block_count; at++) {
    vlx_arena_block *block = &arena->blocks[at];
    if (block->memory != memory) continue;
    free_block(arena, block);
    memmove(block, block + 1, (--arena->block_count - at) * sizeof *block);
    return;
  }
}

vlx_scope vlx_arena_open(const vlx_arena *arena) { return (vlx_scope){arena->next_serial}; }

vlx_status vlx_arena_close(vlx_arena *arena, vlx_scope scope, vlx_status status) {
  size_t remaining = 0;
  for (size_t at = 0; at < arena->block_count; at++) {
    const vlx_arena_block *block = &arena->blocks[at];
    if (block->serial < scope.first_serial || (block->kept && status == VLX_OK)) {
      arena->blocks[remaining++] = *block;
    } else {
      free_block(arena, block);
    }
  }
  arena->block_count = remaining;
  arena->status = VLX_OK;
  return status;
}

static size_t capacity_of(const vlx_arena_space *space) {
  return space->next_slab ? space->next_slab_bytes : space->slab_bytes;
}

void vlx_arena_settle(vlx_arena *arena) {
  release_spares(&arena->spaces[0]);
  for (size_t i = 0; i < VLX_LENGTH(arena->spaces); i++) {
    vlx_arena_space *space = &arena->spaces[i];
    if (space->high_water <= capacity_of(space)) continue;
    // The headroom spares a stream of similar frames from growing at each new record.
    const size_t bytes = space->high_water + space->high_water / 8;
    char *slab = space->allocator.allocate(space->allocator.user, bytes);
    if (!slab) continue;  // This frame has succeeded; the next one spills again.
    vlx_release(&space->allocator, space->next_slab);
    space->next_slab = slab;
    space->next_slab_bytes = bytes;
  }
}

void vlx_arena_reset(vlx_arena *arena) {
  free_all_blocks(arena);
  vlx_arena_settle(arena);
  for (size_t i = 0; i < VLX_LENGTH(arena->spaces); i++) {
    vlx_arena_space *space = &arena->spaces[i];
    if (space->next_slab) set_slab(arena, space, space->next_slab, space->next_slab_bytes);
    space->next_slab = NULL;
  }
  arena->spills = 0;
}

vlx_arena_usage vlx_arena_measure(const vlx_arena *arena) {
  return (vlx_arena_usage){capacity_of(&arena->spaces[0]), arena->spaces[0].high_water};
}
