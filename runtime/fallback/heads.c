#include "coords/cpu/ops.h"
#include "runtime/fallback/stage.h"

static int32_t first_cell_of(const vlx_head_cells *cells, int32_t batch) {
  return cells->set ? vlx_cpu_rows_before(cells->set, batch) : batch * cells->height * cells->width;
}

static vlx_status decode(const vlx_queue *queue, const vlx_head *head, const vlx_head_cells *cells,
                         vlx_box_list *list) {
  VLX_OFFER(queue, heads, decode, head, cells, list);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const vlx_coord_set set = cells->set ? vlx_stage_set(&stage, cells->set) : (vlx_coord_set){0};
  vlx_head_cells staged = *cells;
  if (cells->set) staged.set = &set;
  // The tensors hold every scan, and this call reads one.
  for (int32_t i = 0; i < VLX_HEAD_TENSORS && stage.status == VLX_OK; i++) {
    staged.tensors[i] =
        vlx_stage_rows_in(&stage, &cells->tensors[i], first_cell_of(&staged, cells->batch),
                          first_cell_of(&staged, cells->batch + 1));
  }
  vlx_box_list made = {.width = list->width};
  VLX_STAGE_RUN(&stage, heads, decode, head, &staged, &made);
  vlx_stage_keep_list(&stage, &made, list);
  return vlx_stage_close(&stage);
}

static vlx_status select_boxes(const vlx_queue *queue, const vlx_box_list *source,
                               const int32_t *indices, const float *scores, vlx_count count,
                               vlx_box_list *list) {
  VLX_OFFER(queue, heads, select, source, indices, scores, count, list);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  const int32_t kept = vlx_stage_count(&stage, count);
  const vlx_box_list from = vlx_stage_list(&stage, source);
  indices = VLX_STAGE_IN(&stage, indices, kept);
  scores = VLX_STAGE_IN(&stage, scores, kept);
  vlx_box_list made = {.width = list->width};
  VLX_STAGE_RUN(&stage, heads, select, &from, indices, scores, (vlx_count){kept, &kept}, &made);
  vlx_stage_keep_list(&stage, &made, list);
  return vlx_stage_close(&stage);
}

static vlx_status merge(const vlx_queue *queue, const vlx_box_list *sources, int32_t count,
                        vlx_box_list *list) {
  VLX_OFFER(queue, heads, merge, sources, count, list);
  vlx_stage stage;
  vlx_stage_open(&stage, queue);
  vlx_box_list *from = vlx_stage_scratch(&stage, count * sizeof *from);
  for (int32_t i = 0; from && i < count; i++) from[i] = vlx_stage_list(&stage, &sources[i]);
  vlx_box_list made = {.width = list->width};
  VLX_STAGE_RUN(&stage, heads, merge, from, count, &made);
  vlx_stage_keep_list(&stage, &made, list);
  return vlx_stage_close(&stage);
}

const vlx_head_ops vlx_fallback_head_ops = {decode, select_boxes, merge};
