// Kernel maps, and their cache.
#ifndef VOXLACE_KERNELMAP_KERNEL_MAP_H
#define VOXLACE_KERNELMAP_KERNEL_MAP_H

#include "coords/manager.h"
#include "kernelmap/kernel.h"
#include "voxlace/backend/kernel_maps.h"

struct vlx_kernel_map {
  vlx_manager *manager;
  const vlx_map *in;
  const vlx_map *out;
  vlx_kernel kernel;             // Never an inverse, but what that stands for.
  const int32_t *tap_by_number;  // [taps]: from a caller's number to the order of summation.
  vlx_pairing pairing;
};

// As vlx_kernel_map_get().
vlx_status vlx_kernel_map_between(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                                  const vlx_kernel *kernel, const vlx_kernel_map **kernel_map);

// The same pairs under the same taps, swapped.
vlx_status vlx_kernel_map_reversed(const vlx_kernel_map *map, const vlx_kernel_map **reversed);

// Counts the pairs of all taps.
vlx_status vlx_pairing_total(const vlx_queue *queue, const vlx_pairing *pairing, int64_t *pairs);

#endif
