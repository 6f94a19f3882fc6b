// A pairing's `state`, as the rooms above hold it, has a place for each side's own. The standard
// `table` is what the two sides have in common.
#ifndef VOXLACE_RUNTIME_FALLBACK_PAIRING_H
#define VOXLACE_RUNTIME_FALLBACK_PAIRING_H

#include "runtime/fallback/stage.h"

// What the vendor sees of a pairing.
vlx_pairing vlx_vendor_pairing(const vlx_pairing *pairing);
// What the CPU sees of `taps` of its taps, from `first_tap`.
vlx_pairing vlx_stage_pairing(vlx_stage *stage, const vlx_pairing *pairing, int32_t first_tap,
                              int32_t taps);

// A wrapper that makes a pairing hands vlx_stage_keep_pairing() what the CPU made, and ends in
// vlx_pairing_finish() whichever side made it. `lists` start as NULL, and pass from one to the
// other.
void vlx_stage_keep_pairing(vlx_stage *stage, const vlx_pairing *made, vlx_pairing *device,
                            const void **lists);
vlx_status vlx_pairing_finish(const vlx_queue *queue, const void *lists, vlx_pairing *pairing);

#endif
