#include "io/source.h"

#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>

#include "core/memory.h"
#include "io/text_rows.h"

vlx_status vlx_source_create(const vlx_allocator *allocator, const vlx_file *file,
                             vlx_source **source) {
  vlx_source *self = *source = vlx_allocate(allocator, sizeof *self);
  if (!self) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", file->path);
  memset(self, 0, offsetof(vlx_source, columns));
  self->allocator = allocator;
  self->file = file;
  vlx_lines_seek(&self->lines, file, 0, 0);
  self->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  return self->c_locale ? VLX_OK : VLX_REFUSE(self, VLX_ERROR_MEMORY, "no memory for a locale");
}

void vlx_source_destroy(vlx_source *source) {
  if (!source) return;
  if (source->c_locale) freelocale(source->c_locale);
  vlx_release(source->allocator, source->block);
  vlx_release(source->allocator, source);
}

vlx_status vlx_source_allocate(const vlx_source *source, size_t bytes, char **memory) {
  *memory = vlx_allocate(source->allocator, bytes);
  return *memory ? VLX_OK : VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", source->file->path);
}

static vlx_status refuse_width(const vlx_source *source) {
  return VLX_REFUSE(source, VLX_ERROR_RANGE, "a point's values pass the limit of %d",
                    VLX_MAX_COLUMNS);
}

static bool is_integer(vlx_dtype type) {
  return type != VLX_F32 && type != VLX_F64 && type != VLX_F16 && type != VLX_BF16;
}

vlx_status vlx_source_add(vlx_source *source, const char *name, vlx_dtype type, size_t offset) {
  if (source->column_count == VLX_MAX_COLUMNS) return refuse_width(source);
  vlx_source_column *column = &source->columns[source->column_count++];
  *column = (vlx_source_column){.type = type, .whole = is_integer(type), .offset = offset};
  if (!*name) snprintf(column->name, sizeof column->name, "column%d", source->column_count);
  // Names reach terminals in messages, so they lose their control characters.
  for (size_t i = 0; name[i] && i + 1 < sizeof column->name; i++) {
    column->name[i] = name[i];
    if ((unsigned char)name[i] < ' ') column->name[i] = '?';
  }
  return VLX_OK;
}

static vlx_status add_colours(vlx_source *source, size_t offset) {
  static const char *const names[] = {"red", "green", "blue"};
  for (size_t i = 0; i < 3; i++) {
    VLX_TRY(
        vlx_source_add(source, names[i], VLX_U8, offset + (source->big_endian ? 1 + i : 2 - i)));
  }
  return VLX_OK;
}

static vlx_cell cell_for(vlx_dtype type, bool packed) {
  if (packed) return type == VLX_F32 ? VLX_CELL_FLOAT_BITS : VLX_CELL_INTEGER_BITS;
  return type == VLX_F32 ? VLX_CELL_FLOAT : VLX_CELL_DOUBLE;
}

vlx_status vlx_source_append(vlx_source *source, const char *name, vlx_dtype type) {
  const bool text = source->text.separator != 0;
  const bool packed = name && vlx_dtype_size(type) == 4 &&
                      (strcasecmp(name, "rgb") == 0 || strcasecmp(name, "rgba") == 0);
  if (text) {
    if (source->text.cell_count == VLX_MAX_COLUMNS) return refuse_width(source);
    source->cells[source->text.cell_count++] = name ? cell_for(type, packed) : VLX_CELL_UNREAD;
  }
  const size_t offset = source->row_bytes;
  source->row_bytes += vlx_dtype_size(text ? VLX_F64 : type);
  if (!name) return VLX_OK;
  if (packed) return add_colours(source, offset);
  VLX_TRY(vlx_source_add(source, name, type, offset));
  if (text) source->columns[source->column_count - 1].type = VLX_F64;
  return VLX_OK;
}

vlx_status vlx_source_header_line(vlx_source *source, char **line) {
  VLX_TRY(vlx_lines_next(&source->lines, line));
  if (!*line) return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it is cut short in its header");
  if (source->lines.offset <= VLX_MAX_CLOUD_HEADER_BYTES) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_RANGE, "its header passes the limit of %d bytes",
                    VLX_MAX_CLOUD_HEADER_BYTES);
}

vlx_status vlx_source_check_count(const vlx_source *source) {
  if (source->count <= VLX_MAX_ROWS) return VLX_OK;
  return VLX_FAIL(VLX_ERROR_RANGE, "%s has %" PRIu64 " points; the limit is %d", source->file->path,
                  source->count, VLX_MAX_ROWS);
}

vlx_status vlx_source_check_size(vlx_source *source) {
  VLX_TRY(vlx_source_check_count(source));
  if (source->block) return VLX_OK;
  if (source->text.loose) return vlx_text_check_width(source);
  const uint64_t start = source->text.separator ? source->lines.offset : source->start;
  const uint64_t left = start < source->file->bytes ? source->file->bytes - start : 0;
  // In text, a value takes at least a digit, and all but the last a separator.
  const bool fits = source->text.separator ? source->count * 2 * source->text.cell_count <= left + 1
                                           : source->count * source->row_bytes <= left;
  if (!fits) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "it is cut short: %" PRIu64 " bytes follow a header that promises %" PRIu64
                      " points",
                      left, source->count);
  }
  if (source->text.separator) return vlx_text_check_lines(source);
  if (source->ends_with_points && (source->count + 1) * source->row_bytes <= left)
    source->note = "more data follows the points that its header counts, and is not read";
  return VLX_OK;
}
