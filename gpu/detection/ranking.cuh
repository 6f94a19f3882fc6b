// Sorts keys of boxes, of which there are usually few.
#ifndef VOXLACE_GPU_DETECTION_RANKING_CUH
#define VOXLACE_GPU_DETECTION_RANKING_CUH

#include "gpu/launch.cuh"

// Sorts the distinct `keys` [count] into `sorted`, and may overwrite both up to the capacity. With
// `in_order`, the lower halves of the keys already ascend. Takes what vlx_gpu_sort() takes.
vlx_status vlx_gpu_rank(const vlx_queue *queue, uint64_t *keys, vlx_count count, bool in_order,
                        uint64_t *sorted);

#endif
