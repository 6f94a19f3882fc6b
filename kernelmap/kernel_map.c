#include "kernelmap/kernel_map.h"

#include <string.h>

#include "core/error.h"
#include "kernelmap/output.h"
#include "kernelmap/relation.h"

static vlx_status join(const vlx_kernel *kernel, vlx_kernel_map *map) {
  vlx_manager *manager = map->manager;
  int32_t *tap_by_number = VLX_HOST_KEEP(&manager->arena, int32_t, kernel->shape.taps);
  vlx_tap *taps = VLX_HOST_SCRATCH(&manager->arena, vlx_tap, kernel->shape.taps);
  const size_t offset_bytes = vlx_kernel_offset_bytes(kernel);
  char *offsets = offset_bytes ? VLX_HOST_KEEP(&manager->arena, char, offset_bytes) : NULL;
  VLX_TRY(manager->arena.status);
  if (offsets) map->kernel.offsets = memcpy(offsets, kernel->offsets, offset_bytes);
  VLX_TRY(vlx_kernel_list_taps(kernel, taps));
  for (int32_t tap = 0; tap < kernel->shape.taps; tap++) tap_by_number[taps[tap].number] = tap;
  map->tap_by_number = tap_by_number;
  vlx_relation relation;
  VLX_TRY(vlx_relation_make(manager, &kernel->shape, taps, map->in, map->out, &relation));
  const vlx_queue *queue = &manager->queue;
  return queue->backend->kernel_maps->join(queue, &map->in->set, &map->out->set, &relation,
                                           &map->pairing);
}

// `forward` is the kernel map to transpose, or NULL to join the two maps.
static vlx_status find_or_build(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                                const vlx_kernel *kernel, const vlx_kernel_map *forward,
                                const vlx_kernel_map **kernel_map) {
  vlx_cache_key key;
  VLX_TRY(vlx_kernel_cache_key(manager, VLX_CACHE_KERNEL_MAP, in, out, kernel, &key));
  *kernel_map = vlx_manager_recall(manager, key);
  if (*kernel_map) return VLX_OK;

  vlx_kernel_map made = {
      .manager = manager,
      .in = in,
      .out = out,
      .kernel = {kernel->shape, forward ? forward->kernel.offsets : NULL},
      .tap_by_number = forward ? forward->tap_by_number : NULL,
      .pairing = {.taps = kernel->shape.taps, .in_rows = in->set.rows, .out_rows = out->set.rows}};
  const vlx_queue *queue = &manager->queue;
  const vlx_scope scope = vlx_arena_open(queue->arena);
  const vlx_status status =
      forward ? queue->backend->kernel_maps->transpose(queue, &forward->pairing, &made.pairing)
              : join(kernel, &made);
  VLX_TRY(vlx_arena_close(queue->arena, scope, status));
  void *kept = NULL;
  VLX_TRY(vlx_manager_remember(manager, key, &made, sizeof made, &kept));
  *kernel_map = kept;
  return VLX_OK;
}

static vlx_status get(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                      const vlx_kernel *kernel, const vlx_kernel_map **kernel_map) {
  if (kernel->shape.direction == VLX_FORWARD) {
    return find_or_build(manager, in, out, kernel, NULL, kernel_map);
  }
  // In a U-Net the way down has already made the forward map.
  vlx_kernel forward_kernel = *kernel;
  forward_kernel.shape.direction = VLX_FORWARD;
  const vlx_map *fine = out;
  const vlx_map *coarse = in;
  const vlx_kernel_map *forward = NULL;
  VLX_TRY(find_or_build(manager, fine, coarse, &forward_kernel, NULL, &forward));
  return find_or_build(manager, in, out, kernel, forward, kernel_map);
}

vlx_status vlx_kernel_map_between(vlx_manager *manager, const vlx_map *in, const vlx_map *out,
                                  const vlx_kernel *kernel, const vlx_kernel_map **kernel_map) {
  vlx_kernel actual = *kernel;
  if (kernel->shape.direction == VLX_INVERSE) VLX_TRY(vlx_kernel_invert(in, kernel, &actual));
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  const vlx_status status = get(manager, in, out, &actual, kernel_map);
  vlx_arena_close(&manager->arena, scope, VLX_OK);  // What the manager lists must stay.
  return status;
}

vlx_status vlx_kernel_map_reversed(const vlx_kernel_map *map, const vlx_kernel_map **reversed) {
  vlx_kernel kernel = map->kernel;
  kernel.shape.direction = kernel.shape.direction == VLX_FORWARD ? VLX_TRANSPOSED : VLX_FORWARD;
  return vlx_kernel_map_between(map->manager, map->out, map->in, &kernel, reversed);
}

vlx_status vlx_kernel_map_get(vlx_manager *manager, const vlx_key *in, const vlx_key *out,
                              const vlx_region *region, const vlx_kernel_map **kernel_map) {
  VLX_REQUIRE_POINTER(kernel_map);
  *kernel_map = NULL;
  const vlx_map *in_map = NULL;
  const vlx_map *out_map = NULL;
  VLX_TRY(vlx_manager_find_pair(manager, in, out, &in_map, &out_map));
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(region, in->dims, &kernel));
  return vlx_kernel_map_between(manager, in_map, out_map, &kernel, kernel_map);
}
