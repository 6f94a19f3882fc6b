#include "gpu/replay.h"

#include "gpu/queue.h"
#include "gpu/stage.h"

// How the next frame runs. Each that succeeds moves on a step, and each overflow starts again.
typedef enum phase {
  LEARN = 0,  // Exactly, to find the capacities.
  REHEARSE,   // Deferred, to find the arena's size for those.
  RECORD,
  REPLAY,
} phase;

typedef struct vlx_gpu_replay {
  phase phase;
  bool cramped;  // A fixed arena has no room for the capacities, which never shrink.
  vlx_gpu_stage stage;
  cudaStream_t recorder;  // The caller's stream may be the legacy one, which cannot record.
  cudaGraphExec_t graph;
} vlx_gpu_replay;

typedef struct frame {
  const vlx_queue *queue;
  vlx_gpu_queue *state;
  vlx_gpu_replay *replay;
  vlx_frame_body *body;
  void *job;
} frame;

static void fall_back(const vlx_queue *queue, vlx_gpu_replay *replay, phase latest) {
  if (replay->phase > latest) replay->phase = latest;
  if (!replay->graph) return;
  const int callers = vlx_gpu_enter_quietly(queue->context);
  vlx_gpu_dismiss(cudaGraphExecDestroy(replay->graph));
  vlx_gpu_leave_quietly(queue->context, callers);
  replay->graph = NULL;
}

void vlx_gpu_forget_frame(const vlx_queue *queue) {
  fall_back(queue, vlx_gpu_queue_of(queue)->replay, REHEARSE);
}

vlx_gpu_replay *vlx_gpu_replay_create(const vlx_context *context) {
  return vlx_allocate_zeroed(&context->allocator, sizeof(vlx_gpu_replay));
}

void vlx_gpu_replay_destroy(const vlx_queue *queue) {
  vlx_gpu_replay *replay = vlx_gpu_queue_of(queue)->replay;
  fall_back(queue, replay, LEARN);
  vlx_gpu_stage_clear(queue, &replay->stage);
  const int callers = vlx_gpu_enter_quietly(queue->context);
  if (replay->recorder) vlx_gpu_dismiss(cudaStreamDestroy(replay->recorder));
  vlx_gpu_leave_quietly(queue->context, callers);
  vlx_release(&queue->context->allocator, replay);
}

static vlx_status run_body(const frame *self, vlx_gpu_mode mode, const vlx_scan *scans) {
  vlx_gpu_queue *state = self->state;
  state->capacities.next = state->bounds.next = 0;
  state->mode = mode;
  const vlx_status status = self->body(self->job, scans);
  state->mode = VLX_GPU_EXACT;
  return status;
}

static vlx_status enqueue_deferred(const frame *self, vlx_gpu_mode mode) {
  const vlx_gpu_stage *stage = &self->replay->stage;
  self->state->fault = &stage->buffer->fault;
  VLX_TRY(vlx_gpu_transfer(self->queue, stage->buffer, stage->header,
                           vlx_gpu_header_bytes(stage->count)));
  VLX_TRY(run_body(self, mode, stage->roomy));
  return vlx_gpu_transfer(self->queue, &stage->header->fault, &stage->buffer->fault,
                          sizeof(vlx_gpu_fault));
}

static vlx_status record(const frame *self) {
  vlx_gpu_replay *replay = self->replay;
  // The arena trades its slabs now, since it may not while recording.
  vlx_arena_reset(self->queue->arena);
  if (!replay->recorder) {
    VLX_TRY(vlx_gpu_check(cudaStreamCreateWithFlags(&replay->recorder, cudaStreamNonBlocking),
                          "cudaStreamCreateWithFlags"));
  }
  VLX_TRY(vlx_gpu_check(cudaStreamBeginCapture(replay->recorder, cudaStreamCaptureModeThreadLocal),
                        "cudaStreamBeginCapture"));
  self->state->stream = replay->recorder;
  vlx_status status = enqueue_deferred(self, VLX_GPU_RECORDING);
  self->state->stream = self->queue->stream;

  cudaGraph_t graph = NULL;
  const cudaError_t ended = cudaStreamEndCapture(replay->recorder, &graph);
  vlx_gpu_dismiss(ended);
  if (status == VLX_OK) status = vlx_gpu_check(ended, "cudaStreamEndCapture");
  if (status == VLX_OK)
    status = vlx_gpu_check(cudaGraphInstantiate(&replay->graph, graph, 0), "cudaGraphInstantiate");
  if (status != VLX_OK) replay->graph = NULL;
  if (graph) vlx_gpu_dismiss(cudaGraphDestroy(graph));
  return status;
}

static void note(const frame *self, const char *message) {
  const vlx_logger *logger = &self->queue->context->options.logger;
  if (logger->log) logger->log(logger->user, message);
}

// Any thread that waits for the whole device spoils a recording, through no fault of the frame.
// Nothing has run by then, so the frame goes without a graph, and the next one tries again.
static vlx_status start_deferred(const frame *self) {
  vlx_gpu_replay *replay = self->replay;
  if (replay->phase == RECORD) {
    const vlx_status status = record(self);
    if (status == VLX_ERROR_DEVICE) {
      (void)VLX_FAIL_IN(status, "this frame runs without a CUDA graph");
      note(self, vlx_last_error());
      replay->phase = REHEARSE;
    } else if (status != VLX_OK) {
      return status;
    }
  }
  if (replay->phase == REHEARSE) return enqueue_deferred(self, VLX_GPU_DEFERRED);
  return vlx_gpu_check(cudaGraphLaunch(replay->graph, self->queue->stream), "cudaGraphLaunch");
}

static void note_cramped(const frame *self) {
  self->replay->cramped = true;
  note(self,
       "the fixed arena is too small for a frame to replay as a CUDA graph; reserve the "
       "high-water mark of a runner that has run three frames");
}

// Only the exact run decides whether a frame fails: buffers with headroom may pass a limit that
// the frame itself does not.
static vlx_status run(const frame *self) {
  vlx_gpu_replay *replay = self->replay;
  if (replay->phase != LEARN) {
    const vlx_status status = start_deferred(self);
    if (status == VLX_ERROR_DEVICE) return status;
    VLX_TRY(vlx_gpu_wait(self->queue));
    if (status == VLX_OK && replay->stage.header->fault == VLX_GPU_NO_FAULT) {
      replay->phase = replay->phase == REHEARSE ? RECORD : REPLAY;
      return VLX_OK;
    }
    if (status == VLX_ERROR_CAPACITY) note_cramped(self);
    fall_back(self->queue, replay, LEARN);
  }
  VLX_TRY(run_body(self, VLX_GPU_LEARNING, replay->stage.exact));
  VLX_TRY(vlx_gpu_wait(self->queue));
  if (!replay->cramped) replay->phase = REHEARSE;
  return VLX_OK;
}

static vlx_status stage_and_run(const frame *self, const vlx_scan *scans, int32_t count) {
  vlx_gpu_replay *replay = self->replay;
  vlx_gpu_change change = VLX_GPU_SAME;
  const vlx_status status = vlx_gpu_stage_scans(self->queue, &replay->stage, scans, count, &change);
  if (change != VLX_GPU_SAME)
    fall_back(self->queue, replay, change == VLX_GPU_NEW_LAYOUT ? REHEARSE : LEARN);
  if (change == VLX_GPU_NEW_COUNT) {  // The frame will ask for its limits in another order.
    self->state->capacities.count = self->state->bounds.count = 0;
    replay->cramped = false;
  }
  return status == VLX_OK ? run(self) : status;
}

vlx_status vlx_gpu_run_frame(const vlx_queue *queue, const vlx_scan *scans, int32_t count,
                             vlx_frame_body *body, void *job) {
  vlx_gpu_queue *state = vlx_gpu_queue_of(queue);
  int callers = 0;
  vlx_status status = vlx_gpu_enter(queue->context, &callers);
  if (status == VLX_OK) {
    status = stage_and_run(&(frame){queue, state, state->replay, body, job}, scans, count);
    // Copies may still read the caller's points, or write to the arena.
    if (status != VLX_OK) vlx_gpu_dismiss(cudaStreamSynchronize(queue->stream));
    status = vlx_gpu_leave(queue->context, callers, status);
  }
  if (status != VLX_OK) vlx_gpu_forget_frame(queue);
  return status;
}
