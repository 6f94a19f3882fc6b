// Makes maps.
#ifndef VOXLACE_COORDS_MAP_H
#define VOXLACE_COORDS_MAP_H

#include "coords/manager.h"

// `key` is normalized.
vlx_status vlx_map_insert(vlx_manager *manager, const vlx_key *key, const int32_t *coords,
                          vlx_count rows, const vlx_insert_options *options, const vlx_map **map);

// MinkowskiEngine's stride. `stride` is [dims], each at least 1.
vlx_status vlx_map_strided(vlx_manager *manager, const vlx_map *source, const int32_t *stride,
                           const vlx_map **map, bool *created);

// The nearest of `map` and its ancestors to have `tensor_stride` [dims], or NULL.
const vlx_map *vlx_map_ancestor(const vlx_manager *manager, const vlx_map *map,
                                const int32_t *tensor_stride);

// Multiplies a key's tensor stride by `stride` [dims].
vlx_status vlx_key_coarsen(vlx_key *key, const int32_t *stride);

#endif
