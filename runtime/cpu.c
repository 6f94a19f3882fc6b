// The CPU's table, from each room's part of it.
#include <string.h>

#include "conv/cpu/ops.h"
#include "coords/cpu/ops.h"
#include "core/context.h"
#include "detection/cpu.h"
#include "detection/cpu_heads.h"
#include "features/cpu/ops.h"
#include "kernelmap/cpu/ops.h"
#include "kernelmap/cpu/planes.h"
#include "runtime/backends.h"
#include "voxelize/cpu/ops.h"

static vlx_status copy(const vlx_queue *queue, void *to, const void *from, size_t bytes) {
  (void)queue;
  if (bytes > 0) memcpy(to, from, bytes);
  return VLX_OK;
}

static vlx_status clear(const vlx_queue *queue, void *memory, size_t bytes) {
  (void)queue;
  if (bytes > 0) memset(memory, 0, bytes);
  return VLX_OK;
}

static vlx_status wait_for_nothing(const vlx_queue *queue) {
  (void)queue;
  return VLX_OK;
}

static vlx_status upload(const vlx_context *context, const void *from, size_t bytes, void **block) {
  *block = vlx_allocate(&context->allocator, bytes);
  return *block ? copy(NULL, *block, from, bytes) : VLX_ERROR_MEMORY;
}

static void release(const vlx_context *context, void *block) {
  vlx_release(&context->allocator, block);
}

const vlx_backend vlx_cpu_backend = {
    .name = "cpu",
    .copy = copy,
    .clear = clear,
    .wait = wait_for_nothing,
    .upload = upload,
    .release = release,
    .coords = &vlx_cpu_coords_ops,
    .kernel_maps = &vlx_cpu_kernel_map_ops,
    .voxelize = &vlx_cpu_voxelize_ops,
    .features = &vlx_cpu_feature_ops,
    .routes = &vlx_cpu_route_ops,
    .pointwise = &vlx_cpu_pointwise_ops,
    .planes = &vlx_cpu_plane_ops,
    .boxes = &vlx_cpu_box_ops,
    .heads = &vlx_cpu_head_ops,
};
