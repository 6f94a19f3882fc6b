// Rows of float32 values with no header, as KITTI and nuScenes store them.
#include <inttypes.h>

#include "core/error.h"
#include "io/formats.h"

vlx_status vlx_open_bin(vlx_source *source) {
  const vlx_file *file = source->file;
  const int32_t fields = source->bin_fields;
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
  source->naming = VLX_BY_ORDER;
  source->count = file->bytes / row_bytes;
  for (int32_t i = 0; i < fields; i++) VLX_TRY(vlx_source_append(source, "", VLX_F32));
  return VLX_OK;
}
