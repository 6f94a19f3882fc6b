// Counts and faults, which depend on the data. A primitive runs in one of two modes:
//
// - Exact: it waits for them, allocates by them, and reports a fault itself.
// - Deferred, inside run_frame() once an exact run has shown the sizes: they stay on the device.
//   Nothing may wait, allocate outside the arena or copy to pageable memory. An overflow or a fault
//   only marks the frame, which must stay within its buffers and is then run again, exactly.
//
// These calls hide the difference. Capacities are remembered by the order of the calls, so make
// each whatever the sizes, even for no rows.
#ifndef VOXLACE_GPU_FRAME_H
#define VOXLACE_GPU_FRAME_H

#include "gpu/device.h"

VLX_C_BEGIN

bool vlx_gpu_deferred(const vlx_queue *queue);

// The count to allocate by: the lesser of `bound` and what the device's `counter` holds once the
// work so far is done. `counter` may be scratch; a deferred count's `actual` is a kept block, and
// never passes its capacity.
vlx_status vlx_gpu_count(const vlx_queue *queue, const int32_t *counter, int32_t bound,
                         vlx_count *count);
// The capacity that the next vlx_gpu_count() of a deferred frame will give.
int32_t vlx_gpu_next_capacity(const vlx_queue *queue, int32_t bound);

// A word of the device's that holds the least code which kernels have given vlx_gpu_raise(), such
// as the first bad row.
typedef uint32_t vlx_gpu_fault;
#define VLX_GPU_NO_FAULT UINT32_MAX

// A fresh word from the arena's scratch or, if deferred, the frame's.
vlx_status vlx_gpu_fault_open(const vlx_queue *queue, vlx_gpu_fault **fault);
// Waits for the code or, if deferred, gives VLX_GPU_NO_FAULT.
vlx_status vlx_gpu_fault_read(const vlx_queue *queue, const vlx_gpu_fault *fault, uint32_t *code);

VLX_C_END

#endif
