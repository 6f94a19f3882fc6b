// Finds the pairs of a few taps for a range of coarse rows, by merging two sorted sets.
//
// Where one box around both sets has under 2^62 cells, a row becomes its index in that box: its
// key. An offset is then one number, and taps whose keys are consecutive, such as the three of a
// 3 x 3 x 3 kernel along its last axis, share one merge. Otherwise rows are compared cell by cell.
#ifndef VOXLACE_KERNELMAP_CPU_MATCHER_H
#define VOXLACE_KERNELMAP_CPU_MATCHER_H

#include "kernelmap/cpu/loops.h"
#include "voxlace/backend/kernel_maps.h"

#define VLX_MATCH_ROWS 2048  // The most rows in one call.
#define VLX_MAX_RUN_TAPS 8

typedef struct vlx_matcher {
  const vlx_join_loops *loops;
  const vlx_coord_set *fine;
  const vlx_coord_set *coarse;
  const vlx_relation *relation;
  const int64_t *fine_keys;  // NULL if rows have no keys.
  const int64_t *coarse_keys;
  const int64_t *shifts;  // [taps]: from a coarse key to the fine key that it pairs with.
} vlx_matcher;

// One tap's pairs among some rows.
typedef struct vlx_matches {
  int32_t count;
  int32_t *fine;  // Each with room for as many pairs as there are rows.
  int32_t *coarse;
} vlx_matches;

// Takes scratch. Both sets have rows.
vlx_status vlx_matcher_create(const vlx_queue *queue, const vlx_coord_set *fine,
                              const vlx_coord_set *coarse, const vlx_relation *relation,
                              vlx_matcher *matcher);

// How many taps, from `tap` on, share a merge.
int32_t vlx_matcher_run_length(const vlx_matcher *matcher, int32_t tap);

// Fills `matches` [run length] for the run that starts at `tap`, and the coarse rows [begin, end).
void vlx_matcher_match(const vlx_matcher *matcher, int32_t tap, int32_t begin, int32_t end,
                       vlx_matches *matches);

#endif
