#include "coords/manager.h"

#include <string.h>

#include "coords/key.h"
#include "core/context.h"
#include "core/error.h"

// uthash's tables live in the arena of the variable `manager`, so a reset frees them too.
#define HASH_NONFATAL_OOM 1
#define uthash_malloc(bytes) VLX_HOST_KEEP(&manager->arena, char, bytes)
#define uthash_free(memory, bytes) vlx_arena_give(&manager->arena, memory)
#include <uthash.h>

// The value, then the key.
typedef struct vlx_entry {
  UT_hash_handle hh;
  max_align_t value[];
} vlx_entry;

typedef struct tagged_key {
  int32_t tag;
  vlx_key key;
} tagged_key;

vlx_status vlx_manager_create_on(const vlx_context *context, const vlx_arena_options *arena,
                                 void *stream, vlx_manager **manager) {
  vlx_manager *self = vlx_allocate(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  self->entries = NULL;
  const vlx_status status = vlx_queue_open(context, arena, stream, &self->queue, &self->arena);
  if (status == VLX_OK) {
    *manager = self;
  } else {
    vlx_release(&context->allocator, self);
  }
  return status;
}

vlx_status vlx_manager_create(const vlx_context *context, const vlx_arena_options *arena,
                              vlx_manager **manager) {
  VLX_REQUIRE_POINTER(manager);
  *manager = NULL;
  VLX_REQUIRE_POINTER(context);
  return vlx_manager_create_on(context, arena, NULL, manager);
}

void vlx_manager_destroy(vlx_manager *manager) {
  if (!manager) return;
  vlx_queue_close(&manager->queue);
  vlx_release(&manager->queue.context->allocator, manager);
}

void vlx_manager_reset(vlx_manager *manager) {
  if (!manager) return;
  manager->entries = NULL;
  vlx_arena_reset(&manager->arena);
}

vlx_arena_usage vlx_manager_memory(const vlx_manager *manager) {
  return manager ? vlx_arena_measure(&manager->arena) : (vlx_arena_usage){0};
}

static vlx_entry *find_entry(const vlx_manager *manager, vlx_cache_key key) {
  vlx_entry *entry = NULL;
  // The analyzer cannot follow a struct that is read as bytes.
  // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult)
  HASH_FIND(hh, manager->entries, key.bytes, (unsigned)key.length, entry);
  return entry;
}

void *vlx_manager_recall(const vlx_manager *manager, vlx_cache_key key) {
  vlx_entry *entry = find_entry(manager, key);
  return entry ? entry->value : NULL;
}

vlx_status vlx_manager_remember(vlx_manager *manager, vlx_cache_key key, const void *value,
                                size_t bytes, void **kept) {
  // A derived map has two entries. The arena's work per block grows with their number.
  if (HASH_COUNT(manager->entries) >= 2 * VLX_MAX_MAPS) {
    return VLX_FAIL(VLX_ERROR_RANGE,
                    "the frame passes the limit of %d maps; reset the manager between frames",
                    VLX_MAX_MAPS);
  }
  vlx_arena *arena = &manager->arena;
  const vlx_scope scope = vlx_arena_open(arena);
  vlx_entry *entry = (void *)VLX_HOST_KEEP(arena, char, sizeof *entry + bytes + key.length);
  if (entry) {
    *kept = memcpy(entry->value, value, bytes);
    const void *kept_key = memcpy((char *)entry->value + bytes, key.bytes, key.length);
    HASH_ADD_KEYPTR(hh, manager->entries, kept_key, (unsigned)key.length, entry);
  }
  return vlx_arena_close(arena, scope, arena->status);
}

const vlx_map *vlx_manager_peek(const vlx_manager *manager, const vlx_key *key) {
  const tagged_key name = {VLX_CACHE_KEY, *key};
  return vlx_manager_recall(manager, (vlx_cache_key){&name, sizeof name});
}

// Remembers where each id's numbers have got to, so that no search starts again from 1.
static vlx_status choose_free_id(vlx_manager *manager, vlx_key *key) {
  if (!vlx_manager_peek(manager, key)) return VLX_OK;
  vlx_key_renumber(key, 0);
  const tagged_key name = {VLX_CACHE_NUMBERING, *key};
  const vlx_cache_key numbering = {&name, sizeof name};
  void *next = vlx_manager_recall(manager, numbering);
  if (!next)
    VLX_TRY(vlx_manager_remember(manager, numbering, &(uint32_t){1}, sizeof(uint32_t), &next));
  for (uint32_t *number = next;; ++*number) {
    *key = name.key;
    vlx_key_renumber(key, *number);
    if (!vlx_manager_peek(manager, key)) return VLX_OK;
  }
}

vlx_status vlx_manager_add_map(vlx_manager *manager, vlx_cache_key derivation, const vlx_map *map,
                               const vlx_map **kept) {
  vlx_map named = *map;
  VLX_TRY(choose_free_id(manager, &named.key));
  const tagged_key name = {VLX_CACHE_KEY, named.key};
  const vlx_cache_key key = {&name, sizeof name};
  void *copy = NULL;
  VLX_TRY(vlx_manager_remember(manager, key, &named, sizeof named, &copy));
  *kept = copy;
  if (!derivation.bytes) return VLX_OK;

  const vlx_status status = vlx_manager_remember(manager, derivation, kept, sizeof(void *), &copy);
  if (status != VLX_OK) {
    vlx_entry *entry = find_entry(manager, key);
    if (entry) HASH_DELETE(hh, manager->entries, entry);
  }
  return status;
}

const vlx_map *vlx_manager_recall_map(const vlx_manager *manager, vlx_cache_key derivation) {
  const vlx_map *const *map = vlx_manager_recall(manager, derivation);
  return map ? *map : NULL;
}

vlx_status vlx_manager_find(const vlx_manager *manager, const vlx_key *key, const vlx_map **map) {
  VLX_REQUIRE(manager, "the manager is NULL");
  vlx_key normal;
  VLX_TRY(vlx_key_normalize(key, &normal));
  *map = vlx_manager_peek(manager, &normal);
  if (*map) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_NOT_FOUND, "the manager has no map %s", VLX_KEY_TEXT(key));
}

vlx_status vlx_manager_find_pair(const vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                                 const vlx_map **in_map, const vlx_map **out_map) {
  VLX_TRY(vlx_manager_find(manager, in, in_map));
  VLX_TRY(vlx_manager_find(manager, out, out_map));
  VLX_REQUIRE(in->dims == out->dims, "the maps %s and %s differ in dimensions", VLX_KEY_TEXT(in),
              VLX_KEY_TEXT(out));
  return VLX_OK;
}
