// Makes maps.
#ifndef VOXLACE_COORDS_MAP_H
#define VOXLACE_COORDS_MAP_H

#include "coords/manager.h"

vlx_status vlx_check_row_count(int32_t rows);

// All of a map but its rows. Its coordinates are to be multiples of the key's tensor stride.
vlx_status vlx_map_outline(const vlx_key *key, const vlx_axes *shape, vlx_map *outline);

// `unique` and `inverse` may be NULL.
vlx_status vlx_map_insert(vlx_manager *manager, const vlx_map *outline, const int32_t *coords,
                          vlx_count rows, int32_t *unique, int32_t *inverse, const vlx_map **map);

// MinkowskiEngine's stride. `stride` is [dims], each at least 1.
vlx_status vlx_map_strided(vlx_manager *manager, const vlx_map *source, const int32_t *stride,
                           const vlx_map **map, bool *created);

// The nearest of `map` and its ancestors to have `tensor_stride` [dims], or NULL.
const vlx_map *vlx_map_ancestor(const vlx_manager *manager, const vlx_map *map,
                                const int32_t *tensor_stride);

// Multiplies a key's tensor stride by `stride` [dims].
vlx_status vlx_key_coarsen(vlx_key *key, const int32_t *stride);

#endif
