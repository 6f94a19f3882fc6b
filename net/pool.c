#include "net/pool.h"

#include <string.h>

#include "core/memory.h"

typedef struct vlx_pool_block {
  struct vlx_pool_block *older;
  max_align_t bytes[];
} vlx_pool_block;

void *vlx_pool_take(vlx_pool *pool, size_t bytes) {
  if (pool->status != VLX_OK) return NULL;
  vlx_pool_block *block = vlx_allocate_zeroed(pool->allocator, sizeof *block + bytes);
  if (!block) {
    pool->status = VLX_ERROR_MEMORY;
    return NULL;
  }
  block->older = pool->newest;
  pool->newest = block;
  return block->bytes;
}

void *vlx_pool_copy(vlx_pool *pool, const void *from, size_t bytes) {
  void *copy = vlx_pool_take(pool, bytes);
  return copy && bytes ? memcpy(copy, from, bytes) : copy;
}

const char *vlx_pool_string(vlx_pool *pool, const char *text) {
  return text ? vlx_pool_copy(pool, text, strlen(text) + 1) : NULL;
}

void vlx_pool_destroy(vlx_pool *pool) {
  while (pool->newest) {
    vlx_pool_block *block = pool->newest;
    pool->newest = block->older;
    vlx_release(pool->allocator, block);
  }
}
