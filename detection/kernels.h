// The two inner loops, compiled once per instruction set.
#ifndef VOXLACE_DETECTION_KERNELS_H
#define VOXLACE_DETECTION_KERNELS_H

#include "core/isa.h"
#include "detection/tree.h"

// Callers ask `find` for this many items at a time, into arrays of VLX_BATCH_CAPACITY.
enum { VLX_BATCH = 112, VLX_BATCH_CAPACITY = VLX_BATCH + VLX_TREE_FANOUT };

// The pairs (a[i * a_step], b[items[i]]) for i below `count`.
typedef struct vlx_pairs {
  const vlx_shape *a;
  int64_t a_step;
  const vlx_shape *b;
  const int32_t *items;
  int32_t count;
} vlx_pairs;

typedef struct vlx_box_kernels {
  // Writes a search's next items, fewer than `enough` + VLX_TREE_FANOUT. Returns how many; 0 at the
  // end.
  int32_t (*find)(vlx_search *search, int32_t enough, int32_t *items);
  // Writes vlx_measure() of each pair to `out` [VLX_BATCH_CAPACITY], and may write past `count`.
  void (*measure)(vlx_box_kind kind, bool intersection, const vlx_pairs *pairs, float *out);
} vlx_box_kernels;

VLX_ISA_DECLARE(vlx_box_kernels, vlx_box_loops);

#endif
