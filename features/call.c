#include "features/call.h"

#include "coords/map.h"

vlx_status vlx_check_channels(int32_t channels) {
  VLX_REQUIRE(channels >= 1, "the channel count is %d; it must be at least 1", channels);
  if (channels <= VLX_MAX_CHANNELS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%d channels pass the limit of %d", channels, VLX_MAX_CHANNELS);
}

vlx_status vlx_matrix_view(const vlx_matrix *matrix, const char *name, int32_t rows,
                           int32_t channels, vlx_rows *view) {
  VLX_REQUIRE(matrix, "the %s is NULL", name);
  VLX_REQUIRE(matrix->rows == rows, "the %s has %d rows, but %d are needed", name, matrix->rows,
              rows);
  VLX_REQUIRE(matrix->channels == channels, "the %s has %d channels, but %d are needed", name,
              matrix->channels, channels);
  VLX_REQUIRE(matrix->data || rows == 0, "the %s's data is NULL", name);
  VLX_REQUIRE(matrix->pitch == 0 || (matrix->pitch >= channels && matrix->pitch <= INT32_MAX),
              "the %s has a pitch of %lld for %d channels", name, (long long)matrix->pitch,
              channels);
  *view =
      (vlx_rows){matrix->data, channels, matrix->pitch ? matrix->pitch : channels, .order = NULL};
  return VLX_OK;
}

vlx_status vlx_take_matrix(const vlx_manager *manager, const vlx_matrix *matrix, const char *name,
                           int32_t rows, int32_t channels, vlx_argument *argument) {
  VLX_REQUIRE(manager, "the manager is NULL");
  VLX_REQUIRE(matrix, "the %s is NULL", name);
  if (rows == VLX_ANY) rows = matrix->rows;
  if (channels == VLX_ANY) channels = matrix->channels;
  VLX_TRY(vlx_check_row_count(rows));
  VLX_TRY(vlx_check_channels(channels));
  *argument = (vlx_argument){.name = name, .count.capacity = rows};
  VLX_TRY(vlx_matrix_view(matrix, name, rows, channels, &argument->rows));
  return vlx_context_check_array(manager->queue.context, matrix->data, name);
}

vlx_status vlx_take_like(const vlx_manager *manager, const vlx_matrix *matrix, const char *name,
                         const vlx_argument *other, vlx_argument *argument) {
  return vlx_take_matrix(manager, matrix, name, other->count.capacity, other->rows.channels,
                         argument);
}

// Views of different columns of one matrix interleave, but share nothing.
static bool share_elements(const vlx_argument *first, const vlx_argument *second) {
  const vlx_rows a = first->rows;
  const vlx_rows b = second->rows;
  if (first->count.capacity == 0 || second->count.capacity == 0) return false;
  const int64_t gap = (int64_t)((uintptr_t)b.data - (uintptr_t)a.data) / (int64_t)sizeof(float);
  if (gap >= (first->count.capacity - 1) * a.pitch + a.channels ||
      -gap >= (second->count.capacity - 1) * b.pitch + b.channels) {
    return false;
  }
  if (a.pitch != b.pitch) return true;
  const int64_t column = (gap % a.pitch + a.pitch) % a.pitch;
  return column < a.channels || column + b.channels > a.pitch;
}

vlx_status vlx_check_apart(const vlx_argument *a, const vlx_argument *b) {
  VLX_REQUIRE(!share_elements(a, b), "the %s overlaps the %s", a->name, b->name);
  return VLX_OK;
}

vlx_status vlx_check_same_or_apart(const vlx_argument *a, const vlx_argument *b) {
  VLX_REQUIRE(
      (a->rows.data == b->rows.data && a->rows.pitch == b->rows.pitch) || !share_elements(a, b),
      "the %s overlaps the %s without being the same matrix", a->name, b->name);
  return VLX_OK;
}

vlx_status vlx_take_backward(const vlx_manager *manager, int32_t rows, const vlx_matrix *in,
                             const vlx_matrix *out_gradient, const vlx_matrix *in_gradient,
                             vlx_backward_arguments *given) {
  *given = (vlx_backward_arguments){0};
  VLX_TRY(vlx_take_matrix(manager, in, "input", rows, VLX_ANY, &given->in));
  VLX_TRY(
      vlx_take_like(manager, out_gradient, "output's gradient", &given->in, &given->out_gradient));
  if (!in_gradient) return VLX_OK;
  VLX_TRY(vlx_take_like(manager, in_gradient, "input's gradient", &given->in, &given->in_gradient));
  VLX_TRY(vlx_check_same_or_apart(&given->in_gradient, &given->in));
  return vlx_check_same_or_apart(&given->in_gradient, &given->out_gradient);
}

vlx_call vlx_call_begin(vlx_manager *manager) {
  return (vlx_call){&manager->arena, vlx_arena_open(&manager->arena), vlx_float_mode_enter()};
}

vlx_status vlx_call_end(const vlx_call *call, vlx_status status) {
  vlx_float_mode_leave(call->callers);
  vlx_arena_close(call->arena, call->scope, VLX_OK);
  return status;
}
