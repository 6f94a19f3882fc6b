#define _GNU_SOURCE  // NOLINT: the C library's own switch, for strtod_l().
#include "io/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/integer.h"

enum { MAX_BLANK_BYTES = 1 << 20 };

vlx_status vlx_text_start(const char *text, size_t bytes, size_t *mark) {
  *mark = bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
  if (bytes >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0)) {
    return VLX_FAIL(VLX_ERROR_FORMAT, "its text is UTF-16; save it as UTF-8");
  }
  return VLX_OK;
}

void vlx_lines_seek(vlx_lines *lines, const vlx_file *file, uint64_t offset, uint64_t number) {
  lines->file = file;
  lines->offset = offset;
  lines->number = number;
  lines->begin = lines->end = 0;
}

// Makes the buffer hold the longest line and its ending, or else the rest of the file.
static vlx_status refill(vlx_lines *lines) {
  const uint64_t left = lines->file->bytes - lines->offset;
  if (lines->end - lines->begin >= VLX_MIN(left, VLX_MAX_LINE_BYTES + 2)) return VLX_OK;
  lines->begin = 0;
  lines->end = VLX_MIN(left, sizeof lines->buffer - 1);
  lines->buffer[lines->end] = '\0';
  VLX_TRY(vlx_file_read(lines->file, lines->offset, lines->end, lines->buffer));
  if (lines->offset > 0) return VLX_OK;
  const vlx_status status = vlx_text_start(lines->buffer, lines->end, &lines->begin);
  lines->offset = lines->begin;
  return status == VLX_OK ? VLX_OK : VLX_FAIL_IN(status, "%s", lines->file->path);
}

vlx_status vlx_lines_next(vlx_lines *lines, char **line) {
  *line = NULL;
  for (const uint64_t first = lines->offset; !*line && lines->offset < lines->file->bytes;) {
    if (lines->offset - first > MAX_BLANK_BYTES) {
      return VLX_FAIL(VLX_ERROR_RANGE, "%s: its blank lines pass the limit of %d bytes in a row",
                      lines->file->path, MAX_BLANK_BYTES);
    }
    VLX_TRY(refill(lines));
    lines->number++;
    char *start = lines->buffer + lines->begin;
    const size_t length = strcspn(start, "\r\n");
    if (length > VLX_MAX_LINE_BYTES) {
      return VLX_FAIL(VLX_ERROR_RANGE, "%s: line %" PRIu64 " passes the limit of %d bytes",
                      lines->file->path, lines->number, VLX_MAX_LINE_BYTES);
    }
    if (!start[length] && lines->begin + length < lines->end) {
      return VLX_FAIL(VLX_ERROR_FORMAT, "%s: line %" PRIu64 " has a zero byte, so it is not text",
                      lines->file->path, lines->number);
    }
    const size_t ending = strncmp(start + length, "\r\n", 2) == 0 ? 2 : start[length] != '\0';
    lines->begin += length + ending;
    lines->offset += length + ending;
    start[length] = '\0';
    while (*start == ' ') start++;
    if (start[strspn(start, " \t")]) *line = start;
  }
  return VLX_OK;
}

static bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

char *vlx_next_cell(char **rest, char separator) {
  char *cell = *rest;
  if (!cell) return NULL;
  while (is_space(*cell) && !(*cell == '\t' && separator == '\t')) cell++;
  if (separator == ' ' && !*cell) return NULL;
  char *quote = *cell == '"' ? strchr(cell + 1, '"') : NULL;
  char *end = quote ? quote : cell;
  while (*end && *end != separator && !(separator == ' ' && *end == '\t')) end++;
  *rest = *end ? end + 1 : NULL;
  while (end > cell && is_space(end[-1])) end--;
  if (quote && quote + 1 == end) {
    cell++;
    end--;
  }
  *end = '\0';
  return cell;
}

bool vlx_parse_number(const char *text, locale_t c_locale, double *value) {
  if (!text) return false;
  char *end = NULL;
  *value = strtod_l(text, &end, c_locale);
  return end != text && !*end;
}

bool vlx_parse_count(const char *text, uint64_t *count) {
  if (!text) return false;
  const size_t digits = strspn(text, "0123456789");
  if (digits == 0 || text[digits + strspn(text + digits, " \t")]) return false;
  *count = strtoull(text, NULL, 10);  // It saturates.
  return true;
}
