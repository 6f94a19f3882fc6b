// Rows of float32 values with no header, as KITTI and nuScenes store them.
#include <inttypes.h>

#include "core/error.h"
#include "io/cloud.h"

vlx_status vlx_read_bin(const vlx_file *file, int32_t fields, vlx_cloud *cloud) {
  VLX_REQUIRE(fields >= 1 && fields <= VLX_MAX_FIELDS,
              "%s does not state its field count, so that must be given, as 1 to %d, not %d",
              file->path, VLX_MAX_FIELDS, fields);
  // NumPy pads its header to a size that would pass for whole rows.
  if (vlx_file_starts_with(file, VLX_NPY_MAGIC)) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "%s is a NumPy file: its name must end in .npy", file->path);
  }
  const size_t row_bytes = fields * sizeof(float);
  if (file->bytes % row_bytes != 0) {
    return VLX_FAIL(VLX_ERROR_FORMAT,
                    "%s has %" PRIu64
                    " bytes, which is not a whole number of %zu-byte rows (%d float32 fields)",
                    file->path, file->bytes, row_bytes, fields);
  }
  VLX_TRY(vlx_cloud_load_rows(cloud, file, 0, file->bytes / row_bytes, row_bytes));
  cloud->points.field_count = fields;
  return VLX_OK;
}
