#include "detection/cpu_heads.h"

#include "coords/cpu/ops.h"
#include "coords/cpu/radix.h"
#include "core/arena.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/parallel.h"
#include "detection/box_list.h"
#include "detection/decoding.h"

// An item is a key, above the index of a choice among those of the scan's cells.
typedef struct ranking {
  const vlx_head *head;
  const vlx_head_cells *cells;
  int32_t first_cell;
  vlx_radix radix;
} ranking;

static void list_choices(void *job, vlx_range range) {
  const ranking *self = job;
  const int32_t choices = self->head->choices;
  uint64_t *items = self->radix.items + range.begin;
  int32_t size = 0;
  for (int64_t index = range.begin; index < range.end;) {
    const float *logits =
        vlx_row_at(&self->cells->tensors[VLX_HEAD_LOGITS], self->first_cell + index / choices);
    for (int32_t choice = (int32_t)(index % choices); choice < choices && index < range.end;
         choice++, index++) {
      uint32_t key = 0;
      if (vlx_choice_key(self->head, logits, choice, &key))
        items[size++] = (uint64_t)key << 32 | index;
    }
  }
  self->radix.part_sizes[range.index] = size;
}

static int32_t first_cell_of(const vlx_head_cells *cells, int32_t batch) {
  return cells->set ? vlx_cpu_rows_before(cells->set, batch) : batch * cells->height * cells->width;
}

static vlx_status decode(const vlx_queue *queue, const vlx_head *head, const vlx_head_cells *cells,
                         vlx_box_list *list) {
  ranking self = {.head = head, .cells = cells, .first_cell = first_cell_of(cells, cells->batch)};
  const int32_t cell_count = first_cell_of(cells, cells->batch + 1) - self.first_cell;
  VLX_TRY(vlx_head_check_cells(head, cell_count));
  const int32_t offered = cell_count * head->choices;
  VLX_TRY(vlx_radix_create(queue, offered, &self.radix));
  vlx_parallel_for(queue->context, offered, self.radix.part_capacity, list_choices, &self);
  const int32_t passed = vlx_radix_sort(&self.radix, 32, 64);
  const int32_t best = VLX_MIN(passed, head->max_boxes);
  VLX_TRY(vlx_box_list_keep(queue, best, list));
  int32_t kept = 0;
  for (int32_t i = 0; i < best; i++) {
    const int32_t index = (int32_t)(uint32_t)self.radix.items[i];
    const int32_t cell = self.first_cell + index / head->choices;
    const int32_t x = cells->set ? vlx_cpu_column(cells->set, 2)[cell] : cell % cells->width;
    const int32_t y =
        cells->set ? vlx_cpu_column(cells->set, 1)[cell] : cell / cells->width % cells->height;
    kept += vlx_decode_choice(head, cells, cell, index % head->choices, x, y, list, kept);
  }
  list->count.capacity = kept;
  return VLX_OK;
}

static vlx_status select_boxes(const vlx_queue *queue, const vlx_box_list *source,
                               const int32_t *indices, const float *scores, vlx_count count,
                               vlx_box_list *list) {
  VLX_TRY(vlx_box_list_keep(queue, *count.actual, list));
  for (int32_t i = 0; i < *count.actual; i++) {
    vlx_copy_box(source, indices[i], list, i);
    list->scores[i] = scores[i];
  }
  return VLX_OK;
}

static vlx_status merge(const vlx_queue *queue, const vlx_box_list *sources, int32_t count,
                        vlx_box_list *list) {
  int64_t total = 0;
  for (int32_t i = 0; i < count; i++) total += sources[i].count.capacity;
  VLX_TRY(vlx_box_list_keep(queue, total, list));
  for (int32_t i = 0; i < count; i++) {
    for (int32_t row = 0; row < sources[i].count.capacity; row++) {
      int32_t at = row;
      for (int32_t k = 0; k < count; k++) {
        if (k != i)
          at += vlx_count_better(sources[k].scores, sources[k].count.capacity,
                                 sources[i].scores[row], k < i);
      }
      vlx_copy_box(&sources[i], row, list, at);
    }
  }
  return VLX_OK;
}

const vlx_head_ops vlx_cpu_head_ops = {.decode = decode, .select = select_boxes, .merge = merge};
