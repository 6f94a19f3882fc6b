// The primitives for kernel maps.
#ifndef VOXLACE_BACKEND_KERNEL_MAPS_H
#define VOXLACE_BACKEND_KERNEL_MAPS_H

#include "voxlace/backend/coords.h"

// Every rule of every library, in cells: tap k pairs the rows for which, on each axis,
//   fine * fine_scale = coarse * coarse_scale + offsets[k].
// Both sides of that stay under 2^62 in magnitude.
typedef struct vlx_relation {
  int64_t fine_scale[VLX_MAX_DIMS];
  int64_t coarse_scale[VLX_MAX_DIMS];
  int32_t taps;
  const int64_t *offsets;  // [taps, dims], ascending, in the host's memory.
} vlx_relation;

// Which input row each tap brings to each output row. Taps are in the order of summation.
typedef struct vlx_pairing {
  int32_t taps;
  vlx_count in_rows;
  vlx_count out_rows;
  // [taps][out_rows.capacity]: the input row, or -1. Every back end with memory of its own fills
  // it.
  const int32_t *table;
  const void *state;  // The back end's own. May be NULL where another back end made the pairing.
} vlx_pairing;

// A primitive that makes a pairing is given all of it but `table` and `state`.
typedef struct vlx_kernel_map_ops {
  // From the rows of `fine` to those of `coarse`.
  vlx_status (*join)(const vlx_queue *queue, const vlx_coord_set *fine, const vlx_coord_set *coarse,
                     const vlx_relation *relation, vlx_pairing *pairing);
  // The pairs of a joined `source`, swapped.
  vlx_status (*transpose)(const vlx_queue *queue, const vlx_pairing *source, vlx_pairing *pairing);
  // Writes the pairs of each tap to `counts` [taps], in the host's memory, and waits for them.
  vlx_status (*count)(const vlx_queue *queue, const vlx_pairing *pairing, int32_t *counts);
  // Writes one tap's pairs, by the callers' row numbers.
  vlx_status (*read)(const vlx_queue *queue, const vlx_pairing *pairing, int32_t tap,
                     const vlx_coord_set *in, const vlx_coord_set *out, int32_t *in_rows,
                     int32_t *out_rows);
} vlx_kernel_map_ops;

#endif
