#include "net/tiling/outputs.h"

#include <math.h>
#include <string.h>

#include "core/error.h"
#include "net/model.h"

static const char RESULTS[] = "the results";

// Rows of one output. Those on the points or the input's voxels have one piece, in which each row
// has its place. Others have a piece for each tile, in ascending order.
typedef struct vlx_piece {
  struct vlx_piece *next;
  int64_t rows;
  int32_t *coords;
  char *values;  // Features, or labels.
} piece;

typedef struct layout {
  size_t columns;  // Of the coordinates.
  size_t value_bytes;
  bool on_points;
  bool is_known;
} layout;

static layout layout_of(const vlx_collector *self, int32_t output) {
  const vlx_graph *graph = &self->model->graph;
  const vlx_node *node = graph->nodes[graph->outputs[output].node];
  const size_t point_columns = self->labels_only ? 0 : 2;
  return (layout){node->on_points ? point_columns : 1 + (size_t)self->index->grid.dims,
                  self->labels_only ? sizeof(int32_t) : node->channels * sizeof(float),
                  node->on_points, node->on_points || self->model->locality.on_input_map[output]};
}

static size_t piece_bytes(layout form, int64_t rows) {
  return sizeof(piece) + rows * (form.columns * sizeof(int32_t) + form.value_bytes);
}

static vlx_status add_piece(vlx_collector *self, layout form, int64_t rows, piece **list) {
  if (rows > VLX_MAX_ROWS)
    return VLX_FAIL(VLX_ERROR_RANGE, "an output passes the limit of %d rows", VLX_MAX_ROWS);
  piece *made = NULL;
  VLX_TRY(vlx_budget_take(self->budget, piece_bytes(form, rows), RESULTS, &made));
  int32_t *coords = (int32_t *)(made + 1);
  *made = (piece){*list, rows, coords, (char *)(coords + rows * form.columns)};
  *list = made;
  return VLX_OK;
}

vlx_status vlx_collector_open(vlx_collector *collector) {
  const int32_t count = collector->model->graph.output_count;
  vlx_budget *budget = collector->budget;
  VLX_TRY(vlx_budget_take(budget, count * sizeof(vlx_output), RESULTS, &collector->outputs));
  VLX_TRY(vlx_budget_take(budget, count * sizeof(int32_t *), RESULTS, &collector->labels));
  VLX_TRY(vlx_budget_take(budget, count * sizeof(piece *), RESULTS, &collector->pieces));
  for (int32_t i = 0; i < count; i++) {
    const layout form = layout_of(collector, i);
    const vlx_index *index = collector->index;
    const int64_t rows = form.on_points ? index->scan.count : index->total.voxels;
    collector->grows |= !form.is_known;
    collector->pieces[i] = NULL;
    VLX_TRY(add_piece(collector, form, form.is_known ? rows : 0, &collector->pieces[i]));
    if (!form.on_points) continue;
    piece *all = collector->pieces[i];  // No tile has the dropped points.
    memset(all->values, collector->labels_only ? -1 : 0, rows * form.value_bytes);
    for (int64_t point = 0; point < rows && form.columns; point++) {
      all->coords[2 * point] = 0;
      all->coords[2 * point + 1] = (int32_t)point;
    }
  }
  return VLX_OK;
}

int32_t vlx_label_of(const vlx_output *output, int64_t row) {
  const float *features = output->features + row * output->channels;
  int32_t best = 0;
  for (int32_t channel = 1; channel < output->channels && !isnan(features[best]); channel++) {
    if (!(features[channel] <= features[best])) best = channel;
  }
  return best;
}

static bool is_in_core(const vlx_output *output, int64_t row, const vlx_span *core) {
  const int32_t *coords = output->coords + row * (1 + output->dims) + 1;
  for (int32_t axis = 0; axis < output->dims; axis++) {
    const int64_t place =
        (int64_t)coords[axis] * (output->tensor_stride[axis] / output->coord_step[axis]);
    if (place < core->first[axis] || place > core->last[axis]) return false;
  }
  return true;
}

static int64_t count_in_core(const vlx_output *output, const vlx_span *core) {
  int64_t count = 0;
  for (int64_t row = 0; row < output->rows; row++) count += is_in_core(output, row, core);
  return count;
}

size_t vlx_collector_growth(const vlx_collector *collector, const vlx_tile *tile,
                            const vlx_span *core) {
  size_t bytes = 0;
  for (int32_t i = 0; i < tile->result.output_count; i++) {
    const layout form = layout_of(collector, i);
    if (form.is_known) continue;
    bytes +=
        VLX_BUDGET_BLOCK_BYTES + piece_bytes(form, count_in_core(&tile->result.outputs[i], core));
  }
  return bytes;
}

static void put(const vlx_collector *self, layout form, const vlx_output *from, int64_t row,
                piece *to, int64_t at) {
  if (!form.on_points) {
    memcpy(to->coords + at * form.columns, from->coords + row * form.columns,
           form.columns * sizeof(int32_t));
  }
  const int32_t label = self->labels_only ? vlx_label_of(from, row) : 0;
  const void *values = from->features + row * from->channels;
  memcpy(to->values + at * form.value_bytes, self->labels_only ? &label : values, form.value_bytes);
}

// A tile's voxels come in the order of their first points, as the cloud's do.
static void place_rows(const vlx_collector *self, const vlx_tile *tile, const vlx_span *core,
                       int32_t output) {
  const layout form = layout_of(self, output);
  const vlx_output *from = &tile->result.outputs[output];
  for (int64_t i = 0, row = 0; i < tile->census.points; i++) {
    const int32_t point = tile->points[i];
    const int32_t at = form.on_points ? point : vlx_index_voxel(self->index, point);
    if (at < 0) continue;
    if (form.on_points ? vlx_index_holds(self->index, core, point) : is_in_core(from, row, core))
      put(self, form, from, row, self->pieces[output], at);
    row++;
  }
}

vlx_status vlx_collector_add(vlx_collector *collector, const vlx_tile *tile, const vlx_span *core) {
  for (int32_t i = 0; i < tile->result.output_count; i++) {
    const vlx_output *from = &tile->result.outputs[i];
    const layout form = layout_of(collector, i);
    collector->outputs[i] = *from;
    if (form.is_known) {
      place_rows(collector, tile, core, i);
      continue;
    }
    VLX_TRY(add_piece(collector, form, count_in_core(from, core), &collector->pieces[i]));
    for (int64_t row = 0, at = 0; row < from->rows; row++) {
      if (is_in_core(from, row, core)) put(collector, form, from, row, collector->pieces[i], at++);
    }
  }
  return VLX_OK;
}

static bool precedes(const int32_t *a, const int32_t *b, size_t columns) {
  size_t column = 0;
  while (column + 1 < columns && a[column] == b[column]) column++;
  return a[column] < b[column];
}

static void merge(layout form, piece *const from[2], piece *to) {
  int64_t next[2] = {0};
  for (int64_t at = 0; at < to->rows; at++) {
    const int32_t *heads[] = {from[0]->coords + next[0] * form.columns,
                              from[1]->coords + next[1] * form.columns};
    const int side = next[0] == from[0]->rows ||
                     (next[1] < from[1]->rows && precedes(heads[1], heads[0], form.columns));
    memcpy(to->coords + at * form.columns, heads[side], form.columns * sizeof(int32_t));
    memcpy(to->values + at * form.value_bytes, from[side]->values + next[side]++ * form.value_bytes,
           form.value_bytes);
  }
}

// In rounds, each of which halves the list.
static vlx_status merge_all(vlx_collector *self, layout form, piece **list) {
  while ((*list)->next) {
    for (piece **link = list; *link && (*link)->next; link = &(*link)->next) {
      piece *const pair[] = {*link, (*link)->next};
      *link = pair[1]->next;
      VLX_TRY(add_piece(self, form, pair[0]->rows + pair[1]->rows, link));
      merge(form, pair, *link);
      for (int i = 0; i < 2; i++) vlx_budget_give(self->budget, pair[i]);
    }
  }
  return VLX_OK;
}

vlx_status vlx_collector_close(vlx_collector *collector) {
  for (int32_t i = 0; i < collector->model->graph.output_count; i++) {
    const layout form = layout_of(collector, i);
    VLX_TRY(merge_all(collector, form, &collector->pieces[i]));
    const piece *all = collector->pieces[i];
    vlx_output *output = &collector->outputs[i];
    output->rows = (int32_t)all->rows;
    output->coords = form.columns ? all->coords : NULL;
    output->features = collector->labels_only ? NULL : (const float *)all->values;
    collector->labels[i] = (int32_t *)all->values;
  }
  return VLX_OK;
}
