// A runner's frames: run exactly, then deferred, then recorded as a graph and replayed.
#ifndef VOXLACE_GPU_REPLAY_H
#define VOXLACE_GPU_REPLAY_H

#include "voxlace/backend/voxelize.h"

// The back end's; see backend.h.
vlx_status vlx_gpu_run_frame(const vlx_queue *queue, const vlx_scan *scans, int32_t count,
                             vlx_frame_body *body, void *job);
void vlx_gpu_forget_frame(const vlx_queue *queue);

// NULL if the allocator refuses.
struct vlx_gpu_replay *vlx_gpu_replay_create(const vlx_context *context);
void vlx_gpu_replay_destroy(const vlx_queue *queue);

#endif
