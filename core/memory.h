// Long-lived memory, from the context's allocator. Per-frame memory comes from core/arena.h.
#ifndef VOXLACE_CORE_MEMORY_H
#define VOXLACE_CORE_MEMORY_H

#include "voxlace/context.h"

#define VLX_ALIGNMENT 64

vlx_allocator vlx_default_allocator(void);

// NULL, with the message for VLX_ERROR_MEMORY set, if the allocator refuses.
void *vlx_allocate(const vlx_allocator *allocator, size_t bytes);
void *vlx_allocate_zeroed(const vlx_allocator *allocator, size_t bytes);
// Accepts NULL.
void vlx_release(const vlx_allocator *allocator, void *memory);

#endif
