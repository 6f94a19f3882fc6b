// Boxes made ready for the CPU to search and compare.
#ifndef VOXLACE_DETECTION_BOX_SET_H
#define VOXLACE_DETECTION_BOX_SET_H

#include "detection/kernels.h"
#include "voxlace/backend/boxes.h"

typedef struct vlx_box_set {
  const vlx_box_kernels *kernels;
  vlx_shape *shapes;
  vlx_reach *reaches;
  vlx_tree tree;
} vlx_box_set;

// Item i is row `rows[i]` of `boxes`, or row i if `rows` is NULL. A search finds the items that
// `options` could act on; the default method at a threshold of 0 finds all that overlap.
vlx_status vlx_box_set_build(const vlx_queue *queue, const vlx_nms_options *options,
                             vlx_box_rows boxes, const int32_t *rows, int32_t count,
                             vlx_box_set *set);
size_t vlx_box_set_bytes(int32_t count);

// Some of the items near one shape, and vlx_measure() of that shape and each.
typedef struct vlx_neighbours {
  int32_t count;
  int32_t items[VLX_BATCH_CAPACITY];
  float measures[VLX_BATCH_CAPACITY];
} vlx_neighbours;

// Carries on the search for the neighbours of `shape`. False at the end.
static inline bool vlx_next_neighbours(const vlx_box_set *set, vlx_search *search,
                                       vlx_box_kind kind, bool intersection, const vlx_shape *shape,
                                       vlx_neighbours *next) {
  next->count = set->kernels->find(search, VLX_BATCH, next->items);
  if (next->count == 0) return false;
  const vlx_pairs pairs = {
      .a = shape, .b = set->shapes, .items = next->items, .count = next->count};
  set->kernels->measure(kind, intersection, &pairs, next->measures);
  return true;
}

#endif
