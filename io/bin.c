// Rows of float32 values with no header, as KITTI and nuScenes store them.
#include <inttypes.h>

#include "core/error.h"
#include "core/integer.h"
#include "io/formats.h"

// Such a file may well have a size that passes for whole rows.
static vlx_status refuse_other_formats(const vlx_source *source) {
  static const struct {
    const char *magic;
    const char *cause;
  } others[] = {
      {VLX_NPY_MAGIC, "a NumPy file: its name must end in .npy"},
      {"ply\n", "a PLY file: its name must end in .ply"},
      {"ply\r", "a PLY file: its name must end in .ply"},
      {"# .PCD", "a PCD file: its name must end in .pcd"},
      {"CCB2", "in CloudCompare's own format: save it as .ply or .las"},
      {"version https://git-lfs", "a Git LFS pointer: get the file with `git lfs pull`"},
  };
  for (size_t i = 0; i < VLX_LENGTH(others); i++) {
    if (vlx_file_starts_with(source->file, others[i].magic))
      return VLX_FAIL(VLX_ERROR_FORMAT, "%s is %s", source->file->path, others[i].cause);
  }
  return VLX_OK;
}

vlx_status vlx_open_bin(vlx_source *source) {
  const vlx_file *file = source->file;
  const int32_t fields = source->bin_fields;
  VLX_REQUIRE(fields >= 1 && fields <= VLX_MAX_FIELDS,
              "%s does not state its field count, so that must be given, as 1 to %d, not %d",
              file->path, VLX_MAX_FIELDS, fields);
  VLX_TRY(refuse_other_formats(source));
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
