// Small objects that are all freed together.
#ifndef VOXLACE_NET_POOL_H
#define VOXLACE_NET_POOL_H

#include "voxlace/context.h"

typedef struct vlx_pool {
  const vlx_allocator *allocator;
  struct vlx_pool_block *newest;
  vlx_status status;  // The first failure. From then on, every call gives NULL.
} vlx_pool;

// Zeroed.
void *vlx_pool_take(vlx_pool *pool, size_t bytes);
void *vlx_pool_copy(vlx_pool *pool, const void *from, size_t bytes);
// NULL for NULL.
const char *vlx_pool_string(vlx_pool *pool, const char *text);
void vlx_pool_destroy(vlx_pool *pool);

#endif
