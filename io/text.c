// Columns of text: perhaps titles, a row of names and a count, and then a line for each point.
#include <inttypes.h>
#include <string.h>

#include "core/integer.h"
#include "core/memory.h"
#include "io/formats.h"
#include "io/names.h"
#include "io/text_rows.h"

// A line in cells.
typedef struct split_line {
  char separator;
  int32_t count;  // Without empty ones at the end.
  int32_t numbers;
  char *cells[VLX_MAX_COLUMNS + 1];
  bool numeric[VLX_MAX_COLUMNS + 1];
  char text[VLX_MAX_LINE_BYTES + 1];
} split_line;

// What comes before the points.
typedef struct preamble {
  split_line line;
  split_line names;  // The last line with x, y and z or, without one, the last of all.
  char names_text[VLX_MAX_LINE_BYTES + 1];
  uint64_t names_line;
  bool has_position;
  uint64_t promised;
} preamble;

// Commas are decimal in "1,5;2,5;3" and "1,5 2,5 3", and separate in "1,2,3" and "1, 2, 3".
static char separator_of(const char *line) {
  if (strchr(line, ';')) return ';';
  if (!strchr(line, ',')) return ' ';
  int words = 0;
  for (; *(line += strspn(line, " \t")); words++) {
    const char *end = line + strcspn(line, " \t");
    const char *comma = memchr(line, ',', end - line);
    if (comma && (comma == line || comma[1] < '0' || comma[1] > '9' ||
                  memchr(comma + 1, ',', end - comma - 1))) {
      return ',';
    }
    line = end;
  }
  return words >= 3 ? ' ' : ',';
}

static bool is_number(const vlx_source *source, char *cell) {
  char *comma = strchr(cell, ',');
  if (comma) *comma = '.';
  const bool number = vlx_parse_number(cell, source->c_locale, &(double){0});
  if (comma) *comma = ',';
  return number;
}

// With `tabs`, only they separate, so a cell may be empty or hold spaces.
static void split(const vlx_source *source, const char *line, bool tabs, split_line *out) {
  char *rest = memcpy(out->text, line, strlen(line) + 1);
  out->separator = (char)(tabs ? '\t' : separator_of(line));
  out->count = out->numbers = 0;
  char *cell = NULL;
  while (out->count <= VLX_MAX_COLUMNS && (cell = vlx_next_cell(&rest, out->separator))) {
    if (out->separator == ' ' && (*cell == '[' || *cell == '('))
      continue;  // A unit, as in "x [m]".
    out->numbers += out->numeric[out->count] = is_number(source, cell);
    out->cells[out->count++] = cell;
  }
  while (out->count > 0 && !*out->cells[out->count - 1]) out->count--;
}

static bool has_name(const split_line *line, const char *name) {
  for (int32_t i = 0; i < line->count; i++) {
    if (vlx_name_match(name, line->cells[i]) != VLX_NO_MATCH) return true;
  }
  return false;
}

static bool has_position(const split_line *line) {
  return has_name(line, "x") && has_name(line, "y") && has_name(line, "z");
}

static int32_t count_tabs(const char *line) {
  int32_t count = 0;
  for (; (line = strchr(line, '\t')); line++) count++;
  return count;
}

static bool is_point(const preamble *head) {
  const split_line *line = &head->line;
  // Under a row of names, any column may hold text or nothing.
  if (head->has_position) return line->numbers > 0;
  return line->numbers >= 3 && (line->numeric[0] || line->count == head->names.count);
}

static void keep_names(const vlx_source *source, const char *line, preamble *head) {
  const size_t mark = strspn(line, "#/ \t");
  if (strspn(line, "\t") < mark) line += mark;
  // The first word of "Columns: x y z" is no column.
  const char *colon = line + strcspn(line, ":,; \t");
  if (strncmp(colon, ": ", 2) == 0) line = colon + 2;
  split(source, line, false, &head->line);
  const bool is_names = has_position(&head->line);
  if (!is_names && head->has_position) return;
  split(source, line, false, &head->names);
  memcpy(head->names_text, line, strlen(line) + 1);
  head->names_line = source->lines.number;
  head->has_position = is_names;
}

// A spreadsheet puts one tab between cells. Tabs that only align columns come in runs, and then
// their number differs from line to line.
static void prefer_tabs(const vlx_source *source, const char *line, preamble *head) {
  const char *names = head->names_text;
  if (!head->has_position || count_tabs(line) != count_tabs(names) || strstr(names, "\t\t")) return;
  split(source, names, true, &head->names);
  const bool tabs = has_position(&head->names);
  split(source, names, tabs, &head->names);
  split(source, line, tabs, &head->line);
}

// To pass such a line for a title would lose a point.
static bool may_be_damaged_point(const char *text, const split_line *line) {
  const bool only_figures = !text[strspn(text, "0123456789+-.,;'\" \t")];
  return (only_figures && strpbrk(text, "0123456789")) || (line->count > 0 && line->numeric[0]) ||
         (line->count >= 3 && line->numbers == line->count - 1);
}

// Stops before the first point, which is then `head->line`; that has no cells if there is none.
static vlx_status read_preamble(vlx_source *source, preamble *head) {
  vlx_lines *lines = &source->lines;
  while (lines->offset <= VLX_MAX_CLOUD_HEADER_BYTES) {
    const uint64_t offset = lines->offset;
    const uint64_t number = lines->number;
    char *line = NULL;
    VLX_TRY(vlx_lines_next(lines, &line));
    head->line.count = 0;
    if (!line) return VLX_OK;
    if (vlx_parse_count(line, &head->promised)) {
      source->text.counted = true;
      continue;
    }
    if (!vlx_text_is_filler(line)) {
      split(source, line, false, &head->line);
      if (is_point(head)) {
        prefer_tabs(source, line, head);
        vlx_lines_seek(lines, source->file, offset, number);
        return VLX_OK;
      }
      if (may_be_damaged_point(line, &head->line)) {
        return VLX_REFUSE(
            source, VLX_ERROR_FORMAT,
            "line %" PRIu64
            " is not three plain numbers: \"%.60s\". If it is a title, put \"# \" before it",
            lines->number, line);
      }
    }
    keep_names(source, line, head);
  }
  return VLX_REFUSE(source, VLX_ERROR_FORMAT, "its first %d bytes have no line of three numbers",
                    VLX_MAX_CLOUD_HEADER_BYTES);
}

static vlx_status add_named(vlx_source *source, const preamble *head) {
  const split_line *first = &head->line;
  source->text.names_line = head->names_line;
  for (int32_t i = 0; i < head->names.count; i++) {
    const char *name = head->names.cells[i];
    const bool words = i < first->count && !first->numeric[i] && *first->cells[i];
    VLX_TRY(vlx_source_append(source, words && !vlx_name_is_axis(name) ? NULL : name, VLX_F64));
  }
  return VLX_OK;
}

static vlx_status add_unnamed(vlx_source *source, const split_line *first) {
  static const char *const names[] = {"x", "y", "z", "intensity", "red", "green", "blue"};
  const int32_t count = VLX_MAX(first->count, 3);
  // Leica's format has the position, perhaps an intensity, and perhaps a colour.
  const bool leica = vlx_path_has_extension(source->file->path, ".pts") && source->text.counted &&
                     (count == 4 || count == 7);
  source->naming = leica ? VLX_BY_NAME : VLX_POSITION_ONLY;
  for (int32_t i = 0; i < count; i++) {
    char numbered[VLX_MAX_NAME_BYTES];
    snprintf(numbered, sizeof numbered, "column%d", i + 1);
    const char *name = i < 3 || leica ? names[i] : numbered;
    VLX_TRY(vlx_source_append(source, i < 3 || first->numeric[i] ? name : NULL, VLX_F64));
  }
  return VLX_OK;
}

static vlx_status describe(vlx_source *source, preamble *head) {
  VLX_TRY(read_preamble(source, head));
  const split_line *first = &head->line;
  if (first->count == 0 && head->names.count > 0 && !head->has_position) {
    return VLX_REFUSE(source, VLX_ERROR_FORMAT, "it has no line of three numbers");
  }
  source->text.separator = *(first->count > 0 ? &first->separator : " ");
  // Three words over three columns are as likely a title.
  const bool other_names = first->count > 0 && head->names.count == first->count &&
                           head->names.separator == first->separator &&
                           (first->separator != ' ' || first->count > 3);
  VLX_TRY(head->has_position || other_names ? add_named(source, head) : add_unnamed(source, first));
  VLX_TRY(vlx_text_count_lines(source, VLX_MAX_ROWS, &source->count, &head->promised));
  if (!source->text.counted || head->promised == source->count) return VLX_OK;
  return VLX_REFUSE(source, VLX_ERROR_FORMAT,
                    "its count promises %" PRIu64 " points, but it has %" PRIu64, head->promised,
                    source->count);
}

vlx_status vlx_open_text(vlx_source *source) {
  preamble *head = vlx_allocate_zeroed(source->allocator, sizeof *head);
  if (!head) return VLX_FAIL_IN(VLX_ERROR_MEMORY, "%s", source->file->path);
  source->text.loose = true;
  const vlx_status status = describe(source, head);
  vlx_release(source->allocator, head);
  return status;
}
