// The coordinate map manager. A coordinate is an int32 row (batch, x1 ... xD), and a map is a set
// of them, numbered from 0. An inserted map numbers its rows by first appearance; a derived map, in
// ascending order of (batch, x1 ... xD).
#ifndef VOXLACE_COORDS_H
#define VOXLACE_COORDS_H

#include "voxlace/context.h"

#define VLX_MAX_MAPS 4096  // Maps and kernel maps that one frame can be sure to hold.
#define VLX_MAX_UNION 256
#define VLX_MAX_ID_LENGTH 47
#define VLX_KEY_TEXT_BYTES 192

// Names a map. A plain value: copy it and read its fields.
typedef struct vlx_key {
  int32_t dims;
  int32_t tensor_stride[VLX_MAX_DIMS];
  char id[VLX_MAX_ID_LENGTH + 1];
} vlx_key;

// `tensor_stride` is [dims], or NULL for ones; `id` may be NULL for "".
VLX_API vlx_status vlx_key_make(int32_t dims, const int32_t *tensor_stride, const char *id,
                                vlx_key *key);
// Negative, zero or positive: orders by dimensions, then tensor stride, then id.
VLX_API int vlx_key_compare(const vlx_key *a, const vlx_key *b);
// Writes text such as `([2, 2, 2], "pruned")` and returns `text`.
VLX_API const char *vlx_key_print(const vlx_key *key, char text[VLX_KEY_TEXT_BYTES]);

// Owns the maps and kernel maps of one frame. For one thread at a time.
typedef struct vlx_manager vlx_manager;

// `arena` may be NULL.
VLX_API vlx_status vlx_manager_create(const vlx_context *context, const vlx_arena_options *arena,
                                      vlx_manager **manager);
VLX_API void vlx_manager_destroy(vlx_manager *manager);
// Ends a frame: forgets every map and kernel map, and keeps their memory for the next.
VLX_API void vlx_manager_reset(vlx_manager *manager);
VLX_API vlx_arena_usage vlx_manager_memory(const vlx_manager *manager);

typedef struct vlx_insert_options {
  vlx_axes spatial_shape;  // For spconv's rule: coordinates must lie in [0, shape). Default: none.
  int32_t *unique_map;     // Out, optional, room for [rows]: map row -> its first input row.
  int32_t *inverse_map;    // Out, optional, [rows]: input row -> map row.
} vlx_insert_options;

// Makes a map of the distinct rows of `coords` [rows, 1 + key->dims], which must be multiples of
// the key's tensor stride. If `key` is taken, it is changed to the first free one of "id#1",
// "id#2" ... `options` may be NULL.
VLX_API vlx_status vlx_insert_and_map(vlx_manager *manager, vlx_key *key, const int32_t *coords,
                                      int32_t rows, const vlx_insert_options *options);

typedef struct vlx_map_info {
  int32_t rows;
  int32_t batch_count;     // The highest batch index plus one; 0 without rows.
  vlx_axes spatial_shape;  // No values if the map has none.
  bool has_parent;         // Whether the map was derived from `parent`.
  vlx_key parent;
} vlx_map_info;

VLX_API vlx_status vlx_map_describe(vlx_manager *manager, const vlx_key *key, vlx_map_info *info);

// Writes `coords` [rows, 1 + dims].
VLX_API vlx_status vlx_map_coords(vlx_manager *manager, const vlx_key *key, int32_t *coords);

// Writes `rows` [count]: the row of each of `queries` [count, 1 + dims], or -1 if it is absent.
VLX_API vlx_status vlx_map_find(vlx_manager *manager, const vlx_key *key, const int32_t *queries,
                                int32_t count, int32_t *rows);

// Writes how many rows have this batch index and, unless `rows` is NULL, those rows, ascending.
VLX_API vlx_status vlx_map_batch_rows(vlx_manager *manager, const vlx_key *key, int32_t batch,
                                      int32_t *rows, int32_t *count);

// MinkowskiEngine's stride: with tensor stride t, the map of floor(c / (t s)) t s. Cached;
// `created`, if not NULL, tells whether this call made the map. `out` may be `key`.
VLX_API vlx_status vlx_map_stride(vlx_manager *manager, const vlx_key *key, vlx_axes stride,
                                  vlx_key *out, bool *created);

// The next three make a derived map; vlx_route_between() brings features onto it. `out` may be one
// of the keys given.

// The rows whose `keep` [rows] is not zero.
VLX_API vlx_status vlx_map_prune(vlx_manager *manager, const vlx_key *key, const uint8_t *keep,
                                 vlx_key *out);
// In each batch, the `k` rows with the highest `scores`, which has one channel. Of equal scores the
// lower coordinate wins; a row whose score is NaN is dropped.
VLX_API vlx_status vlx_map_top_k(vlx_manager *manager, const vlx_key *key, const vlx_matrix *scores,
                                 int32_t k, vlx_key *out);
// The rows of any of `keys` [count], up to VLX_MAX_UNION maps of one tensor stride. Cached.
VLX_API vlx_status vlx_map_union(vlx_manager *manager, const vlx_key *keys, int32_t count,
                                 vlx_key *out);

#endif
