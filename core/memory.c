#include "core/memory.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/error.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

static void *system_allocate(void *user, size_t bytes) {
  (void)user;
  const bool huge = bytes >= HUGE_PAGE_BYTES;
  void *memory = NULL;
  if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : VLX_ALIGNMENT, bytes) != 0) return NULL;
#ifdef MADV_HUGEPAGE
  // Gathered rows miss the TLB on small pages. A refusal only costs speed.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

static void system_release(void *user, void *memory) {
  (void)user;
  // malloc() would keep the pages of a first frame's blocks beside the slab that replaces them.
  if ((uintptr_t)memory % HUGE_PAGE_BYTES == 0) {
    const size_t bytes = malloc_usable_size(memory) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    madvise(memory, bytes, MADV_DONTNEED);
  }
  free(memory);
}

vlx_allocator vlx_default_allocator(void) {
  return (vlx_allocator){.allocate = system_allocate, .release = system_release};
}

void *vlx_allocate(const vlx_allocator *allocator, size_t bytes) {
  void *memory = allocator->allocate(allocator->user, bytes ? bytes : 1);
  if (!memory) vlx_error_set("out of memory: the allocator refused %zu bytes", bytes);
  return memory;
}

void *vlx_allocate_zeroed(const vlx_allocator *allocator, size_t bytes) {
  void *memory = vlx_allocate(allocator, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

void vlx_release(const vlx_allocator *allocator, void *memory) {
  if (memory) allocator->release(allocator->user, memory);
}
