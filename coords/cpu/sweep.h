// The fast way to a cube's reach: one radix sort, with each axis expanded just before its pass.
//
// Sorted rows have their last axis fastest, so expanding that axis makes repeats only between
// neighbours. A stable pass by it then leaves the axis before it fastest, and so on round. No
// repeated row is ever sorted.
#ifndef VOXLACE_COORDS_CPU_SWEEP_H
#define VOXLACE_COORDS_CPU_SWEEP_H

#include "coords/cpu/loops.h"

// On one axis a cell c reaches those from ceil((c multiplier + first) / 2^shift) to
// floor((c multiplier + last) / 2^shift), within [low, high].
typedef struct vlx_sweep_axis {
  int64_t multiplier;
  int64_t first;
  int64_t last;
  int32_t shift;
  int64_t low;
  int64_t high;
  vlx_bit_field source;  // The same bits hold the cell before and after.
} vlx_sweep_axis;

typedef struct vlx_sweep {
  vlx_sweep_axis axes[VLX_MAX_DIMS];
  vlx_bit_field batch;
} vlx_sweep;

// False unless each axis has consecutive offsets of its own and a divisor that is a power of two,
// and rows fit 64 bits.
bool vlx_sweep_plan(const vlx_coord_set *source, const vlx_derivation *derivations, int32_t count,
                    vlx_sweep *sweep);

vlx_status vlx_sweep_run(const vlx_queue *queue, const vlx_sweep *sweep,
                         const vlx_coord_set *source, vlx_coord_set *set);

#endif
