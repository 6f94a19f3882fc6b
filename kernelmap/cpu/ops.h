// The CPU's kernel maps: one list of pairs per tap.
//
// A shift keeps sorted coordinates sorted, so both sides of a joined list ascend. Swapping them
// gives the mirrored tap, or the transposed map, for nothing; and any range of output rows is a
// range of every list, so a convolution can choose its own tiles.
#ifndef VOXLACE_KERNELMAP_CPU_OPS_H
#define VOXLACE_KERNELMAP_CPU_OPS_H

#include "core/integer.h"
#include "voxlace/backend/kernel_maps.h"

// The `state` of a pairing is an array of these, [taps].
typedef struct vlx_pair_list {
  int32_t count;
  const int32_t *in;
  const int32_t *out;  // Strictly ascending.
} vlx_pair_list;

static inline vlx_pair_list vlx_pair_list_swapped(vlx_pair_list list) {
  return (vlx_pair_list){list.count, list.out, list.in};
}

// The first pair whose output row is at least `row`.
static inline int32_t vlx_pair_list_search(const vlx_pair_list *list, int64_t row) {
  return vlx_count_below(list->out, list->count, row);
}

// The pairs of the output rows [begin, end).
static inline vlx_pair_list vlx_pair_list_part(vlx_pair_list list, int64_t begin, int64_t end) {
  if (list.count == 0) return list;
  const int32_t first = vlx_pair_list_search(&list, begin);
  return (vlx_pair_list){vlx_pair_list_search(&list, end) - first, list.in + first,
                         list.out + first};
}

extern const vlx_kernel_map_ops vlx_cpu_kernel_map_ops;

vlx_status vlx_cpu_join(const vlx_queue *queue, const vlx_coord_set *fine,
                        const vlx_coord_set *coarse, const vlx_relation *relation,
                        vlx_pairing *pairing);

#endif
