#include "kernelmap/relation.h"

#include <string.h>

#include "core/error.h"
#include "core/integer.h"

vlx_status vlx_relation_make(vlx_manager *manager, const vlx_kernel_shape *shape,
                             const vlx_tap *taps, const vlx_map *fine, const vlx_map *coarse,
                             vlx_relation *relation) {
  const int32_t dims = shape->dims;
  int64_t *offsets = VLX_HOST_SCRATCH(&manager->arena, int64_t, (size_t)shape->taps * dims);
  VLX_TRY(manager->arena.status);
  *relation = (vlx_relation){.taps = shape->taps, .offsets = offsets};
  const bool minkowski = shape->rule == VLX_RULE_MINKOWSKI;
  for (int32_t axis = 0; axis < dims; axis++) {
    const int64_t offset_scale = minkowski ? fine->key.tensor_stride[axis] : 1;
    const int64_t fine_scale = fine->set.unit[axis];
    const int64_t coarse_scale =
        (int64_t)coarse->set.unit[axis] * (minkowski ? 1 : shape->stride[axis]);
    // In lowest terms, neighbouring cells differ by 1 at every tensor stride.
    const int64_t common = vlx_gcd(vlx_gcd(fine_scale, coarse_scale), offset_scale);
    relation->fine_scale[axis] = fine_scale / common;
    relation->coarse_scale[axis] = coarse_scale / common;
    for (int32_t tap = 0; tap < shape->taps; tap++) {
      offsets[tap * dims + axis] = taps[tap].offset[axis] * (offset_scale / common);
    }
  }
  return VLX_OK;
}

vlx_status vlx_kernel_cache_key(vlx_manager *manager, vlx_cache_tag tag, const vlx_map *first,
                                const vlx_map *second, const vlx_kernel *kernel,
                                vlx_cache_key *key) {
  const struct {
    int64_t tag;
    const vlx_map *maps[2];
    vlx_kernel_shape shape;
  } head = {tag, {first, second}, kernel->shape};
  const size_t offset_bytes = vlx_kernel_offset_bytes(kernel);
  char *bytes = VLX_HOST_SCRATCH(&manager->arena, char, sizeof head + offset_bytes);
  VLX_TRY(manager->arena.status);
  memcpy(bytes, &head, sizeof head);
  if (offset_bytes) memcpy(bytes + sizeof head, kernel->offsets, offset_bytes);
  *key = (vlx_cache_key){bytes, sizeof head + offset_bytes};
  return VLX_OK;
}
