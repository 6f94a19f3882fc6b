#include "net/dense.h"

#include "coords/key.h"
#include "coords/map.h"
#include "core/context.h"
#include "core/error.h"
#include "core/integer.h"

static vlx_status check_side(int64_t side) {
  VLX_REQUIRE(side >= 1, "the kernel does not fit the dense tensor");
  if (side <= VLX_MAX_PLANE_SIDE) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "a dense tensor's side of %lld cells passes the limit of %d",
                  (long long)side, VLX_MAX_PLANE_SIDE);
}

vlx_status vlx_dense_start(vlx_draft *draft, const int32_t sizes[2],
                           const int32_t tensor_stride[2]) {
  draft->node.kind = VLX_DENSE;
  draft->node.map = NULL;
  for (int32_t axis = 0; axis < 2; axis++) {
    VLX_TRY(check_side(sizes[axis]));
    draft->node.dense.axes[axis] = (vlx_plane_axis){.size = sizes[axis]};
    draft->node.dense.tensor_stride[axis] = tensor_stride[axis];
  }
  return VLX_OK;
}

static int32_t source_class(const vlx_plane_axis *in, vlx_window_axis window, int32_t position,
                            int32_t tap) {
  const int32_t source = vlx_window_source(window, position, tap);
  return source < 0 || in->classes == 0 ? -1 : in->class_of[source];
}

static bool see_the_same(const vlx_draft *draft, int32_t axis, vlx_window_axis window, int32_t a,
                         int32_t b) {
  for (int32_t i = 0; i < draft->node.input_count; i++) {
    const vlx_plane_axis *in = &draft->in[i]->dense.axes[axis];
    for (int32_t tap = 0; tap < window.taps; tap++) {
      if (source_class(in, window, a, tap) != source_class(in, window, b, tap)) return false;
    }
  }
  return true;
}

static uint64_t hash_sources(const vlx_draft *draft, int32_t axis, vlx_window_axis window,
                             int32_t position) {
  uint64_t hash = 0;
  for (int32_t i = 0; i < draft->node.input_count; i++) {
    const vlx_plane_axis *in = &draft->in[i]->dense.axes[axis];
    for (int32_t tap = 0; tap < window.taps; tap++) {
      hash = (hash + 2 + source_class(in, window, position, tap)) * UINT64_C(0x9e3779b97f4a7c15);
      hash ^= hash >> 32;
    }
  }
  return hash;
}

// Two positions are of one class if each tap brings them the same class of each input.
static vlx_status classify(vlx_draft *draft, int32_t axis, vlx_window_axis window, int32_t size) {
  vlx_arena *arena = &draft->builder->manager->arena;
  int32_t *class_of = VLX_SCRATCH(arena, int32_t, size);
  int32_t *example = VLX_SCRATCH(arena, int32_t, size);
  const int32_t slots = 2 * size;
  int32_t *table = VLX_SCRATCH(arena, int32_t, slots);  // Classes, by the hash of their sources.
  VLX_TRY(arena->status);
  for (int32_t slot = 0; slot < slots; slot++) table[slot] = -1;
  int32_t classes = 0;
  for (int32_t position = 0; position < size; position++) {
    uint64_t slot = hash_sources(draft, axis, window, position) % slots;
    while (table[slot] >= 0 && !see_the_same(draft, axis, window, position, example[table[slot]]))
      slot = (slot + 1) % slots;
    if (table[slot] < 0) example[table[slot] = classes++] = position;
    class_of[position] = table[slot];
  }
  draft->node.dense.axes[axis] = (vlx_plane_axis){size, classes, class_of, example};
  return VLX_OK;
}

vlx_status vlx_dense_convolve(vlx_draft *draft, const vlx_kernel_shape *kernel,
                              vlx_window *window) {
  const bool transposed = kernel->direction == VLX_TRANSPOSED;
  for (int32_t axis = 0; axis < 2; axis++) {
    const vlx_window_axis along = {draft->in[0]->dense.axes[axis].size,
                                   kernel->size[axis],
                                   kernel->stride[axis],
                                   kernel->dilation[axis],
                                   kernel->padding[axis],
                                   transposed};
    const int64_t overhang =
        (int64_t)along.dilation * (along.taps - 1) + 1 - (int64_t)2 * along.padding;
    const int64_t size = transposed ? (int64_t)(along.in_size - 1) * along.stride + overhang +
                                          kernel->output_padding[axis]
                                    : vlx_floor_div(along.in_size - overhang, along.stride) + 1;
    VLX_TRY(check_side(size));
    if (along.taps > VLX_MAX_WINDOW_SIDE) {
      return VLX_FAIL(VLX_ERROR_RANGE, "a dense kernel's side of %d passes the limit of %d",
                      along.taps, VLX_MAX_WINDOW_SIDE);
    }
    VLX_TRY(classify(draft, axis, along, (int32_t)size));
    *(axis == 0 ? &window->y : &window->x) = along;
    int32_t *tensor_stride = &draft->node.dense.tensor_stride[axis];
    const int64_t coarser = VLX_MIN((int64_t)*tensor_stride * along.stride, INT32_MAX);
    *tensor_stride = transposed ? VLX_MAX(1, *tensor_stride / along.stride) : (int32_t)coarser;
  }
  return VLX_OK;
}

static vlx_window_axis one_cell(int32_t size) {
  return (vlx_window_axis){.in_size = size, .taps = 1, .stride = 1, .dilation = 1};
}

vlx_status vlx_dense_combine(vlx_draft *draft) {
  for (int32_t axis = 0; axis < 2; axis++) {
    const int32_t size = draft->node.dense.axes[axis].size;
    VLX_TRY(classify(draft, axis, one_cell(size), size));
  }
  return VLX_OK;
}

vlx_status vlx_dense_upload(const vlx_context *context, vlx_node *node) {
  for (int32_t i = 0; i < 2; i++) {
    vlx_plane_axis *axis = &node->dense.axes[i];
    if (axis->classes == 0) continue;
    const vlx_backend *backend = &context->backend;
    VLX_TRY(backend->upload(context, axis->class_of, axis->size * sizeof(int32_t),
                            &node->classes[i][0]));
    VLX_TRY(backend->upload(context, axis->example, axis->classes * sizeof(int32_t),
                            &node->classes[i][1]));
    axis->class_of = node->classes[i][0];
    axis->example = node->classes[i][1];
  }
  return VLX_OK;
}

vlx_status vlx_dense_new_plane(vlx_frame *frame, const vlx_node *node, vlx_plane **plane) {
  const vlx_plane_axis *axes = node->dense.axes;
  if ((int64_t)frame->batch * axes[0].size * axes[1].size > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%d scans of %d x %d cells pass the limit of %d rows",
                    frame->batch, axes[0].size, axes[1].size, VLX_MAX_ROWS);
  }
  *plane = VLX_HOST_KEEP(frame->queue->arena, vlx_plane, 1);
  VLX_TRY(frame->queue->arena->status);
  **plane = (vlx_plane){.batch = frame->batch, .y = axes[0], .x = axes[1]};
  return VLX_OK;
}

typedef struct windowed {
  vlx_plane *plane;
  vlx_pairing pairing;
} windowed;

vlx_status vlx_dense_window(vlx_frame *frame, const vlx_node *node, const vlx_window *window,
                            const vlx_plane **plane, const vlx_pairing **pairing) {
  const vlx_plane *in = vlx_frame_in(frame, node, 0)->plane;
  const struct {
    int64_t tag;
    const vlx_plane *in;
    vlx_window window;
    int32_t sizes[2];
  } name = {VLX_CACHE_PLANE, in, *window, {node->dense.axes[0].size, node->dense.axes[1].size}};
  const vlx_cache_key key = {&name, sizeof name};
  void *cached = vlx_manager_recall(frame->manager, key);
  if (!cached) {
    const vlx_plane_ops *ops = frame->queue->backend->planes;
    windowed made;
    VLX_TRY(vlx_dense_new_plane(frame, node, &made.plane));
    VLX_TRY(ops->spread(frame->queue, &in, 1, window, frame->compute_background, made.plane));
    made.pairing = (vlx_pairing){
        .taps = window->y.taps * window->x.taps, .in_rows = in->rows, .out_rows = made.plane->rows};
    VLX_TRY(ops->pair(frame->queue, in, made.plane, window, &made.pairing));
    VLX_TRY(vlx_manager_remember(frame->manager, key, &made, sizeof made, &cached));
  }
  *plane = ((const windowed *)cached)->plane;
  *pairing = &((const windowed *)cached)->pairing;
  return VLX_OK;
}

vlx_status vlx_dense_align(vlx_frame *frame, const vlx_node *node, const int32_t *sources,
                           int32_t count, vlx_rows *views) {
  const vlx_queue *queue = frame->queue;
  const vlx_plane *planes[VLX_MAX_INPUTS];
  for (int32_t i = 0; i < count; i++) planes[i] = frame->slots[sources[i]].plane;
  vlx_plane *plane = NULL;
  VLX_TRY(vlx_dense_new_plane(frame, node, &plane));
  const vlx_window window = {one_cell(plane->y.size), one_cell(plane->x.size)};
  VLX_TRY(queue->backend->planes->spread(queue, planes, count, &window, frame->compute_background,
                                         plane));
  VLX_TRY(vlx_frame_make_dense(frame, node, plane));
  for (int32_t i = 0; i < count; i++) {
    int32_t *order = VLX_SCRATCH(queue->arena, int32_t, plane->rows.capacity);
    VLX_TRY(queue->arena->status);
    VLX_TRY(queue->backend->planes->align(queue, planes[i], plane, order));
    views[i] = frame->slots[sources[i]].features;
    views[i].order = order;
  }
  return VLX_OK;
}

vlx_status vlx_dense_insert_cells(vlx_manager *manager, const vlx_dense_shape *dense,
                                  const char *id, const int32_t *coords, vlx_count rows,
                                  const vlx_map **map) {
  vlx_map outline = {.set = {.dims = 2, .unit = {1, 1}},
                     .shape = VLX_AXES(dense->axes[0].size, dense->axes[1].size)};
  VLX_TRY(vlx_key_make(2, dense->tensor_stride, id, &outline.key));
  return vlx_map_insert(manager, &outline, coords, rows, NULL, NULL, map);
}
