// The state of a queue on a GPU, for gpu/'s top level only.
#ifndef VOXLACE_GPU_QUEUE_H
#define VOXLACE_GPU_QUEUE_H

#include "gpu/frame.h"

VLX_C_BEGIN

typedef enum vlx_gpu_mode {
  VLX_GPU_EXACT = 0,
  VLX_GPU_LEARNING,  // Exact, and widening the limits.
  VLX_GPU_DEFERRED,
  VLX_GPU_RECORDING,  // Deferred, into a graph.
} vlx_gpu_mode;

// Numbers that a frame's data must not pass, in the order in which the frame asks. They only grow.
typedef struct vlx_gpu_limits {
  int32_t *values;
  int32_t count;
  int32_t room;
  int32_t next;
  int32_t first_values[256];
} vlx_gpu_limits;

typedef struct vlx_gpu_queue {
  const vlx_context *context;
  cudaStream_t stream;  // Where work goes now.
  vlx_gpu_mode mode;
  vlx_gpu_limits capacities;
  vlx_gpu_limits bounds;
  vlx_gpu_fault *fault;  // Of a deferred frame.
  struct vlx_gpu_replay *replay;
} vlx_gpu_queue;

static inline vlx_gpu_queue *vlx_gpu_queue_of(const vlx_queue *queue) {
  return (vlx_gpu_queue *)queue->state;
}

vlx_status vlx_gpu_open(vlx_queue *queue, vlx_queue_memory *memory);
void vlx_gpu_close(vlx_queue *queue);

// While learning, raises the next limit to `value`.
vlx_status vlx_gpu_learn(const vlx_queue *queue, vlx_gpu_limits *limits, int64_t value);
// The next limit, or `otherwise` if no exact frame came this far.
int32_t vlx_gpu_recall(vlx_gpu_limits *limits, int32_t otherwise);
// The same, without moving on.
int32_t vlx_gpu_peek(const vlx_gpu_limits *limits, int32_t otherwise);

// With room for the frames that follow to be somewhat larger.
static inline int64_t vlx_gpu_with_headroom(int64_t rows) { return rows + rows / 4 + 64; }

VLX_C_END

#endif
