// Checks a vendor's table, and gives the context the wrappers around it.
#include "core/integer.h"
#include "runtime/backends.h"
#include "runtime/fallback/fallback.h"

_Static_assert(VLX_BACKEND_VERSION == 2 && VLX_OPERATOR_COUNT == 42,
               "a new primitive needs a new VLX_BACKEND_VERSION");

static vlx_status check_memory_functions(const vlx_backend *table) {
  const struct {
    const char *name;
    bool present;
  } needed[] = {{"copy", table->copy != NULL},
                {"clear", table->clear != NULL},
                {"wait", table->wait != NULL},
                {"upload", table->upload != NULL},
                {"release", table->release != NULL}};
  for (size_t i = 0; table->open && i < VLX_LENGTH(needed); i++) {
    VLX_REQUIRE(needed[i].present, "it has memory of its own (`open`), so it needs `%s`",
                needed[i].name);
  }
  VLX_REQUIRE(table->open || !table->close, "`close` needs `open`");
  VLX_REQUIRE(table->release || !table->upload, "`upload` needs `release`");
  VLX_REQUIRE(table->upload || !table->release, "`release` needs `upload`");
  VLX_REQUIRE(table->release || !table->features || !table->features->pack,
              "`features.pack` needs `upload` and `release`");
  VLX_REQUIRE(!table->run_frame == !table->forget_frame,
              "`run_frame` and `forget_frame` need each other");
  return VLX_OK;
}

static vlx_status check_table(const vlx_backend *table) {
  // No other field can be read until the version is known.
  if (table->version != VLX_BACKEND_VERSION) {
    return VLX_FAIL(VLX_ERROR_UNSUPPORTED,
                    "the back end's `version` is %d, but this library needs %d; set it to "
                    "VLX_BACKEND_VERSION, and compile against the headers of voxlace %s",
                    table->version, VLX_BACKEND_VERSION, VLX_VERSION);
  }
  VLX_REQUIRE(table->name && table->name[0], "the back end has no `name`");
  const vlx_status status = check_memory_functions(table);
  return status == VLX_OK ? status : VLX_FAIL_IN(status, "the back end \"%s\"", table->name);
}

static vlx_vendor_ops copy_parts(const vlx_backend *table) {
  vlx_vendor_ops ops = {0};
  if (table->coords) ops.coords = *table->coords;
  if (table->kernel_maps) ops.kernel_maps = *table->kernel_maps;
  if (table->voxelize) ops.voxelize = *table->voxelize;
  if (table->features) ops.features = *table->features;
  if (table->routes) ops.routes = *table->routes;
  if (table->pointwise) ops.pointwise = *table->pointwise;
  if (table->planes) ops.planes = *table->planes;
  if (table->boxes) ops.boxes = *table->boxes;
  if (table->heads) ops.heads = *table->heads;
  return ops;
}

static void detach(vlx_context *context) {
  vlx_release(&context->allocator, vlx_fallback_of(context));
}

vlx_status vlx_fallback_attach(vlx_context *context) {
  const vlx_backend *table = context->options.backend;
  VLX_TRY(check_table(table));
  vlx_fallback *self = vlx_allocate_zeroed(&context->allocator, sizeof *self);
  if (!self) return VLX_ERROR_MEMORY;
  self->vendor = *table;
  self->ops = copy_parts(table);
  if (!table->release) self->vendor.release = vlx_cpu_backend.release;
  context->options.backend = &self->vendor;
  context->detach = detach;

  // A recorded frame would replay without the CPU's share of it.
  const bool may_record = context->options.strict;
  context->backend = (vlx_backend){
      VLX_BACKEND_VERSION,
      table->name,
      table->user,
      table->open,
      table->close,
      table->copy ? table->copy : vlx_cpu_backend.copy,
      table->clear ? table->clear : vlx_cpu_backend.clear,
      table->wait ? table->wait : vlx_cpu_backend.wait,
      table->upload ? table->upload : vlx_cpu_backend.upload,
      vlx_fallback_release,
      may_record ? table->run_frame : NULL,
      may_record ? table->forget_frame : NULL,
      &vlx_fallback_coords_ops,
      &vlx_fallback_kernel_map_ops,
      &vlx_fallback_voxelize_ops,
      &vlx_fallback_feature_ops,
      &vlx_fallback_route_ops,
      &vlx_fallback_pointwise_ops,
      &vlx_fallback_plane_ops,
      &vlx_fallback_box_ops,
      &vlx_fallback_head_ops,
      table->convolves_all_it_packs,
      table->check_array,
  };
  return VLX_OK;
}
