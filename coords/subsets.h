// Maps that hold some of another's rows, or the rows of several.
#ifndef VOXLACE_COORDS_SUBSETS_H
#define VOXLACE_COORDS_SUBSETS_H

#include "coords/manager.h"

vlx_status vlx_map_select(vlx_manager *manager, const vlx_map *source,
                          const vlx_selection *selection, const vlx_map **map);

// As vlx_map_union().
vlx_status vlx_map_unite(vlx_manager *manager, const vlx_map *const *sources, int32_t count,
                         const vlx_map **map);

#endif
