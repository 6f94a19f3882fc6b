// Readies a pairing for convolution.
#ifndef VOXLACE_GPU_CONV_PAIRING_H
#define VOXLACE_GPU_CONV_PAIRING_H

#include "voxlace/backend/kernel_maps.h"

#ifdef __cplusplus
extern "C" {
#endif

// Groups the output rows by the taps that reach them, and keeps that as `pairing->state`. Call it
// once the work that fills `table` is on the queue. It never waits, and reads no entry past the
// count of `out_rows`. A pairing whose state is NULL convolves to the same bits, more slowly.
vlx_status vlx_gpu_pairing_finish(const vlx_queue *queue, vlx_pairing *pairing);

#ifdef __cplusplus
}
#endif

#endif
