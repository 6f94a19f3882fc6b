#include <string.h>

#include "gpu/launch.cuh"
#include "gpu/queue.h"

namespace {

// A kernel's arguments may take 4 KiB.
struct parcel {
  unsigned char bytes[3968];
};

__global__ void unpack_parcel(const parcel from, int32_t bytes, unsigned char *to) {
  const int64_t at = vlx_gpu_thread();
  if (at < bytes) to[at] = from.bytes[at];
}

__global__ void clamp_count(const int32_t *counter, int32_t bound, int32_t capacity,
                            int32_t *actual, vlx_gpu_fault *fault) {
  const int32_t rows = VLX_MIN(*counter, bound);
  if (rows > capacity) vlx_gpu_raise(fault, 0);
  *actual = VLX_MIN(rows, capacity);
}

}  // namespace

vlx_status vlx_gpu_put(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  parcel piece = {};
  for (size_t at = 0; at < bytes; at += sizeof piece) {
    const int32_t count = (int32_t)VLX_MIN(bytes - at, sizeof piece);
    memcpy(piece.bytes, (const char *)from + at, count);
    VLX_TRY(vlx_gpu_launch(queue, unpack_parcel, vlx_gpu_threads(count), piece, count,
                           (unsigned char *)to + at));
  }
  return VLX_OK;
}

bool vlx_gpu_deferred(const vlx_queue *queue) {
  return vlx_gpu_queue_of(queue)->mode >= VLX_GPU_DEFERRED;
}

int32_t vlx_gpu_next_capacity(const vlx_queue *queue, int32_t bound) {
  const int32_t learned = vlx_gpu_peek(&vlx_gpu_queue_of(queue)->capacities, 0);
  return VLX_MIN(learned, bound);
}

vlx_status vlx_gpu_count(const vlx_queue *queue, const int32_t *counter, int32_t bound,
                         vlx_count *count) {
  vlx_gpu_queue *self = vlx_gpu_queue_of(queue);
  if (!vlx_gpu_deferred(queue)) {
    int32_t rows = 0;
    VLX_TRY(vlx_gpu_read(queue, &rows, counter, sizeof rows));
    *count = {VLX_MIN(rows, bound), nullptr};
    return vlx_gpu_learn(queue, &self->capacities, vlx_gpu_with_headroom(count->capacity));
  }
  int32_t *actual = VLX_KEEP(queue->arena, int32_t, 1);
  VLX_TRY(queue->arena->status);
  const int32_t learned = vlx_gpu_recall(&self->capacities, 0);
  *count = {VLX_MIN(learned, bound), actual};
  return vlx_gpu_launch(queue, clamp_count, {1, 1, 0}, counter, bound, count->capacity, actual,
                        self->fault);
}

vlx_status vlx_gpu_fault_open(const vlx_queue *queue, vlx_gpu_fault **fault) {
  *fault = vlx_gpu_queue_of(queue)->fault;
  if (vlx_gpu_deferred(queue)) return VLX_OK;
  *fault = VLX_SCRATCH(queue->arena, vlx_gpu_fault, 1);
  VLX_TRY(queue->arena->status);
  return vlx_gpu_fill(queue, *fault, 0xFF, sizeof **fault);
}

vlx_status vlx_gpu_fault_read(const vlx_queue *queue, const vlx_gpu_fault *fault, uint32_t *code) {
  *code = VLX_GPU_NO_FAULT;
  return vlx_gpu_deferred(queue) ? VLX_OK : vlx_gpu_read(queue, code, fault, sizeof *code);
}
