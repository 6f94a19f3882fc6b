// Memory from the context's allocator, counted against a limit.
#ifndef VOXLACE_NET_TILING_BUDGET_H
#define VOXLACE_NET_TILING_BUDGET_H

#include "voxlace/context.h"

enum { VLX_BUDGET_BLOCK_BYTES = 32 };  // What a block costs besides its own bytes.

typedef struct vlx_budget {
  const vlx_allocator *allocator;
  size_t limit;
  size_t used;
  struct vlx_budget_block *newest;
} vlx_budget;

// VLX_ERROR_CAPACITY unless `bytes` more fit. `what` is a subject in the plural, for the message.
vlx_status vlx_budget_check(const vlx_budget *budget, size_t bytes, const char *what);
// `memory` points to a pointer, which gets a block that is not cleared.
vlx_status vlx_budget_take(vlx_budget *budget, size_t bytes, const char *what, void *memory);
// Accepts NULL.
void vlx_budget_give(vlx_budget *budget, void *memory);
void vlx_budget_destroy(vlx_budget *budget);

static inline size_t vlx_budget_room(const vlx_budget *budget) {
  return budget->used < budget->limit ? budget->limit - budget->used : 0;
}

// For messages.
static inline double vlx_mebibytes(double bytes) { return bytes / (1 << 20); }

#endif
