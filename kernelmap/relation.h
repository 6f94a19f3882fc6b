// Puts a kernel's rule into the one form that back ends know, and names its results for the cache.
// Everything here is scratch of the manager's arena.
#ifndef VOXLACE_KERNELMAP_RELATION_H
#define VOXLACE_KERNELMAP_RELATION_H

#include "coords/manager.h"
#include "kernelmap/kernel.h"
#include "voxlace/backend/kernel_maps.h"

// Reads only the keys and units of the two maps. `taps` is from vlx_kernel_list_taps().
vlx_status vlx_relation_make(vlx_manager *manager, const vlx_kernel_shape *shape,
                             const vlx_tap *taps, const vlx_map *fine, const vlx_map *coarse,
                             vlx_relation *relation);

// Names an object by two maps, of which the second may be NULL, and the whole kernel.
vlx_status vlx_kernel_cache_key(vlx_manager *manager, vlx_cache_tag tag, const vlx_map *first,
                                const vlx_map *second, const vlx_kernel *kernel,
                                vlx_cache_key *key);

#endif
