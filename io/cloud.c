#include "io/cloud.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "core/context.h"
#include "core/dtype.h"
#include "core/error.h"
#include "core/integer.h"
#include "core/memory.h"

typedef struct format {
  const char *extension;
  vlx_status (*read)(const vlx_file *file, int32_t fields, vlx_cloud *cloud);
} format;

static const format formats[] = {
    {".bin", vlx_read_bin},
    {".npy", vlx_read_npy},
};

static vlx_status read_by_extension(const vlx_file *file, int32_t fields, vlx_cloud *cloud) {
  const char *extension = strrchr(file->path, '.');
  for (size_t i = 0; extension && i < VLX_LENGTH(formats); i++) {
    if (strcasecmp(extension, formats[i].extension) == 0) {
      return formats[i].read(file, fields, cloud);
    }
  }
  return VLX_FAIL(VLX_ERROR_UNSUPPORTED, "%s: a point cloud's name must end in .bin or .npy",
                  file->path);
}

vlx_status vlx_cloud_load_rows(vlx_cloud *cloud, const vlx_file *file, uint64_t offset,
                               uint64_t count, size_t row_bytes) {
  if (count > VLX_MAX_ROWS) {
    return VLX_FAIL(VLX_ERROR_RANGE, "%s has %" PRIu64 " points; the limit is %d", file->path,
                    count, VLX_MAX_ROWS);
  }
  cloud->memory = vlx_allocate(&cloud->allocator, count * row_bytes);
  if (!cloud->memory) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", file->path);
  cloud->points = (vlx_points){.data = cloud->memory, .count = (int64_t)count, .stride = row_bytes};
  return vlx_file_read(file, offset, count * row_bytes, cloud->memory);
}

vlx_status vlx_cloud_read(const vlx_context *context, const char *path, int32_t fields,
                          vlx_cloud **cloud) {
  VLX_REQUIRE_POINTER(cloud);
  *cloud = NULL;
  VLX_REQUIRE_POINTER(context);
  VLX_REQUIRE_POINTER(path);
  vlx_cloud *self = vlx_allocate_zeroed(&context->allocator, sizeof *self);
  if (!self) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", path);
  self->allocator = context->allocator;

  vlx_file file;
  vlx_status status = vlx_file_open(path, &file);
  if (status == VLX_OK) status = read_by_extension(&file, fields, self);
  vlx_file_close(&file);
  if (status == VLX_OK) {
    *cloud = self;
  } else {
    vlx_cloud_destroy(self);
  }
  return status;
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

double vlx_points_value(const vlx_points *points, int64_t point, int32_t field) {
  if (!points || point < 0 || point >= points->count || field < 0 || field >= points->field_count) {
    return NAN;
  }
  const vlx_field layout =
      points->fields ? points->fields[field] : (vlx_field){field * sizeof(float), VLX_F32};
  return vlx_dtype_read(layout.type,
                        (const char *)points->data + point * points->stride + layout.offset);
}
