#include "io/cloud.h"

#include <stdarg.h>
#include <string.h>

#include "core/context.h"
#include "core/float_mode.h"
#include "core/integer.h"
#include "core/memory.h"
#include "io/formats.h"

static const struct {
  const char *extension;
  vlx_status (*open)(vlx_source *source);
} formats[] = {
    {".bin", vlx_open_bin},  {".npy", vlx_open_npy},  {".ply", vlx_open_ply},
    {".pcd", vlx_open_pcd},  {".las", vlx_open_las},  {".laz", vlx_open_laz},
    {".xyz", vlx_open_text}, {".csv", vlx_open_text}, {".txt", vlx_open_text},
    {".pts", vlx_open_text},
};

static vlx_status open_by_extension(vlx_source *source) {
  for (size_t i = 0; i < VLX_LENGTH(formats); i++) {
    if (vlx_path_has_extension(source->file->path, formats[i].extension)) {
      return formats[i].open(source);
    }
  }
  return VLX_REFUSE(source, VLX_ERROR_UNSUPPORTED,
                    "a point cloud's name must end in .ply, .pcd, .las, .xyz, .csv, .txt, .pts, "
                    ".npy or .bin");
}

static vlx_status fill(vlx_source *source, const vlx_cloud_request *request, vlx_cloud *cloud) {
  source->bin_fields = request->bin_fields ? request->bin_fields : request->field_count;
  VLX_TRY(open_by_extension(source));
  VLX_TRY(vlx_source_check_size(source));
  if (source->note) vlx_cloud_note(cloud, "%s", source->note);
  vlx_picks picks = {0};
  VLX_TRY(request->fields ? vlx_pick_requested(source, request, &picks)
                          : vlx_pick_all(source, &picks));
  VLX_TRY(vlx_cloud_load(source, &picks, cloud));
  if (request->fields) return vlx_cloud_settle_units(source, &picks, cloud);
  if (picks.count < source->column_count) {
    vlx_cloud_note(cloud, "only %d of its %d fields are read", picks.count, source->column_count);
  }
  return VLX_OK;
}

// With no `fields` in the request, reads them all.
static vlx_status read_file(const vlx_allocator *allocator, const vlx_file *file,
                            const vlx_cloud_request *request, vlx_cloud **cloud) {
  vlx_cloud *self = vlx_allocate_zeroed(allocator, sizeof *self);
  if (!self) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", file->path);
  self->allocator = *allocator;
  vlx_source *source = NULL;
  const vlx_float_mode callers = vlx_float_mode_enter();
  vlx_status status = vlx_source_create(allocator, file, &source);
  if (status == VLX_OK) status = fill(source, request, self);
  vlx_float_mode_leave(callers);
  vlx_source_destroy(source);
  if (status == VLX_OK) {
    *cloud = self;
  } else {
    vlx_cloud_destroy(self);
  }
  return status;
}

static vlx_status read_path(const vlx_context *context, const char *path,
                            const vlx_cloud_request *request, vlx_cloud **cloud) {
  vlx_file file;
  vlx_status status = vlx_file_open(path, &file);
  if (status == VLX_OK) status = read_file(&context->allocator, &file, request, cloud);
  vlx_file_close(&file);
  return status;
}

vlx_status vlx_cloud_read(const vlx_context *context, const char *path, int32_t fields,
                          vlx_cloud **cloud) {
  VLX_REQUIRE_POINTER(cloud);
  *cloud = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(path);
  return read_path(context, path, &(vlx_cloud_request){.bin_fields = fields}, cloud);
}

vlx_status vlx_cloud_read_fields(const vlx_context *context, const char *path,
                                 const vlx_cloud_request *request, vlx_cloud **cloud) {
  VLX_REQUIRE_POINTER(cloud);
  *cloud = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(path);
  VLX_REQUIRE_POINTER(request);
  VLX_REQUIRE_POINTER(request->fields);
  VLX_REQUIRE(request->field_count >= 1 && request->field_count <= VLX_MAX_FIELDS,
              "a request has 1 to %d fields, not %d", VLX_MAX_FIELDS, request->field_count);
  for (int32_t i = 0; i < request->field_count; i++) VLX_REQUIRE_POINTER(request->fields[i]);
  return read_path(context, path, request, cloud);
}

void vlx_cloud_destroy(vlx_cloud *cloud) {
  if (!cloud) return;
  const vlx_allocator allocator = cloud->allocator;
  vlx_release(&allocator, cloud->memory);
  vlx_release(&allocator, cloud);
}

vlx_points vlx_cloud_points(const vlx_cloud *cloud) {
  return cloud ? cloud->points : (vlx_points){0};
}

const char *vlx_cloud_field_name(const vlx_cloud *cloud, int32_t field) {
  return cloud && field >= 0 && field < cloud->points.field_count ? cloud->names[field] : NULL;
}

const char *vlx_cloud_notes(const vlx_cloud *cloud) { return cloud ? cloud->notes : ""; }

void vlx_cloud_note(vlx_cloud *cloud, const char *format, ...) {
  char line[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  const size_t used = strlen(cloud->notes);
  const size_t length = strlen(line);
  if (used + length + 1 >= sizeof cloud->notes) return;
  memcpy(cloud->notes + used, line, length);
  cloud->notes[used + length] = '\n';
}
