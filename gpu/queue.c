#include "gpu/queue.h"

#include <string.h>

#include "gpu/memory.h"
#include "gpu/replay.h"

// A graph must not own memory that the arena will later free, so while one is recorded the arena
// cannot grow.
static void *allocate_device(void *user, size_t bytes) {
  const vlx_gpu_queue *self = user;
  void *memory = NULL;
  if (self->mode == VLX_GPU_RECORDING) return NULL;
  return vlx_gpu_allocate(self->context, self->stream, bytes, &memory) == VLX_OK ? memory : NULL;
}

static void release_device(void *user, void *memory) {
  const vlx_gpu_queue *self = user;
  vlx_gpu_free(self->context, self->stream, memory);
}

static void *allocate_pinned(void *user, size_t bytes) {
  const vlx_gpu_queue *self = user;
  void *memory = NULL;
  if (self->mode == VLX_GPU_RECORDING) return NULL;
  return vlx_gpu_allocate_pinned(self->context, bytes, &memory) == VLX_OK ? memory : NULL;
}

static void release_pinned(void *user, void *memory) {
  const vlx_gpu_queue *self = user;
  vlx_gpu_free_pinned(self->context, memory);
}

static void start_limits(vlx_gpu_limits *limits) {
  limits->values = limits->first_values;
  limits->room = VLX_LENGTH(limits->first_values);
}

static void release_limits(const vlx_allocator *allocator, vlx_gpu_limits *limits) {
  if (limits->values != limits->first_values) vlx_release(allocator, limits->values);
}

vlx_status vlx_gpu_open(vlx_queue *queue, vlx_queue_memory *memory) {
  vlx_gpu_queue *self = vlx_allocate(&queue->context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  *self = (vlx_gpu_queue){.context = queue->context, .stream = queue->stream};
  self->replay = vlx_gpu_replay_create(queue->context);
  if (!self->replay) {
    vlx_release(&queue->context->allocator, self);
    return VLX_ERROR_MEMORY;
  }
  start_limits(&self->capacities);
  start_limits(&self->bounds);
  queue->state = self;
  memory->device = (vlx_allocator){allocate_device, release_device, self};
  memory->host = (vlx_allocator){allocate_pinned, release_pinned, self};
  return VLX_OK;
}

void vlx_gpu_close(vlx_queue *queue) {
  vlx_gpu_queue *self = queue->state;
  const vlx_allocator *allocator = &queue->context->allocator;
  vlx_gpu_replay_destroy(queue);
  release_limits(allocator, &self->capacities);
  release_limits(allocator, &self->bounds);
  vlx_release(allocator, self);
}

static vlx_status make_room(const vlx_allocator *allocator, vlx_gpu_limits *limits) {
  if (limits->count < limits->room) return VLX_OK;
  const int32_t room = 2 * limits->room;
  int32_t *values = vlx_allocate(allocator, room * sizeof *values);
  if (!values) return VLX_ERROR_MEMORY;
  memcpy(values, limits->values, limits->count * sizeof *values);
  release_limits(allocator, limits);
  limits->values = values;
  limits->room = room;
  return VLX_OK;
}

vlx_status vlx_gpu_learn(const vlx_queue *queue, vlx_gpu_limits *limits, int64_t value) {
  if (vlx_gpu_queue_of(queue)->mode != VLX_GPU_LEARNING) return VLX_OK;
  if (limits->next == limits->count) {
    VLX_TRY(make_room(&queue->context->allocator, limits));
    limits->values[limits->count++] = INT32_MIN;
  }
  int32_t *limit = &limits->values[limits->next++];
  if (value > *limit) *limit = (int32_t)VLX_MIN(value, INT32_MAX);
  return VLX_OK;
}

int32_t vlx_gpu_peek(const vlx_gpu_limits *limits, int32_t otherwise) {
  return limits->next < limits->count ? limits->values[limits->next] : otherwise;
}

int32_t vlx_gpu_recall(vlx_gpu_limits *limits, int32_t otherwise) {
  const int32_t limit = vlx_gpu_peek(limits, otherwise);
  limits->next++;
  return limit;
}
