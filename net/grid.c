#include "net/grid.h"

#include "features/matrices.h"
#include "net/backward.h"
#include "net/dense.h"

vlx_status vlx_grid_map(vlx_frame *frame, const vlx_node *node, const vlx_map **map) {
  const vlx_dense_shape *dense = &node->dense;
  const int32_t name[] = {VLX_CACHE_GRID, dense->axes[0].size, dense->axes[1].size,
                          dense->tensor_stride[0], dense->tensor_stride[1]};
  const vlx_cache_key key = {name, sizeof name};
  *map = vlx_manager_recall_map(frame->manager, key);
  if (*map) return VLX_OK;

  vlx_plane *plane = NULL;
  VLX_TRY(vlx_dense_new_plane(frame, node, &plane));
  const int32_t cells = vlx_plane_cells(plane);
  int32_t *coords = VLX_HOST_SCRATCH(frame->queue->arena, int32_t, (size_t)3 * cells);
  vlx_status status = frame->queue->arena->status;
  for (int32_t cell = 0; coords && cell < cells; cell++)
    vlx_plane_coords(plane, cell, coords + (size_t)3 * cell);
  const int32_t *uploaded =
      vlx_queue_upload(frame->queue, coords, 3 * sizeof *coords * cells, &status);
  VLX_TRY(status);
  // The id hides it from transposed layers, which find no such map in the builder.
  VLX_TRY(vlx_dense_insert_cells(frame->manager, dense, "grid", uploaded, vlx_exactly(cells), map));
  return vlx_manager_remember(frame->manager, key, map, sizeof(const vlx_map *), &(void *){NULL});
}

// `elements` takes the node's packed rows as single values, in the order of its input's.
static vlx_status find_elements(const vlx_node *node, vlx_frame *frame, float *dense,
                                vlx_count *count, vlx_rows *elements) {
  const vlx_slot *in = vlx_frame_in(frame, node, 0);
  const size_t rows = in->rows.capacity;
  const int32_t dims = in->map->key.dims;
  const int32_t channels = in->features.channels;
  const int32_t depth = node->channels / channels;
  if ((int64_t)frame->slots[node->index].rows.capacity * node->channels > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "in training, its values pass the limit of %d", VLX_MAX_ROWS);
  }
  const void *fetched = NULL;
  VLX_TRY(vlx_queue_fetch(frame->queue, in->map->set.cells, (1 + dims) * rows * sizeof(int32_t),
                          &fetched));
  const int32_t *cells = fetched;
  int32_t *order = VLX_HOST_SCRATCH(frame->queue->arena, int32_t, rows * channels);
  vlx_status status = frame->queue->arena->status;
  for (size_t row = 0; order && row < rows; row++) {
    const int32_t line = cells[row] * node->dense.axes[0].size + cells[(dims - 1) * rows + row];
    const int32_t cell = line * node->dense.axes[1].size + cells[dims * rows + row];
    const int32_t first = cell * node->channels + (dims == 3 ? cells[rows + row] : 0);
    for (int32_t c = 0; c < channels; c++) order[row * channels + c] = first + c * depth;
  }
  *count = vlx_exactly((int32_t)rows * channels);
  *elements = vlx_packed_rows(dense, 1);
  elements->order = vlx_queue_upload(frame->queue, order, count->capacity * sizeof *order, &status);
  return status;
}

vlx_status vlx_grid_fold(const vlx_node *node, vlx_frame *frame) {
  const vlx_map *map = NULL;
  VLX_TRY(vlx_grid_map(frame, node, &map));
  VLX_TRY(vlx_frame_make_sparse(frame, node, map));
  const vlx_slot *slot = &frame->slots[node->index];
  vlx_count count;
  vlx_rows elements;
  VLX_TRY(find_elements(node, frame, slot->features.data, &count, &elements));
  VLX_TRY(vlx_fill_rows(frame->queue, 0, slot->rows, slot->features));
  return vlx_copy_rows(frame->queue, count,
                       vlx_packed_rows(vlx_frame_in(frame, node, 0)->features.data, 1), elements);
}

vlx_status vlx_grid_fold_backward(const vlx_node *node, vlx_frame *frame) {
  vlx_count count;
  vlx_rows elements;
  vlx_rows share;
  VLX_TRY(find_elements(node, frame, frame->slots[node->index].gradient.data, &count, &elements));
  VLX_TRY(vlx_gradient_take(frame, node->inputs[0], &share));
  VLX_TRY(vlx_copy_rows(frame->queue, count, elements, vlx_packed_rows(share.data, 1)));
  return vlx_gradient_give(frame, node->inputs[0], share);
}
