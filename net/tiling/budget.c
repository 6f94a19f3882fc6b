#include "net/tiling/budget.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

typedef struct vlx_budget_block {
  struct vlx_budget_block *older;
  struct vlx_budget_block **link;  // What points to this block.
  size_t bytes;
  max_align_t memory[];
} block;

_Static_assert(sizeof(block) <= VLX_BUDGET_BLOCK_BYTES, "callers plan with this size");

vlx_status vlx_budget_check(const vlx_budget *budget, size_t bytes, const char *what) {
  if (bytes <= vlx_budget_room(budget)) return VLX_OK;
  return VLX_FAIL(
      VLX_ERROR_CAPACITY, "%s need more than %.1f MiB in all, and the limit is %.1f MiB", what,
      vlx_mebibytes((double)budget->used + (double)bytes), vlx_mebibytes((double)budget->limit));
}

vlx_status vlx_budget_take(vlx_budget *budget, size_t bytes, const char *what, void *memory) {
  bytes += sizeof(block);
  VLX_TRY(vlx_budget_check(budget, bytes, what));
  block *taken = vlx_allocate(budget->allocator, bytes);
  if (!taken) return VLX_ERROR_MEMORY;
  *taken = (block){budget->newest, &budget->newest, bytes};
  if (taken->older) taken->older->link = &taken->older;
  budget->newest = taken;
  budget->used += bytes;
  memcpy(memory, &(void *){taken->memory}, sizeof(void *));
  return VLX_OK;
}

void vlx_budget_give(vlx_budget *budget, void *memory) {
  if (!memory) return;
  block *given = (block *)((char *)memory - offsetof(block, memory));
  *given->link = given->older;
  if (given->older) given->older->link = given->link;
  budget->used -= given->bytes;
  vlx_release(budget->allocator, given);
}

void vlx_budget_destroy(vlx_budget *budget) {
  for (block *each = budget->newest; each; each = budget->newest) {
    budget->newest = each->older;
    vlx_release(budget->allocator, each);
  }
}
