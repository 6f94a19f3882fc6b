#include "kernelmap/output.h"

#include <string.h>

#include "coords/key.h"
#include "coords/map.h"
#include "core/error.h"
#include "core/integer.h"
#include "kernelmap/relation.h"

// spconv's coordinates do not depend on the tensor stride, so there it may stop at 1.
static vlx_status refine_key(const vlx_kernel_shape *shape, vlx_key *key) {
  for (int32_t axis = 0; axis < key->dims; axis++) {
    int32_t *tensor_stride = &key->tensor_stride[axis];
    VLX_REQUIRE(shape->rule != VLX_RULE_MINKOWSKI || *tensor_stride % shape->stride[axis] == 0,
                "a transposed stride of %d does not divide the tensor stride %d of axis %d",
                shape->stride[axis], *tensor_stride, axis);
    *tensor_stride = VLX_MAX(1, *tensor_stride / shape->stride[axis]);
  }
  return VLX_OK;
}

static vlx_status find_spatial_shape(const vlx_kernel_shape *shape, const vlx_tap *taps,
                                     const vlx_axes *in, vlx_axes *out) {
  out->count = in->count;
  for (int32_t axis = 0; axis < in->count; axis++) {
    const int64_t stride = shape->stride[axis];
    const int64_t padding = shape->padding[axis];
    int64_t last = INT64_MIN;
    for (int32_t tap = 0; tap < shape->taps; tap++) last = VLX_MAX(last, taps[tap].offset[axis]);
    // spconv leaves the dilation out of a transposed shape, and checkpoints depend on that.
    const int64_t size = (last + padding) / shape->dilation[axis] + 1;
    const int64_t cells =
        shape->direction == VLX_FORWARD
            ? vlx_floor_div(in->values[axis] + padding - last - 1, stride) + 1
            : (in->values[axis] - 1) * stride - 2 * padding + size + shape->output_padding[axis];
    VLX_REQUIRE(cells >= 1, "the kernel does not fit the spatial shape, which is %d on axis %d",
                in->values[axis], axis);
    if (!vlx_fits_int32(cells)) {
      return VLX_FAIL(VLX_ERROR_RANGE, "the output's spatial shape on axis %d does not fit int32",
                      axis);
    }
    out->values[axis] = (int32_t)cells;
  }
  return VLX_OK;
}

// Fills in all of a reached map but its coordinates.
static vlx_status describe_reach(const vlx_map *in, const vlx_kernel_shape *shape,
                                 const vlx_tap *taps, vlx_map *out) {
  *out = (vlx_map){.key = in->key, .set.dims = shape->dims, .parent = in};
  const bool forward = shape->direction == VLX_FORWARD;
  VLX_TRY(forward ? vlx_key_coarsen(&out->key, shape->stride) : refine_key(shape, &out->key));
  const bool minkowski = shape->rule == VLX_RULE_MINKOWSKI;
  for (int32_t axis = 0; axis < shape->dims; axis++) {
    const int32_t step = minkowski ? out->key.tensor_stride[axis] : 1;
    out->set.unit[axis] = forward ? step : (int32_t)vlx_gcd(step, in->set.unit[axis]);
  }
  return minkowski ? VLX_OK : find_spatial_shape(shape, taps, &in->shape, &out->shape);
}

static vlx_axis_step step_along(const vlx_relation *relation, bool forward, const vlx_map *out,
                                int32_t axis) {
  const int64_t fine = relation->fine_scale[axis];
  const int64_t coarse = relation->coarse_scale[axis];
  return (vlx_axis_step){forward ? fine : coarse, forward ? coarse : fine, out->shape.values[axis]};
}

// A cube can be applied one axis at a time: size candidates per row and step, not size^dims at
// once.
static vlx_status derive(vlx_manager *manager, const vlx_map *in, const vlx_kernel_shape *shape,
                         const vlx_relation *relation, bool by_axis, vlx_map *out) {
  const int32_t dims = shape->dims;
  const bool forward = shape->direction == VLX_FORWARD;
  int64_t *offsets =
      VLX_HOST_SCRATCH(&manager->arena, int64_t, ((size_t)shape->taps + dims) * dims);
  VLX_TRY(manager->arena.status);

  vlx_derivation steps[VLX_MAX_DIMS];
  int32_t step_count = 0;
  int32_t tap_pitch = 1;
  for (int32_t end = dims; end > 0; step_count++) {
    // Axes of size 1 add no candidates, so they ride along with another.
    int32_t begin = end;
    int32_t count = by_axis ? 1 : shape->taps;
    while (begin > 0 && (!by_axis || count == 1 || shape->size[begin - 1] == 1)) {
      count *= by_axis ? shape->size[begin - 1] : 1;
      begin--;
    }
    vlx_derivation *step = &steps[step_count];
    *step = (vlx_derivation){.offset_count = count, .offsets = offsets};
    for (int32_t axis = 0; axis < dims; axis++) {
      const bool moves = axis >= begin && axis < end;
      step->axes[axis] =
          moves ? step_along(relation, forward, out, axis) : (vlx_axis_step){1, 1, 0};
      for (int32_t i = 0; i < count; i++) {
        const int64_t offset = moves ? relation->offsets[i * tap_pitch * dims + axis] : 0;
        offsets[i * dims + axis] = forward ? -offset : offset;
      }
    }
    offsets += (size_t)count * dims;
    tap_pitch *= count;
    end = begin;
  }
  const vlx_queue *queue = &manager->queue;
  return queue->backend->coords->derive(queue, &in->set, steps, step_count, &out->set);
}

static vlx_status build_reach(vlx_manager *manager, const vlx_map *in, const vlx_kernel *kernel,
                              vlx_map *out) {
  const vlx_kernel_shape *shape = &kernel->shape;
  const size_t offset_bytes = vlx_kernel_offset_bytes(kernel);
  vlx_kernel *maker = (void *)VLX_HOST_KEEP(&manager->arena, char, sizeof *maker + offset_bytes);
  vlx_tap *taps = VLX_HOST_SCRATCH(&manager->arena, vlx_tap, shape->taps);
  VLX_TRY(manager->arena.status);
  *maker = *kernel;
  if (offset_bytes) maker->offsets = memcpy(maker + 1, kernel->offsets, offset_bytes);
  VLX_TRY(vlx_kernel_list_taps(kernel, taps));
  VLX_TRY(describe_reach(in, shape, taps, out));
  out->maker = maker;

  const bool forward = shape->direction == VLX_FORWARD;
  vlx_relation relation;
  VLX_TRY(
      vlx_relation_make(manager, shape, taps, forward ? in : out, forward ? out : in, &relation));
  if (shape->form == VLX_REGION_CUBE) {
    const vlx_scope scope = vlx_arena_open(&manager->arena);
    const vlx_status status = derive(manager, in, shape, &relation, true, out);
    // One axis may have left int32 in a row that another would have dropped.
    if (vlx_arena_close(&manager->arena, scope, status) != VLX_ERROR_RANGE) return status;
  }
  return derive(manager, in, shape, &relation, false, out);
}

static vlx_status find_or_build_reach(vlx_manager *manager, const vlx_map *in,
                                      const vlx_kernel *kernel, const vlx_map **out,
                                      bool *created) {
  vlx_cache_key key;
  VLX_TRY(vlx_kernel_cache_key(manager, VLX_CACHE_REACH, in, NULL, kernel, &key));
  *out = vlx_manager_recall_map(manager, key);
  *created = !*out;
  if (*out) return VLX_OK;
  vlx_map made;
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  VLX_TRY(vlx_arena_close(&manager->arena, scope, build_reach(manager, in, kernel, &made)));
  return vlx_manager_add_map(manager, key, &made, out);
}

// Every point that an input reaches.
static vlx_status reach(vlx_manager *manager, const vlx_map *in, const vlx_kernel *kernel,
                        const vlx_map **out, bool *created) {
  const vlx_scope scope = vlx_arena_open(&manager->arena);
  const vlx_status status = find_or_build_reach(manager, in, kernel, out, created);
  vlx_arena_close(&manager->arena, scope, VLX_OK);  // What the manager lists must stay.
  return status;
}

vlx_status vlx_kernel_invert(const vlx_map *in, const vlx_kernel *inverse, vlx_kernel *kernel) {
  VLX_REQUIRE(in->maker, "an inverse needs a map that an expanding region made, and %s is not one",
              VLX_KEY_TEXT(&in->key));
  VLX_REQUIRE(vlx_kernel_same_taps(&in->maker->shape, &inverse->shape),
              "an inverse must have the size of the region that made the map %s",
              VLX_KEY_TEXT(&in->key));
  *kernel = *in->maker;
  kernel->shape.direction = kernel->shape.direction == VLX_FORWARD ? VLX_TRANSPOSED : VLX_FORWARD;
  return VLX_OK;
}

vlx_status vlx_kernel_output(vlx_manager *manager, const vlx_map *in, const vlx_kernel *kernel,
                             const vlx_map **out, bool *created) {
  const vlx_kernel_shape *shape = &kernel->shape;
  *created = false;
  if (shape->direction == VLX_INVERSE) {
    *out = in->parent;
    return vlx_kernel_invert(in, kernel, &(vlx_kernel){0});
  }
  if (shape->rule == VLX_RULE_SUBMANIFOLD) {
    *out = in;
    return VLX_OK;
  }
  if (shape->rule == VLX_RULE_SPCONV || shape->expand)
    return reach(manager, in, kernel, out, created);
  if (shape->direction == VLX_FORWARD)
    return vlx_map_strided(manager, in, shape->stride, out, created);

  vlx_key finer = in->key;
  VLX_TRY(refine_key(shape, &finer));
  memset(finer.id, 0, sizeof finer.id);
  *out = vlx_map_ancestor(manager, in, finer.tensor_stride);
  if (!*out) *out = vlx_manager_peek(manager, &finer);
  if (*out) return VLX_OK;
  vlx_kernel generative = *kernel;
  generative.shape.expand = true;
  return reach(manager, in, &generative, out, created);
}

vlx_status vlx_region_output(vlx_manager *manager, const vlx_key *in, const vlx_region *region,
                             vlx_key *out, bool *created) {
  const vlx_map *source = NULL;
  VLX_TRY(vlx_manager_find(manager, in, &source));
  VLX_REQUIRE_POINTER(out);
  vlx_kernel kernel;
  VLX_TRY(vlx_kernel_resolve(region, source->key.dims, &kernel));
  const vlx_map *map = NULL;
  bool made = false;
  VLX_TRY(vlx_kernel_output(manager, source, &kernel, &map, &made));
  *out = map->key;
  if (created) *created = made;
  return VLX_OK;
}
