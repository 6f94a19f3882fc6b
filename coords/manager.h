// The manager owns a frame's maps, and caches what the rooms above derive from them.
#ifndef VOXLACE_COORDS_MANAGER_H
#define VOXLACE_COORDS_MANAGER_H

#include "core/queue.h"
#include "voxlace/backend/coords.h"
#include "voxlace/coords.h"

typedef struct vlx_map vlx_map;
struct vlx_map {
  vlx_key key;
  vlx_coord_set set;
  vlx_axes shape;  // No values, or one per axis.
  const vlx_map *parent;
  const vlx_map *stride_root;      // Of a strided map: the nearest ancestor that is not one.
  const struct vlx_kernel *maker;  // The kernel that reached this map from `parent`, or NULL.
  bool is_origin;                  // Its rows stand for whole batches.
};

struct vlx_manager {
  vlx_queue queue;
  vlx_arena arena;
  struct vlx_entry *entries;
};

// As vlx_manager_create(), on a stream other than the context's.
vlx_status vlx_manager_create_on(const vlx_context *context, const vlx_arena_options *arena,
                                 void *stream, vlx_manager **manager);

// Each room's cache keys start with its own tag, and have no unset bytes.
typedef enum vlx_cache_tag {
  VLX_CACHE_KEY,
  VLX_CACHE_NUMBERING,
  VLX_CACHE_STRIDE,
  VLX_CACHE_REACH,
  VLX_CACHE_KERNEL_MAP,
  VLX_CACHE_PLANE,
  VLX_CACHE_GRID,
  VLX_CACHE_UNION,
  VLX_CACHE_ORIGIN,
  VLX_CACHE_BATCHES,
  VLX_CACHE_ROUTE,
} vlx_cache_tag;

// The bytes that name a cached object.
typedef struct vlx_cache_key {
  const void *bytes;
  size_t length;
} vlx_cache_key;

// NULL if there is no such entry.
void *vlx_manager_recall(const vlx_manager *manager, vlx_cache_key key);

// The next two keep a copy of their last argument until the reset, and give that copy. They must
// not run inside an arena scope that may yet fail: that would free what the manager now lists.
vlx_status vlx_manager_remember(vlx_manager *manager, vlx_cache_key key, const void *value,
                                size_t bytes, void **kept);
// A map whose key is taken gets a fresh id. `derivation` has no bytes, or is a second name under
// which vlx_manager_recall_map() finds the map.
vlx_status vlx_manager_add_map(vlx_manager *manager, vlx_cache_key derivation, const vlx_map *map,
                               const vlx_map **kept);
const vlx_map *vlx_manager_recall_map(const vlx_manager *manager, vlx_cache_key derivation);

// NULL if there is no such map. `key` is normalized.
const vlx_map *vlx_manager_peek(const vlx_manager *manager, const vlx_key *key);
// For a caller's manager and key.
vlx_status vlx_manager_find(const vlx_manager *manager, const vlx_key *key, const vlx_map **map);
// For two keys of equal dimensions.
vlx_status vlx_manager_find_pair(const vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                                 const vlx_map **in_map, const vlx_map **out_map);

#endif
