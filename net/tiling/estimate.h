// For a refusal: the arena that a box needs, measured on parts of it that fit.
#ifndef VOXLACE_NET_TILING_ESTIMATE_H
#define VOXLACE_NET_TILING_ESTIMATE_H

#include "net/tiling/tile.h"

// `bytes` is 0 if no part fits.
vlx_status vlx_estimate_arena(vlx_tile *tile, const vlx_span *box, double *bytes);

#endif
