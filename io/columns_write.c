// Writes columns as a PLY or NumPy file. Both are a header and then packed rows.
#include <inttypes.h>
#include <string.h>

#include "io/formats.h"

#define PLY_START "ply\nformat binary_little_endian 1.0\ncomment Written by voxlace\n"

// Format 1.0, and a header that ends at byte 320. NumPy pads a matrix's to 128, so this length
// marks the file as ours in a way that no reader minds.
#define NPY_START VLX_NPY_MAGIC "\x01\x00\x36\x01"
enum { NPY_START_BYTES = sizeof NPY_START - 1, NPY_HEADER_BYTES = 0x136 };

typedef struct table {
  const vlx_column *columns;
  int32_t count;
  int64_t rows;
} table;

static bool write_rows(FILE *stream, const table *self) {
  char buffer[1 << 14];
  size_t used = 0;
  for (int64_t row = 0; row < self->rows; row++) {
    for (const vlx_column *column = self->columns; column < self->columns + self->count; column++) {
      const size_t size = vlx_dtype_size(column->type);
      if (used + size > sizeof buffer) {
        if (fwrite(buffer, 1, used, stream) != used) return false;
        used = 0;
      }
      memcpy(buffer + used, (const char *)column->data + row * column->stride, size);
      used += size;
    }
  }
  return fwrite(buffer, 1, used, stream) == used;
}

static bool write_ply(FILE *stream, const void *job) {
  const table *self = job;
  bool ok = fprintf(stream, PLY_START "element vertex %" PRId64 "\n", self->rows) > 0;
  for (int32_t i = 0; ok && i < self->count; i++) {
    const vlx_column *column = &self->columns[i];
    ok = fprintf(stream, "property %s %s\n", vlx_ply_type_name(column->type), column->name) > 0;
  }
  return ok && fputs("end_header\n", stream) >= 0 && write_rows(stream, self);
}

static bool write_npy(FILE *stream, const void *job) {
  const table *self = job;
  char header[NPY_HEADER_BYTES];
  snprintf(header, sizeof header,
           "{'descr': '<%s', 'fortran_order': False, 'shape': (%" PRId64 ", %d), }",
           vlx_npy_type_code(self->columns[0].type), self->rows, self->count);
  return fwrite(NPY_START, NPY_START_BYTES, 1, stream) == 1 &&
         fprintf(stream, "%-*s\n", NPY_HEADER_BYTES - 1, header) > 0 && write_rows(stream, self);
}

static bool is_word(const char *name) {
  if (!name || !*name) return false;
  while (*name > ' ' && *name <= '~') name++;
  return !*name;
}

vlx_status vlx_columns_write(const char *path, const vlx_column *columns, int32_t count,
                             int64_t rows) {
  VLX_REQUIRE_POINTER(path);
  VLX_REQUIRE_POINTER(columns);
  VLX_REQUIRE(count >= 1 && rows >= 0, "%s cannot have %d columns and %" PRId64 " rows", path,
              count, rows);
  const bool ply = vlx_path_has_extension(path, ".ply");
  VLX_REQUIRE(ply || vlx_path_has_extension(path, ".npy"), "%s must end in .ply or .npy", path);
  for (int32_t i = 0; i < count; i++) {
    const vlx_dtype type = columns[i].type;
    VLX_REQUIRE(columns[i].data || rows == 0, "%s: the data of column %d is NULL", path, i);
    VLX_REQUIRE(
        ply ? vlx_ply_type_name(type) != NULL : vlx_npy_type_code(type) && type == columns[0].type,
        "%s cannot hold the type of column %d", path, i);
    VLX_REQUIRE(!ply || is_word(columns[i].name),
                "%s: the name of column %d must be printable ASCII without spaces", path, i);
  }
  return vlx_file_replace(path, ply ? write_ply : write_npy, &(table){columns, count, rows});
}

bool vlx_columns_wrote(const char *path) {
  if (!path) return false;
  vlx_file file;
  char start[NPY_START_BYTES];
  const bool ours = vlx_file_open(path, &file) == VLX_OK &&
                    (vlx_file_starts_with(&file, PLY_START) ||
                     (vlx_file_read(&file, 0, sizeof start, start) == VLX_OK &&
                      memcmp(start, NPY_START, sizeof start) == 0));
  vlx_file_close(&file);
  return ours;
}
