// Kernel maps as callers read them.
#include "core/context.h"
#include "core/error.h"
#include "kernelmap/kernel_map.h"

static vlx_status count_pairs(const vlx_queue *queue, const vlx_pairing *pairing,
                              const int32_t **counts, int64_t *total) {
  int32_t *by_tap = VLX_HOST_SCRATCH(queue->arena, int32_t, pairing->taps);
  VLX_TRY(queue->arena->status);
  VLX_TRY(queue->backend->kernel_maps->count(queue, pairing, by_tap));
  *total = 0;
  for (int32_t tap = 0; tap < pairing->taps; tap++) *total += by_tap[tap];
  *counts = by_tap;
  return VLX_OK;
}

vlx_status vlx_pairing_total(const vlx_queue *queue, const vlx_pairing *pairing, int64_t *pairs) {
  const int32_t *counts = NULL;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  return vlx_arena_close(queue->arena, scope, count_pairs(queue, pairing, &counts, pairs));
}

vlx_status vlx_kernel_map_describe(const vlx_kernel_map *kernel_map, vlx_kernel_map_info *info) {
  VLX_REQUIRE_POINTER(kernel_map);
  VLX_REQUIRE_POINTER(info);
  const vlx_queue *queue = &kernel_map->manager->queue;
  vlx_kernel_map_info found = {.taps = kernel_map->pairing.taps};
  VLX_TRY(vlx_count_read(queue, kernel_map->pairing.in_rows, &found.in_rows));
  VLX_TRY(vlx_count_read(queue, kernel_map->pairing.out_rows, &found.out_rows));
  VLX_TRY(vlx_pairing_total(queue, &kernel_map->pairing, &found.pairs));
  *info = found;
  return VLX_OK;
}

static vlx_status write_pairs(const vlx_kernel_map *map, int64_t *starts, int32_t *in_rows,
                              int32_t *out_rows) {
  const vlx_queue *queue = &map->manager->queue;
  const int32_t *counts = NULL;
  int64_t total = 0;
  VLX_TRY(count_pairs(queue, &map->pairing, &counts, &total));
  VLX_REQUIRE(total == 0 || (in_rows && out_rows), "vlx_kernel_map_pairs: a row list is NULL");
  const size_t start_count = (size_t)map->pairing.taps + 1;
  int64_t *sums = VLX_HOST_SCRATCH(queue->arena, int64_t, start_count);
  VLX_TRY(queue->arena->status);
  sums[0] = 0;
  for (int32_t number = 0; number < map->pairing.taps; number++) {
    const int32_t tap = map->tap_by_number[number];
    const int64_t start = sums[number];
    sums[number + 1] = start + counts[tap];
    if (counts[tap] == 0) continue;
    VLX_TRY(queue->backend->kernel_maps->read(queue, &map->pairing, tap, &map->in->set,
                                              &map->out->set, in_rows + start, out_rows + start));
  }
  return queue->backend->copy(queue, starts, sums, start_count * sizeof *sums);
}

vlx_status vlx_kernel_map_pairs(const vlx_kernel_map *kernel_map, int64_t *starts, int32_t *in_rows,
                                int32_t *out_rows) {
  VLX_REQUIRE_POINTER(kernel_map);
  VLX_REQUIRE_POINTER(starts);
  VLX_REQUIRE_ON_DEVICE(kernel_map->manager->queue.context, in_rows);
  VLX_REQUIRE_ON_DEVICE(kernel_map->manager->queue.context, out_rows);
  vlx_arena *arena = kernel_map->manager->queue.arena;
  const vlx_scope scope = vlx_arena_open(arena);
  return vlx_arena_close(arena, scope, write_pairs(kernel_map, starts, in_rows, out_rows));
}
