#include "io/text_rows.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/integer.h"

// From here on, float32 has steps of a millimetre and more.
#define COARSE_FLOATS 8192.0

// Such as #N/A, #DIV/0! or #NAME?, which stands where a number should.
static bool is_spreadsheet_error(const char *cell) {
  const size_t length = strcspn(cell, " \t,;");
  const bool marked = strchr("!?", cell[length - 1]) || strncmp(cell, "#N/A", 4) == 0;
  return marked && cell[1] >= 'A' && cell[1] <= 'Z' && strpbrk(cell + length, "0123456789") &&
         strcspn(cell, "abcdefghijklmnopqrstuvwxyz") >= length;
}

bool vlx_text_is_filler(const char *line) {
  line += strspn(line, " \t");
  if (*line == '#') return !is_spreadsheet_error(line);
  return strncmp(line, "//", 2) == 0 || !line[strspn(line, " \t,;")];
}

static vlx_status next_point(vlx_source *source, uint64_t *promised, char **line) {
  for (;;) {
    VLX_TRY(vlx_lines_next(&source->lines, line));
    if (!*line || !source->text.loose) return VLX_OK;
    uint64_t count = 0;
    if (source->text.counted && vlx_parse_count(*line, &count)) {
      *promised += VLX_MIN(count, UINT64_MAX - *promised);
    } else if (!vlx_text_is_filler(*line)) {
      return VLX_OK;
    }
  }
}

vlx_status vlx_text_count_lines(vlx_source *source, uint64_t most, uint64_t *count,
                                uint64_t *promised) {
  const uint64_t offset = source->lines.offset;
  const uint64_t number = source->lines.number;
  for (*count = 0; *count <= most; ++*count) {
    char *line = NULL;
    VLX_TRY(next_point(source, promised, &line));
    if (!line) break;
  }
  vlx_lines_seek(&source->lines, source->file, offset, number);
  return VLX_OK;
}

vlx_status vlx_text_check_lines(vlx_source *source) {
  uint64_t count = 0;
  VLX_TRY(vlx_text_count_lines(source, source->count, &count, &(uint64_t){0}));
  if (count > source->count && source->ends_with_points) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "it has more lines than the %" PRIu64 " points that its header promises",
                      source->count);
  }
  if (count >= source->count) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                    "it is cut short: %" PRIu64 " lines follow a header that promises %" PRIu64
                    " points",
                    count, source->count);
}

static vlx_status parse_cell(vlx_source *source, char *cell, double *value) {
  vlx_text_layout *text = &source->text;
  *value = NAN;
  if (text->loose && !*cell) return VLX_OK;
  char *mark = text->loose ? strpbrk(cell, ".,") : NULL;
  const char written = *(mark ? mark : "");
  if (mark) *mark = '.';
  const bool parsed = vlx_parse_number(cell, source->c_locale, value);
  if (mark) *mark = written;
  if (!parsed) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "line %" PRIu64 ": \"%.40s\" is not a number",
                      source->lines.number, cell);
  }
  if (!text->decimal_mark) text->decimal_mark = written;
  if (!mark || written == text->decimal_mark) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                    "line %" PRIu64
                    ": its numbers have both points and commas, so one of them may separate "
                    "thousands; save it with one decimal mark",
                    source->lines.number);
}

static void store_cell(vlx_cell kind, double value, char *to) {
  if (kind == VLX_CELL_FLOAT_BITS) {
    memcpy(to, &(float){(float)value}, sizeof(float));
  } else if (kind == VLX_CELL_INTEGER_BITS) {
    const uint32_t bits = fabs(value) <= UINT32_MAX ? (uint32_t)(int64_t)value : 0;
    memcpy(to, &bits, sizeof bits);
  } else {
    // A float equals its binary twin; but a map coordinate that is declared one keeps its digits.
    if (kind == VLX_CELL_FLOAT && fabs(value) < COARSE_FLOATS) value = (float)value;
    memcpy(to, &value, sizeof value);
  }
}

static vlx_status parse_row(vlx_source *source, char *line, char *row) {
  const int32_t needed = source->text.cell_count;
  int32_t count = 0;
  for (char *cell = NULL; (cell = vlx_next_cell(&line, source->text.separator));) {
    if (count < needed && source->cells[count] != VLX_CELL_UNREAD) {
      double value = 0;
      VLX_TRY(parse_cell(source, cell, &value));
      store_cell(source->cells[count], value, row + count * sizeof value);
    }
    if (count < needed || *cell) count++;
  }
  if (count == needed) return VLX_OK;
  if (source->text.names_line) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                      "line %" PRIu64 " has %d values, but line %" PRIu64 " names %d columns",
                      source->lines.number, count, source->text.names_line, needed);
  }
  return VLX_REFUSE(source, VLX_ERROR_FORMAT, "line %" PRIu64 " has %d values, but a point has %d",
                    source->lines.number, count, needed);
}

vlx_status vlx_text_check_width(vlx_source *source) {
  if (source->count * source->text.cell_count <= source->file->bytes) return VLX_OK;
  char row[VLX_MAX_COLUMNS * sizeof(double)];
  for (;;) VLX_TRY(vlx_text_read_rows(source, 1, row));
}

vlx_status vlx_text_read_rows(vlx_source *source, size_t count, char *rows) {
  for (size_t i = 0; i < count; i++) {
    char *line = NULL;
    VLX_TRY(next_point(source, &(uint64_t){0}, &line));
    if (!line) return VLX_REFUSE(source, VLX_ERROR_IO, "it changed while it was read");
    VLX_TRY(parse_row(source, line, rows + i * source->row_bytes));
  }
  return VLX_OK;
}
