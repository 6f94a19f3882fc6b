#include "gpu/stage.h"

#include <string.h>

#include "gpu/memory.h"
#include "gpu/queue.h"

enum { SCAN_ALIGNMENT = 256 };

void vlx_gpu_stage_clear(const vlx_queue *queue, vlx_gpu_stage *stage) {
  vlx_gpu_free(queue->context, queue->stream, stage->buffer);
  vlx_gpu_free_pinned(queue->context, stage->roomy);
  *stage = (vlx_gpu_stage){0};
}

static vlx_status set_count(const vlx_queue *queue, vlx_gpu_stage *stage, int32_t count) {
  if (count > stage->room) {
    vlx_gpu_stage_clear(queue, stage);
    const size_t bytes = 2 * sizeof(vlx_scan) * count + vlx_gpu_header_bytes(count);
    void *block = NULL;
    VLX_TRY(vlx_gpu_allocate_pinned(queue->context, bytes, &block));
    stage->roomy = memset(block, 0, bytes);
    stage->exact = stage->roomy + count;
    stage->header = (vlx_gpu_header *)(stage->exact + count);
    stage->room = count;
  }
  stage->count = count;
  return VLX_OK;
}

static bool same_layout(const vlx_scan *a, const vlx_scan *b) {
  bool same = a->stride == b->stride && a->field_count == b->field_count && a->plain == b->plain;
  for (int32_t i = 0; same && i < a->field_count; i++)
    same = a->fields[i].offset == b->fields[i].offset && a->fields[i].type == b->fields[i].type;
  for (int32_t axis = 0; same && axis < VLX_MAX_DIMS; axis++) {
    same = a->origin[axis] == b->origin[axis] &&
           !signbit(a->origin[axis]) == !signbit(b->origin[axis]);
  }
  return same;
}

static size_t padded(size_t bytes) { return vlx_round_up((int64_t)bytes, SCAN_ALIGNMENT); }

// Gives each of the roomy scans its place in a buffer that holds them all.
static vlx_status place(const vlx_queue *queue, vlx_gpu_stage *stage) {
  const size_t first = padded(vlx_gpu_header_bytes(stage->count));
  size_t bytes = first;
  for (int32_t i = 0; i < stage->count; i++) bytes += padded(vlx_scan_bytes(&stage->roomy[i]));
  if (bytes > stage->buffer_bytes) {
    vlx_gpu_free(queue->context, queue->stream, stage->buffer);
    stage->buffer = NULL;
    void *buffer = NULL;
    VLX_TRY(vlx_gpu_allocate(queue->context, queue->stream, bytes, &buffer));
    stage->buffer = buffer;
    stage->buffer_bytes = bytes;
  }
  const char *data = (const char *)stage->buffer + first;
  for (int32_t i = 0; i < stage->count; i++) {
    stage->roomy[i].data = data;
    stage->roomy[i].actual = &stage->buffer->counts[i];
    data += padded(vlx_scan_bytes(&stage->roomy[i]));
  }
  return VLX_OK;
}

static vlx_status fit(const vlx_queue *queue, vlx_gpu_stage *stage, const vlx_scan *scans,
                      int32_t count, vlx_gpu_change *change) {
  *change = count == stage->count ? VLX_GPU_SAME : VLX_GPU_NEW_COUNT;
  if (*change == VLX_GPU_NEW_COUNT) VLX_TRY(set_count(queue, stage, count));
  for (int32_t i = 0; i < count; i++) {
    vlx_scan *roomy = &stage->roomy[i];
    const bool fits = scans[i].count <= roomy->count;
    if (fits && same_layout(&scans[i], roomy)) continue;
    *change = VLX_MAX(*change, fits ? VLX_GPU_NEW_LAYOUT : VLX_GPU_MORE_POINTS);
    const int64_t capacity = fits ? roomy->count : vlx_gpu_with_headroom(scans[i].count);
    *roomy = scans[i];
    roomy->count = (int32_t)VLX_MIN(capacity, VLX_MAX_ROWS);
  }
  return *change == VLX_GPU_SAME ? VLX_OK : place(queue, stage);
}

vlx_status vlx_gpu_stage_scans(const vlx_queue *queue, vlx_gpu_stage *stage, const vlx_scan *scans,
                               int32_t count, vlx_gpu_change *change) {
  const vlx_status status = fit(queue, stage, scans, count, change);
  if (status != VLX_OK) {
    vlx_gpu_stage_clear(queue, stage);
    return status;
  }
  stage->header->fault = VLX_GPU_NO_FAULT;
  for (int32_t i = 0; i < count; i++) {
    stage->header->counts[i] = scans[i].count;
    stage->exact[i] = scans[i];
    stage->exact[i].data = stage->roomy[i].data;
    VLX_TRY(vlx_gpu_transfer(queue, (char *)stage->roomy[i].data, scans[i].data,
                             vlx_scan_bytes(&scans[i])));
  }
  return VLX_OK;
}
