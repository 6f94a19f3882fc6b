// Keeps some rows of a set.
#include <string.h>

#include "coords/cpu/ops.h"
#include "core/arena.h"
#include "core/error.h"

static int64_t place_of(const vlx_selection *selection, int32_t row) {
  return selection->order ? selection->order[row] : row;
}

static float score_of(const vlx_selection *selection, int32_t row) {
  return selection->scores[place_of(selection, row) * selection->pitch];
}

// Ascends with the score.
static uint32_t rank_of(const vlx_selection *selection, int32_t row) {
  const float score = score_of(selection, row);
  uint32_t bits = 0;
  memcpy(&bits, &score, sizeof bits);
  return bits >> 31 ? 0 - bits : bits | 0x80000000U;
}

// Moves the `k` best of `rows` [count] to `kept`, which may be at or before them.
static void keep_best(const vlx_selection *selection, const int32_t *rows, int32_t count, int32_t k,
                      int32_t *kept) {
  // Finds the k-th rank a byte at a time. `k` ends as the number of its equals that stay.
  uint32_t least = 0;
  for (int shift = 24; shift >= 0; shift -= 8) {
    int32_t counts[256] = {0};
    for (int32_t i = 0; i < count; i++) {
      const uint32_t rank = rank_of(selection, rows[i]);
      counts[rank >> shift & 255] += (rank ^ least) >> shift >> 8 == 0;
    }
    uint32_t digit = 255;
    for (; digit > 0 && counts[digit] < k; digit--) k -= counts[digit];
    least |= digit << shift;
  }
  for (int32_t i = 0; i < count; i++) {
    const uint32_t rank = rank_of(selection, rows[i]);
    if (rank > least || (rank == least && k-- > 0)) *kept++ = rows[i];
  }
}

static int32_t limit_batches(const vlx_coord_set *source, const vlx_selection *selection,
                             int32_t *rows, int32_t count) {
  int32_t kept = 0;
  for (int32_t begin = 0, end = 0; begin < count && selection->top_k > 0; begin = end) {
    while (end < count && source->cells[rows[end]] == source->cells[rows[begin]]) end++;
    if (end - begin > selection->top_k) {
      keep_best(selection, rows + begin, end - begin, selection->top_k, rows + kept);
      kept += selection->top_k;
    } else {
      memmove(rows + kept, rows + begin, (end - begin) * sizeof *rows);
      kept += end - begin;
    }
  }
  return kept;
}

vlx_status vlx_cpu_select(const vlx_queue *queue, const vlx_coord_set *source,
                          const vlx_selection *selection, vlx_coord_set *set) {
  static const vlx_bounds no_rows = {{0}, {0}};
  int32_t *rows = VLX_SCRATCH(queue->arena, int32_t, source->rows.capacity);
  VLX_TRY(queue->arena->status);
  int32_t count = 0;
  for (int32_t row = 0; row < source->rows.capacity; row++) {
    rows[count] = row;
    count += selection->mask ? selection->mask[place_of(selection, row)] != 0
                             : score_of(selection, row) >= selection->least;
  }
  if (selection->top_k >= 0) count = limit_batches(source, selection, rows, count);

  int32_t *cells = VLX_KEEP(queue->arena, int32_t, (size_t)(1 + source->dims) * count);
  vlx_bounds *bounds = VLX_KEEP(queue->arena, vlx_bounds, 1);
  VLX_TRY(queue->arena->status);
  *bounds = count ? *(const vlx_bounds *)source->state : no_rows;
  set->rows = (vlx_count){.capacity = count};
  set->cells = cells;
  set->state = bounds;
  for (int32_t column = 0; column <= source->dims; column++) {
    const int32_t *from = vlx_cpu_column(source, column);
    for (int32_t i = 0; i < count; i++) *cells++ = from[rows[i]];
  }
  return VLX_OK;
}
