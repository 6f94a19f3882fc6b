// CCCL's radix sort and scan. Both take their temporary memory from the arena and give it back.
#ifndef VOXLACE_GPU_SORT_H
#define VOXLACE_GPU_SORT_H

#include "gpu/device.h"

VLX_C_BEGIN

// Sorts `from` [count] into `to` by the bits [begin_bit, end_bit), ascending and stably. To sort
// rows by a key, put the row in the bits below `begin_bit`. Each 8 bits cost a pass. Where only the
// device knows the count, sort the capacity, and give the rest the greatest key.
vlx_status vlx_gpu_sort(const vlx_queue *queue, const uint64_t *from, uint64_t *to, int32_t count,
                        int32_t begin_bit, int32_t end_bit);

// Writes to each of `to` [count] the sum of the values before it. `to` may be `from`.
vlx_status vlx_gpu_scan(const vlx_queue *queue, const int32_t *from, int32_t *to, int64_t count);

// For workspace queries: the most that each takes from the arena.
size_t vlx_gpu_sort_footprint(int32_t count);
size_t vlx_gpu_scan_footprint(int64_t count);

VLX_C_END

#endif
