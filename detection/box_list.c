#include "detection/box_list.h"

#include "core/arena.h"
#include "core/error.h"

vlx_status vlx_box_list_keep(const vlx_queue *queue, int64_t count, vlx_box_list *list) {
  if (count > VLX_MAX_ROWS)
    return VLX_FAIL(VLX_ERROR_RANGE, "the boxes pass the limit of %d", VLX_MAX_ROWS);
  list->count = (vlx_count){.capacity = (int32_t)count};
  list->boxes = VLX_KEEP(queue->arena, float, count * list->width);
  list->scores = VLX_KEEP(queue->arena, float, count);
  list->labels = VLX_KEEP(queue->arena, int32_t, count);
  return queue->arena->status;
}

vlx_status vlx_head_check_cells(const vlx_head *head, int32_t cells) {
  if ((int64_t)cells * head->choices <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "the head offers more boxes than the limit of %d", VLX_MAX_ROWS);
}
