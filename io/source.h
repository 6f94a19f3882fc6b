// A point-cloud file whose header has been read: its columns, and where their values are.
#ifndef VOXLACE_IO_SOURCE_H
#define VOXLACE_IO_SOURCE_H

#include "core/error.h"
#include "io/lines.h"
#include "voxlace/io.h"

enum {
  VLX_MAX_COLUMNS = 2048,
  VLX_MAX_NAME_BYTES = 64,  // With the zero.
  VLX_MAX_CLOUD_HEADER_BYTES = 1 << 20,
};

// VLX_FAIL(), with the file's path before the message.
#define VLX_REFUSE(source, status, ...) \
  (vlx_error_set(__VA_ARGS__), VLX_FAIL_IN(status, "%s", (source)->file->path))

typedef struct vlx_source_column {
  char name[VLX_MAX_NAME_BYTES];
  vlx_dtype type;  // As it is in a row.
  bool whole;      // The file declares integers.
  size_t offset;
  size_t step;   // From one point's value to the next one's, in a source with a `block`.
  uint8_t mask;  // If not 0, the value is these bits of a byte.
  bool scaled;   // If so, the value is stored * scale + shift.
  double scale;
  double shift;
} vlx_source_column;

typedef enum vlx_naming {
  VLX_BY_NAME,
  VLX_BY_ORDER,       // The format has no names.
  VLX_POSITION_ONLY,  // Text without a header: x, y and z, and then who knows.
} vlx_naming;

// How a cell of text becomes the 8 bytes that it has in a row.
typedef enum vlx_cell {
  VLX_CELL_UNREAD,
  VLX_CELL_DOUBLE,
  VLX_CELL_FLOAT,         // A double too, of a field that is declared float32.
  VLX_CELL_FLOAT_BITS,    // A colour, packed into a float32.
  VLX_CELL_INTEGER_BITS,  // A colour, packed into 32 bits.
} vlx_cell;

typedef struct vlx_text_layout {
  char separator;  // 0 in a binary file.
  bool loose;      // It may have comments, empty cells and decimal commas.
  bool counted;    // It has lines that give a number of points.
  char decimal_mark;
  int32_t cell_count;
  uint64_t names_line;  // The number of the line that names the cells, or 0.
} vlx_text_layout;

// The rows are in `block`, if there is one; or else the next lines, if `text` has a separator; or
// else in the file, from `start` on.
typedef struct vlx_source {
  const vlx_allocator *allocator;
  const vlx_file *file;
  locale_t c_locale;
  int32_t bin_fields;
  vlx_naming naming;
  bool big_endian;
  bool ends_with_points;  // Its header leaves no room for anything after them.
  uint64_t count;
  uint64_t start;
  size_t row_bytes;
  char *block;
  const char *note;  // For the cloud, or NULL.
  vlx_text_layout text;
  int32_t column_count;
  // These come last: they are large, and start uninitialized.
  vlx_source_column columns[VLX_MAX_COLUMNS];
  vlx_cell cells[VLX_MAX_COLUMNS];
  vlx_lines lines;
} vlx_source;

vlx_status vlx_source_create(const vlx_allocator *allocator, const vlx_file *file,
                             vlx_source **source);
void vlx_source_destroy(vlx_source *source);

vlx_status vlx_source_allocate(const vlx_source *source, size_t bytes, char **memory);

// Adds a column that is `offset` bytes into a row. An empty name becomes "column4" or the like.
vlx_status vlx_source_add(vlx_source *source, const char *name, vlx_dtype type, size_t offset);
// Adds a value to the end of the row, or a cell to the line. With a NULL name, it is no column. One
// that is named rgb or rgba, and has 32 bits, is a column for each colour.
vlx_status vlx_source_append(vlx_source *source, const char *name, vlx_dtype type);

// The next line of a header, which must have one.
vlx_status vlx_source_header_line(vlx_source *source, char **line);

// Refuses more points than the limit.
vlx_status vlx_source_check_count(const vlx_source *source);
// That, and a count that does not fit what the file holds.
vlx_status vlx_source_check_size(vlx_source *source);

#endif
